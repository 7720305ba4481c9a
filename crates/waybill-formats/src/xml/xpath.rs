//! The part of XPath that can be followed while a document streams past.

use waybill_config::{IndexMap, Problem};

use super::namespaces::XML;
use super::reader::Name;
use super::syntax::name_length;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct XPath {
    /// Never empty.
    pub steps: Vec<Step>,
    pub target: Target,
}

/// What a path takes from the element that its steps lead to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Element,
    Text,
    Attribute(NameTest),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Step {
    /// Written after `//`.
    pub any_depth: bool,
    /// The siblings among which `position` counts.
    pub among: NameTest,
    pub position: Option<u64>,
    /// What the one at `position` must also be.
    pub then: NameTest,
}

/// A part that is `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NameTest {
    pub local: Option<String>,
    pub namespace: Option<String>,
}

impl NameTest {
    pub(super) fn matches(&self, name: Name<'_>) -> bool {
        self.local.as_ref().is_none_or(|local| local == name.local)
            && self.namespace.as_ref().is_none_or(|namespace| namespace == name.namespace)
    }
}

impl XPath {
    pub fn parse(text: &str, prefixes: &IndexMap<String, String>) -> Result<XPath, Problem> {
        let mut parser = Parser { rest: text.trim_end(), prefixes };
        parser.path().map_err(|problem| problem.offset(text.trim_end().len() - parser.rest.len()))
    }

    /// Whether it could match anything in a document with this root element.
    pub(super) fn can_start_at(&self, root: Name<'_>) -> bool {
        self.steps[0].any_depth || self.steps[0].among.matches(root)
    }
}

struct Parser<'a> {
    rest: &'a str,
    prefixes: &'a IndexMap<String, String>,
}

impl<'a> Parser<'a> {
    fn path(&mut self) -> Result<XPath, Problem> {
        let mut steps = Vec::new();
        let target = loop {
            if self.rest.is_empty() && !steps.is_empty() {
                break Target::Element;
            }
            let any_depth = self.eat("//");
            if !any_depth && !self.eat("/") {
                return Err(expected("`/`"));
            }
            let target = if self.eat("@") {
                match self.step()? {
                    Step { position: None, among, .. } => Target::Attribute(among),
                    _ => return Err(expected("an attribute with no position")),
                }
            } else if self.eat_call("text") {
                Target::Text
            } else {
                steps.push(Step { any_depth, ..self.step()? });
                continue;
            };
            match (any_depth, steps.is_empty()) {
                (true, true) => steps.push(Step { any_depth, ..Step::default() }),
                (false, false) => {}
                _ => return Err(expected("an element and one `/` before `@` or `text()`")),
            }
            break target;
        };
        if self.rest.is_empty() { Ok(XPath { steps, target }) } else { Err(expected("the end")) }
    }

    fn step(&mut self) -> Result<Step, Problem> {
        let mut step = Step { among: self.name_test()?, ..Step::default() };
        while self.eat("[") {
            let had_position = step.position.is_some();
            let mut conditions = Vec::new();
            let position = match self.number() {
                Some(position) => Some(position),
                None => self.conditions(&mut conditions)?,
            };
            if position == Some(0) || (had_position && position.is_some()) {
                return Err(expected("one position in a step, from 1 up"));
            }
            step.position = step.position.or(position);
            let test = if step.position.is_some() { &mut step.then } else { &mut step.among };
            for (is_local, value) in conditions {
                let part = if is_local { &mut test.local } else { &mut test.namespace };
                if part.get_or_insert_with(|| value.into()) != value {
                    return Err(expected("conditions that one name can meet"));
                }
            }
            if !self.eat("]") {
                return Err(expected("`]`"));
            }
        }
        Ok(step)
    }

    /// Reads conditions joined by `and`. Those on the name go into `names`; one on the position is returned.
    fn conditions(&mut self, names: &mut Vec<(bool, &'a str)>) -> Result<Option<u64>, Problem> {
        let mut position = None;
        loop {
            let is_local = self.eat_call("local-name");
            if is_local || self.eat_call("namespace-uri") {
                if !self.eat("=") {
                    return Err(expected("`=`"));
                }
                names.push((is_local, self.literal().ok_or_else(|| expected("quoted text"))?));
            } else if position.is_none() && self.eat_call("position") && self.eat("=") {
                position = Some(self.number().ok_or_else(|| expected("a number"))?);
            } else {
                return Err(expected("a position, `local-name()=` or `namespace-uri()=`"));
            }
            if !self.eat("and") {
                return Ok(position);
            }
        }
    }

    fn name_test(&mut self) -> Result<NameTest, Problem> {
        let first = self.name_or_star()?;
        let Some(prefix) = first.filter(|_| !self.rest.starts_with("::") && self.eat(":")) else {
            return Ok(NameTest { local: first.map(Into::into), namespace: None });
        };
        let namespace = match self.prefixes.get(prefix) {
            Some(namespace) => namespace,
            None if prefix == "xml" => XML,
            None => {
                return Err(Problem::error(format!("the prefix `{prefix}` is not declared"))
                    .help("add it to `prefixes`, or leave it out to match any namespace"));
            }
        };
        let local = self.name_or_star()?.map(Into::into);
        Ok(NameTest { local, namespace: Some(namespace.into()) })
    }

    fn name_or_star(&mut self) -> Result<Option<&'a str>, Problem> {
        if self.eat("*") {
            return Ok(None);
        }
        match name_length(self.rest) {
            0 => Err(expected("a name or `*`")),
            length => Ok(Some(self.advance(length))),
        }
    }

    fn number(&mut self) -> Option<u64> {
        self.rest = self.rest.trim_start();
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        self.advance(digits).parse().ok()
    }

    fn literal(&mut self) -> Option<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote))?;
        let (text, rest) = self.rest.split_once(quote)?;
        self.rest = rest;
        Some(text)
    }

    /// Takes `function()` or `function(.)` whole, or nothing.
    fn eat_call(&mut self, function: &str) -> bool {
        let before = self.rest;
        let called = self.eat(function) && self.eat("(") && (self.eat(")") || self.eat(".)"));
        if !called {
            self.rest = before;
        }
        called
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}

fn expected(what: &str) -> Problem {
    Problem::error(format!("this XPath is not supported: expected {what}")).help(
        "write a path from the root, such as `/Order/Line[1]/@sku`: it takes names, `*`, `//`, \
         positions, `local-name()` and `namespace-uri()`, and may end in `@name` or `text()`",
    )
}

//! The content of templates.

use smol_str::SmolStr;

use super::Compiler;
use super::element::Element;
use crate::error::Result;
use crate::name::XSL;
use crate::program::{
    Action, Body, Branch, Definition, Instruction, Level, Numbering, Sort, Variable,
};
use crate::tree::{Kind, Node};
use crate::xpath::Expr;

impl Compiler {
    pub(super) fn body(&mut self, element: &Element) -> Result<Body> {
        self.sequence(element, element.node.children())
    }

    /// A body whose nodes do not go straight into the enclosing literal element.
    pub(super) fn detached_body(&mut self, element: &Element) -> Result<Body> {
        let outer = std::mem::take(&mut self.written_namespaces);
        let body = self.body(element);
        self.written_namespaces = outer;
        body
    }

    pub(super) fn sequence(
        &mut self,
        parent: &Element,
        nodes: impl IntoIterator<Item = Node>,
    ) -> Result<Body> {
        let (outer_locals, mut body) = (self.symbols.locals.len(), Vec::new());
        for node in nodes {
            if node.kind() == Kind::Text {
                let action = Action::Text { text: node.text().into(), raw: false };
                body.push(Instruction { action, place: parent.place().clone() });
            } else {
                crate::with_stack(|| self.instruction(&parent.child(node)?, &mut body))?;
            }
        }
        self.symbols.locals.truncate(outer_locals);
        Ok(body)
    }

    pub(super) fn instruction(&mut self, element: &Element, body: &mut Body) -> Result<()> {
        let raw = || Ok(element.flag("disable-output-escaping")?.unwrap_or(false));
        if let Some("value-of" | "copy-of" | "apply-imports" | "number") = element.xsl_name() {
            element.check_empty()?;
        }
        let action = match element.xsl_name() {
            None if element.inherited.extensions.contains(&element.node.name().uri) => {
                self.unsupported(element)?
            }
            None => self.literal_element(element)?,
            Some("text") => {
                match element.node.children().find(|child| child.kind() == Kind::Element) {
                    Some(child) => return Err(element.child(child)?.misplaced()),
                    None => Action::Text { text: element.node.text().into(), raw: raw()? },
                }
            }
            Some("value-of") => Action::ValueOf {
                select: self.required_expression(element, "select")?,
                raw: raw()?,
            },
            Some("copy-of") => Action::CopyOf(self.required_expression(element, "select")?),
            Some("element") => self.computed_element(element)?,
            Some("attribute") => Action::Attribute {
                name: self.node_name(element, true)?,
                value: Definition::Content(self.detached_body(element)?),
            },
            Some("comment") => Action::Comment(self.detached_body(element)?),
            Some("processing-instruction") => Action::ProcessingInstruction {
                target: self.value_template(element, element.required("name")?)?,
                body: self.detached_body(element)?,
            },
            Some("copy") => Action::Copy {
                attribute_sets: self.used_attribute_sets(element, "")?,
                body: self.detached_body(element)?,
            },
            Some("variable") => Action::Variable(self.local(element)?.value),
            Some("if") => Action::Choose(vec![self.branch(element)?]),
            Some("choose") => self.choose(element)?,
            Some("for-each") => self.for_each(element)?,
            Some("apply-templates") => self.apply_templates(element)?,
            Some("apply-imports") => Action::ApplyImports,
            Some("call-template") => self.call_template(element)?,
            Some("number") => Action::Number(self.numbering(element)?.into()),
            Some("message") => Action::Message {
                body: self.detached_body(element)?,
                terminate: element.flag("terminate")?.unwrap_or(false),
            },
            Some("fallback") => return Ok(()),
            Some(_) if element.inherited.forwards_compatible => self.unsupported(element)?,
            Some(_) => return Err(element.misplaced()),
        };
        body.push(Instruction { action, place: element.place().clone() });
        Ok(())
    }

    fn unsupported(&mut self, element: &Element) -> Result<Action> {
        let name = element.node.name();
        let mut fallbacks = Vec::new();
        for fallback in element.node.children().filter(|child| child.name().is(XSL, "fallback")) {
            let action = Action::Choose(vec![self.branch(&element.child(fallback)?)?]);
            fallbacks.push(Instruction { action, place: element.place().clone() });
        }
        if !fallbacks.is_empty() {
            Ok(Action::Choose(vec![Branch {
                test: None,
                body: fallbacks,
                place: element.place().clone(),
            }]))
        } else if self
            .symbols
            .probed
            .iter()
            .any(|asked| asked == name || (name.uri == XSL && asked.is(XSL, "version")))
        {
            Ok(Action::Unavailable(name.clone()))
        } else {
            Err(element
                .error(format!("{} is not supported, and has no xsl:fallback", element.tag())))
        }
    }

    pub(super) fn variable(&mut self, element: &Element) -> Result<Variable> {
        let value = match element.get("select") {
            Some(select) => {
                element.check_empty()?;
                Definition::Select(self.expression(element, select)?)
            }
            None if element.node.children().next().is_none() => {
                Definition::Select(Expr::Text(SmolStr::default()))
            }
            None => Definition::Content(self.detached_body(element)?),
        };
        Ok(Variable { name: element.declared_name()?, value, place: element.place().clone() })
    }

    /// A variable that takes the next slot of the frame.
    pub(super) fn local(&mut self, element: &Element) -> Result<Variable> {
        let variable = self.variable(element)?;

        self.symbols.locals.push(variable.name.clone());
        Ok(variable)
    }

    fn branch(&mut self, element: &Element) -> Result<Branch> {
        let is_tested = matches!(element.xsl_name(), Some("if" | "when"));
        let test = is_tested.then(|| self.required_expression(element, "test")).transpose()?;
        Ok(Branch { test, body: self.body(element)?, place: element.place().clone() })
    }

    fn choose(&mut self, element: &Element) -> Result<Action> {
        let children = element.elements()?;
        if children.is_empty() {
            return Err(element.error("xsl:choose needs an xsl:when"));
        }
        let branches = children.iter().enumerate().map(|(index, child)| match child.xsl_name() {
            Some("when") => self.branch(child),
            Some("otherwise") if index > 0 && index + 1 == children.len() => self.branch(child),
            _ => Err(child.misplaced()),
        });
        Ok(Action::Choose(branches.collect::<Result<_>>()?))
    }

    fn for_each(&mut self, element: &Element) -> Result<Action> {
        let select = self.required_expression(element, "select")?;
        let (sorts, content) = element.split_leading("sort")?;
        let sorts = sorts.iter().map(|sort| self.sort(sort)).collect::<Result<_>>()?;
        Ok(Action::ForEach { select, sorts, body: self.sequence(element, content)? })
    }

    fn apply_templates(&mut self, element: &Element) -> Result<Action> {
        let select = self.expression(element, element.get("select").unwrap_or("node()"))?;
        let (sorts, others): (Vec<_>, _) =
            element.elements()?.into_iter().partition(|child| child.xsl_name() == Some("sort"));
        let sorts = sorts.iter().map(|sort| self.sort(sort)).collect::<Result<_>>()?;
        Ok(Action::ApplyTemplates {
            select,
            mode: self.mode(element)?,
            sorts,
            arguments: self.arguments(&others)?,
        })
    }

    fn call_template(&mut self, element: &Element) -> Result<Action> {
        let name = element.declared_name()?;
        let template = *self
            .named_templates
            .get(&name)
            .ok_or_else(|| element.error(format!("no template is named `{}`", name.qualified())))?;
        Ok(Action::CallTemplate { template, arguments: self.arguments(&element.elements()?)? })
    }

    fn arguments(&mut self, elements: &[Element]) -> Result<Vec<Variable>> {
        let mut arguments: Vec<Variable> = Vec::new();
        for element in elements {
            if element.xsl_name() != Some("with-param") {
                return Err(element.misplaced());
            }
            let argument = self.variable(element)?;
            if arguments.iter().any(|earlier| earlier.name == argument.name) {
                return Err(
                    element.error(format!("`{}` is passed twice", argument.name.qualified()))
                );
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }

    fn sort(&mut self, element: &Element) -> Result<Sort> {
        let sort = Sort {
            select: self.expression(element, element.get("select").unwrap_or("."))?,
            data_type: self.optional_template(element, "data-type")?,
            order: self.optional_template(element, "order")?,
            case_order: self.optional_template(element, "case-order")?,
            language: self.optional_template(element, "lang")?,
        };
        crate::run::SortRule::new(&sort, |setting| Ok(setting.literal()))
            .map_err(|error| element.error(error.message()))?;
        Ok(sort)
    }

    fn numbering(&mut self, element: &Element) -> Result<Numbering> {
        let level = match element.get("level").map(str::trim_ascii) {
            None | Some("single") => Level::Single,
            Some("multiple") => Level::Multiple,
            Some("any") => Level::Any,
            Some(_) => return Err(element.error("`level` must be single, multiple or any")),
        };
        let earlier_uses = self.symbols.local_uses;
        let count = element.get("count").map(|source| self.pattern(element, source)).transpose()?;
        let from = element.get("from").map(|source| self.pattern(element, source)).transpose()?;
        let is_stable = self.symbols.local_uses == earlier_uses;
        let format = self.optional_template(element, "format")?;
        if let Some(picture) = format.as_ref().and_then(Expr::literal) {
            crate::format::check_numerals(&picture)
                .map_err(|error| element.error(error.message()))?;
        }
        let value =
            element.get("value").map(|source| self.expression(element, source)).transpose()?;
        let grouping = self
            .optional_template(element, "grouping-separator")?
            .zip(self.optional_template(element, "grouping-size")?);
        Ok(Numbering { value, level, count, from, is_stable, format, grouping })
    }
}

//! XPath's function library. The parser has checked the number of arguments.

use foldhash::HashMap;
use smol_str::{SmolStr, SmolStrBuilder};

use super::compare::number_of;
use super::{Focus, Run};
use crate::error::Result;
use crate::name::XML;
use crate::tree::{Axis, Node, Test};
use crate::value::{Value, round, text_to_number};
use crate::xpath::{Core, Expr};

impl<'p> Run<'p> {
    pub(super) fn core_function(
        &mut self,
        function: Core,
        arguments: &'p [Expr],
        focus: Focus,
    ) -> Result<Value> {
        Ok(match function {
            Core::Last => (focus.size as f64).into(),
            Core::Position => (focus.position as f64).into(),
            Core::Count => (self.nodes(&arguments[0], focus)?.len() as f64).into(),
            Core::Id => {
                let lists = self.texts(&arguments[0], focus)?;
                Value::Nodes(
                    lists
                        .iter()
                        .flat_map(|list| list.split_ascii_whitespace())
                        .filter_map(|id| focus.node.element_with_id(id))
                        .collect(),
                )
            }
            Core::LocalName | Core::NamespaceUri | Core::Name => {
                match self.node_or_context(arguments, focus)? {
                    None => "".into(),
                    Some(node) if function == Core::LocalName => node.name().local().into(),
                    Some(node) if function == Core::Name => node.name().qualified().into(),
                    Some(node) => Value::Text(node.name().uri.clone()),
                }
            }
            Core::String => Value::Text(self.text_or_context(arguments, focus)?),
            Core::Concat => {
                let (mut joined, mut length) = (SmolStrBuilder::new(), 0);
                for argument in arguments {
                    let text = self.text(argument, focus)?;
                    length += text.len();
                    self.limits.check_size(length)?;
                    joined.push_str(&text);
                }
                Value::Text(joined.finish())
            }
            Core::StartsWith | Core::Contains | Core::SubstringBefore | Core::SubstringAfter => {
                let (text, part) =
                    (self.text(&arguments[0], focus)?, self.text(&arguments[1], focus)?);
                match function {
                    Core::StartsWith => text.starts_with(&*part).into(),
                    Core::Contains => text.contains(&*part).into(),
                    Core::SubstringBefore => text.split_once(&*part).unwrap_or_default().0.into(),
                    _ => text.split_once(&*part).unwrap_or_default().1.into(),
                }
            }
            Core::Substring => {
                let (text, start) =
                    (self.text(&arguments[0], focus)?, round(self.number(&arguments[1], focus)?));
                let end = match arguments.get(2) {
                    Some(length) => start + round(self.number(length, focus)?),
                    None => f64::INFINITY,
                };
                substring(&text, start, end).into()
            }
            Core::StringLength => {
                (self.text_or_context(arguments, focus)?.chars().count() as f64).into()
            }
            Core::NormalizeSpace => {
                Value::Text(normalize_space(&self.text_or_context(arguments, focus)?))
            }
            Core::Translate => {
                let text = self.text(&arguments[0], focus)?;
                Value::Text(translate(
                    &text,
                    &self.text(&arguments[1], focus)?,
                    &self.text(&arguments[2], focus)?,
                ))
            }
            Core::Boolean => self.boolean(&arguments[0], focus)?.into(),
            Core::Not => (!self.boolean(&arguments[0], focus)?).into(),
            Core::True => true.into(),
            Core::False => false.into(),
            Core::Lang => is_in_language(focus.node, &self.text(&arguments[0], focus)?).into(),
            Core::Number if arguments.is_empty() => {
                text_to_number(&self.text_or_context(arguments, focus)?).into()
            }
            Core::Number => self.number(&arguments[0], focus)?.into(),
            Core::Sum => {
                let nodes = self.nodes(&arguments[0], focus)?;
                self.spend(nodes.iter().map(|node| 1 + node.weight()).sum())?;
                nodes.iter().map(number_of).fold(0.0, |sum, number| sum + number).into()
            }
            Core::Floor => self.number(&arguments[0], focus)?.floor().into(),
            Core::Ceiling => self.number(&arguments[0], focus)?.ceil().into(),
            Core::Round => round(self.number(&arguments[0], focus)?).into(),
        })
    }

    pub(super) fn node_or_context(
        &mut self,
        arguments: &'p [Expr],
        focus: Focus,
    ) -> Result<Option<Node>> {
        match arguments.first() {
            Some(argument) => Ok(self.nodes(argument, focus)?.first().cloned()),
            None => Ok(Some(focus.node.clone())),
        }
    }

    fn text_or_context(&mut self, arguments: &'p [Expr], focus: Focus) -> Result<SmolStr> {
        match arguments.first() {
            Some(argument) => self.text(argument, focus),
            None => self.spend(focus.node.weight()).map(|()| focus.node.text().into()),
        }
    }

    /// The string-value of each node of a node-set, or the one string of any other value.
    pub(super) fn texts(&mut self, expression: &'p Expr, focus: Focus) -> Result<Vec<SmolStr>> {
        match self.atom(expression, focus)? {
            Value::Nodes(nodes) => nodes
                .iter()
                .map(|node| self.spend(1 + node.weight()).map(|()| node.text().into()))
                .collect(),
            other => Ok(vec![other.text()]),
        }
    }
}

/// The characters whose position, counted from 1, is at least `start` and less than `end`.
fn substring(text: &str, start: f64, end: f64) -> &str {
    if start.is_nan() || end.is_nan() || end <= start {
        return "";
    }
    let offset = |text: &str, characters: usize| match characters >= text.len() {
        true => text.len(),
        false => text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at),
    };
    let start = start.max(1.0);
    let rest = &text[offset(text, (start - 1.0) as usize)..];
    &rest[..offset(rest, (end - start) as usize)]
}

fn normalize_space(text: &str) -> SmolStr {
    let mut normalized = SmolStrBuilder::new();
    for (index, word) in text.split_ascii_whitespace().enumerate() {
        if index > 0 {
            normalized.push(' ');
        }
        normalized.push_str(word);
    }
    normalized.finish()
}

fn translate(text: &str, from: &str, to: &str) -> SmolStr {
    let mut ascii = [None; 128];
    let mut others = HashMap::default();
    for (source, target) in from.chars().zip(to.chars().map(Some).chain(std::iter::repeat(None))) {
        match ascii.get_mut(source as usize) {
            Some(slot) => slot.get_or_insert(target),
            None => others.entry(source).or_insert(target),
        };
    }
    let replacement =
        |c: char| ascii.get(c as usize).copied().unwrap_or_else(|| others.get(&c).copied());
    text.chars().filter_map(|c| replacement(c).unwrap_or(Some(c))).collect()
}

fn is_in_language(node: &Node, wanted: &str) -> bool {
    let language = node
        .walk(Axis::AncestorOrSelf, &Test::Any)
        .find_map(|node| node.attribute(XML, "lang").map(str::to_ascii_lowercase));
    language.is_some_and(|language| {
        language
            .strip_prefix(&wanted.to_ascii_lowercase())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    })
}

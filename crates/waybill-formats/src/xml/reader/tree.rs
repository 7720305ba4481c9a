//! The elements that are open, and the attributes of the innermost.

use std::ops::Range;

use crate::xml::flaw;
use crate::xml::namespaces::{Namespace, Namespaces, XSI};
use crate::xml::syntax::{self, QName, Rule};

const MAX_DEPTH: usize = 1000;
const MAX_ATTRIBUTES: usize = 10_000;
const MAX_NAME: usize = 1024;

const TOO_DEEP: Refusal = Refusal::Limit("elements are nested more than 1,000 deep");
const TOO_MANY_ATTRIBUTES: Refusal = Refusal::Limit("a tag has more than 10,000 attributes");
const NAME_TOO_LONG: Refusal = Refusal::Limit("a name is longer than 1,024 bytes");
const TOO_MANY_NAMESPACES: Refusal =
    Refusal::Limit("more than 1,024 namespace declarations, or 64 KiB of them, are in scope");

pub(super) enum Refusal {
    IllFormed(Rule),
    Limit(Rule),
    Doctype,
    NotXml,
}

impl From<Rule> for Refusal {
    fn from(rule: Rule) -> Self {
        Refusal::IllFormed(rule)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::xml) struct Name<'a> {
    pub local: &'a str,
    /// Empty for none.
    pub namespace: &'a str,
}

struct Element {
    /// Where its name, and the local part of it, start in `Tree::names`.
    name: usize,
    local: usize,
    namespace: Namespace,
    /// How many namespace bindings were in scope before its own.
    inherited: usize,
    offset: u64,
}

/// Ranges in `Tree::attribute_text`.
struct Attribute {
    prefix: Range<usize>,
    local: Range<usize>,
    value: Range<usize>,
    namespace: Namespace,
}

#[derive(Default)]
pub(in crate::xml) struct Tree {
    elements: Vec<Element>,
    names: String,
    attributes: Vec<Attribute>,
    attribute_text: String,
    pub namespaces: Namespaces,
}

impl Tree {
    /// Enters the element whose start tag holds `tag`.
    pub(super) fn open(&mut self, tag: &str, offset: u64) -> Result<(), Refusal> {
        if self.elements.len() == MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let (name, mut rest) = syntax::qualified_name(tag)
            .ok_or("`<` must start a tag with a legal name; in text, write `&lt;`")?;
        check_length(name)?;
        let inherited = self.namespaces.count();
        self.attributes.clear();
        self.attribute_text.clear();
        while let Some((name, value)) = syntax::next_attribute(&mut rest)? {
            self.add_attribute(name, value, inherited)?;
        }
        for attribute in self.attributes.iter_mut().filter(|each| !each.prefix.is_empty()) {
            attribute.namespace =
                self.namespaces.find(&self.attribute_text[attribute.prefix.clone()])?;
        }
        if self.attributes.len() > 1 {
            let mut names: Vec<_> = self.attributes().map(|(name, _)| name).collect();
            names.sort_unstable();
            if names.windows(2).any(|pair| pair[0] == pair[1]) {
                return Err(REPEATED.into());
            }
        }
        let namespace = self.namespaces.find(name.prefix)?;
        let start = self.names.len();
        self.names.push_str(name.whole);
        let local = self.names.len() - name.local.len();
        self.elements.push(Element { name: start, local, namespace, inherited, offset });
        Ok(())
    }

    fn add_attribute(
        &mut self,
        name: QName<'_>,
        written: &str,
        inherited: usize,
    ) -> Result<(), Refusal> {
        check_length(name)?;
        let text = &mut self.attribute_text;
        let start = text.len();
        text.push_str(name.whole);
        let end = text.len();
        syntax::push_attribute_value(text, written)?;
        let declared = match (name.prefix, name.local) {
            ("", "xmlns") => "",
            ("xmlns", prefix) => prefix,
            _ if self.attributes.len() == MAX_ATTRIBUTES => return Err(TOO_MANY_ATTRIBUTES),
            (prefix, local) => {
                self.attributes.push(Attribute {
                    prefix: start..start + prefix.len(),
                    local: end - local.len()..end,
                    value: end..text.len(),
                    namespace: Namespace::None,
                });
                return Ok(());
            }
        };
        if matches!(self.namespaces.find(declared), Ok(Namespace::Bound(at)) if at >= inherited) {
            return Err(REPEATED.into());
        }
        self.namespaces.declare(declared, &text[end..])?;
        if self.namespaces.is_over_limit() { Err(TOO_MANY_NAMESPACES) } else { Ok(()) }
    }

    pub(super) fn close(&mut self) {
        if let Some(element) = self.elements.pop() {
            self.names.truncate(element.name);
            self.namespaces.truncate(element.inherited);
        }
    }

    fn current(&self) -> &Element {
        self.elements.last().expect("every token stands within an element")
    }

    /// 1 at the root.
    pub fn depth(&self) -> usize {
        self.elements.len()
    }

    pub fn name(&self) -> Name<'_> {
        let Element { local, namespace, .. } = *self.current();
        Name { local: &self.names[local..], namespace: self.namespaces.uri(namespace) }
    }

    pub fn written_name(&self) -> &str {
        &self.names[self.current().name..]
    }

    /// Where the current element's start tag begins.
    pub fn offset(&self) -> u64 {
        self.current().offset
    }

    /// How many namespace bindings the current element's ancestors made.
    pub fn inherited(&self) -> usize {
        self.current().inherited
    }

    /// Those of the last start tag, less namespace declarations. Valid until the next token.
    pub fn attributes(&self) -> impl Iterator<Item = (Name<'_>, &str)> {
        self.attributes.iter().map(|attribute| {
            let local = &self.attribute_text[attribute.local.clone()];
            let name = Name { local, namespace: self.namespaces.uri(attribute.namespace) };
            (name, &self.attribute_text[attribute.value.clone()])
        })
    }

    /// The value of `xsi:type`, `xsi:nil` or their like.
    pub fn xsi(&self, local: &str) -> Option<&str> {
        let wanted = Name { local, namespace: XSI };
        self.attributes().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// Local names from the root down.
    pub fn path(&self) -> String {
        let ends = self.elements.iter().skip(1).map(|child| child.name).chain([self.names.len()]);
        let steps = self.elements.iter().zip(ends).map(|(each, end)| &self.names[each.local..end]);
        flaw::path(steps)
    }
}

const REPEATED: Rule = "an attribute is repeated";

fn check_length(name: QName<'_>) -> Result<(), Refusal> {
    if name.whole.len() > MAX_NAME { Err(NAME_TOO_LONG) } else { Ok(()) }
}

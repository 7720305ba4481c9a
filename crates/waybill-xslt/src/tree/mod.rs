//! XPath's data model. A document is one array of records in document order, so no walk over it recurses.

mod axis;
mod build;
mod decode;
mod dtd;
mod parse;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use smol_str::SmolStr;

pub(crate) use axis::{Axis, Test};
pub(crate) use build::Builder;
pub use decode::decode;
pub(crate) use parse::{Reading, parse};

use crate::error::Result;
use crate::name::{Binding, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Root,
    Element,
    Namespace,
    Attribute,
    Text,
    Comment,
    ProcessingInstruction,
}

/// An element is followed by its namespace declarations, its attributes, and then its content.
struct Record {
    kind: Kind,
    /// Text that was written with `disable-output-escaping`.
    raw: bool,
    name: u32,
    hash: u32,
    parent: u32,
    /// The records of all descendants.
    content: Range<u32>,
    text: Range<u32>,
    /// The nearest ancestor-or-self that declares a namespace.
    scope: u32,
}

#[derive(Default)]
pub(crate) struct Document {
    /// Orders the documents of a thread by age.
    pub serial: u64,
    /// The path within the stylesheet's folder, for a document that was read from there.
    pub path: Option<String>,
    pub unparsed_entities: HashMap<String, String>,
    records: Vec<Record>,
    names: Vec<Name>,
    text: String,
    ids: HashMap<SmolStr, u32>,
    lines: HashMap<u32, u32>,
}

impl Document {
    #[inline]
    fn record(&self, index: u32) -> &Record {
        &self.records[index as usize]
    }

    #[inline]
    fn text_of(&self, record: &Record) -> &str {
        &self.text[record.text.start as usize..record.text.end as usize]
    }
}

pub(crate) type Scope = (u64, u32);

/// A node, which keeps its document alive. Nodes compare in document order.
#[derive(Clone)]
pub struct Node {
    pub(crate) document: Rc<Document>,
    index: u32,
    /// For a namespace node, the record that declares it, while `index` is its element. Otherwise zero.
    declaration: u32,
}

impl Node {
    /// Parses a document, which may not have a DTD, and gives its root.
    pub fn parse(xml: &str) -> Result<Self> {
        parse(xml, &Reading::default())
    }

    #[inline]
    fn at(&self, index: u32) -> Self {
        Self { document: self.document.clone(), index, declaration: 0 }
    }

    #[inline]
    fn record(&self) -> &Record {
        self.document.record(if self.declaration == 0 { self.index } else { self.declaration })
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.record().kind
    }

    /// Empty for a root, a text or a comment.
    #[inline]
    pub fn name(&self) -> &Name {
        &self.document.names[self.record().name as usize]
    }

    /// The string-value.
    pub fn text(&self) -> Cow<'_, str> {
        let record = self.record();
        if !matches!(record.kind, Kind::Root | Kind::Element) {
            return self.document.text_of(record).into();
        }
        let content =
            &self.document.records[record.content.start as usize..record.content.end as usize];
        if let [only @ Record { kind: Kind::Text, .. }] = content {
            return self.document.text_of(only).into();
        }
        let mut text = Cow::Borrowed("");
        for piece in content.iter().filter(|record| record.kind == Kind::Text) {
            text += self.document.text_of(piece);
        }
        text
    }

    pub fn root(&self) -> Self {
        self.at(0)
    }

    pub fn parent(&self) -> Option<Self> {
        self.walk(Axis::Parent, &Test::Any).next()
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.walk(Axis::Child, &Test::Any)
    }

    pub fn attributes(&self) -> impl Iterator<Item = Self> {
        self.walk(Axis::Attribute, &Test::Any)
    }

    pub fn attribute(&self, namespace: &str, local: &str) -> Option<&str> {
        let found = self.attributes().find(|attribute| attribute.name().is(namespace, local))?;
        Some(self.document.text_of(self.document.record(found.index)))
    }

    /// The namespaces in scope, other than `xml`.
    pub(crate) fn bindings(&self) -> Vec<Binding> {
        self.declarations_in_scope()
            .into_iter()
            .skip(1)
            .map(|index| self.at(index).binding())
            .filter(|b| !b.uri.is_empty())
            .collect()
    }

    /// The declarations on this very element.
    pub(crate) fn own_bindings(&self) -> impl Iterator<Item = Binding> {
        self.declarations_of(self.index).map(|index| self.at(index).binding())
    }

    pub(crate) fn binding(&self) -> Binding {
        Binding { prefix: self.name().local().into(), uri: self.text().into() }
    }

    /// The same for two elements only if they have the same namespaces in scope.
    pub(crate) fn scope(&self) -> Scope {
        (self.document.serial, self.record().scope)
    }

    fn declarations_of(&self, element: u32) -> impl Iterator<Item = u32> {
        let tag = element + 1..self.document.record(element).content.start;
        tag.take_while(|&index| self.document.record(index).kind == Kind::Namespace)
    }

    /// In document order, so `xml` is the first.
    fn declarations_in_scope(&self) -> Vec<u32> {
        let prefix = |index| &self.document.names[self.document.record(index).name as usize];
        let mut found = Vec::new();
        let mut element = self.document.record(self.index).scope;
        loop {
            for index in self.declarations_of(element) {
                if !found.iter().any(|&nearer| prefix(nearer) == prefix(index)) {
                    found.push(index);
                }
            }
            if element == 0 {
                found.sort_unstable();
                return found;
            }
            element = self.document.record(self.document.record(element).parent).scope;
        }
    }

    pub(crate) fn is_raw(&self) -> bool {
        self.record().raw
    }

    /// How many records lie below the node: what its string-value or a copy of it costs.
    #[inline]
    pub(crate) fn weight(&self) -> usize {
        let record = self.record();
        record.content.len() + record.text.len() / 16
    }

    pub(crate) fn is_inside(&self, ancestor: &Self) -> bool {
        ancestor.record().content.contains(&self.index)
    }

    /// Known for the elements of a stylesheet.
    pub(crate) fn line(&self) -> u32 {
        self.document.lines.get(&self.index).copied().unwrap_or(1)
    }

    pub(crate) fn element_with_id(&self, id: &str) -> Option<Self> {
        self.document.ids.get(id).map(|&index| self.at(index))
    }

    #[inline]
    pub(crate) fn identity(&self) -> (u64, u32, u32) {
        (self.document.serial, self.index, self.declaration)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", self.kind(), self.name().qualified())
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_ascii_start().is_empty()
}

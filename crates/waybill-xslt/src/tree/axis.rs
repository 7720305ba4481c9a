//! The thirteen axes, and the node tests that filter them.

use smol_str::SmolStr;

use super::{Document, Kind, Node, Record};
use crate::name::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    Any,
    Kind(Kind),
    Namespace(Kind, SmolStr),
    Name(Kind, Name),
}

impl Test {
    #[inline]
    pub fn accepts(&self, node: &Node) -> bool {
        self.accepts_record(&node.document, node.record())
    }

    #[inline]
    fn accepts_record(&self, document: &Document, record: &Record) -> bool {
        let name = || &document.names[record.name as usize];
        match self {
            Self::Name(kind, wanted) => {
                record.hash == wanted.hash && record.kind == *kind && name() == wanted
            }
            Self::Any => true,
            Self::Kind(kind) => record.kind == *kind,
            Self::Namespace(kind, uri) => record.kind == *kind && name().uri == *uri,
        }
    }
}

/// How a walk gets from one record to the next.
enum Stride {
    Siblings,
    Attributes,
    Forward,
    Up,
    Backward,
    BackwardSiblings,
    Namespaces(std::vec::IntoIter<u32>),
}

/// The nodes of an axis that pass a test, nearest first.
pub(crate) struct Walk<'a> {
    origin: &'a Node,
    test: &'a Test,
    origin_pending: bool,
    stride: Stride,
    /// The walk is over when the cursor meets the bound. Going backward, the cursor is the record last seen.
    cursor: u32,
    bound: u32,
    pub visited: usize,
}

const NONE: u32 = u32::MAX;

impl Node {
    #[inline]
    pub(crate) fn walk<'a>(&'a self, axis: Axis, test: &'a Test) -> Walk<'a> {
        let document = &*self.document;
        let record = self.record();
        let parent = if self.declaration == 0 { record.parent } else { self.index };
        let has_siblings = !matches!(record.kind, Kind::Root | Kind::Attribute | Kind::Namespace);
        let is_element = record.kind == Kind::Element;
        let (stride, cursor, bound) = match axis {
            Axis::Child => (Stride::Siblings, record.content.start, record.content.end),
            Axis::Attribute if is_element => {
                (Stride::Attributes, self.index + 1, record.content.start)
            }
            Axis::Descendant | Axis::DescendantOrSelf => {
                (Stride::Forward, record.content.start, record.content.end)
            }
            Axis::Parent if parent != NONE => (Stride::Up, parent, document.record(parent).parent),
            Axis::Ancestor | Axis::AncestorOrSelf => (Stride::Up, parent, NONE),
            Axis::FollowingSibling if has_siblings => {
                (Stride::Siblings, record.content.end, document.record(parent).content.end)
            }
            Axis::PrecedingSibling if has_siblings => {
                (Stride::BackwardSiblings, self.index, document.record(parent).content.start)
            }
            Axis::Following => {
                let start = if self.declaration == 0 { record.content.end } else { self.index + 1 };
                (Stride::Forward, start, document.records.len() as u32)
            }
            Axis::Preceding => (Stride::Backward, self.index, 0),
            Axis::Namespace if is_element => {
                (Stride::Namespaces(self.declarations_in_scope().into_iter()), 0, NONE)
            }
            _ => (Stride::Siblings, 0, 0),
        };
        let origin_pending =
            matches!(axis, Axis::Itself | Axis::AncestorOrSelf | Axis::DescendantOrSelf);
        Walk { origin: self, test, origin_pending, stride, cursor, bound, visited: 0 }
    }

    /// The node just before this one in document order, passing over attributes and namespaces.
    pub(crate) fn previous(&self) -> Option<Self> {
        if self.declaration != 0 {
            return self.parent();
        }
        (0..self.index)
            .rev()
            .find(|&index| is_content(self.document.record(index)))
            .map(|index| self.at(index))
    }
}

fn is_content(record: &Record) -> bool {
    !matches!(record.kind, Kind::Attribute | Kind::Namespace)
}

impl Iterator for Walk<'_> {
    type Item = Node;

    #[inline]
    fn next(&mut self) -> Option<Node> {
        if std::mem::take(&mut self.origin_pending) && self.test.accepts(self.origin) {
            return Some(self.origin.clone());
        }
        let document = &*self.origin.document;
        while self.cursor != self.bound {
            self.visited += 1;
            let mut index = self.cursor;
            let on_axis = match &mut self.stride {
                Stride::Siblings => {
                    self.cursor = document.record(index).content.end;
                    true
                }
                Stride::Attributes => {
                    self.cursor += 1;
                    document.record(index).kind == Kind::Attribute
                }
                Stride::Forward => {
                    self.cursor += 1;
                    is_content(document.record(index))
                }
                Stride::Up => {
                    self.cursor = document.record(index).parent;
                    true
                }
                Stride::Backward => {
                    index -= 1;
                    self.cursor = index;
                    let record = document.record(index);
                    is_content(record) && record.content.end <= self.origin.index
                }
                Stride::BackwardSiblings => {
                    let parent = document.record(index).parent;
                    index -= 1;
                    while document.record(index).parent != parent {
                        index = document.record(index).parent;
                    }
                    self.cursor = index;
                    true
                }
                Stride::Namespaces(declarations) => {
                    let node = Node { declaration: declarations.next()?, ..self.origin.clone() };
                    if !node.record().text.is_empty() && self.test.accepts(&node) {
                        return Some(node);
                    }
                    false
                }
            };
            if on_axis && self.test.accepts_record(document, document.record(index)) {
                return Some(self.origin.at(index));
            }
        }
        None
    }
}

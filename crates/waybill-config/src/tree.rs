//! A YAML document as a tree in which every node knows where it was written.

use std::ops::Range;

use indexmap::IndexMap;

/// A stretch of one of the loaded files, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub place: Place,
    /// Where the node's key is, if it is a map's value.
    pub key: Option<Place>,
    pub value: Value,
}

pub(crate) type Entries = IndexMap<String, Node>;

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Entries),
}

/// Scalars stay text until a setting says which type it wants.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalar {
    pub text: String,
    pub substitutions: Vec<Substitution>,
}

/// One `${…}` and what replaced it.
#[derive(Clone, Debug)]
pub(crate) struct Substitution {
    pub reference: String,
    /// Where the replacement is in the scalar's text.
    pub range: Range<usize>,
    /// The variable has no value, so the replacement is only a stand-in.
    pub unset: bool,
}

impl Node {
    pub fn with_value(&self, value: Value) -> Self {
        Self { place: self.place, key: self.key, value }
    }

    /// What an error about this node underlines: a scalar itself, and otherwise its key.
    pub fn highlight(&self) -> Place {
        match self.value {
            Value::Scalar(_) => self.place,
            _ => self.key_place(),
        }
    }

    pub fn key_place(&self) -> Place {
        self.key.unwrap_or(self.place)
    }

    pub fn is_unset(&self) -> bool {
        matches!(&self.value, Value::Scalar(scalar) if scalar.is_unset())
    }

    /// The node at `path`, or else its nearest ancestor.
    pub fn nearest(&self, path: &[impl AsRef<str>]) -> &Self {
        let Some((key, rest)) = path.split_first() else { return self };
        let child = match &self.value {
            Value::Map(entries) => entries.get(key.as_ref()),
            Value::List(items) => {
                key.as_ref().parse().ok().and_then(|index: usize| items.get(index))
            }
            Value::Null | Value::Scalar(_) => None,
        };
        child.map_or(self, |child| child.nearest(rest))
    }

    /// Calls `visit` on this node and on all below it, with their depth.
    pub fn walk(&self, depth: usize, visit: &mut impl FnMut(&Self, usize)) {
        visit(self, depth);
        match &self.value {
            Value::Map(entries) => entries.values().for_each(|child| child.walk(depth + 1, visit)),
            Value::List(items) => items.iter().for_each(|child| child.walk(depth + 1, visit)),
            Value::Null | Value::Scalar(_) => {}
        }
    }
}

impl Scalar {
    pub fn is_unset(&self) -> bool {
        self.substitutions.iter().any(|each| each.unset)
    }

    /// The text up to `offset` as it was before substitution. An offset within a replacement gives its start.
    pub fn written_before(&self, offset: usize) -> String {
        let offset = self.text.floor_char_boundary(offset);
        let mut written = String::new();
        let mut done = 0;
        for each in self.substitutions.iter().take_while(|each| each.range.start <= offset) {
            written.push_str(&self.text[done..each.range.start]);
            if offset < each.range.end {
                return written;
            }
            written.push_str(&each.reference);
            done = each.range.end;
        }
        written + &self.text[done..offset]
    }
}

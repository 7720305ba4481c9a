//! How a flat file is laid out: a tree of records and fields.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::dates::DateFormat;
use crate::encoding::{Encoding, UTF_8};
use crate::records::line_end;
use crate::schema::Root;
use crate::text::has_mark;

pub(crate) struct Layout {
    pub schema: Arc<Root>,
    /// A record.
    pub root: Node,
    pub encoding: Encoding,
    pub counts_bytes: bool,
    pub case: Option<fn(&str) -> String>,
    pub restricted: Vec<RangeInclusive<u32>>,
    /// Optional fields leave enough for the required ones after them.
    pub looks_ahead: bool,
    pub suppress_empty_nodes: bool,
    pub generate_empty_nodes: bool,
    pub allow_early_termination: bool,
    /// The bytes that a delimiter or an escape can start with.
    pub stops: [bool; 256],
}

pub(crate) struct Node {
    pub name: String,
    /// An element's start tag without its `>`, or an attribute up to its opening quote.
    pub opening: String,
    pub min: usize,
    pub max: usize,
    pub kind: Kind,
}

pub(crate) enum Kind {
    Field(Field),
    Record(Record),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Prefix,
    Infix,
    Postfix,
}

pub(crate) struct Record {
    pub children: Vec<Node>,
    pub positional: bool,
    pub tag: String,
    pub tag_offset: usize,
    pub delimiter: Option<Delimiter>,
    pub repeating: Option<Delimiter>,
    pub order: Order,
    pub escape: Option<String>,
    pub preserve_empty: bool,
    pub suppress_trailing: bool,
}

pub(crate) struct Field {
    pub is_attribute: bool,
    /// Whether its type has an empty value.
    pub is_text: bool,
    pub default: String,
    pub right_justified: bool,
    pub pad: Option<char>,
    pub offset: usize,
    pub length: usize,
    pub min_length: usize,
    pub wrap: Option<String>,
    pub date_format: Option<DateFormat>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Delimiter(pub String);

impl Delimiter {
    /// Its length at the start of `text`. Any line end stands for any other.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let (mut wanted, mut length) = (self.0.as_bytes(), 0);
        while let Some(byte) = wanted.first() {
            let (own, found) = match line_end(wanted) {
                Some(own) => (own, line_end(&text[length..])?),
                None => (1, (text.get(length) == Some(byte)).then_some(1)?),
            };
            (wanted, length) = (&wanted[own..], length + found);
        }
        Some(length)
    }

    pub fn is_line_end(&self) -> bool {
        line_end(self.0.as_bytes()) == Some(self.0.len())
    }

    /// Its length at the very end of the text, where its own line ends may be left out.
    pub fn find_last(&self, text: &[u8]) -> Option<usize> {
        let short = self.0.trim_end_matches(['\r', '\n']);
        (short.len() < self.0.len() && text.trim_ascii_end() == short.as_bytes())
            .then_some(text.len())
    }
}

impl Record {
    pub fn delimiter_before(&self, is_first: bool, is_repeat: bool) -> Option<&Delimiter> {
        match self.order {
            _ if is_repeat && self.repeating.is_some() => self.repeating.as_ref(),
            Order::Infix if is_first => None,
            Order::Postfix => None,
            _ => self.delimiter.as_ref(),
        }
    }
}

impl Layout {
    /// The positions that a character takes.
    pub fn width(&self, character: char) -> usize {
        match self.encoding {
            _ if !self.counts_bytes || self.encoding.codec().is_single_byte() => 1,
            encoding if encoding == UTF_8 => character.len_utf8(),
            encoding if has_mark(encoding) => 2 * character.len_utf16(),
            encoding => encoding.codec().encode(character.encode_utf8(&mut [0; 4])).0.len(),
        }
    }
}

impl Node {
    pub fn children(&self) -> &[Node] {
        match &self.kind {
            Kind::Field(_) => &[],
            Kind::Record(Record { children, .. })
            | Kind::Sequence(children)
            | Kind::Choice(children) => children,
        }
    }

    pub fn record(&self) -> Option<&Record> {
        if let Kind::Record(record) = &self.kind { Some(record) } else { None }
    }

    pub fn field(&self) -> Option<&Field> {
        if let Kind::Field(field) = &self.kind { Some(field) } else { None }
    }

    /// The children that can come first.
    pub fn leaders(&self) -> &[Node] {
        let children = self.children();
        match children.iter().position(|child| child.min > 0) {
            Some(required) if !matches!(self.kind, Kind::Choice(_)) => &children[..=required],
            _ => children,
        }
    }

    /// Whether it always starts with a tag.
    pub fn is_tagged(&self) -> bool {
        self.record().is_some_and(|record| !record.tag.is_empty())
            || (!self.leaders().is_empty() && self.leaders().iter().all(Node::is_tagged))
    }

    /// Whether an element of this name can start it.
    pub fn starts_with(&self, name: &str) -> bool {
        match &self.kind {
            Kind::Sequence(children) | Kind::Choice(children) => {
                children.iter().any(|child| child.starts_with(name))
            }
            _ => self.name == name,
        }
    }

    /// Whether more records could always follow its last.
    pub fn is_open_ended(&self) -> bool {
        let is_open =
            |last: &Node| last.field().is_none() && (last.max > last.min || last.is_open_ended());
        match &self.kind {
            Kind::Choice(children) => children.iter().any(is_open),
            _ => self.children().last().is_some_and(is_open),
        }
    }

    /// The first delimiter on the way down.
    pub fn separator(&self) -> Option<&Delimiter> {
        let own = self.record().and_then(|record| record.delimiter.as_ref());
        own.or_else(|| self.children().first()?.separator())
    }

    /// The least XML that fits it, with every field that does not repeat, and their defaults.
    pub fn blank(&self, xml: &mut Vec<u8>) {
        let is_attribute = |node: &&Node| node.field().is_some_and(|field| field.is_attribute);
        let children = match &self.kind {
            Kind::Choice(children) => &children[..children.len().min(1)],
            _ => self.children(),
        };
        xml.extend(self.opening.bytes());
        children.iter().filter(is_attribute).for_each(|attribute| attribute.blank(xml));
        xml.extend((!self.opening.is_empty() && !is_attribute(&self)).then_some(b'>'));
        crate::xml::push_escaped(xml, self.field().map_or("", |field| &field.default));
        for child in children.iter().filter(|child| !is_attribute(child)) {
            (0..child.min.max(usize::from(child.field().is_some() && child.max == 1)))
                .for_each(|_| child.blank(xml));
        }
        if is_attribute(&self) {
            xml.push(b'"');
        } else if !self.opening.is_empty() {
            xml.extend(["</", &self.name, ">"].concat().bytes());
        }
    }
}

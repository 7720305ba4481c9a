//! Turns `xmlparser`'s tokens into a document, with the checks that a tokenizer leaves out.

mod entities;

use std::borrow::Cow;

use smol_str::SmolStr;
use xmlparser::{ElementEnd, StrSpan, Token, Tokenizer};

use super::dtd::{Dtd, Entity};
use super::{Builder, Node};
use crate::error::{Error, ErrorKind, Place};
use crate::folder::Folder;
use crate::name::{self, Binding, Name};

const MAX_ATTRIBUTES: usize = 2048;
const MAX_NAMESPACES: usize = 1024;
const UNDECLARED_PREFIX: &str = "a namespace prefix is not declared";
const REPEATED_ATTRIBUTE: &str = "an attribute appears twice";

/// How a document is to be read.
#[derive(Default)]
pub(crate) struct Reading<'a> {
    /// The path within the folder, unless it is the source document.
    pub path: Option<&'a str>,
    /// Where a DTD's external parts lie. Without it, a DTD is refused.
    pub folder: Option<&'a Folder>,
    /// Picks the elements that lose their whitespace-only text.
    pub strip: Option<&'a dyn Fn(&Name) -> bool>,
    /// Notes lines, and drops comments and processing instructions.
    pub is_stylesheet: bool,
}

type Parsed<T = ()> = Result<T, String>;

pub(crate) fn parse(xml: &str, reading: &Reading) -> Result<Node, Error> {
    let xml = with_line_feeds(xml);
    let mut parser = Parser {
        reading,
        builder: Builder::new(xml.len().min(64 << 20)),
        bindings: Vec::new(),
        open: Vec::new(),
        dtd: Dtd::default(),
        entity_depth: 0,
        entity_bytes: 0,
        offset: 0,
        line: 1,
        line_offset: 0,
        has_element: false,
    };
    match parser.document(&xml) {
        Ok(()) => Ok(parser.finish()),
        Err(rule) => {
            let line = parser.line_in(&xml);
            Err(match reading.path {
                Some(path) if reading.is_stylesheet => {
                    Error::load(rule).at(&Place { file: path.into(), line })
                }
                _ => Error::new(ErrorKind::Source, format!("line {line} of the document: {rule}")),
            })
        }
    }
}

fn with_line_feeds(xml: &str) -> Cow<'_, str> {
    match memchr::memchr(b'\r', xml.as_bytes()) {
        Some(_) => xml.replace("\r\n", "\n").replace('\r', "\n").into(),
        None => xml.into(),
    }
}

struct Parser<'a> {
    reading: &'a Reading<'a>,
    builder: Builder,
    bindings: Vec<Binding>,
    open: Vec<OpenElement>,
    dtd: Dtd,
    entity_depth: usize,
    entity_bytes: usize,
    /// Where the latest token of the document itself starts.
    offset: usize,
    line: u32,
    line_offset: usize,
    has_element: bool,
}

struct OpenElement {
    outer_bindings: usize,
    preserves_space: bool,
    strips_space: bool,
}

struct Attribute<'t> {
    name: Cow<'t, str>,
    prefix_length: usize,
    value: Cow<'t, str>,
    is_id: bool,
}

impl Parser<'_> {
    fn document(&mut self, xml: &str) -> Parsed {
        if xml.len() > Builder::MAX_BYTES {
            return Err("the document is larger than 2 GiB".into());
        }
        self.tokens(xml, Tokenizer::from(xml))?;
        if self.has_element { Ok(()) } else { Err("there is no root element".into()) }
    }

    fn finish(mut self) -> Node {
        self.builder.document.path = self.reading.path.map(String::from);
        for (name, entity) in self.dtd.entities {
            if let Entity::Unparsed(location) = entity {
                self.builder.document.unparsed_entities.insert(name, location);
            }
        }
        self.builder.finish()
    }

    fn line_in(&mut self, xml: &str) -> u32 {
        self.line += memchr::memchr_iter(b'\n', &xml.as_bytes()[self.line_offset..self.offset])
            .count() as u32;
        self.line_offset = self.offset;
        self.line
    }

    fn tokens<'t>(&mut self, xml: &'t str, tokens: Tokenizer<'t>) -> Parsed {
        let qualified = |prefix: StrSpan, local: StrSpan| {
            &xml[if prefix.is_empty() { local.start() } else { prefix.start() }..local.end()]
        };
        let outer_depth = self.open.len();
        let (mut tag, mut attributes, mut doctype) = (None, Vec::new(), None);
        for token in tokens {
            // The tokenizer's own message would quote the document.
            let token = token.map_err(|error| {
                if self.entity_depth == 0 {
                    (self.line, self.line_offset) = (error.pos().row, self.offset);
                }
                format!("the XML is not well-formed at column {}", error.pos().col)
            })?;
            match token {
                Token::ElementStart { span, .. } | Token::Attribute { span, .. }
                    if span.starts_with("<:") || span.starts_with(':') =>
                {
                    return Err("a name starts with a colon".into());
                }
                Token::ElementStart { prefix, local, span } => {
                    self.note(span);
                    tag = Some((prefix.as_str(), qualified(prefix, local)));
                }
                Token::Attribute { prefix, local, value, .. } => {
                    let value = self.attribute_value(value.as_str())?;
                    attributes.push(Attribute {
                        name: qualified(prefix, local).into(),
                        prefix_length: prefix.len(),
                        value,
                        is_id: false,
                    });
                }
                Token::ElementEnd { end: ElementEnd::Close(prefix, local), span } => {
                    self.note(span);
                    if self.open.len() == outer_depth
                        || self.builder.open_name().qualified() != qualified(prefix, local)
                    {
                        return Err("an end tag does not match its start tag".into());
                    }
                    self.end();
                }
                Token::ElementEnd { end, .. } => {
                    let (prefix, name) = tag.take().unwrap_or_default();
                    self.start(prefix, name, &mut attributes)?;
                    if self.reading.is_stylesheet {
                        let line =
                            if self.entity_depth == 0 { self.line_in(xml) } else { self.line };
                        self.builder.document.lines.insert(self.builder.open, line);
                    }
                    if end == ElementEnd::Empty {
                        self.end();
                    }
                }
                Token::Text { text } => {
                    self.note(text);
                    self.text(text.as_str())?;
                }
                Token::Cdata { text, .. } => self.builder.text(&text, false),
                Token::Comment { .. } | Token::ProcessingInstruction { .. }
                    if self.reading.is_stylesheet || doctype.is_some() => {}
                Token::Comment { text, .. } => {
                    self.end_text();
                    self.builder.comment(&text);
                }
                Token::ProcessingInstruction { target, content, .. }
                    if target.as_str() != "xml" =>
                {
                    self.end_text();
                    self.builder.instruction(&target, content.map_or("", |data| data.as_str()));
                }
                Token::DtdStart { span, .. } | Token::EmptyDtd { span, .. }
                    if self.reading.folder.is_none() =>
                {
                    self.note(span);
                    return Err("a DOCTYPE is not allowed".into());
                }
                Token::DtdStart { external_id, span, .. } => {
                    doctype = Some((external_id, span.end()))
                }
                Token::EmptyDtd { external_id, .. } => self.doctype("", external_id)?,
                Token::DtdEnd { span } => {
                    let (external_id, start) = doctype.take().unwrap_or((None, span.start()));
                    self.doctype(&xml[start..span.start()], external_id)?;
                }
                Token::Declaration { .. }
                | Token::EntityDeclaration { .. }
                | Token::ProcessingInstruction { .. } => {}
            }
        }
        if self.open.len() == outer_depth && tag.is_none() {
            Ok(())
        } else {
            Err("an element is not closed".into())
        }
    }

    #[inline]
    fn note(&mut self, span: StrSpan) {
        if self.entity_depth == 0 {
            self.offset = span.start();
        }
    }

    #[inline]
    fn start(&mut self, prefix: &str, name: &str, attributes: &mut Vec<Attribute>) -> Parsed {
        self.end_text();
        self.has_element = true;
        if !self.dtd.attributes.is_empty() {
            self.apply_attribute_rules(name, attributes)?;
        }
        let outer_bindings = self.bindings.len();
        let mut preserves_space = self.open.last().is_some_and(|parent| parent.preserves_space);
        if !attributes.is_empty() {
            self.declare_namespaces(attributes)?;
        }
        let uri = name::lookup(&self.bindings, prefix).ok_or(UNDECLARED_PREFIX)?;
        self.builder.start(name, uri, &self.bindings[outer_bindings..]);
        for Attribute { name, prefix_length, value, is_id } in attributes.drain(..) {
            let uri = match &name[..prefix_length] {
                "" => &SmolStr::default(),
                prefix => name::lookup(&self.bindings, prefix).ok_or(UNDECLARED_PREFIX)?,
            };
            self.builder.attribute(&name, uri, &value);
            if self.builder.last_attribute_repeats() {
                return Err(REPEATED_ATTRIBUTE.into());
            }
            if name == "xml:space" {
                preserves_space = value == "preserve";
            }
            if is_id {
                self.builder.document.ids.entry(value.into()).or_insert(self.builder.open);
            }
        }
        let strips_space = !preserves_space
            && self.reading.strip.is_some_and(|strip| strip(self.builder.open_name()));
        self.open.push(OpenElement { outer_bindings, preserves_space, strips_space });
        Ok(())
    }

    /// Moves the `xmlns` attributes into the bindings.
    fn declare_namespaces(&mut self, attributes: &mut Vec<Attribute>) -> Parsed {
        if attributes.len() > MAX_ATTRIBUTES {
            return Err(format!("an element has more than {MAX_ATTRIBUTES} attributes"));
        }
        let mut declared = Vec::new();
        for Attribute { name, value, .. } in
            attributes.extract_if(.., |a| a.name == "xmlns" || a.name.starts_with("xmlns:"))
        {
            let prefix = name.get("xmlns:".len()..).unwrap_or("");
            if prefix == "xmlns"
                || (prefix == "xml") != (value == name::XML)
                || (value.is_empty() && !prefix.is_empty())
            {
                return Err("a namespace declaration is invalid".into());
            }
            if declared.contains(&name) {
                return Err(REPEATED_ATTRIBUTE.into());
            }
            if name::lookup(&self.bindings, prefix).is_none_or(|uri| *uri != *value) {
                self.bindings.push(Binding { prefix: prefix.into(), uri: value.into() });
            }
            declared.push(name);
        }
        if self.bindings.len() > MAX_NAMESPACES {
            return Err(format!("more than {MAX_NAMESPACES} namespace declarations are in scope"));
        }
        Ok(())
    }

    #[inline]
    fn end(&mut self) {
        self.end_text();
        self.builder.end();
        if let Some(element) = self.open.pop() {
            self.bindings.truncate(element.outer_bindings);
        }
    }

    #[inline]
    fn end_text(&mut self) {
        if self.open.last().is_some_and(|element| element.strips_space) {
            self.builder.drop_blank_text();
        }
    }
}

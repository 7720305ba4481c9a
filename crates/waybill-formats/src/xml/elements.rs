//! Walking through a document element by element, for steps that write it in another format.

use waybill_core::{Body, code};

use super::flaw::Halt;
use super::reader::{Reader, Token};
use super::{inspect, message_type, syntax};
use crate::cursor::Locator;
use crate::stop::Stop;

const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";

pub(crate) struct Elements {
    text: Body,
    reader: Reader,
    /// A start or an end that has been read, and not yet entered or left.
    ahead: Option<Token>,
}

impl Elements {
    /// Stands before the root element.
    pub fn open(text: &Body) -> Result<Elements, Stop> {
        let reader = inspect::open(text).map_err(|halt| halt.locate(&mut Locator::new(text)))?;
        let mut elements = Elements { text: text.clone(), reader, ahead: None };
        elements.peek()?;
        Ok(elements)
    }

    /// Of the element that is ahead.
    pub fn message_type(&self) -> String {
        let name = self.reader.tree().name();
        message_type(name.namespace, name.local)
    }

    /// Of the element that is ahead.
    pub fn is_nil(&self) -> bool {
        matches!(self.reader.tree().xsi("nil"), Some("true" | "1"))
    }

    /// The local name of the next child, if there is one. Text before it is added to `text`.
    pub fn peek_keeping(&mut self, text: &mut String) -> Result<Option<&str>, Stop> {
        while self.ahead.is_none() {
            match self.reader.next().map_err(|halt| self.locate(halt))? {
                Some(Token::Text) => *text += self.reader.text(),
                token => self.ahead = token.or(Some(Token::End)),
            }
        }
        Ok((self.ahead == Some(Token::Start)).then(|| self.reader.tree().name().local))
    }

    /// The same, where there may be no text.
    pub fn peek(&mut self) -> Result<Option<&str>, Stop> {
        let mut text = String::new();
        self.peek_keeping(&mut text)?;
        if !syntax::is_blank(&text) {
            return Err(self.refuse(
                code::INVALID_DOCUMENT,
                "the schema has no place for the text before this",
            ));
        }
        self.peek_keeping(&mut text)
    }

    /// Goes into the child that is ahead, and returns its attributes by local name.
    pub fn enter(&mut self) -> Vec<(String, String)> {
        self.ahead = None;
        let attributes = self.reader.tree().attributes().filter(|(name, _)| name.namespace != XSI);
        attributes.map(|(name, value)| (name.local.into(), value.into())).collect()
    }

    /// Leaves the current element, which must have no more children.
    pub fn leave(&mut self) -> Result<(), Stop> {
        if self.peek()?.is_some() {
            return Err(
                self.refuse(code::INVALID_DOCUMENT, "the schema has no such element at this place")
            );
        }
        self.ahead = None;
        Ok(())
    }

    /// Checks what follows the root element.
    pub fn finish(&mut self) -> Result<(), Stop> {
        self.reader.finish().map_err(|halt| self.locate(halt))
    }

    /// A failure at the element that was read last.
    pub fn refuse(&self, code: &'static str, rule: &str) -> Stop {
        self.locate(self.reader.flaw(code, rule).into())
    }

    fn locate(&self, halt: Halt) -> Stop {
        halt.locate(&mut Locator::new(&self.text))
    }
}

/// Whether `text` is a name with no prefix.
pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(':') && syntax::name_length(text) == text.len()
}

/// Appends text for an element or an attribute. False if XML cannot hold it.
pub(crate) fn push_escaped(xml: &mut Vec<u8>, text: &str) -> bool {
    for &byte in text.as_bytes() {
        match byte {
            b'&' => xml.extend_from_slice(b"&amp;"),
            b'<' => xml.extend_from_slice(b"&lt;"),
            b'>' => xml.extend_from_slice(b"&gt;"),
            b'"' => xml.extend_from_slice(b"&quot;"),
            b'\t' => xml.extend_from_slice(b"&#9;"),
            b'\n' => xml.extend_from_slice(b"&#10;"),
            b'\r' => xml.extend_from_slice(b"&#13;"),
            _ => xml.push(byte),
        }
    }
    syntax::first_illegal(text.as_bytes()).is_none()
}

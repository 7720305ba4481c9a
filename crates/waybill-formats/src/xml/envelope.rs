//! Cutting an envelope into documents that stand alone.

use std::fmt::Write;
use std::ops::Range;

use quick_xml::escape::escape;
use waybill_core::{Body, Output, code};

use super::flaw::{Flaw, Halt};
use super::matcher::Matcher;
use super::reader::{Reader, Token, Tree};
use super::syntax::is_blank;
use super::xpath::XPath;
use crate::cursor::Cursor;

/// Each level reads all that it holds once more.
const MAX_NESTING: usize = 16;

/// A child of an envelope's body.
pub(super) struct Extract {
    pub body: Body,
    /// Where it starts in the envelope.
    start: u64,
    /// The part of `body` that was not in its place in the envelope: the inherited namespace declarations.
    added: Range<u64>,
}

impl Extract {
    /// The offset in the envelope of an offset in this document.
    pub fn outer(&self, offset: u64) -> u64 {
        self.start + offset - (offset.clamp(self.added.start, self.added.end) - self.added.start)
    }
}

pub(super) struct Envelope<'a> {
    reader: Reader,
    cursor: Cursor<'a>,
    body_path: Matcher<'a>,
    in_body: bool,
    /// The flaw to report if the body element never comes.
    no_body: Option<Flaw>,
}

impl<'a> Envelope<'a> {
    /// `reader` stands at the root of `text`, which is within `nesting` other envelopes.
    pub fn open(
        reader: Reader,
        text: &'a Body,
        body_path: &'a XPath,
        nesting: usize,
    ) -> Result<Self, Halt> {
        if nesting >= MAX_NESTING {
            let rule = format!("envelopes are nested more than {MAX_NESTING} deep");
            return Err(reader.flaw(code::TOO_LARGE, rule).into());
        }
        let rule = "the envelope lacks the element that its schema's `body_xpath` names";
        let no_body = Some(reader.flaw(code::NO_ENVELOPE_BODY, rule));
        let (cursor, body_path) = (Cursor::new(text), Matcher::new(vec![body_path]));
        Ok(Envelope { reader, cursor, body_path, in_body: false, no_body })
    }

    pub fn next(&mut self, output: &dyn Output) -> Result<Option<Extract>, Halt> {
        if !self.find_document(&mut |_, _| {})? {
            return Ok(None);
        }
        let tree = self.reader.tree();
        let (start, inherited) = (tree.offset(), inherited_declarations(tree));
        let name_end = 1 + tree.written_name().len() as u64;
        let end = self.skip_document()?;
        let (writer, cut) = (output.body_writer(), start + name_end);
        let body = match inherited.as_str() {
            "" => self.cursor.excerpt(start..end, writer)?,
            inherited => self.cursor.splice(start..cut, inherited, cut..end, writer)?,
        };
        Ok(Some(Extract { body, start, added: name_end..name_end + inherited.len() as u64 }))
    }

    /// Shows `see` every token that belongs to no document.
    pub fn read_around_documents(
        mut self,
        mut see: impl FnMut(Token, &Reader),
    ) -> Result<(), Halt> {
        while self.find_document(&mut see)? {
            self.skip_document()?;
        }
        Ok(())
    }

    /// Once `next` has given `None`: fails if there was no body element.
    pub fn finish(self) -> Result<(), Flaw> {
        self.no_body.map_or(Ok(()), Err)
    }

    fn find_document(&mut self, see: &mut impl FnMut(Token, &Reader)) -> Result<bool, Halt> {
        while let Some(token) = self.reader.next()? {
            match token {
                Token::Start if self.in_body => return Ok(true),
                Token::Start => self.body_path.enter(self.reader.tree().name(), |_| {
                    (self.in_body, self.no_body) = (true, None);
                }),
                Token::Text if self.in_body && !is_blank(self.reader.text()) => {
                    let rule = "the envelope's body holds text that belongs to no document";
                    let flaw = self.reader.flaw(code::BAD_ENVELOPE, rule);
                    return Err(Flaw { offset: self.reader.span().start, ..flaw }.into());
                }
                Token::Text => {}
                Token::End => {
                    self.in_body = false;
                    self.body_path.leave();
                }
            }
            see(token, &self.reader);
        }
        Ok(false)
    }

    /// Returns where the document ends.
    fn skip_document(&mut self) -> Result<u64, Halt> {
        let depth = self.reader.tree().depth();
        while let Some(token) = self.reader.next()? {
            if token == Token::End && self.reader.tree().depth() == depth {
                break;
            }
        }
        Ok(self.reader.span().end)
    }
}

/// All of them, used or not: a prefix may also stand in a value, as in `xsi:type`.
fn inherited_declarations(tree: &Tree) -> String {
    let mut declarations = String::new();
    for binding in tree.namespaces.in_force(tree.inherited()) {
        let colon = if binding.prefix.is_empty() { "" } else { ":" };
        declarations.extend([" xmlns", colon, &binding.prefix, "=\""]);
        for character in escape(binding.uri.as_str()).chars() {
            match character {
                // Written raw, these would be read back as spaces.
                '\t' | '\n' | '\r' => _ = write!(declarations, "&#{};", u32::from(character)),
                _ => declarations.push(character),
            }
        }
        declarations.push('"');
    }
    declarations
}

//! Tokens of well-formed XML, from a body in UTF-8. quick-xml finds the markup; the rules are checked here.

mod tree;

use std::io::{self, BufRead, Read, Take};
use std::ops::Range;

use quick_xml::errors::{Error, IllFormedError};
use quick_xml::events::Event;
use waybill_core::{Body, code};

use self::tree::Refusal;
pub(super) use self::tree::{Name, Tree};
use super::declaration;
use super::flaw::{Flaw, Halt};
use super::syntax::{self, BAD_CHARACTER, BAD_REFERENCE};

/// The most that one tag, comment or run of text may hold, since each is held in memory.
pub(super) const MAX_TOKEN: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Start,
    /// One piece of an element's text. References and CDATA sections are pieces of their own.
    Text,
    /// The element is still the tree's current one.
    End,
}

pub(super) struct Reader {
    events: quick_xml::Reader<Take<Box<dyn BufRead + Send>>>,
    buffer: Vec<u8>,
    state: State,
    /// The token that `next` gives before it reads on.
    pending: Option<Token>,
    last: Option<Token>,
}

#[derive(Default)]
struct State {
    tree: Tree,
    text: String,
    /// The text since the last tag, in bytes.
    run: usize,
    self_closed: bool,
    has_root: bool,
    /// Where the last event stands in the body.
    span: Range<u64>,
}

impl Reader {
    /// Reads up to the root element, whose start is then the first token. `None` if the body is blank.
    pub fn open(body: &Body) -> Result<Option<Reader>, Halt> {
        let mut source = body.open()?;
        // quick-xml would skip a second byte order mark without counting it.
        if source.fill_buf()?.first() == Some(&0xEF) {
            return Err(State::default().refuse(Refusal::NotXml).into());
        }
        let mut events = quick_xml::Reader::from_reader(source.take(0));
        let config = events.config_mut();
        (config.check_comments, config.check_end_names) = (true, false);
        config.allow_unmatched_ends = true;
        let (buffer, state) = (Vec::with_capacity(256), State::default());
        let mut reader = Reader { events, buffer, state, pending: None, last: None };
        reader.pending = reader.read()?;
        Ok(reader.pending.map(|_| reader))
    }

    pub fn next(&mut self) -> Result<Option<Token>, Halt> {
        self.last = match (self.pending.take(), self.last) {
            (Some(token), _) => Some(token),
            (None, Some(Token::Start)) if self.state.self_closed => Some(Token::End),
            (None, Some(Token::End)) => {
                self.state.tree.close();
                self.read()?
            }
            (None, _) => self.read()?,
        };
        Ok(self.last)
    }

    /// Checks the rest of the body.
    pub fn finish(&mut self) -> Result<(), Halt> {
        while self.next()?.is_some() {}
        Ok(())
    }

    pub fn tree(&self) -> &Tree {
        &self.state.tree
    }

    pub fn text(&self) -> &str {
        &self.state.text
    }

    /// Whether the last tag was written `<name/>`.
    pub fn is_self_closed(&self) -> bool {
        self.state.self_closed
    }

    pub fn span(&self) -> Range<u64> {
        self.state.span.clone()
    }

    /// A flaw of the current element.
    pub fn flaw(&self, code: &'static str, rule: impl Into<String>) -> Flaw {
        Flaw { offset: self.tree().offset(), ..self.state.flaw(code, rule.into()) }
    }

    fn read(&mut self) -> Result<Option<Token>, Halt> {
        let Reader { events, buffer, state, .. } = self;
        let mut only_text = true;
        loop {
            buffer.clear();
            events.get_mut().set_limit(MAX_TOKEN as u64 + 1);
            let start = events.buffer_position();
            let event = events.read_event_into(buffer);
            state.span = start..events.buffer_position();
            if events.get_ref().limit() == 0 {
                return Err(state.refuse(TOO_LONG).into());
            }
            let event = event.map_err(|error| state.explain(error))?;
            if let Event::Eof = event {
                return state.end(only_text).map(|()| None).map_err(|why| state.refuse(why).into());
            }
            only_text &= matches!(event, Event::Text(_));
            if let Some(token) = state.take(&event).map_err(|why| state.refuse(why))? {
                return Ok(Some(token));
            }
        }
    }
}

const TOO_LONG: Refusal = Refusal::Limit("a tag or a run of text is longer than 128 MiB");

impl State {
    fn take(&mut self, event: &Event<'_>) -> Result<Option<Token>, Refusal> {
        let outside = self.tree.depth() == 0;
        let content = str::from_utf8(event).map_err(|_| BAD_CHARACTER)?;
        if outside && matches!(event, Event::Text(_) | Event::CData(_) | Event::GeneralRef(_)) {
            let blank = content.bytes().take_while(|&byte| syntax::is_space(byte)).count();
            if blank == content.len() && matches!(event, Event::Text(_)) {
                return Ok(None);
            }
            self.span.start += blank as u64;
            return Err(if self.has_root {
                "text follows the root element".into()
            } else {
                Refusal::NotXml
            });
        }
        if let Some(at) = syntax::first_illegal(event) {
            self.span.start += if let Event::Text(_) = event { at as u64 } else { 0 };
            return Err(BAD_CHARACTER.into());
        }
        match event {
            Event::Start(_) | Event::Empty(_) if outside && self.has_root => {
                Err("there is a second root element; several documents need an envelope".into())
            }
            Event::Start(_) | Event::Empty(_) => {
                self.tree.open(content, self.span.start)?;
                (self.has_root, self.run) = (true, 0);
                self.self_closed = matches!(event, Event::Empty(_));
                Ok(Some(Token::Start))
            }
            Event::End(_) if outside => Err("this end tag has no start tag".into()),
            Event::End(_) if content != self.tree.written_name() => {
                Err("this end tag does not match the element that is open".into())
            }
            Event::End(_) => {
                (self.self_closed, self.run) = (false, 0);
                Ok(Some(Token::End))
            }
            Event::Text(_) if content.as_bytes().contains(&b'>') && content.contains("]]>") => {
                Err("text cannot hold `]]>`".into())
            }
            Event::Text(_) | Event::CData(_) => self.piece(|text| syntax::push_text(text, content)),
            Event::GeneralRef(_) => {
                let character = syntax::reference(content).ok_or(BAD_REFERENCE)?;
                self.piece(|text| text.push(character))
            }
            Event::Decl(_) if self.span.start > 0 => {
                Err("nothing may come before the XML declaration, not even a space".into())
            }
            Event::Decl(_) => Ok(declaration::check(content).map(|_| None)?),
            Event::PI(_) => Ok(syntax::check_instruction(content).map(|()| None)?),
            Event::DocType(_) => Err(Refusal::Doctype),
            Event::Comment(_) | Event::Eof => Ok(None),
        }
    }

    fn piece(&mut self, write: impl FnOnce(&mut String)) -> Result<Option<Token>, Refusal> {
        self.text.clear();
        write(&mut self.text);
        self.run += self.text.len();
        if self.run > MAX_TOKEN { Err(TOO_LONG) } else { Ok(Some(Token::Text)) }
    }

    fn end(&self, only_text: bool) -> Result<(), Refusal> {
        if self.tree.depth() > 0 {
            Err("the body ends before this element does".into())
        } else if self.has_root || only_text {
            Ok(())
        } else {
            Err("there is no root element".into())
        }
    }

    /// Some of the library's messages quote the body, so only those that cannot are passed on.
    fn explain(&self, error: Error) -> Halt {
        let refusal = match error {
            Error::Io(error) => return io::Error::new(error.kind(), error).into(),
            Error::Syntax(error) => {
                return self.flaw(code::ILL_FORMED_XML, format!("ill-formed XML: {error}")).into();
            }
            Error::IllFormed(IllFormedError::UnclosedReference) => BAD_REFERENCE,
            Error::IllFormed(IllFormedError::DoubleHyphenInComment) => "a comment cannot hold `--`",
            _ => "this markup cannot be read",
        };
        self.refuse(refusal.into()).into()
    }

    fn refuse(&self, refusal: Refusal) -> Flaw {
        let (code, rule) = match refusal {
            Refusal::IllFormed(rule) => (code::ILL_FORMED_XML, format!("ill-formed XML: {rule}")),
            Refusal::Doctype => (code::ILL_FORMED_XML, "a DTD (`<!DOCTYPE`) is refused".into()),
            Refusal::NotXml => (
                code::UNRECOGNIZED_DATA,
                "the body is not XML: it does not start with a tag".into(),
            ),
            Refusal::Limit(rule) => (code::TOO_LARGE, rule.into()),
        };
        self.flaw(code, rule)
    }

    fn flaw(&self, code: &'static str, rule: String) -> Flaw {
        Flaw { code, offset: self.span.start, path: self.tree.path(), rule, detail: String::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_text_past_the_limit_is_refused() {
        let mut text = vec![b'x'; MAX_TOKEN + 16];
        text[..3].copy_from_slice(b"<a>");
        let halt = Reader::open(&text.into()).unwrap().unwrap().finish().unwrap_err();
        assert!(matches!(halt, Halt::Flaw(flaw) if flaw.code == code::TOO_LARGE));
    }
}

//! The parser's work on characters: delimiters, tags and fields.

use std::borrow::Cow;

use super::layout::{Delimiter, Field, Node, Order, Record};
use super::parser::{Frame, Parsed, Parser};
use crate::records::{line_end, line_length};
use crate::xml::push_escaped;

const TOO_LONG: &str = "the field is longer than 8 MiB";

impl<'a> Parser<'a> {
    /// The longest delimiter of an open record at `at`, and its length. The end of the text has none.
    fn boundary(&self, at: usize) -> Option<(Option<&'a Delimiter>, usize)> {
        let rest = self.window.from(at);
        if !rest.first().is_none_or(|byte| self.layout.stops[usize::from(*byte)]) {
            return None;
        }
        let found = self
            .enclosing
            .iter()
            .filter_map(|delimiter| Some((Some(*delimiter), delimiter.find(rest)?)));
        found.max_by_key(|(_, length)| *length).or_else(|| {
            let is_last = self.ends_at(at)
                || (self.is_near_end(at)
                    && self.enclosing.iter().any(|each| each.find_last(rest).is_some()));
            is_last.then_some((None, 0))
        })
    }

    fn is_near_end(&self, at: usize) -> bool {
        self.window.holds_the_end() && self.window.from(at).len() < 1024
    }

    /// Whether only line ends are left, or the 0x1A with which DOS ends a file.
    fn ends_at(&self, at: usize) -> bool {
        self.is_near_end(at) && self.window.from(at).iter().all(|byte| b"\r\n\x1A".contains(byte))
    }

    pub fn is_at_end(&self) -> bool {
        self.ends_at(self.at)
    }

    pub fn is_at_boundary(&self) -> bool {
        self.boundary(self.at).is_some()
    }

    /// Whether what ends an outer record is here, in place of `own`.
    pub fn is_at_outer(&self, own: &Delimiter) -> bool {
        self.boundary(self.at).is_some_and(|(found, _)| found != Some(own))
    }

    /// Whether the record starts with a delimiter of its own.
    pub fn is_at_own(&self, record: &Record) -> bool {
        record.order == Order::Prefix
            && record.delimiter.as_ref().is_some_and(|own| own.find(self.rest()).is_some())
    }

    pub fn take(&mut self, delimiter: &Delimiter) -> bool {
        let Some(length) = delimiter.find(self.rest()) else { return false };
        let is_outdone = self.boundary(self.at).is_some_and(|(_, longest)| longest > length);
        self.at += if is_outdone { 0 } else { length };
        !is_outdone
    }

    /// The last line end is optional, and so is one that an inner record has just taken.
    pub fn take_last(&mut self, delimiter: &Delimiter) -> bool {
        if delimiter.is_line_end() {
            let before = self.at.checked_sub(1).filter(|before| *before >= self.window.start());
            return self.is_at_end()
                || before.is_some_and(|before| line_end(self.window.from(before)).is_some());
        }
        let length = delimiter.find_last(self.rest()).filter(|_| self.is_near_end(self.at));
        self.at += length.unwrap_or(0);
        length.is_some()
    }

    pub fn skip_blank_lines(&mut self) {
        while self
            .boundary(self.at)
            .is_none_or(|(found, _)| found.is_none_or(Delimiter::is_line_end))
        {
            let spaces = self.rest().iter().take_while(|byte| **byte == b' ').count();
            match line_end(&self.rest()[spaces..]) {
                Some(length) => self.at += spaces + length,
                None if self.ends_at(self.at + spaces) => return self.at += spaces,
                None => return,
            }
        }
    }

    pub fn skip_trailing_spaces(&mut self) {
        let end = self.at + self.rest().iter().take_while(|byte| **byte == b' ').count();
        if !self.is_at_boundary() && self.boundary(end).is_some() {
            self.at = end;
        }
    }

    /// Moves past the next `separator`, or else the next line end.
    pub fn skip_past(&mut self, separator: Option<&Delimiter>) {
        let rest = self.rest();
        self.at += match separator {
            Some(separator) => (0..rest.len())
                .find_map(|at| Some(at + separator.find(&rest[at..])?))
                .unwrap_or(rest.len()),
            None => line_length(rest),
        };
    }

    pub fn has_tag(&self, record: &Record) -> bool {
        if record.tag.is_empty() {
            return true;
        }
        let (at, short) = self.advance(self.at, record.tag_offset);
        let Some(after) =
            self.window.from(at).strip_prefix(record.tag.as_bytes()).filter(|_| short == 0)
        else {
            return false;
        };
        // `HD` does not start a record whose tag is `H`.
        let delimiter = record.delimiter.as_ref().filter(|_| record.order == Order::Prefix);
        delimiter.is_none_or(|own| {
            own.find(after).is_some() || self.boundary(at + record.tag.len()).is_some()
        })
    }

    /// Goes up to `positions` on, and not past a delimiter. Returns the offset, and the positions that were not taken.
    fn advance(&self, mut at: usize, mut positions: usize) -> (usize, usize) {
        while positions > 0 && self.boundary(at).is_none() {
            let (length, width) = match self.window.from(at) {
                [] => break,
                [0..0x80, ..] if !self.layout.counts_bytes => (1, 1),
                rest => {
                    let character = rest[..rest.len().min(4)]
                        .utf8_chunks()
                        .next()
                        .and_then(|chunk| chunk.valid().chars().next());
                    character.map_or((1, 1), |character| {
                        (character.len_utf8(), self.layout.width(character))
                    })
                }
            };
            if width > positions {
                break;
            }
            (at, positions) = (at + length, positions - width);
        }
        (at, positions)
    }

    pub fn field(
        &mut self,
        node: &'a Node,
        field: &Field,
        optional: bool,
        frame: &mut Frame<'a>,
    ) -> Parsed {
        let (start, read) = match frame.record.positional {
            true => self.positional(field, optional, frame),
            false => (self.at, self.delimited(field, frame.record)),
        };
        let Read { range, unescaped, is_wrapped, end } = read.map_err(|rule| {
            self.at = start;
            self.miss(frame.name, &node.name, rule, false)
        })?;
        let bytes = unescaped.as_deref().unwrap_or(&self.window.from(range.0)[..range.1 - range.0]);
        let value = str::from_utf8(bytes).map_err(|_| "it is not UTF-8").and_then(|text| {
            let text = if is_wrapped { text } else { unpadded(text, field) };
            match field.date_format.as_ref().filter(|_| !text.is_empty()) {
                Some(format) => format
                    .read(text)
                    .map(|(iso, _)| Cow::Owned(iso))
                    .ok_or("it does not fit the schema's `datetime_format`"),
                None => Ok(Cow::Borrowed(text)),
            }
        });
        let is_suppressed = self.layout.suppress_empty_nodes;
        let written = value.and_then(|value| {
            write(&mut self.xml, frame, (node, field), &value, is_suppressed, start)
        });
        self.at = if written.is_ok() { end } else { start };
        written.map_err(|rule| self.miss(frame.name, &node.name, rule, false))
    }

    /// Writes a field that the text leaves out.
    pub fn write_empty(&mut self, node: &'a Node, field: &Field, frame: &mut Frame<'a>) -> Parsed {
        write(&mut self.xml, frame, (node, field), "", self.layout.suppress_empty_nodes, self.at)
            .map_err(|rule| self.miss(frame.name, &node.name, rule, false))
    }

    fn positional(
        &self,
        field: &Field,
        optional: bool,
        frame: &mut Frame<'a>,
    ) -> (usize, Result<Read, &'static str>) {
        let (start, owed) = if field.offset == 0 {
            (self.at, frame.owed)
        } else {
            self.advance(self.at, field.offset + frame.owed)
        };
        let (end, short) = self.advance(start, field.length + owed);
        let is_cut = short > 0 && self.boundary(end).is_some();
        frame.owed = if is_cut { 0 } else { short };
        if is_cut && (!self.layout.allow_early_termination || (optional && end == start)) {
            return (start, Err("the record ends before the end of this field"));
        }
        (start, Ok(Read { range: (start, end), unescaped: None, is_wrapped: false, end }))
    }

    fn delimited(&self, field: &Field, record: &Record) -> Result<Read, &'static str> {
        let wrap =
            field.wrap.as_deref().map(str::as_bytes).filter(|wrap| self.rest().starts_with(wrap));
        let escape = record.escape.as_deref().map(str::as_bytes);
        let start = self.at + wrap.map_or(0, <[u8]>::len);
        // `kept` is where the text starts that is not yet in `unescaped`.
        let (mut at, mut kept, mut unescaped) = (start, start, None::<Vec<u8>>);
        let end = loop {
            let is_special = |byte: &u8| {
                self.layout.stops[usize::from(*byte)] || wrap.is_some_and(|wrap| wrap[0] == *byte)
            };
            at += self.window.from(at).iter().take_while(|byte| !is_special(byte)).count();
            let rest = self.window.from(at);
            let closing = wrap.filter(|wrap| rest.starts_with(wrap));
            let dropped = match closing {
                Some(wrap) if !rest[wrap.len()..].starts_with(wrap) => break at + wrap.len(),
                Some(wrap) => Some(wrap),
                None => escape.filter(|escape| rest.starts_with(escape)),
            };
            if let Some(dropped) = dropped {
                unescaped
                    .get_or_insert_default()
                    .extend_from_slice(&self.window.from(kept)[..at - kept]);
                kept = at + dropped.len();
                at = kept + self.boundary(kept).map_or(1, |(_, length)| length);
            } else if wrap.is_none() && self.boundary(at).is_some() {
                break at;
            } else if rest.is_empty() {
                return Err(if wrap.is_some() {
                    "its wrap character is not closed"
                } else {
                    TOO_LONG
                });
            } else {
                at += 1;
            }
        };
        let spaces = self
            .window
            .from(end)
            .iter()
            .take_while(|byte| **byte == b' ' && wrap.is_some())
            .count();
        let end = [end, end + spaces].into_iter().find(|end| self.boundary(*end).is_some());
        let end = end.ok_or("its wrap character is not closed at the end of the field")?;
        if let Some(unescaped) = &mut unescaped {
            unescaped.extend_from_slice(&self.window.from(kept)[..at - kept]);
        }
        Ok(Read { range: (start, at), unescaped, is_wrapped: wrap.is_some(), end })
    }

    /// How many fields the open record's text holds.
    pub fn count_fields(&mut self, frame: &Frame<'a>) -> Option<usize> {
        let (start, record) = (self.at, frame.record);
        let (delimiter, first) = (record.delimiter.as_ref()?, record.children.first()?.field()?);
        let mut delimiters = 0;
        while let Ok(read) = self.delimited(first, record) {
            self.at = read.end;
            if !(self.take(delimiter)
                || record.repeating.as_ref().is_some_and(|repeating| self.take(repeating)))
            {
                break;
            }
            delimiters += 1;
        }
        self.at = start;
        Some(delimiters + usize::from(record.order == Order::Infix))
    }
}

struct Read {
    range: (usize, usize),
    /// The value, where it is not simply the text in `range`.
    unescaped: Option<Vec<u8>>,
    is_wrapped: bool,
    /// Where the field's text ends.
    end: usize,
}

fn unpadded<'t>(text: &'t str, field: &Field) -> &'t str {
    let Some(pad) = field.pad else { return text };
    let trimmed = if field.right_justified {
        text.trim_start_matches(pad)
    } else {
        text.trim_end_matches(pad)
    };
    if trimmed.is_empty() && pad == '0' && !text.is_empty() { "0" } else { trimmed }
}

fn write(
    xml: &mut super::xml::Xml,
    frame: &mut Frame<'_>,
    (node, field): (&Node, &Field),
    value: &str,
    suppress_empty: bool,
    source: usize,
) -> Result<(), &'static str> {
    // An optional number or date that is blank is absent, since it would not be valid.
    if value.is_empty() && (suppress_empty || (node.min == 0 && !field.is_text)) {
        return Ok(());
    }
    let is_legal;
    if field.is_attribute {
        frame.attribute.extend_from_slice(node.opening.as_bytes());
        is_legal = push_escaped(&mut frame.attribute, value);
        frame.attribute.push(b'"');
    } else {
        xml.open(&node.opening, source);
        is_legal = push_escaped(&mut xml.held, value);
        xml.close(&node.name);
    }
    is_legal.then_some(()).ok_or("it holds a control character, which XML does not allow")
}

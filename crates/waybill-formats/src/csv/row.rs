//! Cutting one row into cells, by RFC 4180. Unlike the `csv` crate, this tells a misplaced quote from data.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr3};

use crate::records::{line_end, line_length};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Spaces follow each delimiter, and are not data.
    pub padded: bool,
}

pub(super) struct Cell {
    /// Within the row's text, and within any quotes.
    pub range: Range<usize>,
    has_quotes: bool,
}

#[derive(Default)]
pub(super) struct Row {
    pub cells: Vec<Cell>,
    /// With its line end. A row with a misplaced quote ends with the line that its quote opens on.
    pub length: usize,
    /// Where a quote opens that does not close at the end of a cell.
    pub open_quote: Option<usize>,
}

impl Cell {
    pub fn text<'a>(&self, row: &'a str) -> Cow<'a, str> {
        let text = &row[self.range.clone()];
        if self.has_quotes { text.replace("\"\"", "\"").into() } else { text.into() }
    }

    fn is_blank(&self, row: &[u8]) -> bool {
        // DOS ends a file with 0x1A.
        row[self.range.clone()].iter().all(|byte| byte.is_ascii_whitespace() || *byte == 0x1A)
    }
}

impl Row {
    /// Reads the row that `text` starts with.
    pub fn read(&mut self, text: &[u8], Dialect { delimiter, padded }: Dialect) {
        self.cells.clear();
        self.open_quote = None;
        let spaces = |at: usize| {
            text[at..].iter().take_while(|byte| **byte == b' ' && delimiter != b' ').count()
        };
        let mut at = 0;
        loop {
            if padded {
                at += spaces(at);
            }
            if text.get(at) == Some(&b'"') {
                let closed = quoted(text, at + 1)
                    .map(|cell| (cell.range.end + 1 + spaces(cell.range.end + 1), cell));
                let ends_cell = |end: usize| {
                    text.get(end).is_none_or(|next| [delimiter, b'\r', b'\n'].contains(next))
                };
                let Some((end, cell)) = closed.filter(|(end, _)| ends_cell(*end)) else {
                    (self.open_quote, self.length) = (Some(at), at + line_length(&text[at..]));
                    return;
                };
                self.cells.push(cell);
                at = end;
            } else {
                let end = memchr3(delimiter, b'\r', b'\n', &text[at..])
                    .map_or(text.len(), |length| at + length);
                self.cells.push(Cell { range: at..end, has_quotes: false });
                at = end;
            }
            if text.get(at) != Some(&delimiter) {
                self.length = at + line_end(&text[at..]).unwrap_or(0);
                return;
            }
            at += 1;
        }
    }

    /// The count of cells up to the last that is not blank.
    pub fn width(&self, text: &[u8]) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_blank(text)).map_or(0, |last| last + 1)
    }

    pub fn is_blank(&self, text: &[u8]) -> bool {
        self.open_quote.is_none() && self.width(text) == 0
    }

    /// Whether it has a cell for each of `columns`, and nothing in any others.
    pub fn fits(&self, text: &[u8], columns: usize) -> bool {
        self.open_quote.is_none() && self.cells.len() >= columns && self.width(text) <= columns
    }
}

fn quoted(text: &[u8], start: usize) -> Option<Cell> {
    let mut at = start;
    loop {
        let quote = at + memchr(b'"', &text[at..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(Cell { range: start..quote, has_quotes: at > start });
        }
        at = quote + 2;
    }
}

//! Where one document ends and the next starts, also after one that is bad.

use std::io;

use waybill_core::BodyWriter;

use super::layout::{Delimiter, Node, Order};
use super::parser::{Miss, NO_RECORD, Parser};
use super::xml::Xml;

impl<'a> Parser<'a> {
    /// Moves to the next document. False if there is none.
    pub fn seek(&mut self) -> io::Result<bool> {
        loop {
            let before = self.at;
            self.window.slide(self.at)?;
            self.skip_blank_lines();
            if self.at == before {
                return Ok(!self.is_at_end());
            }
        }
    }

    /// Parses the root record into `self.xml`. `watched` is an offset in the XML to find the source of.
    pub fn root(
        &mut self,
        writer: BodyWriter,
        watched: Option<usize>,
    ) -> io::Result<Result<(), Miss<'a>>> {
        let (root, start) = (&self.layout.root, self.at);
        let record = root.record().expect("a layout's root is a record");
        (self.xml, self.miss) = (Xml::new(writer, watched), None);
        self.window.slide(start)?;
        // Rows between separators are looked at one by one.
        let is_stray =
            !self.strays.is_empty() && self.separator().is_none() && self.meets_a_stray(root);
        let fits = !is_stray && self.record(root, record).is_ok() && self.at > start;
        self.verdict(fits)
    }

    /// The same, but it must end where the text does, or where another document can start.
    pub fn document(&mut self, writer: BodyWriter) -> io::Result<Result<(), Miss<'a>>> {
        if let Err(miss) = self.root(writer, None)? {
            return Ok(Err(miss));
        }
        let root = &self.layout.root;
        let ended =
            match (root.record().filter(|record| record.order != Order::Postfix), self.separator())
            {
                (Some(record), Some(separator)) if record.order == Order::Infix => {
                    self.take(separator)
                        || self.is_at_end()
                        || record.delimiter.as_ref() != Some(separator)
                }
                // A root that is one row of fields has no more of them.
                (Some(record), None) => {
                    record.delimiter.as_ref().is_none_or(|own| own.find(self.rest()).is_none())
                }
                _ => true,
            };
        let end = self.at;
        // Otherwise a bad record would cut its document in two, and the first half would pass.
        let fits = ended && (!root.is_open_ended() || !self.seek()? || self.starts_document());
        self.at = if fits && end >= self.window.start() { end } else { self.at };
        self.verdict(fits)
    }

    fn verdict(&mut self, fits: bool) -> io::Result<Result<(), Miss<'a>>> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        if !fits && self.miss.is_none_or(|miss| miss.at < self.at) {
            self.miss("", "", NO_RECORD, true);
        }
        Ok(self.miss.filter(|_| !fits).map_or(Ok(()), Err))
    }

    /// Moves past a bad document that starts at `start`.
    pub fn recover(&mut self, start: usize, miss: Miss<'a>) -> io::Result<()> {
        let (root, separator) = (&self.layout.root, self.separator());
        let is_one_record = is_one_record(root);
        self.at = if is_one_record { miss.at } else { start }.max(self.window.start());
        loop {
            self.skip_past(separator);
            let end = self.at;
            if is_one_record || !self.seek()? || (root.is_tagged() && self.starts_document()) {
                self.at = end.max(self.window.start());
                return Ok(());
            }
        }
    }

    /// What stands between the root's records. A root that has only fields has none.
    pub fn separator(&self) -> Option<&'a Delimiter> {
        let root = &self.layout.root;
        root.separator().filter(|_| !is_row(root))
    }

    fn starts_document(&mut self) -> bool {
        let root = &self.layout.root;
        let first = match root.leaders() {
            _ if root.record().is_some_and(|record| !record.tag.is_empty()) => root,
            // Where the first record repeats, it would belong to the document before.
            leaders if leaders.iter().any(|leader| leader.max > 1) => return false,
            _ if root.is_tagged() => root,
            [first] => first,
            _ => return false,
        };
        if first.is_tagged() {
            return self.starts(first, false);
        }
        self.enclosing.extend(root.separator());
        let fits = first.record().is_some_and(|record| self.fits(first, record));
        self.enclosing.clear();
        fits
    }
}

fn is_row(node: &Node) -> bool {
    node.children().iter().all(|child| child.field().is_some())
}

/// Whether a document has just one record between separators.
fn is_one_record(node: &Node) -> bool {
    let is_separated = node.record().is_some_and(|record| record.delimiter.is_some());
    match node.children() {
        _ if is_row(node) => !node.separator().is_some_and(Delimiter::is_line_end),
        [only] if only.max == 1 && is_separated => {
            !only.separator().is_some_and(Delimiter::is_line_end)
        }
        [only] if only.max == 1 => is_one_record(only),
        _ => node.record().is_some_and(|record| record.positional),
    }
}

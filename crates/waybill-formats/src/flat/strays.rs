//! A header or a trailer among rows that have no tag, and so would take it for one of theirs.

use waybill_core::{Body, BodyWriter, Context};

use super::layout::{Layout, Node, Record};
use super::parser::Parser;
use crate::stop::Stop;
use crate::xml;

/// Each rejected document carries a copy of the header and of the trailer.
pub(super) const MAX_MARGIN: usize = 64 << 10;

const HEADER: &str =
    "this is a header in the middle of the file; if files were joined, send each alone";
const TRAILER: &str =
    "this is a trailer in the middle of the file; if files were joined, send each alone";

/// A tagged record of the header or the trailer.
pub(super) struct Stray<'a> {
    layout: &'a Layout,
    node: &'a Node,
    record: &'a Record,
    rule: &'static str,
    validator: &'a xml::Disassembler,
}

impl<'a> Stray<'a> {
    pub fn all(
        header: Option<&'a Layout>,
        trailer: Option<&'a Layout>,
        validator: &'a xml::Disassembler,
    ) -> Vec<Self> {
        let mut strays = Vec::new();
        for (layout, rule) in [(header, HEADER), (trailer, TRAILER)] {
            let Some(layout) = layout else { continue };
            let mut nodes = vec![&layout.root];
            while let Some(node) = nodes.pop() {
                match node.record().filter(|record| !record.tag.is_empty()) {
                    Some(record) => strays.push(Stray { layout, node, record, rule, validator }),
                    None => nodes.extend(node.children()),
                }
            }
        }
        strays
    }

    /// A row may start with the tag by chance, so it must also fit and be valid.
    /// `is_whole` says that the row is known to end where `text` does.
    fn is(&self, text: &[u8], is_whole: bool) -> Result<bool, Stop> {
        let mut parser = Parser::new(self.layout, &Body::from(text.to_vec()), text.len())?;
        parser.window.slide(0)?;
        if parser.record(self.node, self.record).is_err() || (is_whole && parser.seek()?) {
            return Ok(false);
        }
        parser.at = 0;
        // One record of several cannot be validated alone.
        if parser.root(BodyWriter::default(), None)?.is_err() {
            return Ok(true);
        }
        let body = std::mem::take(&mut parser.xml).finish()?;
        Ok(self.validator.examine(&body, &self.layout.schema, &mut Context::default())?.is_ok())
    }
}

impl<'a> Parser<'a> {
    /// Whether a header or a trailer stands where the untagged `row` would. If so, that is the miss.
    pub fn meets_a_stray(&mut self, row: &'a Node) -> bool {
        let found = self.strays.iter().find(|stray| {
            self.has_tag(stray.record) && {
                let (text, is_whole) = self.row();
                stray.is(text, is_whole).unwrap_or(false)
            }
        });
        let Some(stray) = found else { return false };
        if self.starts(row, true) {
            return false;
        }
        self.miss(&stray.node.name, "", stray.rule, false);
        true
    }

    /// The text up to the next separator, and whether the file has separators.
    fn row(&self) -> (&[u8], bool) {
        let rest = &self.rest()[..self.rest().len().min(MAX_MARGIN)];
        let end = match self.separator() {
            Some(separator) => Some(
                (0..rest.len())
                    .find(|at| separator.find(&rest[*at..]).is_some())
                    .unwrap_or(rest.len()),
            ),
            None => memchr::memchr2(b'\r', b'\n', rest),
        };
        (&rest[..end.unwrap_or(rest.len())], end.is_some())
    }
}

//! The XML that the parser writes. Its latest part is held, so that the parser can go back.

use std::io::{self, Write};

use waybill_core::{Body, BodyWriter};

use crate::records::MAX_RECORD;

#[derive(Default)]
pub(super) struct Xml {
    pub held: Vec<u8>,
    written: usize,
    writer: BodyWriter,
    /// An offset in the XML whose place in the flat file is wanted.
    watched: Option<usize>,
    /// Where elements start, up to that offset: in the XML, and in the flat file.
    marks: Vec<(usize, usize)>,
}

impl Xml {
    pub fn new(writer: BodyWriter, watched: Option<usize>) -> Xml {
        Xml { held: Vec::with_capacity(512), writer, watched, ..Xml::default() }
    }

    pub fn len(&self) -> usize {
        self.written + self.held.len()
    }

    pub fn open(&mut self, opening: &str, source: usize) {
        if self.watched.is_some_and(|watched| self.len() <= watched) {
            self.marks.push((self.len(), source));
        }
        self.held.extend_from_slice(opening.as_bytes());
        self.held.push(b'>');
    }

    pub fn close(&mut self, name: &str) {
        self.held.extend_from_slice(b"</");
        self.held.extend_from_slice(name.as_bytes());
        self.held.push(b'>');
    }

    /// False if that part is no longer held.
    pub fn cut_back(&mut self, length: usize) -> bool {
        let Some(held) = length.checked_sub(self.written) else { return false };
        self.held.truncate(held);
        self.marks.truncate(self.marks.partition_point(|(at, _)| *at < length));
        true
    }

    /// False if that part is no longer held.
    pub fn insert(&mut self, offset: usize, text: &[u8]) -> bool {
        let Some(held) = offset.checked_sub(self.written) else { return false };
        self.held.splice(held..held, text.iter().copied());
        self.marks
            .iter_mut()
            .rev()
            .take_while(|(at, _)| *at > offset)
            .for_each(|(at, _)| *at += text.len());
        true
    }

    pub fn spill(&mut self) -> io::Result<()> {
        if self.held.len() > 2 * MAX_RECORD {
            if self.watched.is_none() {
                self.writer.write_all(&self.held[..MAX_RECORD])?;
            }
            self.held.drain(..MAX_RECORD);
            self.written += MAX_RECORD;
            self.marks.drain(
                ..self.marks.partition_point(|(at, _)| *at < self.written).saturating_sub(1),
            );
        }
        Ok(())
    }

    /// Where the element at the watched offset stands in the flat file.
    pub fn source(&self) -> Option<usize> {
        self.marks.iter().rfind(|(at, _)| Some(*at) <= self.watched).map(|(_, source)| *source)
    }

    pub fn finish(mut self) -> io::Result<Body> {
        self.writer.write_all(&self.held)?;
        self.writer.finish()
    }
}

//! What CSV and flat files share: a window that slides over the text, and rejecting a record with its header.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use bytes::Bytes;
use waybill_core::{
    Body, BodyWriter, Context, Document, Failure, Name, Output, Value, code, names,
};

use crate::cursor::{self, Cursor, Locator, Position};
use crate::encoding::{Encoding, UTF_8};
use crate::stop::{Stop, failure};
use crate::text::{Charset, first_bad_utf8};

/// The longest record. A window holds this much after the place that is being read.
pub(crate) const MAX_RECORD: usize = 8 << 20;
/// Where the rejected record starts in the body, which holds its header too.
pub(crate) const RECORD_OFFSET: &str = "Record.Offset";
pub(crate) const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// A body in UTF-8. One that came so is not yet checked, so that a bad byte spoils only its own record.
pub(crate) struct Text {
    pub body: Body,
    /// Where the text starts, after any byte order mark.
    pub start: usize,
    pub charset: Charset,
}

impl Text {
    /// `fallback` applies where neither the body, `setting` nor HTTP names an encoding.
    pub fn of(
        input: &Document,
        setting: Option<Encoding>,
        fallback: Encoding,
        writer: BodyWriter,
    ) -> Result<Text, Stop> {
        let charset = Charset::of(input, setting, |_| Ok(fallback))?;
        let (body, start) = match charset.encoding == UTF_8 {
            true => (input.body.clone(), charset.mark as usize),
            false => (charset.decode(&input.body, writer)?, 0),
        };
        if cursor::head(&body)?.iter().take(8).filter(|byte| **byte == 0).count() > 1 {
            let why = "the text starts with zero bytes; if it is UTF-16 with no byte order mark, \
                       set the step's `encoding` to `utf-16le` or `utf-16be`";
            return Err(failure(code::BAD_ENCODING, why).at_line(1).into());
        }
        Ok(Text { body, start, charset })
    }

    pub fn size(&self) -> usize {
        self.body.size() as usize
    }

    pub fn part(&self, range: Range<usize>) -> io::Result<Bytes> {
        let range = range.start as u64..range.end as u64;
        Cursor::new(&self.body).excerpt(range, BodyWriter::default())?.load(u64::MAX)
    }

    /// Fails if `bytes`, which stand at `offset`, are not UTF-8.
    pub fn check(&self, bytes: &[u8], offset: usize) -> Result<(), Stop> {
        let Err(error) = str::from_utf8(bytes) else { return Ok(()) };
        let bad = (offset + error.valid_up_to()) as u64;
        Err(self.charset.bad_byte(bad, Locator::new(&self.body).locate(bad)?).into())
    }
}

pub(crate) struct Window {
    reader: io::Take<Box<dyn BufRead + Send>>,
    bytes: Vec<u8>,
    /// The offset of the first byte that is held.
    start: usize,
    /// How much is kept before the place that is being read.
    behind: usize,
}

impl Window {
    /// A window on the first `size` bytes.
    pub fn open(body: &Body, size: usize, behind: usize) -> io::Result<Window> {
        Ok(Window { reader: body.open()?.take(size as u64), bytes: Vec::new(), start: 0, behind })
    }

    /// Holds [`MAX_RECORD`] bytes from `at` on, or all that are left.
    pub fn slide(&mut self, at: usize) -> io::Result<()> {
        while self.end() < at + MAX_RECORD && !self.holds_the_end() {
            let passed =
                at.saturating_sub(self.behind).saturating_sub(self.start).min(self.bytes.len());
            self.bytes.drain(..passed);
            self.start += passed;
            let wanted = self.reader.limit().min(MAX_RECORD as u64 / 2);
            self.bytes.reserve_exact(wanted as usize);
            if self.reader.by_ref().take(wanted).read_to_end(&mut self.bytes)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }

    pub fn from(&self, at: usize) -> &[u8] {
        &self.bytes[(at - self.start).min(self.bytes.len())..]
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn end(&self) -> usize {
        self.start + self.bytes.len()
    }

    pub fn holds_the_end(&self) -> bool {
        self.reader.limit() == 0
    }
}

/// The length of the line end that `text` starts with.
pub(crate) fn line_end(text: &[u8]) -> Option<usize> {
    match text {
        [b'\r', b'\n', ..] => Some(2),
        [b'\r' | b'\n', ..] => Some(1),
        _ => None,
    }
}

/// The length of the first line, with its end.
pub(crate) fn line_length(text: &[u8]) -> usize {
    let end = memchr::memchr2(b'\r', b'\n', text).unwrap_or(text.len());
    end + line_end(&text[end..]).unwrap_or(0)
}

pub(crate) fn too_long(position: Position) -> Failure {
    let why = format!("{position}: the record is longer than {} MiB", MAX_RECORD >> 20);
    failure(code::TOO_LARGE, why).at_line(position.line)
}

/// Makes each bad record a file of its own, with the header and trailer that it needs to be resumed.
pub(crate) struct Rejects<'a> {
    text: &'a Text,
    context: Context,
    before: Vec<u8>,
    after: Bytes,
    cursor: Cursor<'a>,
    pub locator: Locator<'a>,
}

impl<'a> Rejects<'a> {
    /// The records stand in `records`.
    pub fn new(text: &'a Text, records: Range<usize>, context: &Context) -> io::Result<Self> {
        // The mark keeps what was decoded from being decoded again.
        let mark = if text.charset.encoding == UTF_8 { "" } else { BYTE_ORDER_MARK };
        let before = [mark.as_bytes(), &text.part(0..records.start)?].concat();
        let after = match records.end < text.size() {
            true => text.part(records.end..text.size())?,
            false => Bytes::new(),
        };
        let mut context = context.clone();
        context.write(Name::new(RECORD_OFFSET), Value::Integer(before.len() as i64));
        let (cursor, locator) = (Cursor::new(&text.body), Locator::new(&text.body));
        Ok(Rejects { text, context, before, after, cursor, locator })
    }

    /// `fault` words the failure for the position of `at`. A bad byte in the record is named instead.
    pub fn reject(
        &mut self,
        record: Range<usize>,
        at: usize,
        output: &mut dyn Output,
        fault: impl FnOnce(Position) -> Failure,
    ) -> Result<(), Stop> {
        let mut writer = output.body_writer();
        writer.write_all(&self.before)?;
        self.cursor.read(record.start as u64..record.end as u64, |part| writer.write_all(part))?;
        writer.write_all(&self.after)?;
        let body = writer.finish()?;
        let bad = first_bad_utf8(&body)?
            .map(|bad| (bad + record.start as u64).saturating_sub(self.before.len() as u64));
        let mut position =
            self.locator.locate(bad.unwrap_or(at.clamp(record.start, record.end) as u64))?;
        position.column -= u64::from(position.line == 1 && self.text.start > 0);
        let failure = match bad {
            Some(bad) => self.text.charset.bad_byte(bad, position),
            None => fault(position).at_line(position.line),
        };
        // It is not marked as extracted, since it has yet to be parsed.
        let document = Document { context: self.context.clone(), body, extracted: false };
        Ok(output.reject(document, failure)?)
    }
}

/// Readies the context of a file for the documents that come out of it.
pub(crate) fn document_context(input: &Document, content_type: &str) -> Context {
    let mut context = input.context.clone();
    context.retain(|property| property.name.as_str() != RECORD_OFFSET);
    if context.get(&names::HTTP_CONTENT_TYPE).is_some() {
        context.write(names::HTTP_CONTENT_TYPE, content_type);
    }
    context
}

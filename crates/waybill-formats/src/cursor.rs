//! Reading parts of a body by offset. A blob only reads forwards, so going back opens it again.

use std::fmt;
use std::io::{self, BufRead, Write};
use std::ops::Range;

use bytes::Bytes;
use waybill_core::{Body, BodyWriter};

/// How much of a body [`head`] gives.
pub(crate) const HEAD: usize = 1024;

pub(crate) fn head(body: &Body) -> io::Result<Bytes> {
    if let Body::Inline(bytes) = body {
        return Ok(bytes.slice(..bytes.len().min(HEAD)));
    }
    let mut head = Vec::new();
    Cursor::new(body).read(0..body.size().min(HEAD as u64), |part| head.write_all(part))?;
    Ok(head.into())
}

pub(crate) struct Cursor<'a> {
    body: &'a Body,
    reader: Option<Box<dyn BufRead + Send>>,
    offset: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(body: &'a Body) -> Self {
        Cursor { body, reader: None, offset: 0 }
    }

    pub fn read(
        &mut self,
        range: Range<u64>,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        if let Body::Inline(bytes) = self.body {
            return each(&bytes[range.start as usize..range.end as usize]);
        }
        let reader = match &mut self.reader {
            Some(reader) if self.offset <= range.start => reader,
            reader => {
                self.offset = 0;
                reader.insert(self.body.open()?)
            }
        };
        while self.offset < range.end {
            let chunk = reader.fill_buf()?;
            if chunk.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let end = (range.end - self.offset).min(chunk.len() as u64) as usize;
            let start = range.start.saturating_sub(self.offset).min(end as u64) as usize;
            each(&chunk[start..end])?;
            reader.consume(end);
            self.offset += end as u64;
        }
        Ok(())
    }

    /// `range` as a body of its own. An inline body is not copied.
    pub fn excerpt(&mut self, range: Range<u64>, mut writer: BodyWriter) -> io::Result<Body> {
        if let Body::Inline(bytes) = self.body {
            return Ok(bytes.slice(range.start as usize..range.end as usize).into());
        }
        self.read(range, |part| writer.write_all(part))?;
        writer.finish()
    }

    /// `before`, `text` and `after` as one body.
    pub fn splice(
        &mut self,
        before: Range<u64>,
        text: &str,
        after: Range<u64>,
        mut writer: BodyWriter,
    ) -> io::Result<Body> {
        self.read(before, |part| writer.write_all(part))?;
        writer.write_all(text.as_bytes())?;
        self.read(after, |part| writer.write_all(part))?;
        writer.finish()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub line: u64,
    /// In characters.
    pub column: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// Turns offsets in UTF-8 into positions. Offsets that rise cost one pass in all.
pub(crate) struct Locator<'a> {
    cursor: Cursor<'a>,
    counted: u64,
    position: Position,
    after_return: bool,
}

impl<'a> Locator<'a> {
    pub fn new(body: &'a Body) -> Self {
        let position = Position { line: 1, column: 1 };
        Locator { cursor: Cursor::new(body), counted: 0, position, after_return: false }
    }

    pub fn locate(&mut self, offset: u64) -> io::Result<Position> {
        let offset = offset.min(self.cursor.body.size());
        if offset < self.counted {
            *self = Locator::new(self.cursor.body);
        }
        let Locator { cursor, counted, position, after_return } = self;
        cursor.read(*counted..offset, |part| {
            for &byte in part {
                match byte {
                    b'\n' if *after_return => {}
                    b'\n' | b'\r' => *position = Position { line: position.line + 1, column: 1 },
                    0x80..0xC0 => {}
                    _ => position.column += 1,
                }
                *after_return = byte == b'\r';
            }
            Ok(())
        })?;
        *counted = offset;
        Ok(*position)
    }
}

//! Finding the items of an array in JSON that is known to be well-formed, with none held in memory.

use std::io::{self, BufRead, Read};

use waybill_core::{Body, Output};

use super::pointer::Token;
use crate::cursor::Cursor;
use crate::stop::Stop;

/// Calls `each` with every item of the array at `path`, and its offset. False if there is no array there.
pub(crate) fn each_item(
    text: &Body,
    path: &[Token],
    output: &mut dyn Output,
    mut each: impl FnMut(Body, u64, &mut dyn Output) -> Result<(), Stop>,
) -> Result<bool, Stop> {
    let (mut scanner, mut cursor) =
        (Scanner { reader: text.open()?, offset: 0 }, Cursor::new(text));
    for token in path {
        if !scanner.enter(token, &mut cursor)? {
            return Ok(false);
        }
    }
    if scanner.peek()? != Some(b'[') {
        return Ok(false);
    }
    scanner.advance(1);
    while let Some(item) = scanner.value()? {
        each(cursor.excerpt(item.clone(), output.body_writer())?, item.start, output)?;
    }
    Ok(true)
}

struct Scanner {
    reader: Box<dyn BufRead + Send>,
    offset: u64,
}

impl Scanner {
    /// Moves to the value that `token` names in the next object or array.
    fn enter(&mut self, token: &Token, cursor: &mut Cursor<'_>) -> io::Result<bool> {
        match (self.peek()?, token.index) {
            (Some(b'['), Some(index)) => {
                self.advance(1);
                for _ in 0..index {
                    if self.value()?.is_none() {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Some(b'{'), _) => {
                self.advance(1);
                while let Some(key) = self.value()? {
                    // An escape takes six bytes at most.
                    if key.end - key.start <= 6 * token.key.len() as u64 + 2 {
                        let mut written = Vec::new();
                        cursor.read(key, |mut part| part.read_to_end(&mut written).map(drop))?;
                        if serde_json::from_slice::<String>(&written)
                            .is_ok_and(|key| key == token.key)
                        {
                            return Ok(true);
                        }
                    }
                    self.value()?;
                }
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    /// Passes over the next value or key. `None` at the end of its array or object.
    fn value(&mut self) -> io::Result<Option<std::ops::Range<u64>>> {
        if matches!(self.peek()?, None | Some(b']' | b'}')) {
            return Ok(None);
        }
        let (start, mut depth, mut in_string, mut escaped) = (self.offset, 0u64, false, false);
        self.pass(|byte| {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'[' | b'{' => depth += 1,
                b']' | b'}' if depth > 0 => depth -= 1,
                b']' | b'}' => return false,
                _ => return depth > 0 || !is_between_values(byte),
            }
            true
        })?;
        Ok(Some(start..self.offset))
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        self.pass(is_between_values)
    }

    /// Passes over bytes while `goes_on`, and returns the next.
    fn pass(&mut self, mut goes_on: impl FnMut(u8) -> bool) -> io::Result<Option<u8>> {
        loop {
            let chunk = self.reader.fill_buf()?;
            let length = chunk.iter().position(|byte| !goes_on(*byte)).unwrap_or(chunk.len());
            let next = chunk.get(length).copied();
            self.advance(length);
            if next.is_some() || length == 0 {
                return Ok(next);
            }
        }
    }

    fn advance(&mut self, length: usize) {
        self.reader.consume(length);
        self.offset += length as u64;
    }
}

fn is_between_values(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b',' || byte == b':'
}

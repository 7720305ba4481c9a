//! The `lines` step, and the splitting that JSON Lines shares with it.

use std::io::Write;

use waybill_config::{LinesStep, Problem};
use waybill_core::{Body, BodyWriter, Context, Document, Failure, Output, Step, Value, names};

use crate::cursor::{Locator, Position};
use crate::encoding::{Encoding, UTF_8};
use crate::settings;
use crate::stop::{Stop, no_data};
use crate::text::{Charset, UNDECLARED, first_bad_utf8};

pub(crate) struct Lines(TextReader);

impl Lines {
    pub fn new(settings: &LinesStep) -> Result<Self, Problem> {
        TextReader::new(settings.r#type.as_deref(), settings.encoding.as_deref(), true).map(Lines)
    }
}

impl Step for Lines {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        let emit = |document, _, output: &mut dyn Output| Ok(output.emit(document)?);
        self.0.read(input, output, |_| false, emit).map_err(|stop| stop.into_failure(output))
    }
}

/// Takes documents of plain text out of an interchange: each line, or the whole of it.
pub(crate) struct TextReader {
    message_type: Option<Value>,
    encoding: Option<Encoding>,
    by_line: bool,
}

impl TextReader {
    pub fn new(
        message_type: Option<&str>,
        encoding: Option<&str>,
        by_line: bool,
    ) -> Result<Self, Problem> {
        let message_type = settings::message_type(message_type)?;
        Ok(TextReader { message_type, encoding: settings::encoding(encoding)?, by_line })
    }

    /// Gives `take` each document, in UTF-8, with the line that it starts on. Empty and `blank` ones are skipped.
    pub fn read(
        &self,
        input: Document,
        output: &mut dyn Output,
        blank: impl Fn(&[u8]) -> bool,
        mut take: impl FnMut(Document, u64, &mut dyn Output) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let charset = Charset::of(&input, self.encoding, UNDECLARED)?;
        let Document { mut context, body, extracted } = input;
        if let Some(message_type) = &self.message_type {
            context.promote(names::MESSAGE_TYPE, message_type.clone());
        }
        charset.correct_content_type(&mut context);
        let skipped =
            |body: &Body| matches!(body, Body::Inline(bytes) if bytes.is_empty() || blank(bytes));

        if extracted || !self.by_line {
            let body = charset.decode(&body, output.body_writer())?;
            if skipped(&body) {
                return Err(no_data().into());
            }
            return take(Document { context, body, extracted: true }, 1, output);
        }

        // UTF-8 can be split before it is checked, so a bad byte spoils only its own line.
        let unchecked = charset.encoding == UTF_8;
        let (text, start) = match unchecked {
            true => (body, charset.mark),
            false => (charset.decode(&body, output.body_writer())?, 0),
        };
        let mut any = false;
        split(&text, start, output, |line, output| {
            if skipped(&line.body) {
                return Ok(());
            }
            any = true;
            if unchecked && let Some(bad) = first_bad_utf8(&line.body)? {
                return reject_undecoded(line, bad, charset, &context, output);
            }
            let document = Document { context: context.clone(), body: line.body, extracted: true };
            take(document, line.number, output)
        })?;
        if any { Ok(()) } else { Err(no_data().into()) }
    }
}

/// The line is not marked as extracted, so that a corrected `encoding` applies when it is resumed.
fn reject_undecoded(
    line: Line,
    bad: u64,
    charset: Charset,
    context: &Context,
    output: &mut dyn Output,
) -> Result<(), Stop> {
    let position = Position { line: line.number, ..Locator::new(&line.body).locate(bad)? };
    let failure = charset.bad_byte(line.offset + bad, position);
    let document = Document { context: context.clone(), body: line.body, extracted: false };
    Ok(output.reject(document, failure)?)
}

struct Line {
    body: Body,
    number: u64,
    offset: u64,
}

/// Calls `each` with every line that is not empty, from offset `start` on.
fn split(
    text: &Body,
    start: u64,
    output: &mut dyn Output,
    mut each: impl FnMut(Line, &mut dyn Output) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let mut reader = text.open()?;
    // The part of a blob's line that has been read so far.
    let mut partial: Option<BodyWriter> = None;
    let (mut chunk_offset, mut line_offset, mut number) = (0, start, 1);
    let mut after_return = false;
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        let rest = |line_offset: u64, end: usize| {
            &chunk[(line_offset.saturating_sub(chunk_offset) as usize).min(end)..end]
        };
        let ends = memchr::memchr2_iter(b'\n', b'\r', chunk).chain((length == 0).then_some(0));
        for end in ends {
            let end_offset = chunk_offset + end as u64;
            let empty = end_offset <= line_offset;
            if !empty {
                let body = match text {
                    Body::Inline(all) => {
                        all.slice(line_offset as usize..end_offset as usize).into()
                    }
                    Body::Blob(_) => {
                        let mut writer = partial.take().unwrap_or_else(|| output.body_writer());
                        writer.write_all(rest(line_offset, end))?;
                        writer.finish()?
                    }
                };
                each(Line { body, number, offset: line_offset }, output)?;
            }
            let is_return = chunk.get(end) == Some(&b'\r');
            number += u64::from(is_return || !(empty && after_return));
            (line_offset, after_return) = (end_offset + 1, is_return);
        }
        if length == 0 {
            return Ok(());
        }
        if let Body::Blob(_) = text {
            let writer = partial.get_or_insert_with(|| output.body_writer());
            writer.write_all(rest(line_offset, length))?;
        }
        reader.consume(length);
        chunk_offset += length as u64;
    }
}

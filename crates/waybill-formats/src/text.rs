//! Bringing a body to UTF-8. A bad byte is a failure, never a replacement character.

use std::io::{self, Write};
use std::ops::Range;

use encoding_rs::{DecoderResult, EncoderResult};
use waybill_core::{Body, BodyWriter, Context, Document, Failure, code, names};

use crate::cursor::{self, Cursor, Locator, Position};
use crate::encoding::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use crate::stop::{Stop, failure};

#[derive(Clone, Copy)]
pub(crate) struct Charset {
    pub encoding: Encoding,
    /// The length of the byte order mark; 0 if there is none.
    pub mark: u64,
}

/// Finds the encoding that a format names in its first bytes.
pub(crate) type Declared = fn(&[u8]) -> Result<Encoding, Failure>;

/// For formats that name no encoding.
pub(crate) const UNDECLARED: Declared = |_| Ok(UTF_8);

impl Charset {
    /// The byte order mark decides, else `setting`, else the HTTP charset, else the body's declaration.
    pub fn of(
        input: &Document,
        setting: Option<Encoding>,
        declared: impl FnOnce(&[u8]) -> Result<Encoding, Failure>,
    ) -> Result<Charset, Stop> {
        let head = cursor::head(&input.body)?;
        if let Some((codec, mark)) = encoding_rs::Encoding::for_bom(&head) {
            return Ok(Charset { encoding: Encoding::Other(codec), mark: mark as u64 });
        }
        let encoding = if input.extracted {
            UTF_8
        } else if let Some(encoding) = setting {
            encoding
        } else if let Some((content_type, label)) = http_charset(&input.context) {
            named(content_type[label].trim_matches(['"', ' ']), "the HTTP Content-Type")?
        } else {
            declared(&head)?
        };
        Ok(Charset { encoding, mark: 0 })
    }

    /// The body in UTF-8 with no byte order mark. One that is so already is not copied.
    pub fn decode(self, body: &Body, mut writer: BodyWriter) -> Result<Body, Stop> {
        let (bad, position) = if self.encoding == UTF_8 {
            let text = match self.mark {
                0 => body.clone(),
                mark => Cursor::new(body).excerpt(mark..body.size(), writer)?,
            };
            let Some(bad) = first_bad_utf8(&text)? else { return Ok(text) };
            (self.mark + bad, Locator::new(&text).locate(bad)?)
        } else {
            let bad = transcode(body, self.encoding, &mut writer)?;
            let text = writer.finish()?;
            let Some(bad) = bad else { return Ok(text) };
            (bad, Locator::new(&text).locate(text.size())?)
        };
        Err(self.bad_byte(bad, position).into())
    }

    pub fn bad_byte(self, offset: u64, position: Position) -> Failure {
        let description = format!(
            "{position}: the byte at offset {offset} is not valid {}; if the text is in another \
             encoding, name it in the step's `encoding`",
            self.encoding.name()
        );
        failure(code::BAD_ENCODING, description).at_line(position.line)
    }

    /// Keeps `HTTP.ContentType` true of the decoded body.
    pub fn correct_content_type(self, context: &mut Context) {
        if let Some((content_type, label)) = http_charset(context)
            && !content_type[label.clone()].eq_ignore_ascii_case("utf-8")
        {
            let mut corrected = content_type.to_owned();
            corrected.replace_range(label, "utf-8");
            context.write(names::HTTP_CONTENT_TYPE, corrected);
        }
    }
}

/// The encoding that `label` names. `source` says where the message holds the label.
pub(crate) fn named(label: &str, source: &str) -> Result<Encoding, Failure> {
    Encoding::for_label(label).ok_or_else(|| {
        let description = format!(
            "{source} names an unknown encoding; name a known one in the step's `encoding`"
        );
        failure(code::BAD_ENCODING, description).with_detail(label)
    })
}

/// The content type, and where the value of its `charset` parameter stands.
fn http_charset(context: &Context) -> Option<(&str, Range<usize>)> {
    let content_type = context.text(&names::HTTP_CONTENT_TYPE)?;
    let mut start = 0;
    for parameter in content_type.split(';') {
        if let Some((name, value)) = parameter.split_once('=')
            && name.trim().eq_ignore_ascii_case("charset")
        {
            let end = start + parameter.len();
            return Some((content_type, end - value.len()..end));
        }
        start += parameter.len() + 1;
    }
    None
}

pub(crate) fn first_bad_utf8(body: &Body) -> io::Result<Option<u64>> {
    match body {
        Body::Inline(bytes) => {
            Ok(simdutf8::compat::from_utf8(bytes).err().map(|error| error.valid_up_to() as u64))
        }
        Body::Blob(_) => transcode(body, UTF_8, &mut io::sink()),
    }
}

/// Writes UTF-8 up to the first bad byte, and returns that byte's offset.
fn transcode(body: &Body, encoding: Encoding, writer: &mut impl Write) -> io::Result<Option<u64>> {
    let mut decoder = encoding.codec().new_decoder_with_bom_removal();
    let mut reader = body.open()?;
    let mut buffer = [0; 16 << 10];
    let mut offset = 0;
    loop {
        let chunk = reader.fill_buf()?;
        let last = chunk.is_empty();
        let chunk = encoding.readable(chunk);
        if chunk.is_empty() && !last {
            return Ok(Some(offset));
        }
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(chunk, &mut buffer, last);
        reader.consume(read);
        offset += read as u64;
        writer.write_all(&buffer[..written])?;
        match result {
            DecoderResult::Malformed(bad, after) => {
                return Ok(Some(offset - u64::from(bad) - u64::from(after)));
            }
            DecoderResult::InputEmpty if last => return Ok(None),
            _ => {}
        }
    }
}

/// Whether a byte order mark can be written in it.
pub(crate) fn has_mark(encoding: Encoding) -> bool {
    [UTF_8, UTF_16LE, UTF_16BE].contains(&encoding)
}

/// Its name in a declaration or a content type.
pub(crate) fn label(encoding: Encoding) -> String {
    if encoding == UTF_16LE { "utf-16".into() } else { encoding.name().to_ascii_lowercase() }
}

/// Takes UTF-8 to `encoding`. A character that it lacks is a failure, never a replacement.
pub(crate) fn encode(
    text: &Body,
    encoding: Encoding,
    mut writer: BodyWriter,
) -> Result<Body, Stop> {
    if encoding == UTF_8 {
        return Ok(text.clone());
    }
    let (mut reader, mut decoder, mut encoder) = (
        text.open()?,
        UTF_8.codec().new_decoder_without_bom_handling(),
        encoding.codec().new_encoder(),
    );
    let (mut units, mut bytes) = ([0; 4 << 10], [0; 32 << 10]);
    loop {
        let chunk = reader.fill_buf()?;
        let last = chunk.is_empty();
        let (_, read, count) = decoder.decode_to_utf16_without_replacement(chunk, &mut units, last);
        reader.consume(read);
        // The library reads UTF-16, but does not write it.
        if has_mark(encoding) {
            let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            writer
                .write_all(&units[..count].iter().copied().flat_map(order).collect::<Vec<_>>())?;
        } else if encoding.is_writable(&units[..count])
            && let (EncoderResult::InputEmpty, _, written) =
                encoder.encode_from_utf16_without_replacement(&units[..count], &mut bytes, last)
        {
            writer.write_all(&bytes[..written])?;
        } else {
            let why = format!(
                "the text has a character that {} lacks; choose another `encoding`",
                encoding.name()
            );
            return Err(failure(code::BAD_ENCODING, why).into());
        }
        if last {
            return Ok(writer.finish()?);
        }
    }
}

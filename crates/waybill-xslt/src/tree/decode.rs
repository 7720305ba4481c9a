//! The bytes of an XML file as text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use xmlparser::{Token, Tokenizer};

use crate::error::{Error, ErrorKind, Result};

/// Decodes XML by its byte order mark or declaration. A bad byte is an error.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (encoding, mark) = match (Encoding::for_bom(bytes), bytes) {
        (Some(found), _) => found,
        (None, [b'<', 0, ..]) => (UTF_16LE, 0),
        (None, [0, b'<', ..]) => (UTF_16BE, 0),
        (None, _) => (declared_encoding(bytes)?, 0),
    };
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or_else(|| {
        Error::new(ErrorKind::Source, format!("the document is not valid {}", encoding.name()))
    })
}

fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    let first_tag = memchr::memchr(b'>', bytes).and_then(|end| str::from_utf8(&bytes[..=end]).ok());
    let Some(Ok(Token::Declaration { encoding: Some(label), .. })) =
        Tokenizer::from(first_tag.unwrap_or("")).next()
    else {
        return Ok(UTF_8);
    };
    // A declaration that reads as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.as_bytes())
        .map(Encoding::output_encoding)
        .ok_or_else(|| Error::new(ErrorKind::Source, "the document declares an unknown encoding"))
}

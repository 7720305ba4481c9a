//! Transfer encodings.

use bytes::Bytes;
use data_encoding::DecodeKind;
use mailparse::body::Body;
use mailparse::{MailParseError, ParsedContentType};
use waybill_core::{Failure, code};

use super::{cut, ill_formed};
use crate::refusal;

pub(super) fn decode(body: &Bytes, encoding: Option<&str>) -> Result<Bytes, Failure> {
    match encoding {
        None | Some("7bit" | "8bit" | "binary") => Ok(body.clone()),
        Some("base64") => base64(body),
        Some(name @ "quoted-printable") => {
            // The decoder would drop any other byte without a word.
            if !body.iter().all(|byte| matches!(byte, b'\t' | b'\r' | b'\n' | b' '..=b'~')) {
                return Err(ill_formed(
                    "a quoted-printable part holds bytes that are not ASCII text",
                ));
            }
            by_library(body, name)
        }
        Some("uuencode" | "x-uuencode" | "uue" | "x-uue") => uudecode(body),
        Some(_) => Err(refusal(code::UNSUPPORTED_MIME, "the Content-Transfer-Encoding is unknown")),
    }
}

pub(super) fn base64(text: &[u8]) -> Result<Bytes, Failure> {
    by_library(text, "base64")
}

/// The base64 between the armour lines of a CMS structure.
pub(super) fn inside_pem(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b"-----BEGIN ")?;
    let rest = rest.strip_prefix(b"CMS-----").or_else(|| rest.strip_prefix(b"PKCS7-----"))?;
    rest.trim_ascii_start().split(|&byte| byte == b'-').next()
}

fn by_library(text: &[u8], encoding: &str) -> Result<Bytes, Failure> {
    let media = ParsedContentType::default();
    let (Body::Base64(body) | Body::QuotedPrintable(body)) =
        Body::new(text, &media, &Some(encoding.to_owned()))
    else {
        unreachable!("only those two encodings are passed");
    };
    body.get_decoded().map(Bytes::from).map_err(|error| match error {
        MailParseError::Base64DecodeError(error) if error.kind == DecodeKind::Length => {
            cut("its base64")
        }
        _ => ill_formed(&format!("a part is not valid {encoding}")),
    })
}

fn uudecode(text: &[u8]) -> Result<Bytes, Failure> {
    let sextet = |character: u8| character.wrapping_sub(b' ') & 0x3F;
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    lines
        .find(|line| line.starts_with(b"begin "))
        .ok_or_else(|| ill_formed("a uuencoded part has no `begin`"))?;
    let mut bytes = Vec::new();
    for line in lines {
        if line == b"end" {
            return Ok(bytes.into());
        } else if !line.iter().all(|character| matches!(character, b' '..=b'`')) {
            return Err(ill_formed("a part is not valid uuencode"));
        }
        let Some((&length, characters)) = line.split_first() else { continue };
        // Mail strips trailing spaces, which stand for zeros.
        let at = |index: usize| u16::from(characters.get(index).copied().map_or(0, sextet));
        bytes.extend((0..usize::from(sextet(length))).map(|index| {
            let (first, shift) = (index * 8 / 6, 4 - index * 8 % 6);
            ((at(first) << 6 | at(first + 1)) >> shift) as u8
        }));
    }
    Err(cut("a uuencoded part"))
}

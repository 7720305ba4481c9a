//! MIME entities, taken apart without a byte being changed.

mod multipart;
mod transfer;

use bytes::Bytes;
use mailparse::{MailHeaderMap, ParsedContentType};
use memchr::{memchr, memmem};
use waybill_core::{Failure, code};

use crate::cms::Kind;
use crate::refusal;
pub(crate) use multipart::{Part, choose};

/// How far into a message `MIME-Version` may stand.
const VERSION_WITHIN: usize = 1024;
const MAX_HEADERS: usize = 256 << 10;

/// The headers that matter, and a body still in its transfer encoding.
#[derive(Default)]
pub(crate) struct Entity {
    pub content_type: Option<String>,
    /// The content type, parsed. Without one it is `text/plain`.
    media: ParsedContentType,
    encoding: Option<String>,
    disposition: Option<String>,
    description: Option<String>,
    body: Bytes,
}

/// What is to be done with an entity.
#[derive(PartialEq, Eq)]
pub(crate) enum Form {
    ClearSigned,
    Cms,
    Multipart,
    Content,
}

impl Entity {
    /// Bytes that are not MIME.
    pub fn bare(body: Bytes) -> Entity {
        Entity { body, ..Entity::default() }
    }

    /// A message as it arrived, or None if it is not MIME. Its own headers come before the transport's.
    pub fn of_message(
        bytes: &Bytes,
        transport_type: Option<&str>,
    ) -> Result<Option<Entity>, Failure> {
        let text = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start();
        if declares_version(text) {
            let has_empty_line = || {
                ["\n\n", "\n\r\n"].iter().any(|end| memmem::find(text, end.as_bytes()).is_some())
            };
            return match header_length(text)? {
                Some(length) => Entity::split(&bytes.slice_ref(text), length).map(Some),
                None if has_empty_line() => {
                    Err(ill_formed("a line among the headers is no header"))
                }
                None => Err(cut("its headers")),
            };
        }
        let typed = transport_type.map(|content_type| Entity::typed(content_type, bytes.clone()));
        let typed = typed.filter(|entity| entity.form() != Form::Content);
        Ok(typed.or_else(|| Entity::of_cms(bytes).map(|(entity, _)| entity)))
    }

    /// What was signed or encrypted, or None unless it starts with MIME headers of its own.
    pub fn of_content(bytes: &Bytes) -> Option<Entity> {
        let entity = Entity::split(bytes, header_length(bytes).ok()??).ok()?;
        let declared = [&entity.content_type, &entity.encoding, &entity.disposition];
        declared.iter().any(|header| header.is_some()).then_some(entity)
    }

    /// A CMS structure in DER or PEM, with no MIME around it.
    pub fn of_cms(bytes: &Bytes) -> Option<(Entity, Kind)> {
        let kind = match transfer::inside_pem(bytes) {
            Some(base64) => Kind::of(&transfer::base64(base64.get(..32)?).ok()?),
            None => Kind::of(bytes),
        }?;
        Some((Entity::typed("application/pkcs7-mime", bytes.clone()), kind))
    }

    fn of_part(bytes: &Bytes) -> Result<Entity, Failure> {
        header_length(bytes)?
            .map_or_else(|| Ok(Entity::bare(bytes.clone())), |length| Entity::split(bytes, length))
    }

    fn typed(content_type: &str, body: Bytes) -> Entity {
        let media = mailparse::parse_content_type(content_type);
        Entity { content_type: Some(content_type.to_owned()), media, ..Entity::bare(body) }
    }

    fn split(bytes: &Bytes, header_length: usize) -> Result<Entity, Failure> {
        let (headers, _) = mailparse::parse_headers(&bytes[..header_length])
            .map_err(|_| ill_formed("the headers cannot be read"))?;
        let header = |name| headers.get_first_value(name).map(|value| value.trim().to_owned());
        let body = bytes.slice(header_length..);
        Ok(Entity {
            encoding: header("Content-Transfer-Encoding").map(|name| name.to_ascii_lowercase()),
            disposition: header("Content-Disposition"),
            description: header("Content-Description"),
            ..match header("Content-Type") {
                Some(content_type) => Entity::typed(&content_type, body),
                None => Entity::bare(body),
            }
        })
    }

    pub fn form(&self) -> Form {
        match self.media.mimetype.as_str() {
            "multipart/signed" => Form::ClearSigned,
            "application/pkcs7-mime" | "application/x-pkcs7-mime" => Form::Cms,
            other if other.starts_with("multipart/") => Form::Multipart,
            _ => Form::Content,
        }
    }

    pub fn file_name(&self) -> Option<String> {
        let disposition = self.disposition.as_deref().map(mailparse::parse_content_disposition);
        let file_name =
            disposition.and_then(|mut disposition| disposition.params.remove("filename"));
        file_name.or_else(|| self.media.params.get("name").cloned())
    }

    /// The body, out of its transfer encoding.
    pub fn content(&self) -> Result<Bytes, Failure> {
        transfer::decode(&self.body, self.encoding.as_deref())
    }

    /// The body as a CMS structure. Over HTTP nothing says whether it is DER, base64 or PEM.
    pub fn der(&self) -> Result<Bytes, Failure> {
        let content = self.content()?;
        if self.encoding.as_deref() == Some("base64") || content.starts_with(&[0x30]) {
            return Ok(content);
        }
        transfer::base64(transfer::inside_pem(&content).unwrap_or(&content))
    }

    /// The signed part of a `multipart/signed`, and its signature.
    pub fn signed_parts(&self) -> Result<(Part, Bytes), Failure> {
        let protocol = self.media.params.get("protocol");
        if protocol.is_some_and(|protocol| !protocol.to_ascii_lowercase().contains("pkcs7")) {
            return Err(refusal(code::UNSUPPORTED_MIME, "the signature is not S/MIME"));
        }
        let [signed, signature] = <[Part; 2]>::try_from(multipart::split(self)?).map_err(|_| {
            ill_formed("a signed message must have two parts, the content and its signature")
        })?;
        Ok((signed, Entity::of_part(&signature.bytes())?.der()?))
    }
}

fn declares_version(text: &[u8]) -> bool {
    const NAME: &[u8] = b"MIME-Version:";
    let lines = text[..text.len().min(VERSION_WITHIN)].split(|&byte| byte == b'\n');
    let mut names =
        lines.take_while(|line| is_header(line)).filter_map(|line| line.get(..NAME.len()));
    names.any(|name| name.eq_ignore_ascii_case(NAME))
}

/// The length of the headers with their empty line, if the bytes start with such.
fn header_length(bytes: &[u8]) -> Result<Option<usize>, Failure> {
    let mut length = 0;
    while let Some(end) = memchr(b'\n', &bytes[length..]) {
        let line = &bytes[length..length + end];
        length += end + 1;
        if matches!(line, b"" | b"\r") {
            return Ok(Some(length));
        } else if !is_header(line) {
            break;
        } else if length > MAX_HEADERS {
            let description = format!("the MIME headers are over {} KiB", MAX_HEADERS >> 10);
            return Err(refusal(code::TOO_LARGE, description));
        }
    }
    Ok(None)
}

/// A header or its continuation. Names are held to the usual characters, so that XML and JSON never pass.
fn is_header(line: &[u8]) -> bool {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    match line.first() {
        Some(b' ' | b'\t') => true,
        Some(first) if first.is_ascii_alphanumeric() => {
            line.iter().find(|byte| !in_name(byte)) == Some(&b':')
        }
        _ => false,
    }
}

pub(crate) fn cut(place: &str) -> Failure {
    refusal(code::MESSAGE_CUT, format!("the message is cut short: it ends inside {place}"))
}

fn ill_formed(why: &str) -> Failure {
    refusal(code::ILL_FORMED_MIME, format!("the message is not well-formed MIME: {why}"))
}

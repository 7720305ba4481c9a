//! Splitting a multipart, and choosing its body part.

use bytes::Bytes;
use memchr::{memchr, memmem};
use waybill_config::BodyPart;
use waybill_core::{Failure, code};

use super::{Entity, Form, cut, ill_formed};
use crate::refusal;

const MAX_PARTS: usize = 10_000;
const MAX_DEPTH: usize = 16;

/// What stands between two delimiter lines, up to the last line feed.
pub(crate) struct Part {
    raw: Bytes,
    /// Whether the delimiter line before it ended in CRLF.
    crlf: bool,
}

impl Part {
    /// As it was sent. Where the delimiters end in a bare LF, a last CR is content.
    pub fn bytes(&self) -> Bytes {
        let trim = self.crlf && self.raw.ends_with(b"\r");
        self.raw.slice(..self.raw.len() - usize::from(trim))
    }

    /// With every line ending in CRLF, as text is signed.
    pub fn canonical(&self) -> Bytes {
        let mut canonical = Vec::with_capacity(self.raw.len());
        for line in self.raw.split(|&byte| byte == b'\n') {
            let length = line.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1);
            canonical.extend_from_slice(&line[..length]);
            canonical.extend_from_slice(b"\r\n");
        }
        canonical.truncate(canonical.len() - 2);
        canonical.into()
    }
}

pub(super) fn split(entity: &Entity) -> Result<Vec<Part>, Failure> {
    let boundary = entity.media.params.get("boundary").filter(|boundary| !boundary.is_empty());
    let delimiter =
        format!("--{}", boundary.ok_or_else(|| ill_formed("a multipart has no boundary"))?);
    let body = entity.content()?;
    let mut parts = Vec::new();
    let mut open: Option<(usize, bool)> = None;
    for start in memmem::find_iter(&body, &delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n')
    {
        let after = start + delimiter.len();
        let end = memchr(b'\n', &body[after..]).map_or(body.len(), |length| after + length + 1);
        let last = match body[after..end].trim_ascii_end() {
            b"" => false,
            b"--" => true,
            _ => continue,
        };
        if let Some((from, crlf)) = open {
            parts.push(Part { raw: body.slice(from..from.max(start - 1)), crlf });
            check_count(parts.len())?;
        }
        if last {
            return Ok(parts);
        }
        open = Some((end, body[..end].ends_with(b"\r\n")));
    }
    Err(cut("a multipart"))
}

/// The body part of an entity, which is its own only part unless it is a multipart.
///
/// Until something has been `verified`, a signed or encrypted part is taken before any part beside it, since anyone
/// could have added those. `wanted` then waits for the parts inside it; otherwise it is used up.
pub(crate) fn choose(
    entity: Entity,
    wanted: &mut Option<&BodyPart>,
    verified: bool,
) -> Result<Entity, Failure> {
    let mut parts = Vec::new();
    flatten(entity, 0, &mut parts)?;
    let first = |test: &dyn Fn(&Entity) -> bool| parts.iter().position(test);
    let protected =
        first(&|part| part.form() != Form::Content).filter(|_| !verified || parts.len() == 1);
    let index = protected.or_else(|| match wanted.take() {
        Some(BodyPart::Index(number)) => number.checked_sub(1),
        Some(BodyPart::ContentType(name)) => {
            first(&|part| part.media.mimetype.eq_ignore_ascii_case(name))
        }
        None => first(&|part| {
            part.description.as_ref().is_some_and(|text| text.eq_ignore_ascii_case("body"))
        })
        .or_else(|| first(&|part| part.media.mimetype == "text/xml"))
        .or_else(|| first(&|part| part.media.mimetype.starts_with("text/")))
        .or(Some(0)),
    });
    let count = parts.len();
    index.and_then(|index| parts.into_iter().nth(index)).ok_or_else(|| {
        refusal(
            code::NO_BODY_PART,
            format!("none of the message's {count} parts is the `body_part`"),
        )
    })
}

fn flatten(entity: Entity, depth: usize, parts: &mut Vec<Entity>) -> Result<(), Failure> {
    if entity.form() != Form::Multipart {
        parts.push(entity);
        return check_count(parts.len());
    }
    if depth == MAX_DEPTH {
        return Err(refusal(
            code::TOO_LARGE,
            format!("multiparts are nested over {MAX_DEPTH} deep"),
        ));
    }
    split(&entity)?
        .iter()
        .try_for_each(|part| flatten(Entity::of_part(&part.bytes())?, depth + 1, parts))
}

fn check_count(parts: usize) -> Result<(), Failure> {
    if parts > MAX_PARTS {
        return Err(refusal(code::TOO_LARGE, format!("the message has over {MAX_PARTS} parts")));
    }
    Ok(())
}

//! The XML declaration, and the encoding that it names.

use std::io;
use std::ops::Range;

use waybill_core::{Body, Failure, Output};

use super::syntax::{Rule, next_attribute};
use crate::cursor::{self, Cursor, HEAD};
use crate::encoding::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use crate::text;

/// Checks what stands between `<?` and `?>`, and returns where in it the encoding is named.
pub(super) fn check(content: &str) -> Result<Option<Range<usize>>, Rule> {
    const FORM: Rule = "the XML declaration takes version=\"1.0\", then `encoding` and `standalone`, in that order";
    let mut rest = content.strip_prefix("xml").filter(|_| content.len() + 4 <= HEAD).ok_or(FORM)?;
    let (mut last, mut label) = ("", None);
    while let Some((name, value)) = next_attribute(&mut rest).map_err(|_| FORM)? {
        let in_place = match (last, name.whole) {
            ("", "version") => value.strip_prefix("1.").is_some_and(|minor| {
                !minor.is_empty() && minor.bytes().all(|byte| byte.is_ascii_digit())
            }),
            ("version", "encoding") => {
                let end = content.len() - rest.len() - 1;
                label = Some(end - value.len()..end);
                true
            }
            ("version" | "encoding", "standalone") => matches!(value, "yes" | "no"),
            _ => false,
        };
        last = in_place.then_some(name.whole).ok_or(FORM)?;
    }
    if last.is_empty() { Err(FORM) } else { Ok(label) }
}

/// The encoding's name in the declaration that `head` starts with, and where it stands.
fn label(head: &[u8]) -> Option<(&str, Range<usize>)> {
    let content = head.strip_prefix(b"<?")?;
    let end = memchr::memchr(b'?', content)?;
    let content = str::from_utf8(&content[..end]).ok()?;
    let label = check(content).ok()??;
    Some((&content[label.clone()], label.start + 2..label.end + 2))
}

pub(crate) fn declared_encoding(head: &[u8]) -> Result<Encoding, Failure> {
    match (head, label(head)) {
        ([b'<', 0, ..], _) => Ok(UTF_16LE),
        ([0, b'<', ..], _) => Ok(UTF_16BE),
        // A declaration that could be read bytewise is not in UTF-16, whatever it says: .NET writes many such.
        (_, Some((label, _))) => {
            let named = text::named(label, "the XML declaration")?;
            Ok(if text::has_mark(named) { UTF_8 } else { named })
        }
        (_, None) => Ok(UTF_8),
    }
}

/// Makes the declaration of a decoded document say UTF-8.
pub(super) fn relabel(text: &Body, output: &dyn Output) -> io::Result<Body> {
    match label(&cursor::head(text)?) {
        Some((label, range)) if Encoding::for_label(label) != Some(UTF_8) => {
            let (before, after) = (0..range.start as u64, range.end as u64..text.size());
            Cursor::new(text).splice(before, "utf-8", after, output.body_writer())
        }
        _ => Ok(text.clone()),
    }
}

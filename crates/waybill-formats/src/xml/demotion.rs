//! Copying context values into a document's empty fields, along the paths that would promote them.

use std::ops::Range;

use quick_xml::escape::escape;
use waybill_core::{Body, BodyWriter, Context, Value};

use super::flaw::Halt;
use super::matcher::Matcher;
use super::reader::{Reader, Token};
use super::syntax::next_attribute;
use super::{Field, NameTest, Target, XPath};
use crate::cursor::Cursor;

/// Text to stand in place of a range of the document.
pub(super) type Edit = (Range<u64>, String);

pub(super) struct Demoted {
    /// The root element.
    pub root: Range<u64>,
    /// In order.
    pub edits: Vec<Edit>,
    /// Where the element at the body's path ends its content.
    pub body_at: Option<u64>,
}

/// Reads the whole document, which also shows that it is well-formed.
pub(super) fn demote(
    mut reader: Reader,
    text: &Body,
    fields: &[Field],
    context: &Context,
    body: Option<&XPath>,
) -> Result<Demoted, Halt> {
    let valued: Vec<(&Field, &Value)> = fields
        .iter()
        .filter(|field| field.promoted)
        .filter_map(|field| Some((field, context.get(&field.name)?)))
        .collect();
    let mut matcher =
        Matcher::new(valued.iter().map(|(field, _)| &field.path).chain(body).collect());
    let mut demoted = Demoted { root: reader.span(), edits: Vec::new(), body_at: None };
    let (mut cursor, mut empty, mut body_depth) = (Cursor::new(text), None, None);
    while let Some(token) = reader.next()? {
        match token {
            Token::Start => {
                let mut matched = Vec::new();
                matcher.enter(reader.tree().name(), |index| matched.push(index));
                empty = None;
                let (mut tag, span) = (None, reader.span());
                for index in matched {
                    match valued.get(index) {
                        None => body_depth = Some(reader.tree().depth()),
                        Some((
                            field @ Field {
                                path: XPath { target: Target::Attribute(test), .. },
                                ..
                            },
                            value,
                        )) => {
                            let tag = match &tag {
                                Some(tag) => tag,
                                None => tag.insert(
                                    cursor
                                        .excerpt(span.clone(), BodyWriter::default())?
                                        .load(u64::MAX)?,
                                ),
                            };
                            let at = empty_attribute(&String::from_utf8_lossy(tag), &reader, test)
                                .map(|at| span.start + at);
                            demoted.edits.extend(at.map(|at| (at..at, spelled(field, value))));
                        }
                        Some((field, value)) => {
                            empty =
                                reader.tree().xsi("nil").is_none().then(|| spelled(field, value))
                        }
                    }
                }
            }
            Token::Text => drop(empty.take_if(|_| !reader.text().is_empty())),
            Token::End => {
                matcher.leave();
                let Range { start, end } = reader.span();
                demoted.root.end = end;
                demoted.body_at = body_depth
                    .take_if(|depth| *depth == reader.tree().depth())
                    .map(|_| start)
                    .or(demoted.body_at);
                demoted.edits.extend(empty.take().map(|value| match reader.is_self_closed() {
                    true => (end - 2..end, format!(">{value}</{}>", reader.tree().written_name())),
                    false => (start..start, value),
                }));
            }
        }
    }
    demoted.edits.sort_by_key(|(range, _)| range.start);
    demoted.edits.dedup_by_key(|(range, _)| range.start);
    Ok(demoted)
}

/// Where in the tag the attribute's value would start, if it is there and empty. A missing one is never added.
fn empty_attribute(tag: &str, reader: &Reader, test: &NameTest) -> Option<u64> {
    let (wanted, _) =
        reader.tree().attributes().find(|(name, value)| test.matches(*name) && value.is_empty())?;
    let mut rest = &tag[1 + reader.tree().written_name().len()..];
    while let Ok(Some((name, value))) = next_attribute(&mut rest) {
        let (prefix, local) = name.whole.split_once(':').unwrap_or(("", name.whole));
        if value.is_empty()
            && local == wanted.local
            && prefix != "xmlns"
            && prefix.is_empty() == wanted.namespace.is_empty()
        {
            return Some((tag.len() - rest.len() - 1) as u64);
        }
    }
    None
}

fn spelled(field: &Field, value: &Value) -> String {
    let Value::DateTime(time) = value else { return escape(value.to_string()).into_owned() };
    let format = match field.built_in_type.as_deref() {
        Some("date") => "%Y-%m-%dZ",
        Some("time") => "%H:%M:%S%.7fZ",
        _ => "%Y-%m-%dT%H:%M:%S%.7fZ",
    };
    time.strftime(format).to_string()
}

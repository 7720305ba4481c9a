//! `{body:/pointer}`.

use std::collections::HashMap;

use serde_json::value::RawValue;
use waybill_core::{Body, Failure};

use crate::blocking;
use crate::body::unreadable;

const MAX_BODY: u64 = 16 << 20;

/// A value's text, or why there is none.
type Found = Result<String, &'static str>;

pub(super) async fn find(body: &Body, pointer: &str) -> Result<Found, Failure> {
    match body {
        Body::Inline(bytes) => Ok(scalar(bytes, pointer)),
        _ if body.size() > MAX_BODY => Ok(Err("the body is larger than 16MiB")),
        _ => {
            let (body, pointer) = (body.clone(), pointer.to_owned());
            blocking(move || Ok(scalar(&body.load(MAX_BODY).map_err(unreadable)?, &pointer))).await
        }
    }
}

/// Walks raw values, so that a number keeps every digit that the sender wrote.
fn scalar(json: &[u8], pointer: &str) -> Found {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let root = serde_json::from_slice(json).map_err(|_| "the body is not JSON in UTF-8")?;
    let found = pointer.split('/').skip(1).try_fold(root, child);
    let text = found.ok_or("the body has no such value")?.get();
    match text.as_bytes().first() {
        Some(b'"') => serde_json::from_str(text).map_err(|_| "the value is not valid Unicode"),
        Some(b'{' | b'[' | b'n') => Err("the value is not a string, a number or a boolean"),
        _ => Ok(text.into()),
    }
}

fn child<'a>(parent: &'a RawValue, token: &str) -> Option<&'a RawValue> {
    if parent.get().starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(parent.get()).ok()?;
        items.get(token.parse::<usize>().ok()?).copied()
    } else {
        let members: HashMap<String, &RawValue> = serde_json::from_str(parent.get()).ok()?;
        members.get(&token.replace("~1", "/").replace("~0", "~")).copied()
    }
}

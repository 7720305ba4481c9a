//! JSON that is held in memory, with its keys in order and its numbers digit for digit.

use std::{fmt, io};

use bytes::Bytes;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use waybill_core::{Body, Failure, code};

use crate::stop::failure;

/// The most that is validated or converted as one document.
pub(super) const MAX_DOCUMENT: u64 = 64 << 20;

pub(crate) struct Members<'a>(pub Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

pub(crate) fn load(body: &Body) -> io::Result<Result<Bytes, Failure>> {
    if body.size() > MAX_DOCUMENT { Ok(Err(too_large())) } else { body.load(u64::MAX).map(Ok) }
}

pub(super) fn too_large() -> Failure {
    let why = format!(
        "a document that is validated as JSON or converted has at most {} MiB; split it",
        MAX_DOCUMENT >> 20
    );
    failure(code::TOO_LARGE, why)
}

pub(crate) fn push_string(json: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(json, text).expect("a vector takes any text");
}

/// A decimal number as JSON writes it, digit for digit: with no `+`, no leading zeros and no bare point.
pub(crate) fn number(text: &str) -> Option<String> {
    text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let sign = if text.starts_with('-') { "-" } else { "" };
    let text = text.trim_start_matches(['-', '+']);
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let whole = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty());
    let point = if fraction.is_empty() { "" } else { "." };
    Some([sign, whole.unwrap_or("0"), point, fraction, exponent].concat())
}

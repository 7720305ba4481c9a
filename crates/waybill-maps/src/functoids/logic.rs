//! Comparison and truth.

use std::cmp::Ordering;

use smol_str::SmolStr;

use super::number::parse;

/// As numbers where both are, and otherwise by UTF-16 code units.
pub(super) fn compare(inputs: &[SmolStr]) -> Option<Ordering> {
    match parse(&inputs[0]).zip(parse(&inputs[1])) {
        Some((x, y)) => x.partial_cmp(&y),
        None => Some(inputs[0].encode_utf16().cmp(inputs[1].encode_utf16())),
    }
}

pub(super) fn truth(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("true") || parse(text).is_some_and(|number| number > 0.0)
}

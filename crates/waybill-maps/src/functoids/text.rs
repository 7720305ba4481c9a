//! The string functoids. Positions count UTF-16 code units, from 1.

use smol_str::SmolStr;
use waybill_xslt::Value;

use super::number::whole;
use super::or_empty;

fn count(text: &str) -> Option<usize> {
    usize::try_from(whole(text)?).ok()
}

fn piece(text: &str, skip: usize, take: usize) -> String {
    String::from_utf16_lossy(&text.encode_utf16().skip(skip).take(take).collect::<Vec<_>>())
}

pub(super) fn find(inputs: &[SmolStr]) -> Value {
    let found = inputs[0].find(inputs[1].as_str()).filter(|_| !inputs[1].is_empty());
    (found.map_or(0, |at| inputs[0][..at].encode_utf16().count() + 1) as f64).into()
}

pub(super) fn left(inputs: &[SmolStr]) -> Value {
    or_empty(count(&inputs[1]).map(|take| piece(&inputs[0], 0, take)))
}

pub(super) fn right(inputs: &[SmolStr]) -> Value {
    let length = inputs[0].encode_utf16().count();
    or_empty(count(&inputs[1]).map(|take| piece(&inputs[0], length.saturating_sub(take), take)))
}

pub(super) fn extract(inputs: &[SmolStr]) -> Value {
    let skip = count(&inputs[1]).and_then(|first| first.checked_sub(1));
    let ends = skip.zip(count(&inputs[2]));
    or_empty(ends.map(|(skip, last)| piece(&inputs[0], skip, last.saturating_sub(skip))))
}

/// .NET never changes a string's length, so `ß` stays as it is.
pub(super) fn recase<I: ExactSizeIterator<Item = char>>(text: &str, case: fn(char) -> I) -> Value {
    let one = |c| Some(case(c)).filter(|all| all.len() == 1).and_then(|mut all| all.next());
    text.chars().map(|c| one(c).unwrap_or(c)).collect::<String>().into()
}

pub(super) fn code(inputs: &[SmolStr]) -> Value {
    or_empty(inputs[0].encode_utf16().next().map(|unit| unit.to_string()))
}

pub(super) fn character(inputs: &[SmolStr]) -> Value {
    let code = count(&inputs[0]).filter(|code| (1..=127).contains(code));
    or_empty(code.map(|code| char::from(code as u8).into()))
}

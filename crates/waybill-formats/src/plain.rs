//! Which names from a message a failure's description may hold. A name may really be a value.

const MAX_LENGTH: usize = 64;
/// Enough for a year.
const MAX_DIGITS: usize = 4;

/// Whether it looks like a name, and not like a number, a date or an address.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let name = name.trim_start_matches(['_', '$', '@', '#']);
    name.len() <= MAX_LENGTH
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(|each| each.is_alphanumeric() || " _-.:/()%#?".contains(each))
        && name.chars().filter(|each| each.is_numeric()).count() <= MAX_DIGITS
}

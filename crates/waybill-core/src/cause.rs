//! What makes two failures the same one.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Failure, QueueId};

/// A number after one of these words says what went wrong, and not where.
const BEFORE_A_STATUS: [&str; 3] = ["answered", "status", "code"];
const DIGITS: usize = 12;

/// One reason for failing on one queue. It is also its incident's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cause(pub u64);

#[derive(Debug, thiserror::Error)]
#[error("this is no incident's id; `waybill incidents` lists them")]
pub struct CauseError;

impl Cause {
    pub fn of(queue: QueueId, failure: &Failure) -> Cause {
        let mut text = format!("{} {} ", failure.code, failure.stage.as_str());
        push_pattern(&mut text, &failure.description);
        Cause::named(queue, &text)
    }

    /// Stands for all the causes that a queue has no room to tell apart.
    pub fn others(queue: QueueId) -> Cause {
        Cause::named(queue, "others")
    }

    pub fn outage(queue: QueueId) -> Cause {
        Cause::named(queue, "outage")
    }

    fn named(queue: QueueId, text: &str) -> Cause {
        Cause((xxh3_64_with_seed(text.as_bytes(), queue.0.into()) >> (64 - 4 * DIGITS)).max(1))
    }
}

/// Leaves out each word that has a digit: lines, columns, indexes, sizes, ids, and file names made of them.
fn push_pattern(text: &mut String, description: &str) {
    let ends_word = |next: char| !next.is_alphanumeric() && !matches!(next, '-' | '_');
    let mut previous = "";
    for piece in description.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        let varies = word.contains(|next: char| next.is_ascii_digit());
        text.push_str(if varies && !BEFORE_A_STATUS.contains(&previous) { "#" } else { word });
        text.push_str(&piece[word.len()..]);
        previous = word;
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0DIGITS$x}", self.0)
    }
}

impl FromStr for Cause {
    type Err = CauseError;

    fn from_str(text: &str) -> Result<Self, CauseError> {
        let number = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == DIGITS);
        number.map(Cause).ok_or(CauseError)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stage;

    fn cause(description: &str) -> Cause {
        Cause::of(QueueId(1), &Failure::permanent("code", Stage::Validate, description))
    }

    #[test]
    fn the_same_rule_broken_in_another_place_is_the_same_cause() {
        assert_eq!(
            cause("line 7, column 12: /Order/Line[3]/Qty is no number, in out/0a-ff.xml"),
            cause("line 1040, column 2: /Order/Line[18]/Qty is no number, in out/b7-c1.xml"),
        );
    }

    #[test]
    fn another_field_or_status_is_another_cause() {
        assert_ne!(cause("/Order/Qty is missing"), cause("/Order/Price is missing"));
        assert_ne!(cause("http://a answered 420"), cause("http://a answered 430"));
    }

    #[test]
    fn an_id_reads_back_from_its_text() {
        assert_eq!(Cause(42).to_string().parse::<Cause>().unwrap(), Cause(42));
        assert!("42".parse::<Cause>().is_err());
    }
}

//! 1 KiB bodies of random printable characters, each with its sequence number.

use std::io::Write;

use anyhow::{Context, Result, ensure};

pub const BODY_SIZE: usize = 1024;
const DIGITS: usize = 12;
const POOL_SIZE: usize = 1 << 20;
const ESCAPED_IN_JSON: &[u8] = b"\"\\";

/// Each body's text is a slice of one random pool, so making or checking it is a single pass.
pub struct Bodies {
    head: &'static str,
    /// Of one length. The bodies take them in turn.
    tails: Vec<String>,
    pool: Vec<u8>,
}

impl Bodies {
    pub fn plain() -> Self {
        Self::new("", vec![String::new()], b"")
    }

    /// JSON documents: `head` opens a string, which `tail` closes.
    pub fn json(head: &'static str, tail: &'static str) -> Self {
        Self::new(head, vec![tail.to_owned()], ESCAPED_IN_JSON)
    }

    /// JSON documents whose `key` takes so many values in turn.
    pub fn keyed(keys: u16) -> Self {
        let tails = (0..keys).map(|key| format!(r#"","key":"{key:05}"}}"#));
        Self::new(r#"{"note":""#, tails.collect(), ESCAPED_IN_JSON)
    }

    fn new(head: &'static str, tails: Vec<String>, excluded: &[u8]) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let printable = std::iter::repeat_with(|| random.u8(b' '..=b'~'));
        let allowed = printable.filter(|byte| !excluded.contains(byte));
        Self { head, tails, pool: allowed.take(POOL_SIZE + BODY_SIZE).collect() }
    }

    pub fn append(&self, sequence: u64, out: &mut Vec<u8>) {
        write!(out, "{}{sequence:0DIGITS$}", self.head).expect("a Vec takes any write");
        out.extend_from_slice(self.text(sequence));
        out.extend_from_slice(self.tail(sequence));
    }

    pub fn make(&self, sequence: u64) -> Vec<u8> {
        let mut body = Vec::with_capacity(BODY_SIZE);
        self.append(sequence, &mut body);
        body
    }

    /// The sequence number of a body that arrived intact.
    pub fn identify(&self, body: &[u8]) -> Result<u64> {
        let split = || {
            let (digits, rest) =
                body.strip_prefix(self.head.as_bytes())?.split_at_checked(DIGITS)?;
            Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
        };
        let (sequence, rest) = split().context("a message arrived without its sequence number")?;
        let text = rest.strip_suffix(self.tail(sequence));
        ensure!(text == Some(self.text(sequence)), "message {sequence} arrived changed");
        Ok(sequence)
    }

    fn text(&self, sequence: u64) -> &[u8] {
        let start = (sequence as usize).wrapping_mul(BODY_SIZE + 7) % POOL_SIZE;
        &self.pool[start..][..BODY_SIZE - DIGITS - self.head.len() - self.tails[0].len()]
    }

    fn tail(&self, sequence: u64) -> &[u8] {
        self.tails[sequence as usize % self.tails.len()].as_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_one_printable_kibibyte_that_names_itself() {
        let bodies = Bodies::plain();
        for sequence in [0, 1, 1017, 999_999_999_999] {
            let body = bodies.make(sequence);
            assert_eq!(body.len(), 1024);
            assert!(body.iter().all(|byte| (b' '..=b'~').contains(byte)));
            assert_eq!(bodies.identify(&body).unwrap(), sequence);
        }
    }

    #[test]
    fn a_json_body_parses_and_keeps_the_size() {
        let bodies = Bodies::json(r#"{"note":""#, r#""}"#);
        let body = bodies.make(5);
        assert!(serde_json::from_slice::<serde_json::Value>(&body).unwrap()["note"].is_string());
        assert_eq!((body.len(), bodies.identify(&body).unwrap()), (1024, 5));
    }

    #[test]
    fn a_changed_or_cut_body_is_noticed() {
        let bodies = Bodies::plain();
        let mut body = bodies.make(5);
        assert!(bodies.identify(&body[..1023]).is_err());
        assert!(bodies.identify(&body[..3]).is_err());
        body[500] ^= 1;
        assert!(bodies.identify(&body).is_err());
    }
}

//! 1 KiB bodies of random printable characters, each with its sequence number.

use std::io::Write;

use anyhow::{Context, Result, ensure};

pub const BODY_SIZE: usize = 1024;
const DIGITS: usize = 12;
const POOL_SIZE: usize = 1 << 20;

/// Each body's text is a slice of one random pool, so making or checking it is a single pass.
pub struct Bodies {
    head: &'static str,
    tail: &'static str,
    pool: Vec<u8>,
}

impl Bodies {
    pub fn plain() -> Self {
        Self::new("", "", b"")
    }

    /// JSON documents: `head` opens a string, which `tail` closes.
    pub fn json(head: &'static str, tail: &'static str) -> Self {
        Self::new(head, tail, b"\"\\")
    }

    fn new(head: &'static str, tail: &'static str, excluded: &[u8]) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let printable = std::iter::repeat_with(|| random.u8(b' '..=b'~'));
        let allowed = printable.filter(|byte| !excluded.contains(byte));
        Self { head, tail, pool: allowed.take(POOL_SIZE + BODY_SIZE).collect() }
    }

    pub fn append(&self, sequence: u64, out: &mut Vec<u8>) {
        write!(out, "{}{sequence:0DIGITS$}", self.head).expect("a Vec takes any write");
        out.extend_from_slice(self.text(sequence));
        out.extend_from_slice(self.tail.as_bytes());
    }

    pub fn make(&self, sequence: u64) -> Vec<u8> {
        let mut body = Vec::with_capacity(BODY_SIZE);
        self.append(sequence, &mut body);
        body
    }

    /// The sequence number of a body that arrived intact.
    pub fn identify(&self, body: &[u8]) -> Result<u64> {
        let split = || {
            let inner = body.strip_prefix(self.head.as_bytes())?;
            let (digits, text) =
                inner.strip_suffix(self.tail.as_bytes())?.split_at_checked(DIGITS)?;
            Some((str::from_utf8(digits).ok()?.parse().ok()?, text))
        };
        let (sequence, text) = split().context("a message arrived without its sequence number")?;
        ensure!(text == self.text(sequence), "message {sequence} arrived changed");
        Ok(sequence)
    }

    fn text(&self, sequence: u64) -> &[u8] {
        let start = (sequence as usize).wrapping_mul(BODY_SIZE + 7) % POOL_SIZE;
        &self.pool[start..][..BODY_SIZE - DIGITS - self.head.len() - self.tail.len()]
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

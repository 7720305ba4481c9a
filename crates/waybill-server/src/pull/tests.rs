use std::io::{self, BufRead, Cursor};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use waybill_core::{Blob, Message, names};

use super::*;
use crate::download::CHUNK;

/// A blob in memory, or a damaged one.
struct Stored(Option<Vec<u8>>);

impl Blob for Stored {
    fn id(&self) -> u128 {
        0
    }
    fn size(&self) -> u64 {
        self.0.as_ref().map_or(0, |bytes| bytes.len() as u64)
    }
    fn checksum(&self) -> u128 {
        0
    }
    fn open(&self) -> io::Result<Box<dyn BufRead + Send>> {
        Ok(Box::new(Cursor::new(self.0.clone().ok_or(ErrorKind::InvalidData)?)))
    }
    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

fn blob(bytes: impl Into<Option<Vec<u8>>>) -> Body {
    Body::Blob(Arc::new(Stored(bytes.into())))
}

fn pulled(body: Body) -> Pulled {
    let mut message = Message { body, ..Message::default() };
    message.context.write(names::HTTP_CONTENT_TYPE, "a\"b");
    Pulled { receipt: "42-1.3".parse().unwrap(), attempt: 2, message: Arc::new(message) }
}

fn answered(bodies: Vec<Body>, stale: &[&str]) -> (Value, Vec<Nack>) {
    let (answer, failed) = encode(&PullAnswer {
        messages: bodies.into_iter().map(pulled).collect(),
        stale: stale.iter().map(|receipt| receipt.parse().unwrap()).collect(),
    });
    let pieces: Vec<_> = answer.into_pieces().map(Result::unwrap).collect();
    (serde_json::from_slice(&pieces.concat()).unwrap(), failed)
}

/// Each body, and whether it came as text.
fn bodies_of(answer: &Value) -> Vec<(Vec<u8>, bool)> {
    let body = |message: &Value| match message["body"].as_str() {
        Some(text) => (text.into(), true),
        None => (BASE64_STANDARD.decode(message["body_base64"].as_str().unwrap()).unwrap(), false),
    };
    answer["messages"].as_array().unwrap().iter().map(body).collect()
}

fn parsed(text: &str) -> Result<PullRequest, String> {
    let written: request::Written = serde_json::from_str(text).map_err(|e| e.to_string())?;
    PullRequest::try_from(written).map_err(|rejection| rejection.document.detail)
}

#[test]
fn an_answer_has_stale_receipts_only_when_there_are_any() {
    assert_eq!(answered(vec![], &[]).0, json!({"messages": []}));
    let message = json!({
        "id": "00000000-0000-0000-8000-000000000000", "receipt": "42-1.3", "attempt": 2, "body": "hi",
        "context": {"HTTP.ContentType": {"value": "a\"b", "promoted": false}},
    });
    let (answer, _) = answered(vec!["hi".into()], &["7-1.2"]);
    assert_eq!(answer, json!({"messages": [message], "stale": ["7-1.2"]}));
}

#[test]
fn a_character_that_straddles_two_chunks_arrives_whole() {
    for short in 0..=4 {
        let text = ["a".repeat(CHUNK - short), "😀\"ä".into()].concat().into_bytes();
        let cut = text[..text.len() - 1].to_vec();
        let (answer, _) = answered(vec![blob(text.clone()), blob(cut.clone())], &[]);
        assert!(bodies_of(&answer) == [(text, true), (cut, false)], "{short}");
    }
}

#[test]
fn a_damaged_body_is_failed_and_the_others_are_answered() {
    let (answer, failed) = answered(vec![blob(None), "good".into()], &[]);
    assert_eq!(bodies_of(&answer), [(b"good".to_vec(), true)]);
    let failed: Vec<_> = failed.iter().map(|nack| (nack.code.as_deref(), nack.permanent)).collect();
    assert_eq!(failed, [(Some(code::DAMAGED), true)]);
}

#[test]
fn every_key_of_a_request_is_optional() {
    for text in ["{}", r#"{"max": null, "wait": 0, "ack": null, "fail": []}"#] {
        let PullRequest { max, wait, lease, ack, fail } = parsed(text).unwrap();
        assert_eq!((max, wait, lease), (256, Duration::ZERO, Duration::from_secs(30)));
        assert!(ack.is_empty() && fail.is_empty());
    }
}

#[test]
fn an_acknowledgement_is_a_receipt_or_says_that_it_was_handled() {
    let request = parsed(r#"{"ack": ["1-1.1", {"receipt": "2-1.1", "handled": true}]}"#).unwrap();
    let acks: Vec<_> =
        request.ack.iter().map(|ack| (ack.receipt.to_string(), ack.handled)).collect();
    assert_eq!(acks, [("1-1.1".into(), false), ("2-1.1".into(), true)]);
}

#[test]
fn a_malformed_request_names_its_fault() {
    for (text, fault) in [
        (r#"{"acks": []}"#, "unknown field `acks`"),
        (r#"{"max": 10001}"#, "0 to 10000"),
        (r#"{"wait": 10}"#, "`wait` is a duration"),
        (r#"{"wait": "301s"}"#, "at most 5m"),
        (r#"{"lease": "0s"}"#, "above zero"),
        (r#"{"ack": ["42-1"]}"#, "no receipt"),
        (r#"{"fail": [{"receipt": "x"}]}"#, "no receipt"),
        (r#"{"fail": ["42-1.1"]}"#, "an object with `receipt`"),
    ] {
        let error = parsed(text).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}

fn any_body() -> impl Strategy<Value = Vec<u8>> {
    let text = prop::collection::vec(any::<char>(), 0..200);
    prop_oneof![
        text.prop_map(|text| String::from_iter(text).into_bytes()),
        prop::collection::vec(0..128u8, 0..200),
        prop::collection::vec(any::<u8>(), 0..200),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_bodies_come_back_byte_for_byte(sent in prop::collection::vec((any_body(), any::<bool>()), 0..6)) {
        let stored = |(bytes, is_blob): (Vec<u8>, bool)| if is_blob { blob(bytes) } else { bytes.into() };
        let (answer, _) = answered(sent.iter().cloned().map(stored).collect(), &[]);
        let expected: Vec<_> =
            sent.iter().map(|(bytes, _)| (bytes.clone(), str::from_utf8(bytes).is_ok())).collect();
        prop_assert_eq!(bodies_of(&answer), expected);
    }
}

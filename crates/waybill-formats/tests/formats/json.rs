use proptest::prelude::*;
use serde_json::json;
use waybill_core::{Body, Document, code};

use crate::harness::*;

fn promoting(pointer: &str) -> Pipeline {
    step(json!({"json": {"type": "Order", "promote": {"A.B": pointer}}}))
}

#[test]
fn pointers_promote_values_digit_for_digit() {
    let text = r#" {"n": 12345678901234567890.10, "a/b": {"~": [true, "\u00e4\n"]}, "0": 1e2, "no": null}"#;
    for (pointer, value) in [
        ("/n", Some("12345678901234567890.10")),
        ("/0", Some("1e2")),
        ("/a~1b/~0/0", Some("true")),
        ("/a~1b/~0/1", Some("ä\n")),
        ("/a~1b/~0/01", None),
        ("/no", None),
        ("/n/deeper", None),
        ("/absent", None),
    ] {
        for body in [Body::from(text), blob(text, 3)] {
            let document = promoting(pointer).run_body(body).only();
            assert_eq!(promoted(&document, "A.B").as_deref(), value, "{pointer}");
            assert_eq!(document.body, text.into());
        }
    }
}

#[test]
fn a_value_that_is_not_single_fails_by_name() {
    for text in
        [r#"{"a": {}}"#, r#"{"a": ["secret"]}"#, r#"{"a": 1, "a": "secret"}"#, r#"{"a": "\ud800"}"#]
    {
        let failure = promoting("/a").run(text).rejection();
        assert_eq!(failure.code, code::CONVERSION);
        assert!(failure.description.contains("A.B") && !failure.description.contains("secret"));
    }
}

#[test]
fn ill_formed_json_is_rejected_with_its_place_and_its_type() {
    let (document, failure) = promoting("/a").run("{\n  \"a\": secret}").rejected.remove(0);
    assert_eq!(failure.description, "line 2, column 8: ill-formed JSON: expected value");
    assert_eq!((failure.code.as_str(), failure.line), (code::ILL_FORMED_JSON, Some(2)));
    assert_eq!(promoted(&document, "BTS.MessageType").unwrap(), "Order");
    for text in ["{} {}", "[1,]", "{\"b\": 01}", "{\"b\": \"\t\"}", "{"] {
        assert_eq!(promoting("/a").run(text).rejection().code, code::ILL_FORMED_JSON, "{text}");
    }
    assert_eq!(promoting("/a").run(" \n").failed().code, code::NO_DATA);
}

#[test]
fn a_marked_or_utf16_file_gives_the_clean_bytes() {
    for saved in [utf16("{\"a\": \"ä\"}"), "\u{FEFF}{\"a\": \"ä\"}".into()] {
        assert_eq!(promoting("/a").run(saved).texts(), ["{\"a\": \"ä\"}"]);
    }
}

#[test]
fn a_bad_line_fails_alone_and_its_repair_is_not_split_again() {
    let step = step(json!({"json": {"lines": true, "promote": {"A.B": "/a"}}}));
    let mut outcome = step.run("{\"a\": 1}\r\n  \r\n{\"a\": }\r\n{\"a\": 3}");
    assert_eq!(outcome.values("A.B"), [Some("1".into()), Some("3".into())]);
    let (document, failure) = outcome.rejected.remove(0);
    assert_eq!((text(&document).as_str(), failure.line), ("{\"a\": }", Some(3)));
    step.run_document(Document { body: "{\n\"a\": 2\n}".into(), ..document }).only();
}

#[test]
fn a_pointer_that_is_not_one_is_refused_at_load() {
    for pointer in ["a", "$.a", "/a~2"] {
        let problem = Project::empty().try_step(json!({"json": {"promote": {"A.B": pointer}}}));
        assert_eq!(problem.err().unwrap().path, ["json", "promote", "A.B"]);
    }
}

#[test]
fn deep_nesting_overflows_no_stack() {
    promoting("/0/0/a").run("[".repeat(100_000) + &"]".repeat(100_000)).only();
}

#[test]
fn a_mangled_document_passes_only_if_it_parses() {
    const SEED: &str = r#"{"x": [1, {"y": "s"}], "a": {"z": null, "b": -1.5}}"#;
    let step = promoting("/a/b");
    let edit = (0..SEED.len(), 0..3_usize, r#"[{}\[\],:"1 ]{0,2}"#);
    proptest!(seeded(500), |((at, cut, insert) in edit, chunk in 1..9_usize)| {
        let mut text = SEED.to_owned();
        text.replace_range(at..(at + cut).min(SEED.len()), &insert);
        let parses = serde_json::from_str::<serde_json::Value>(&text).is_ok();
        for body in [Body::from(text.clone()), blob(text, chunk)] {
            let outcome = step.run_body(body);
            let ill_formed = outcome.rejected.iter().any(|(_, each)| each.code == code::ILL_FORMED_JSON);
            prop_assert_eq!(ill_formed, !parses);
        }
    });
}

#[test]
fn a_huge_value_is_not_held_for_promotion() {
    let text = format!(r#"{{"a": "{}"}}"#, "x".repeat(17 << 20));
    assert_eq!(promoting("/a").run_body(blob(text, 1 << 16)).rejection().code, code::TOO_LARGE);
}

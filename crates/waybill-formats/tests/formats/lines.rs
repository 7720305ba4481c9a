use proptest::prelude::*;
use serde_json::json;
use waybill_core::{Body, code};

use crate::harness::*;

fn lines() -> Pipeline {
    step(json!({"lines": {"type": "Line"}}))
}

#[test]
fn lines_are_slices_of_the_body_whatever_ends_them() {
    let text = "\u{FEFF}one\r\n\r\ntwo\r three\nfour";
    let outcome = lines().run_body(Body::from(text));
    assert_eq!(outcome.texts(), ["one", "two", " three", "four"]);
    assert_eq!(outcome.values("BTS.MessageType"), vec![Some("Line".into()); 4]);
    assert_eq!(outcome.emitted[0].body.load(9).unwrap().as_ptr(), text[3..].as_ptr());
    assert_eq!(lines().run(utf16(&text[3..])), outcome);
}

#[test]
fn a_body_with_no_lines_is_no_data() {
    for text in ["", "\r\n\n", "\u{FEFF}"] {
        assert_eq!(lines().run(text).failed().code, code::NO_DATA);
    }
}

#[test]
fn a_line_with_a_bad_byte_fails_alone_and_resumes_under_a_corrected_encoding() {
    let mut outcome = lines().run(b"one\nb\xE4r\nthree");
    assert_eq!(outcome.texts(), ["one", "three"]);
    let (document, failure) = outcome.rejected.remove(0);
    assert!(
        failure.description.starts_with("line 2, column 2: the byte at offset 5 "),
        "{failure}"
    );
    let corrected = step(json!({"lines": {"encoding": "windows-1252"}}));
    assert_eq!(corrected.run_document(document).texts(), ["bär"]);
}

#[test]
fn lines_and_their_numbers_do_not_depend_on_chunk_boundaries() {
    let step = lines();
    proptest!(seeded(500), |(text in "\u{FEFF}?[aä!\r\n]{0,24}", chunk in 1..7_usize)| {
        // Each `!` becomes a byte that is not UTF-8.
        let saved: Vec<u8> = text.bytes().map(|byte| if byte == b'!' { 0xFF } else { byte }).collect();
        let plain = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n");
        let (bad, good): (Vec<_>, Vec<_>) = (1..)
            .zip(plain.split('\n'))
            .filter(|(_, line)| !line.is_empty())
            .partition(|(_, line)| line.contains('!'));
        let outcome = step.run(&saved);
        prop_assert_eq!(outcome.texts(), Vec::from_iter(good.iter().map(|(_, line)| *line)));
        let numbers = outcome.rejected.iter().map(|(_, failure)| failure.line.unwrap());
        prop_assert_eq!(Vec::from_iter(numbers), Vec::from_iter(bad.iter().map(|(number, _)| *number)));
        prop_assert_eq!(step.run_body(blob(saved, chunk)), outcome);
    });
}

use proptest::prelude::*;
use serde_json::json;
use waybill_core::{Context, Document, code, names};

use crate::harness::*;

fn posted(body: &[u8], content_type: &str) -> Document {
    let mut context = Context::default();
    context.write(names::HTTP_CONTENT_TYPE, content_type);
    Document { context, body: body.to_vec().into(), extracted: false }
}

fn source_charset(document: &Document) -> Option<&str> {
    document.context.text(&names::SOURCE_CHARSET)
}

// XML-10
#[test]
fn the_mark_beats_the_setting_which_beats_http_which_beats_the_declaration() {
    let declared = b"<?xml version='1.0' encoding='windows-1252'?><a>\xE4</a>";
    let decoded = |letter| format!("<?xml version='1.0' encoding='utf-8'?><a>{letter}</a>");
    let greek = step(json!({"xml": {"allow_unrecognized": true, "encoding": "iso-8859-7"}}));
    let http = || posted(declared, "text/xml; Charset=\"windows-1251\"; x=y");

    let document = any_xml().run(declared).only();
    assert_eq!((text(&document), source_charset(&document)), (decoded('ä'), Some("windows-1252")));

    let document = any_xml().run_document(http()).only();
    assert_eq!((text(&document), source_charset(&document)), (decoded('д'), Some("windows-1251")));
    assert_eq!(
        document.context.text(&names::HTTP_CONTENT_TYPE),
        Some("text/xml; Charset=utf-8; x=y")
    );

    assert_eq!(text(&greek.run_document(http()).only()), decoded('δ'));

    let document = greek.run(utf16("<?xml version='1.0' encoding='utf-16'?><a>ä</a>")).only();
    assert_eq!((text(&document), source_charset(&document)), (decoded('ä'), None));

    assert_eq!(source_charset(&any_xml().run("<a/>").only()), Some("UTF-8"));
}

#[test]
fn xml_as_windows_programs_save_it_gives_the_clean_result() {
    let lying = "<?xml version=\"1.0\" encoding=\"utf-16\"?><a>ä</a>";
    let big_endian: Vec<u8> = lying.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let marked = format!("\u{FEFF}{lying}");
    for saved in [lying.as_bytes(), marked.as_bytes(), &utf16(lying)[2..], &big_endian] {
        assert_eq!(text(&any_xml().run(saved).only()), lying.replace("utf-16", "utf-8"));
    }
}

#[test]
fn a_bad_byte_fails_with_its_offset_and_is_never_replaced() {
    let failure = any_xml().run(b"\xEF\xBB\xBF<a>\n \xE4</a>").failed();
    assert_eq!((failure.code.as_str(), failure.line), (code::BAD_ENCODING, Some(2)));
    assert!(failure.description.contains("column 2: the byte at offset 8 "), "{failure}");

    let half_a_pair = [&utf16("<a>")[..], b"\x00\xD8", &utf16("</a>")[2..]].concat();
    let failure = any_xml().run(half_a_pair).failed();
    assert!(failure.description.contains("offset 8 is not valid UTF-16LE"), "{failure}");
}

#[test]
fn ascii_and_latin_1_keep_to_their_ranges() {
    let read =
        |encoding: &str, body: &[u8]| step(json!({"lines": {"encoding": encoding}})).run(body);
    let failure = read("US-ASCII", &[&[b'a'; 20_000][..], b"\xE4"].concat()).failed();
    assert!(failure.description.contains("offset 20000 is not valid US-ASCII"), "{failure}");
    assert_eq!(read("us-ascii", b"a\n").texts(), ["a"]);
    assert_eq!(read("iso-8859-1", b"\x80").texts(), ["€"]);

    let write = |encoding: &str, value: &str| {
        let step =
            Project::empty().send_step(json!({"csv": {"encoding": encoding, "header": false}}));
        step.run(json!({"a": value}).to_string())
    };
    for (encoding, has, byte, lacks) in [
        ("us-ascii", "a", b'a', "ä"),
        ("iso-8859-1", "ä", 0xE4, "€"),
        ("windows-1252", "€", 0x80, "δ"),
    ] {
        let written = write(encoding, has).only();
        assert_eq!(written.body.load(u64::MAX).unwrap()[..], [byte, b'\r', b'\n']);
        assert!(written.context.text(&names::HTTP_CONTENT_TYPE).unwrap().ends_with(encoding));
        assert_eq!(write(encoding, lacks).failed().code, code::BAD_ENCODING);
    }
}

#[test]
fn an_unknown_encoding_is_named_as_the_cause() {
    let failure = any_xml().run("<?xml version='1.0' encoding='ebcdic'?><a/>").failed();
    assert_eq!(
        (failure.code.as_str(), failure.detail.as_deref()),
        (code::BAD_ENCODING, Some("ebcdic"))
    );
    let problem =
        Project::empty().try_step(json!({"lines": {"encoding": "ebcdic"}})).err().unwrap();
    assert_eq!(problem.path, ["lines", "encoding"]);
}

#[test]
fn a_resumed_document_is_not_decoded_twice() {
    for (settings, saved) in [
        (json!({"xml": {"allow_unrecognized": true, "encoding": "latin1"}}), &b"<a>\xE4</a>"[..]),
        (json!({"json": {"encoding": "latin1"}}), b"\"\xE4\""),
        (json!({"lines": {"encoding": "latin1"}}), b"\xE4"),
    ] {
        let step = step(settings);
        let first = step.run(saved).only();
        assert!(text(&first).contains('ä'));
        assert_eq!(step.run_document(first.clone()).only(), first);
    }
}

#[test]
fn characters_survive_any_chunk_boundary() {
    let step = any_xml();
    proptest!(seeded(100), |(content in "[aä€𝄞\n]{0,30}", chunk in 1..8_usize, wide: bool)| {
        let document = format!("<a>{content}</a>");
        let saved = if wide { utf16(&document) } else { format!("\u{FEFF}{document}").into() };
        prop_assert_eq!(step.run_body(blob(saved, chunk)).texts(), [document]);
    });
}

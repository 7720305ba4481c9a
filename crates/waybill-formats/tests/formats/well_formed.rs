use proptest::prelude::*;
use serde_json::json;
use waybill_core::{Body, code};

use crate::harness::*;

#[test]
fn a_plain_document_passes_as_the_same_bytes_with_no_copy() {
    let text = "<?xml version='1.0' encoding='UTF-8' standalone='yes'?>\r\n<!-- c --><?pi x?>\
                <é:a xmlns:é='urn:a' b = 'x&gt;>' xml:lang='en'>&#x41;<![CDATA[<&]]></é:a >\n";
    let document = any_xml().run_body(Body::from(text)).only();
    assert_eq!(
        document.body.load(u64::MAX).unwrap().as_ptr_range(),
        text.as_bytes().as_ptr_range()
    );
    assert_eq!(promoted(&document, "BTS.MessageType").unwrap(), "urn:a#a");
    assert!(document.extracted);
}

#[test]
fn ill_formed_xml_fails_the_interchange_and_quotes_no_value() {
    let step = any_xml();
    for bad in [
        "<a>",
        "<a><b></a></b>",
        "<a></secret>",
        "<a/><a/>",
        "<a/>secret",
        "<a/></a>",
        "<a/>&amp;",
        "<p:a/>",
        "<a p:b='secret'/>",
        "<a:b:c xmlns:a='u'/>",
        "<1a/>",
        "<a b='1' b='secret'/>",
        "<a xmlns:p='u' xmlns:q='u' p:b='1' q:b='2'/>",
        "<a xmlns:p='u' xmlns:p='v'/>",
        "<a xmlns:p=''/>",
        "<a xmlns:xml='secret'/>",
        "<a b='1'c='2'/>",
        "<a b=secret/>",
        "<a b/>",
        "<a b='<'/>",
        "<a b='&secret;'/>",
        "<a>&secret;</a>",
        "<a>x & secret</a>",
        "<a>1 < secret</a>",
        "<a>&#0;</a>",
        "<a>&#xD800;</a>",
        "<a>&#+65;</a>",
        "<a>\u{1}</a>",
        "<a>\u{FFFF}</a>",
        "<a>]]></a>",
        "<a><!-- -- --></a>",
        "<a><![CDATA[secret</a>",
        "<a><?XML x?></a>",
        " <?xml version='1.0'?><a/>",
        "<?xml encoding='utf-8'?><a/>",
        "<?xml version='2.0'?><a/>",
        "<!-- no root -->",
    ] {
        let outcome = step.run(bad);
        assert!(outcome.emitted.is_empty() && outcome.rejected.is_empty(), "{bad}");
        let failure = outcome.failed();
        assert_eq!(failure.code, code::ILL_FORMED_XML, "{bad}");
        assert!(!failure.description.contains("secret"), "{failure}");
    }
}

#[test]
fn an_ill_formed_document_is_placed_by_line_column_and_path() {
    let failure = any_xml().run("<a>\r\n <b>\r ää</c></a>").failed();
    assert!(failure.description.starts_with("line 3, column 4, /a/b: "), "{failure}");
    assert_eq!(failure.line, Some(3));
}

// XML-1, BET-13
#[test]
fn by_default_a_dtd_and_an_unknown_type_are_refused() {
    let failure = any_xml().run("<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>").failed();
    assert!(failure.description.contains("DTD"), "{failure}");

    let mut outcome = Project::shop().xml().run("<Stray/>");
    let (document, failure) = outcome.rejected.remove(0);
    assert_eq!(failure.code, code::UNKNOWN_MESSAGE_TYPE);
    assert_eq!(promoted(&document, "BTS.MessageType").unwrap(), "Stray");
}

// XML-2
#[test]
fn an_empty_body_passes_only_where_allowed_and_other_data_never_does() {
    for empty in ["", " \r\n", "\u{FEFF}"] {
        assert_eq!(Project::empty().xml().run(empty).failed().code, code::NO_DATA);
        assert_eq!(promoted(&any_xml().run(empty).only(), "BTS.MessageType"), None);
    }
    for other in ["{\"a\": 1}", "\u{FEFF}\u{FEFF}<a/>"] {
        assert_eq!(any_xml().run(other).failed().code, code::UNRECOGNIZED_DATA);
    }
}

#[test]
fn an_invalid_document_that_is_also_ill_formed_fails_the_interchange() {
    let failure = Project::shop().xml().run(order("<Id>bad</Id><Total>")).failed();
    assert_eq!(failure.code, code::ILL_FORMED_XML);
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let step = any_xml();
    let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
    step.run(nested(1000)).only();
    let each = |count, write: fn(usize) -> String| (0..count).map(write).collect::<String>();
    for (text, limit) in [
        (nested(1001), "1,000 deep"),
        (format!("<{}/>", "a".repeat(1025)), "1,024 bytes"),
        (format!("<a{}/>", each(10_001, |n| format!(" a{n}=''"))), "10,000 attributes"),
        (format!("<a xmlns='{}'/>", "u".repeat(70_000)), "64 KiB"),
    ] {
        let failure = step.run(text).failed();
        assert_eq!(failure.code, code::TOO_LARGE);
        assert!(failure.description.contains(limit), "{failure}");
    }
}

#[test]
fn a_damaged_blob_is_not_held_against_the_message() {
    for settings in
        [json!({"xml": {}}), json!({"validate": {}}), json!({"json": {}}), json!({"lines": {}})]
    {
        assert_eq!(step(settings).run_body(damaged_blob("<a>1</a>")).failed().code, "io");
    }
}

#[test]
fn a_mangled_document_is_judged_as_another_parser_judges_it() {
    const SEED: &str =
        "<r xmlns:p='u' a=\"1\"><p:b p:c='&lt;'>t&#65;</p:b><![CDATA[x]]><!--c--><e/></r>";
    let step = any_xml();
    let edit = (0..SEED.len(), 0..3_usize, "[<>/&;'\"= \\]pe-]{0,2}");
    proptest!(seeded(2000), |((at, cut, insert) in edit, chunk in 1..9_usize)| {
        let mut text = SEED.to_owned();
        text.replace_range(at..(at + cut).min(SEED.len()), &insert);
        // The other parser allows an empty namespace and an empty prefix.
        prop_assume!(["xmlns:p=''", " :", "<:", "/:"].iter().all(|lax| !text.contains(lax)));
        let outcome = step.run(&text);
        prop_assert_eq!(outcome.failure.is_none(), roxmltree::Document::parse(&text).is_ok(), "{}", text);
        prop_assert_eq!(step.run_body(blob(text, chunk)), outcome);
    });
}

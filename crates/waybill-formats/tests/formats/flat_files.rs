use proptest::prelude::*;
use serde_json::{Value, json};
use waybill_core::code;

use crate::harness::*;

const LINES: &str = r#"child_delimiter_type="hex" child_delimiter="0xD 0xA" child_order="postfix""#;
const COMMAS: &str = r#"child_delimiter_type="char" child_delimiter=",""#;
const POSITIONAL: &str = r#"structure="positional""#;
const MANY: &str = r#"maxOccurs="unbounded""#;

fn record(name: &str, occurs: &str, info: &str, children: &[String]) -> String {
    let (info, children) = (appinfo(&format!("<b:recordInfo {info}/>")), children.concat());
    format!(
        r#"<xs:element name="{name}" {occurs}>{info}<xs:complexType><xs:sequence>{children}</xs:sequence></xs:complexType></xs:element>"#
    )
}

fn field(name: &str, kind: &str, info: &str) -> String {
    let (kind, more) = kind.split_once(' ').unwrap_or((kind, ""));
    format!(
        r#"<xs:element name="{name}" type="xs:{kind}" {more}>{}</xs:element>"#,
        appinfo(&format!("<b:fieldInfo {info}/>"))
    )
}

fn tagged(tag: &str, occurs: &str) -> String {
    record(tag, occurs, &format!(r#"tag_name="{tag}" {COMMAS}"#), &[field("v", "string", "")])
}

fn flat(info: &str, root: &str) -> String {
    schema("", &(appinfo(&format!(r#"<b:schemaInfo standard="Flat File" {info}/>"#)) + root))
}

fn lines(name: &str, children: &[String]) -> String {
    flat("", &record(name, "", LINES, children))
}

fn project(schema: String) -> Project {
    Project::empty().with("Doc.xsd", utf16(&schema))
}

fn reader(project: &Project, mut settings: Value) -> Pipeline {
    settings["schema"] = json!("Doc");
    project.step(json!({ "flat_file": settings }))
}

/// The XML of `file`, which must also assemble back to it.
#[track_caller]
fn both_ways(schema: String, file: &str) -> String {
    let project = project(schema);
    let document = reader(&project, json!({})).run(file).only();
    assert_eq!(
        text(&project.send_step(json!({"flat_file": {}})).run_document(document.clone()).only()),
        file
    );
    text(&document)
}

fn payment(occurs: &str) -> String {
    let amount = field(
        "Amount",
        "int",
        r#"pos_length="5" justification="right" pad_char_type="char" pad_char="0""#,
    );
    record("Row", occurs, POSITIONAL, &[field("Name", "string", r#"pos_length="4""#), amount])
}

fn rejected(outcome: &Outcome) -> Vec<(String, &str)> {
    outcome
        .rejected
        .iter()
        .map(|(document, failure)| (text(document), failure.description.as_str()))
        .collect()
}

// Scenarios 32 and 33
#[test]
fn a_short_or_invalid_line_fails_alone_by_line_and_field() {
    let project = project(lines("Doc", &[payment("")]));
    let outcome = reader(&project, json!({}))
        .run_body(blob("Åsa 00000\r\nBo  00\n\nCy  0001x\nDi  00012", 2));
    assert_eq!(
        outcome.texts(),
        [
            "<Doc><Row><Name>Åsa</Name><Amount>0</Amount></Row></Doc>",
            "<Doc><Row><Name>Di</Name><Amount>12</Amount></Row></Doc>"
        ]
    );
    let rejected = rejected(&outcome);
    assert_eq!(
        rejected[0],
        (
            "Bo  00\n".into(),
            "line 2, column 5, record `Row`, field `Amount`: the record ends before the end of this field"
        )
    );
    assert!(
        rejected[1].1.starts_with("line 4, column 5, /Doc/Row/Amount: the value is not a valid"),
        "{rejected:?}"
    );
}

// Scenario 34
#[test]
fn a_tagged_trailer_is_not_read_as_a_row() {
    let row = record("Row", MANY, COMMAS, &[field("a", "string", ""), field("b", "string", "")]);
    let xml = both_ways(lines("Doc", &[row, tagged("T", "")]), "Tom,1\r\nT,2\r\n");
    assert_eq!(xml, "<Doc><Row><a>Tom</a><b>1</b></Row><T><v>2</v></T></Doc>");
}

#[test]
fn a_rejected_record_keeps_its_header_and_trailer() {
    let project = project(lines("Doc", &[payment("")]))
        .with("Head.xsd", lines("Head", &[tagged("H", "")]))
        .with("Tail.xsd", lines("Tail", &[tagged("T", "")]));
    let step = reader(
        &project,
        json!({"header": "Head", "trailer": "Tail", "preserve_header": true, "promote": {"A.Batch": "/Head/H/v"}}),
    );
    let outcome = step.run("H,b7\nAnn 00001\nBo\nT,2345678\n\n");
    assert_eq!(outcome.values("A.Batch"), [Some("b7".into())]);
    assert_eq!(rejected(&outcome)[0].0, "H,b7\nBo\nT,2345678\n\n");
    assert!(step.run("H,b7\nAnn 00001\n").failed().description.contains("cut short"));
    let writer = project.send_step(json!({"flat_file": {"header": "Head", "trailer": "Tail"}}));
    assert_eq!(
        text(&writer.run_document(outcome.emitted[0].clone()).only()),
        "H,b7\r\nAnn 00001\r\nT,\r\n"
    );
}

#[test]
fn a_header_or_trailer_among_untagged_rows_is_not_read_as_one() {
    let margin = |name: &str, tag: &str| {
        let count = field("n", "int", r#"pos_offset="1" pos_length="8""#);
        lines(name, &[record(tag, "", &format!(r#"{POSITIONAL} tag_name="{tag}""#), &[count])])
    };
    let run = |schema: String| {
        let project = project(schema)
            .with("Head.xsd", margin("Head", "H"))
            .with("Tail.xsd", margin("Tail", "T"));
        reader(&project, json!({"header": "Head", "trailer": "Tail"}))
            .run("H00000001\nTom 00001\nT00000001\nH00000002\nHans00002\nT00000001\n")
    };
    let outcome = run(lines("Doc", &[payment("")]));
    assert_eq!(outcome.emitted.len(), 2, "{outcome:?}");
    let rejected = rejected(&outcome);
    assert!(
        rejected[0].1.starts_with("line 3, column 1, record `T`: this is a trailer"),
        "{rejected:?}"
    );
    assert!(
        rejected[1].1.starts_with("line 4, column 1, record `H`: this is a header"),
        "{rejected:?}"
    );
    let failure = run(lines("Doc", &[payment(MANY)])).rejection();
    assert!(
        failure.description.starts_with("line 3, column 1, record `T`: this is a trailer"),
        "{failure}"
    );
}

#[test]
fn the_ascii_code_page_takes_no_other_byte() {
    let project = project(flat(r#"codepage="20127""#, &record("Doc", "", LINES, &[payment("")])));
    assert_eq!(
        reader(&project, json!({})).run(b"\xC5sa 00001\n").failed().code,
        code::BAD_ENCODING
    );
}

#[test]
fn a_bad_record_fails_its_whole_document_and_no_other() {
    let orders = project(lines("Doc", &[tagged("H", ""), tagged("L", MANY)]));
    let outcome =
        reader(&orders, json!({})).run("H,1\nL,a\nH,2\nL,b\nX,?\nL,c\nH,3\nL,d,e\nH,4\nL,f");
    assert_eq!(
        outcome.texts(),
        ["<Doc><H><v>1</v></H><L><v>a</v></L></Doc>", "<Doc><H><v>4</v></H><L><v>f</v></L></Doc>"]
    );
    let failed: Vec<_> = outcome
        .rejected
        .iter()
        .map(|(document, failure)| (text(document), failure.line.unwrap()))
        .collect();
    assert_eq!(failed, [("H,2\nL,b\nX,?\nL,c\n".into(), 5), ("H,3\nL,d,e\n".into(), 8)]);
    let rows = project(lines("Doc", &[payment(MANY)]));
    assert_eq!(
        reader(&rows, json!({})).run("Ann 00001\nBo\nCy  00002\n").rejection().line,
        Some(2)
    );
}

#[test]
fn wraps_escapes_repeats_and_dates_go_both_ways() {
    let fields = [
        field("a", "string", r#"wrap_char_type="char" wrap_char="'""#),
        field("b", &format!("string {MANY}"), ""),
        field("c", "date", r#"datetime_format="yyyyMMdd""#),
    ];
    let info = format!(
        r#"{COMMAS} escape_char_type="char" escape_char="?" repeating_delimiter_type="char" repeating_delimiter="~""#
    );
    let xml = both_ways(flat("", &record("Doc", "", &info, &fields)), "'x,?'y',1?,2~3??,20240229");
    assert_eq!(xml, "<Doc><a>x,'y</a><b>1,2</b><b>3?</b><c>2024-02-29</c></Doc>");
}

#[test]
fn attributes_choices_and_positional_tags_go_both_ways() {
    let attribute = format!(
        r#"<xs:attribute name="id">{}</xs:attribute>"#,
        appinfo(r#"<b:fieldInfo sequence_number="1" pos_offset="1" pos_length="3"/>"#)
    );
    let place = record(
        "P",
        "",
        &format!(r#"{POSITIONAL} tag_name="P""#),
        &[field("v", "string", r#"sequence_number="2" pos_length="2""#)],
    );
    let choice = format!(
        "<xs:choice {MANY}>{}{}</xs:choice>",
        place.replace("</xs:sequence>", &format!("</xs:sequence>{attribute}")),
        tagged("Q", "")
    );
    let schema = flat(r#"count_positions_by_byte="true""#, &record("Doc", "", LINES, &[choice]));
    assert_eq!(
        both_ways(schema, "Q,1\r\nPä1x \r\nQ,2\r\n"),
        r#"<Doc><Q><v>1</v></Q><P id="ä1"><v>x</v></P><Q><v>2</v></Q></Doc>"#
    );
}

#[test]
fn complexity_leaves_fields_for_those_that_are_required() {
    let root = record(
        "Doc",
        "",
        COMMAS,
        &[field("a", r#"string minOccurs="0""#, ""), field("b", "string", "")],
    );
    let parse = |mode| {
        reader(&project(flat(&format!(r#"parser_optimization="{mode}""#), &root)), json!({}))
            .run("1")
    };
    assert_eq!(text(&parse("complexity").only()), "<Doc><b>1</b></Doc>");
    assert_eq!(parse("speed").rejection().code, code::BAD_RECORD);
}

// BET-5
#[test]
fn a_value_that_would_not_read_back_fails_the_message() {
    let writer = project(lines("Doc", &[payment("")])).send_step(json!({"flat_file": {}}));
    for (row, rule) in [
        ("<Name>Annika</Name>", "longer than its 4"),
        ("<Name>a\nb</Name>", "delimiter"),
        ("<Other/>", "no such element"),
    ] {
        let failure = writer.run(format!("<Doc><Row>{row}</Row></Doc>")).failed();
        assert!(
            failure.description.contains(rule) && !failure.description.contains("Annika"),
            "{failure}"
        );
    }
}

#[test]
fn an_unknown_annotation_is_an_error_at_load() {
    for info in [r#"packed="true""#, r#"justification="centre""#] {
        let project = project(lines("Doc", &[field("a", "string", info)]));
        let problem = project.try_step(json!({"flat_file": {"schema": "Doc"}})).err().unwrap();
        assert!(
            problem.message.contains("Doc.xsd, line 2")
                && problem.message.contains("not supported"),
            "{problem:?}"
        );
    }
}

#[test]
fn a_document_larger_than_the_window_streams() {
    let project =
        project(lines("Doc", &[record("Row", MANY, COMMAS, &[field("a", "string", "")])]));
    let file = ("x".repeat(1 << 20) + "\n").repeat(22);
    let document =
        reader(&project, json!({"validate": false})).run_body(blob(file, 64 << 10)).only();
    assert_eq!(document.body.size(), 22 * ((1 << 20) + 18) + 11);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn generated_records_round_trip(
        style in 0..3usize,
        order in prop::sample::select(&["prefix", "infix", "postfix"][..]),
        delimiter in "[,;|]{1,2}",
        width in 1..5usize,
        values in prop::collection::vec("[aä][a,;|'?]{0,3}", 4..16),
    ) {
        let delimited = format!(r#"child_delimiter_type="char" child_delimiter="{delimiter}" child_order="{order}""#);
        let (record_info, field_info) = [
            (POSITIONAL.to_owned(), r#"pos_offset="1" pos_length="4""#),
            (delimited.clone(), r#"wrap_char_type="char" wrap_char="'""#),
            (format!(r#"child_delimiter_type="char" child_delimiter="{}" child_order="{order}" escape_char_type="char" escape_char="?""#, &delimiter[..1]), ""),
        ][style].clone();
        let fields: Vec<_> = (0..width).map(|index| field(&format!("f{index}"), "string", field_info)).collect();
        let project = project(lines("Doc", &[record("Row", MANY, &format!(r#"tag_name="R" {record_info}"#), &fields)]));
        let row = |row: &[String]| row.iter().enumerate().map(|(index, value)| format!("<f{index}>{value}</f{index}>")).collect::<String>();
        let xml = format!("<Doc>{}</Doc>", values.chunks_exact(width).map(|values| format!("<Row>{}</Row>", row(values))).collect::<String>());
        let file = project.send_step(json!({"flat_file": {}})).run(&xml).only();
        prop_assert_eq!(text(&reader(&project, json!({})).run_body(file.body).only()), xml);
    }

    #[test]
    fn any_text_is_published_or_rejected_with_nothing_lost(file in "([HL,'ä\r\n]|H,1\n|L,2\n){1,24}") {
        let outcome = reader(&project(lines("Doc", &[tagged("H", ""), tagged("L", MANY)])), json!({})).run(&file);
        let kept: String = outcome.texts().into_iter().chain(rejected(&outcome).into_iter().map(|(text, _)| text)).collect();
        prop_assert_eq!(kept.matches(['ä', '1', '2']).count(), file.matches(['ä', '1', '2']).count());
    }
}

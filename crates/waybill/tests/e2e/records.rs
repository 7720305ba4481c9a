//! CSV and flat files, as people send them.

use std::fs;
use std::path::Path;

use crate::support::*;

const ROWS: &str = r#"BTS.ReceivePortName == "in""#;

fn csv(settings: &str) -> Config {
    Config::web(&format!("pipeline: [ csv: {{ recoverable: true, {settings} }} ]"))
        .pull("out", ROWS)
}

/// Lines that hold one positional record, of a name and an amount.
fn positional(root: &str, tag: &str) -> String {
    let info =
        |text: &str| format!("<xs:annotation><xs:appinfo>{text}</xs:appinfo></xs:annotation>");
    let field = |name| {
        format!(
            r#"<xs:element name="{name}" type="xs:string">{}</xs:element>"#,
            info(r#"<b:fieldInfo pos_length="5"/>"#)
        )
    };
    let record = |name: &str, about: &str, children: &str| {
        let about = info(&format!("<b:recordInfo {about}/>"));
        format!(
            r#"<xs:element name="{name}">{about}<xs:complexType><xs:sequence>{children}</xs:sequence></xs:complexType></xs:element>"#
        )
    };
    let row = record(
        "Row",
        &format!(r#"structure="positional" tag_name="{tag}""#),
        &(field("Name") + &field("Amount")),
    );
    format!(
        r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003">{}{}</xs:schema>"#,
        info(r#"<b:schemaInfo standard="Flat File"/>"#),
        record(
            root,
            r#"child_delimiter_type="hex" child_delimiter="0xD 0xA" child_order="postfix""#,
            &row
        )
    )
}

// Scenarios 30 and 32
#[test]
fn a_mark_utf16_and_mixed_line_ends_give_the_same_rows() {
    let broker = Broker::start(csv(""));
    let file = "\u{FEFF}\"id\",\"town\"\r\n007,Växjö\n008,Lund";
    for saved in
        [file.as_bytes().to_vec(), file.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        broker.post("/in", saved);
        assert_eq!(
            bodies(&broker.take("out", 2)),
            [r#"{"id":"007","town":"Växjö"}"#, r#"{"id":"008","town":"Lund"}"#]
        );
    }
}

// Scenario 31
#[test]
fn a_bad_byte_suspends_its_row_until_the_encoding_is_named() {
    let broker = Broker::start(csv(""));
    broker.post("/in", b"id,town\n1,Lund\n2,G\xE4vle\n".to_vec());
    broker.take("out", 1);
    let item = broker.await_item("in", "suspended");
    assert_contains(
        text(&item["failure"]["description"]),
        "line 3, column 4: the byte at offset 18",
    );
    broker.reload(csv("encoding: windows-1252"));
    broker.resume(&item);
    assert_eq!(broker.take_one("out")["body"], r#"{"id":"2","town":"Gävle"}"#);
}

#[test]
fn past_max_failures_the_file_fails_once_and_publishes_nothing() {
    let broker = Broker::start(csv("max_failures: 2"));
    let file = "a,b\n1,2\nx\ny\nz\n";
    assert_eq!(broker.post("/in", file)["status"], "suspended");
    let item = broker.await_item("in", "suspended");
    assert_contains(text(&item["failure"]["description"]), "the first: line 3");
    assert_eq!(broker.body(&item), file.as_bytes());
    broker.assert_empty("out");
    assert_eq!(broker.post("/in", "a,b\n1,2\nx\ny\n")["status"], "partial");
}

// Scenarios 33 and 34
#[test]
fn a_short_line_fails_alone_and_the_trailer_is_no_row() {
    let step = "pipeline: [ flat_file: { schema: Pay.xsd, trailer: End.xsd, recoverable: true } ]";
    let broker = Project::new(Config::web(step).routing_failures().pull("out", ROWS).errors())
        .with("Pay.xsd", positional("Pay", ""))
        .with("End.xsd", positional("End", "TOTAL"))
        .start();
    assert_eq!(
        broker.post("/in", "Ann  00001\r\nBo   00\nCy   00003\r\nTOTAL00004")["documents"],
        3
    );
    assert_contains(bodies(&broker.take("out", 2))[1], "<Name>Cy</Name>");
    let error = broker.take_one("errors");
    assert_eq!(promoted(&error, "ErrorReport.Line"), 2);
    assert_contains(text(written(&error, "ErrorReport.Description")), "field `Amount`");
}

#[test]
fn parse_and_assemble_need_no_configuration() {
    let project = Project::empty()
        .with("Pay.xsd", positional("Pay", ""))
        .with("good.txt", "Ann  00001\r\n")
        .with("bad.txt", "Ann");
    project.write("good.xml", project.ok(&["parse", "Pay.xsd", "good.txt"]));
    assert_eq!(project.ok(&["assemble", "Pay.xsd", "good.xml"]), "Ann  00001\r\n");
    assert_contains(
        &project.fails(&["parse", "Pay.xsd", "bad.txt"]),
        "line 1, column 1, record `Row`, field `Name`",
    );
}

#[test]
fn the_nightly_example_appends_good_rows_and_rejects_under_one_header_each() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/nightly-csv");
    let read = |name| fs::read_to_string(example.join(name)).unwrap();
    let broker = Project::new(read("waybill.yaml"))
        .with("sale.schema.json", read("sale.schema.json"))
        .start();
    broker.write("in/monday.csv", read("monday.csv"));
    broker.write("in/wrong.csv", "name,town\nAnn,Lund\n");
    for (port, count) in [("sales", 3), ("rejected_rows", 3), ("rejected_files", 1)] {
        broker.await_count(port, "delivered", count);
    }
    assert_contains(&read("README.md"), &broker.read("out/sales.csv").replace('\r', ""));
    let rejects = broker.read("out/rejects.csv");
    let rejects: Vec<_> = rejects.lines().collect();
    assert_eq!((rejects[0], rejects.len()), ("\u{FEFF}file,line,code,reason,record", 4));
    assert!(
        rejects[3].starts_with("monday.csv,8,")
            && rejects[3].ends_with(",\"00705;03.03.2025;Lamp oil;1\""),
        "{rejects:?}"
    );
}

#[test]
fn a_row_is_not_appended_under_another_header() {
    let to = "file: { folder: out, name: all.csv, mode: append }";
    let broker = Broker::start(Config::web("").port("out", ROWS, to, "pipeline: [csv]"));
    broker.post("/in", r#"{"a": 1, "b": 2}"#);
    broker.await_count("out", "delivered", 1);
    broker.post("/in", r#"{"b": 2, "a": 1}"#);
    assert_contains(
        text(&broker.await_item("out", "suspended")["failure"]["description"]),
        "another header",
    );
    assert_eq!(broker.read("out/all.csv"), "a,b\r\n1,2\r\n");
}

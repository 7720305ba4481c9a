use proptest::prelude::*;
use serde_json::{Value, json};
use waybill_core::{Document, code};

use crate::harness::*;

const CLEAN: &str = "id,town\n007,Växjö\n008,\"Lund, \"\"C\"\"\"\n";

fn csv(settings: Value) -> Pipeline {
    step(json!({ "csv": settings }))
}

fn typed(mut settings: Value) -> Pipeline {
    let schema = json!({"title": "Sale", "required": ["id"], "$defs": {"money": {"type": "number"}}, "properties": {
        "id": {"type": "string"}, "total": {"$ref": "#/$defs/money"}, "paid": {"type": ["boolean", "null"]},
        "count": {"type": "integer", "minimum": 1}, "day": {"type": "string", "format": "date"}}});
    settings["type"] = json!("Sale");
    Project::empty().with("s.json", schema.to_string()).step(json!({ "csv": settings }))
}

fn by_schema(schema: Value) -> Pipeline {
    Project::empty().with("Row.json", schema.to_string()).step(json!({"csv": {"type": "Row"}}))
}

fn write(settings: Value, body: &str) -> Outcome {
    Project::empty().send_step(json!({ "csv": settings })).run(body)
}

// Scenarios 30 and 32
#[test]
fn a_file_as_people_save_it_gives_the_rows_of_the_clean_one() {
    let clean = csv(json!({})).run(CLEAN).texts();
    assert_eq!(clean, [r#"{"id":"007","town":"Växjö"}"#, r#"{"id":"008","town":"Lund, \"C\""}"#]);
    let lund = "\"Lund, \"\"C\"\"\"";
    for saved in [
        format!("\u{FEFF}\"id\",\"town\"\r\n007,Växjö\r008,{lund}").into_bytes(),
        utf16(CLEAN),
        format!(";;\n\nid;town;\n007;Växjö;\n;;\n\n008;{lund};\n\x1A").into(),
        format!("sep=\t\nid\ttown\n007\tVäxjö\nid\ttown\n008\t{lund}\n").into(),
        format!("id, town\n007, Växjö\n008, {lund}\n").into(),
    ] {
        let outcome = csv(json!({})).run_body(blob(saved, 3));
        assert_eq!((outcome.texts(), outcome.rejected.len()), (clean.clone(), 0), "{outcome:?}");
    }
}

#[test]
fn a_title_is_skipped_where_the_columns_are_known_and_else_named() {
    for title in ["Sales", "Sales,", "Sales; March; North", "Sales\nMarch", "# a\n# b\n# c"] {
        let file = format!("{title}\n\n{}", CLEAN.replace("id", "ID"));
        let outcome = csv(json!({"promote": {"A.Id": "id"}})).run(&file);
        assert_eq!(outcome.values("A.Id"), [Some("007".into()), Some("008".into())]);
        assert!(csv(json!({})).run(&file).failed().description.contains("`skip`"), "{title}");
        assert_eq!(csv(json!({"skip": title.lines().count()})).run(&file).emitted.len(), 2);
    }
}

#[test]
fn a_title_that_holds_a_delimiter_is_not_taken_for_the_header() {
    for file in [
        "Sales, January\nid;name;amt\n1;a;1,5\n2;b;2,5\n",
        "Sales, January\nid;amt\n1;1,5\n2;2,5\n",
        "Sales report;;02.01.2027\nid;name;amt\n1;a;5\n",
        "Sales report;;North\nid;name;amt\n1;a;5\n",
    ] {
        let outcome = csv(json!({})).run(file);
        assert!(outcome.emitted.is_empty(), "{file}");
        assert!(outcome.failed().description.contains("`skip`"), "{file}");
    }
    let step = by_schema(json!({"properties": {"id": {}, "amt": {"type": "number"}}}));
    assert_eq!(
        text(&step.run("Sales report, January\nID,amt\n1,5\n").only()),
        r#"{"id":"1","amt":5}"#
    );
    assert_eq!(step.run("key,value\nid,5\nx,6\n").emitted.len(), 2);
}

#[test]
fn an_ordinary_header_is_not_taken_for_a_title() {
    for (file, good) in [
        (",name,town\nx,Ann,Lund\n1,Bo,Oslo\n", 2),
        ("name,,town\nAnn,x,Lund\nBo,y,Oslo\n", 2),
        ("name,,2027\nAnn,x,yes\nBo,y,no\n", 2),
        ("id,,amt\n1,x,5\n2,y,6\n", 2),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", 2),
        ("a,b\nx,y,z\n1,2\n3,4\n", 2),
    ] {
        let outcome = csv(json!({})).run(file);
        assert_eq!((outcome.emitted.len(), outcome.failure), (good, None), "{file}");
    }
}

#[test]
fn files_that_were_joined_with_their_marks_give_only_their_rows() {
    for (settings, file) in [
        (json!({}), "\"id\",\"town\"\r\n1,Lund\r\n"),
        (json!({}), "id\n1\n"),
        (json!({"columns": ["id", "town"]}), "1,Lund\n"),
    ] {
        let step = csv(settings);
        let row = text(&step.run(file).only());
        for saved in [format!("\u{FEFF}{file}").into_bytes(), utf16(file)] {
            let outcome = step.run(saved.repeat(2));
            assert_eq!((outcome.texts(), outcome.rejected.len()), (vec![row.clone(); 2], 0));
        }
    }
}

#[test]
fn a_first_row_of_data_is_not_quoted_in_a_failure() {
    let first = "1;Jane Doe;DE89370400440532013000\n";
    for (row, place) in [("2;Bob\n", "line 2, field 3: "), ("2\n", "line 2, field 2: ")] {
        let description = csv(json!({})).run(format!("{first}{row}")).rejection().description;
        assert!(description.starts_with(place), "{description}");
    }
    let closed = by_schema(json!({"properties": {"id": {}}, "additionalProperties": false}));
    let failure = closed.run("id;4111111111111111\n1;2\n").rejection();
    assert!(failure.description.starts_with("line 2, field 2: "), "{failure}");
    assert!(!failure.description.contains("4111") && failure.detail.unwrap().contains("4111"));
    assert!(closed.run("id;town\n1;2\n").rejection().description.contains("field `town`"));
}

#[test]
fn a_column_is_typed_by_its_listed_values_or_as_an_additional_one() {
    let step = by_schema(json!({"additionalProperties": {"type": "number"}, "properties": {
        "a": {"enum": [1, 2]}, "b": {"const": true}, "c": {"enum": ["1", 2]}, "d": {"enum": [1, null]}, "e": {}}}));
    assert_eq!(
        text(&step.run("a,b,c,d,e,f\n2,yes,1,,07,1.5\n").only()),
        r#"{"a":2,"b":true,"c":"1","d":null,"e":"07","f":1.5}"#
    );
}

#[test]
fn a_header_that_cannot_be_used_fails_the_file() {
    for (file, cause) in [("a,a\n1,2", "earlier column"), ("a,b;c\n1,2;3", "`delimiter`")] {
        assert!(csv(json!({})).run(file).failed().description.contains(cause), "{file}");
    }
    assert!(typed(json!({})).run("total\n1").failed().description.contains("no column `id`"));
    assert_eq!(csv(json!({})).run("a,b\n").failed().code, code::NO_DATA);
}

#[test]
fn a_bad_row_fails_alone_and_keeps_its_header() {
    let outcome = csv(json!({})).run("a,b\n1\n\"x\ny\",2\n3,\"open\n4,5,6\n7,\"8\"\n");
    assert_eq!(outcome.texts(), [r#"{"a":"x\ny","b":"2"}"#, r#"{"a":"7","b":"8"}"#]);
    let rejected: Vec<_> =
        outcome.rejected.iter().map(|(row, failure)| (text(row), failure.line.unwrap())).collect();
    assert_eq!(
        rejected,
        [("a,b\n1\n".into(), 2), ("a,b\n3,\"open\n".into(), 5), ("a,b\n4,5,6\n".into(), 6)]
    );
    assert!(
        outcome.rejected[0]
            .1
            .description
            .starts_with("line 2, field `b`: the count of fields is 1")
    );
}

#[test]
fn a_row_resumes_alone_whether_it_failed_as_text_or_later_as_json() {
    let settings = |decimal| json!({"encoding": "windows-1252", "skip": 1, "decimal": decimal, "promote": {"A.Id": "id"}});
    let (row, _) = typed(settings(".")).run(b"Title\nid;total\n\xE4;1,50\n").rejected.remove(0);
    let resumed = typed(settings(",")).run_document(row).only();
    assert_eq!(text(&resumed), r#"{"id":"ä","total":1.50}"#);
    let again = typed(settings(","))
        .run_document(Document { context: Default::default(), ..resumed })
        .only();
    assert_eq!(promoted(&again, "A.Id").as_deref(), Some("ä"));
}

#[test]
fn a_schema_types_values_by_the_settings_and_never_by_a_guess() {
    let german = typed(json!({"decimal": ",", "thousands": ".", "date_format": "dd.MM.yyyy"}));
    let run = |row: &str| german.run(format!("id;total;count;day;paid\n{row}"));
    assert_eq!(
        text(&run("007;-1.234,50;+02;01.02.2024;TRUE").only()),
        r#"{"id":"007","total":-1234.50,"count":2,"day":"2024-02-01","paid":true}"#
    );
    assert_eq!(text(&run("7;;;;").only()), r#"{"id":"7","paid":null}"#);
    for (row, field, value) in [
        ("7;12.50;;;", "total", "12.50"),
        ("7;;-31;;", "count", "31"),
        ("7;;;01.02.24;", "day", "01.02"),
        ("7;;;;maybe", "paid", "maybe"),
    ] {
        let description = run(row).rejection().description;
        assert!(
            description.contains(&format!("field `{field}`")) && !description.contains(value),
            "{description}"
        );
    }
}

#[test]
fn output_is_safe_to_open_in_a_spreadsheet() {
    let body = r#"[{"a": "=1+1", "b": -1.50, "c": null}, {"b": "@x;y", "a": {"k": 1}}]"#;
    assert_eq!(
        text(&write(json!({}), body).only()),
        "a,b,c\r\n'=1+1,-1.50,\r\n\"{\"\"k\"\": 1}\",\"'@x;y\",\r\n"
    );
    assert!(write(json!({}), r#"[{"a": 1}, {"b": 2}]"#).failed().description.starts_with("row 2"));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn written_rows_read_back(rows in prop::collection::vec(("x[a ,;\"\r\n\tä]{0,5}", "[a ,;\"\r\n\tä=]{0,5}"), 1..6), delimiter in "[,;\t|]") {
        let rows: Vec<_> = rows.iter().map(|(a, b)| json!({"a": a, "b": b})).collect();
        let written = write(json!({"delimiter": delimiter, "escape_formulas": false}), &json!(rows).to_string()).only();
        let read: Vec<Value> = csv(json!({})).run_body(written.body).texts().iter().map(|row| row.parse().unwrap()).collect();
        prop_assert_eq!(read, rows);
    }
}

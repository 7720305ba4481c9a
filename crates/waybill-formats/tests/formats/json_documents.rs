//! Validating, splitting and converting JSON.

use serde_json::json;
use waybill_core::code;

use crate::harness::*;

fn orders() -> Project {
    let order = json!({"required": ["id"], "properties": {"total": {"$ref": "common/money.json"}}});
    Project::empty()
        .with("Order.schema.json", order.to_string())
        .with("common/money.json", r#"{"type": "number"}"#)
}

#[test]
fn a_key_that_may_be_a_value_is_only_in_the_detail() {
    for (schema, shown) in [
        (json!({"properties": {"id": {}}, "additionalProperties": false}), "1 of the keys"),
        (json!({"unevaluatedProperties": false}), "1 of the keys"),
        (json!({"propertyNames": {"maxLength": 2}}), "propertyNames"),
        (json!({"additionalProperties": {"items": {"type": "string"}}}), ", /*/0: "),
    ] {
        let project = Project::empty().with("Cards.json", schema.to_string());
        let step = project.step(json!({"json": {"type": "Cards"}}));
        let outcome = step.run(r#"{"4111111111111111": [1]}"#);
        let failure = outcome.failure.clone().unwrap_or_else(|| outcome.rejection());
        assert!(
            failure.description.contains(shown) && !failure.description.contains("4111"),
            "{failure}"
        );
        assert!(failure.detail.unwrap().contains("4111"));
    }
}

#[test]
fn each_item_of_an_array_is_validated_alone_and_no_value_is_quoted() {
    let step = orders().step(
        json!({"json": {"type": "Order", "split_at": "/data/1", "promote": {"A.Id": "/id"}}}),
    );
    let body = "{\"x\": \"]\\\"\", \"d\\u0061ta\": [{}, [\n{\"id\": \"a]\"},\n{\"id\": 2, \"total\": \"secret\"}, {\"id\":3}]]}";
    let outcome = step.run_body(blob(body, 5));
    assert_eq!(outcome.texts(), [r#"{"id": "a]"}"#, r#"{"id":3}"#]);
    let (item, failure) = &outcome.rejected[0];
    assert_eq!((failure.code.as_str(), failure.line), (code::INVALID_DOCUMENT, Some(3)));
    assert!(
        failure.description.contains("/total") && !failure.description.contains("secret"),
        "{failure}"
    );
    assert_eq!(step.run_document(item.clone()).rejection().code, code::INVALID_DOCUMENT);
}

#[test]
fn a_cut_array_or_no_array_fails_the_interchange() {
    let split = step(json!({"json": {"split": true}}));
    assert_eq!(split.run(r#"[1,"a" , [],null]"#).texts(), ["1", "\"a\"", "[]", "null"]);
    assert_eq!(split.run("[1, 2").failed().code, code::ILL_FORMED_JSON);
    assert_eq!(split.run("{}").failed().code, code::UNRECOGNIZED_DATA);
}

#[test]
fn a_reference_to_a_url_is_not_fetched() {
    let project = Project::empty().with("A.json", r#"{"$ref": "https://schemas.invalid/a.json"}"#);
    let problem = project.try_step(json!({"json": {"type": "A"}})).err().unwrap();
    assert!(problem.message.contains("nothing is fetched"), "{problem:?}");
}

#[test]
fn json_becomes_xml_and_back() {
    let body = r##"{"@id":"7","unit price":"1.50","tag":["a<",{"@k":"v","#text":"b"}]}"##;
    let xml =
        step(json!({"json_to_xml": {"root": "Order", "namespace": "urn:x"}})).run(body).only();
    assert_eq!(
        text(&xml),
        r#"<ns0:Order xmlns:ns0="urn:x" id="7"><unit_x0020_price>1.50</unit_x0020_price><tag>a&lt;</tag><tag k="v">b</tag></ns0:Order>"#
    );
    assert_eq!(
        text(
            &Project::empty()
                .send_step(json!({"json": {"remove_root": true}}))
                .run_document(xml)
                .only()
        ),
        body
    );
}

#[test]
fn a_schema_keeps_numbers_and_arrays_of_one() {
    let outcome = Project::shop()
        .send_step(json!({"json": {}}))
        .run(order("<Id>007</Id><Total>+01.50</Total><Note>n</Note>"));
    assert_eq!(text(&outcome.only()), r#"{"Order":{"Id":"007","Total":1.50,"Note":["n"]}}"#);
}

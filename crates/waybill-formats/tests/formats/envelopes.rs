use proptest::prelude::*;
use serde_json::json;
use waybill_core::code;

use crate::harness::*;

fn wrap(envelope: &str, documents: &str, tag: &str) -> String {
    format!("<{envelope}><Items>{documents}</Items><Tag>{tag}</Tag></{envelope}>")
}

fn numbered(number: usize) -> String {
    order(&format!("<Id>A{number}</Id>"))
}

fn some(values: &[&str]) -> Vec<Option<String>> {
    values.iter().map(|value| (!value.is_empty()).then(|| value.to_string())).collect()
}

// XML-4, XML-6
#[test]
fn each_document_gets_its_own_fields_and_the_envelopes_though_they_stand_after_the_body() {
    let documents = [numbered(1), numbered(2)];
    let outcome =
        Project::shop().xml().run(wrap("Batch", &documents.join("\n<!-- next -->"), "b7"));
    assert_eq!(outcome.texts(), documents);
    assert_eq!(outcome.values("Shop.Id"), some(&["A1", "A2"]));
    assert_eq!(outcome.values("Shop.Batch"), some(&["b7", "b7"]));
    assert_eq!(outcome.values("BTS.MessageType"), some(&["urn:order#Order"; 2]));
}

// XML-5
#[test]
fn envelopes_nest_and_stand_beside_documents() {
    let inner = [wrap("Batch", &numbered(1), "b1"), numbered(2), wrap("Batch", "", "b2")].concat();
    let outcome = Project::shop().xml().run(wrap("Depot", &inner, "north"));
    assert_eq!(outcome.values("Shop.Batch"), some(&["b1", ""]));
    assert_eq!(outcome.values("Shop.Depot"), some(&["north", "north"]));
    assert_eq!((outcome.rejected.len(), outcome.failure), (0, None));
}

#[test]
fn a_document_takes_along_the_namespaces_that_it_inherits() {
    let batch = r#"<Batch xmlns:o="urn:other" xmlns:q="a&amp;&quot;b" xmlns:own="urn:outer"><Items xmlns:o="urn:order">
        <o:Order xmlns:own="urn:inner"><Id>A1</Id></o:Order></Items></Batch>"#;
    assert_eq!(
        text(&Project::shop().xml().run(batch).only()),
        r#"<o:Order xmlns:q="a&amp;&quot;b" xmlns:o="urn:order" xmlns:own="urn:inner"><Id>A1</Id></o:Order>"#
    );
}

// RIP-4
#[test]
fn extraction_goes_on_past_an_unknown_and_an_invalid_document() {
    let invalid = "<o:Order><Id>A2</Id>\n  <Total>secret</Total></o:Order>";
    let items = format!("\n{}\n<Stray/>\n{invalid}\n{}", numbered(1), numbered(3));
    let batch = wrap("Batch", &items, "b7").replace("<Items>", "<Items xmlns:o='urn:order'>");
    let step = Project::shop().xml();
    let mut outcome = step.run(batch);
    assert_eq!(outcome.values("Shop.Id"), some(&["A1", "A3"]));
    assert_eq!(outcome.rejected[0].1.code, code::UNKNOWN_MESSAGE_TYPE);

    let (mut document, failure) = outcome.rejected.remove(1);
    assert_eq!(
        failure.description,
        "line 5, column 3 (line 2 of document 3), /Order/Total: the value is not a valid `decimal` \
         (cvc-datatype-valid)"
    );
    document.body = text(&document).replace("secret", "5").into();
    let resumed = step.run_document(document).only();
    assert_eq!(promoted(&resumed, "Shop.Batch").unwrap(), "b7");
    assert_eq!(promoted(&resumed, "Shop.Total").unwrap(), "5");
}

// AMB-8
#[test]
fn an_ill_formed_document_fails_the_whole_envelope() {
    let batch = wrap("Batch", &(numbered(1) + &order("<Id>")), "b7");
    assert_eq!(Project::shop().xml().run(batch).failed().code, code::ILL_FORMED_XML);
}

#[test]
fn an_envelope_never_vanishes_silently() {
    let step = Project::shop().xml();
    assert_eq!(step.run(wrap("Batch", " ", "b7")).failed().code, code::NO_DATA);
    assert_eq!(step.run("<Batch><Tag/></Batch>").failed().code, code::NO_ENVELOPE_BODY);
    assert_eq!(step.run(wrap("Depot", "<Batch/>", "")).rejection().code, code::NO_ENVELOPE_BODY);
    assert_eq!(step.run(wrap("Batch", "loose text", "b7")).failed().code, code::BAD_ENVELOPE);
    let deep = (0..17).fold(numbered(1), |inner, _| wrap("Batch", &inner, ""));
    assert_eq!(step.run(deep).failed().code, code::TOO_LARGE);
}

// XML-3
#[test]
fn listed_schemas_refuse_other_types_and_fix_the_order_of_envelopes() {
    let project = Project::shop();
    let step = project.step(json!({"xml": {"schemas": ["Depot", "Batch", "urn:order#Order"]}}));
    let nested = |outer, inner| wrap(outer, &wrap(inner, &numbered(1), ""), "");
    step.run(nested("Depot", "Batch")).only();
    assert_eq!(step.run(nested("Batch", "Depot")).rejection().code, code::BAD_ENVELOPE);

    let step = project.step(json!({"xml": {"schemas": ["Batch"], "allow_unrecognized": true}}));
    assert_eq!(step.run(numbered(1)).rejection().code, code::TYPE_NOT_LISTED);
}

// XML-11
#[test]
fn an_envelope_that_stays_whole_is_promoted_and_its_documents_are_validated() {
    let step = Project::shop().step(json!({"xml": {"unwrap": false}}));
    let batch = wrap("Batch", &(numbered(1) + &numbered(2)), "b7");
    let document = step.run(&batch).only();
    assert_eq!(text(&document), batch);
    assert_eq!(promoted(&document, "Shop.Batch").unwrap(), "b7");
    assert_eq!(promoted(&document, "BTS.MessageType").unwrap(), "Batch");
    let failure = step.run(batch.replace("<Id>A2", "\n<Id>bad")).rejection();
    assert_eq!((failure.code.as_str(), failure.line), (code::INVALID_DOCUMENT, Some(2)));
}

#[derive(Clone, Debug)]
enum Item {
    Order { valid: bool },
    Batch(Vec<Item>),
}

/// Writes one element a line, and notes the line of each order.
fn write(item: &Item, text: &mut String, orders: &mut Vec<(u64, bool)>) {
    match item {
        Item::Order { valid } => {
            let line = text.lines().count() as u64 + 1;
            orders.push((line, *valid));
            let letter = if *valid { "A" } else { "ä" };
            *text += &format!("<o:Order><Id>{letter}{line}</Id></o:Order>\r\n");
        }
        Item::Batch(items) => {
            *text += "<Batch xmlns:o='urn:order'><Items>\r\n";
            items.iter().for_each(|item| write(item, text, orders));
            *text += "</Items><Tag>t</Tag></Batch>\r\n";
        }
    }
}

#[test]
fn every_document_of_any_envelope_comes_out_once_in_order_with_its_line() {
    let step = Project::shop().xml();
    let item =
        any::<bool>().prop_map(|valid| Item::Order { valid }).prop_recursive(3, 12, 4, |item| {
            prop::collection::vec(item, 1..4).prop_map(Item::Batch)
        });
    proptest!(seeded(60), |(item in item, chunk in 1..40_usize)| {
        let (mut text, mut orders) = (String::new(), Vec::new());
        write(&Item::Batch(vec![item]), &mut text, &mut orders);
        let outcome = step.run(&text);
        let (good, bad): (Vec<_>, Vec<_>) = orders.into_iter().partition(|(_, valid)| *valid);
        let ids: Vec<_> = good.iter().map(|(line, _)| Some(format!("A{line}"))).collect();
        prop_assert_eq!(outcome.values("Shop.Id"), ids);
        let lines: Vec<_> = outcome.rejected.iter().map(|(_, failure)| (failure.line.unwrap(), false)).collect();
        prop_assert_eq!(lines, bad);
        prop_assert_eq!(step.run_body(blob(text, chunk)), outcome);
    });
}

//! XML, envelopes, and what one bad document does to the rest.

use crate::freight::*;
use crate::support::*;

fn one_good_one_bad() -> Vec<u8> {
    utf16(&shipment(&[parcel("P1", "2.5"), parcel("P2", "heavy")]))
}

fn labels(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| text(promoted(message, "Freight.Label"))).collect()
}

#[test]
fn a_dropped_envelope_delivers_its_good_parcel_and_routes_its_bad_one() {
    let rejects = "file: { folder: rejects, name: bad.xml, context: true }";
    let config = Config::folder(RECOVERABLE)
        .routing_failures()
        .port("out", PARCELS, "file: { folder: out, name: '{Freight.Label}.xml' }", "")
        .port("rejects", r#"ErrorReport.ReceivePortName == "in""#, rejects, "");
    let broker = project(config).start();
    broker.write("in/shipment.xml", one_good_one_bad());
    assert_eq!(broker.await_files("out", 1), ["P1.xml"]);
    assert_eq!(broker.await_files("rejects", 2), ["bad.xml", "bad.xml.context.json"]);
    assert_contains(&broker.read("out/P1.xml"), "<Town>Växjö</Town>");
    let bad = broker.read("rejects/bad.xml");
    assert!(bad.contains("heavy") && !bad.contains("P1"), "{bad}");
    let error: Value = broker.read("rejects/bad.xml.context.json").parse().unwrap();
    assert_eq!(promoted(&error, "ErrorReport.FailureCode"), "0xC0C01471");
    assert_eq!(promoted(&error, "ErrorReport.MessageType"), PARCEL);
    assert_contains(text(written(&error, "ErrorReport.Description")), "Weight");
    assert!(!format!("{error}{}", broker.log()).contains("heavy"), "a value leaked");
    broker.await_files("in", 0);
    assert_eq!(broker.count("in", "suspended"), 0);
}

#[test]
fn with_routing_off_the_bad_parcel_is_suspended_and_survives_a_kill() {
    let mut broker = project(Config::folder(RECOVERABLE).pull("out", PARCELS).errors()).start();
    broker.write("in/shipment.xml", one_good_one_bad());
    assert_eq!(labels(&broker.take("out", 1)), ["P1"]);
    let item = broker.await_item("in", "suspended");
    broker.restart();
    broker.await_files("in", 0);
    assert_eq!(broker.list(&[]), std::slice::from_ref(&item));
    assert_eq!((&item["resumable"], &item["location"]), (&json!(true), &json!("drop")));
    assert_contains(str::from_utf8(&broker.body(&item)).unwrap(), "heavy");
}

// FMR-5, RIP-1
#[test]
fn with_recoverable_off_the_error_message_is_the_whole_original() {
    let rejects = "file: { folder: rejects, name: '%SourceFileName%' }";
    let config = Config::folder(STANDARD).routing_failures().pull("out", PARCELS);
    let broker =
        project(config.port("rejects", "exists ErrorReport.ErrorType", rejects, "")).start();
    broker.write("in/shipment.xml", one_good_one_bad());
    broker.await_files("rejects", 1);
    assert_eq!(std::fs::read(broker.path("rejects/shipment.xml")).unwrap(), one_good_one_bad());
    broker.assert_empty("out");
}

// RIP-3
fn five_with_one_unroutable_and_one_invalid() -> String {
    let weights = [("P1", "1"), ("P2", "99"), ("P3", "3"), ("P4", "heavy"), ("P5", "5")];
    shipment(&weights.map(|(label, weight)| parcel(label, weight)))
}

// RIP-1, FMR-22
#[test]
fn a_standard_interchange_is_suspended_whole_as_it_came() {
    let broker = project(Config::web(STANDARD).pull("out", "Freight.Weight < 10")).start();
    let answer = broker.post("/in", five_with_one_unroutable_and_one_invalid());
    assert_eq!(answer["status"], "suspended");
    broker.assert_empty("out");
    let item = broker.await_item("in", "suspended");
    assert_eq!(item["resumable"], true);
    assert_eq!(broker.body(&item), five_with_one_unroutable_and_one_invalid().as_bytes());
}

// RIP-2
#[test]
fn a_recoverable_interchange_suspends_its_bad_documents_one_by_one() {
    let broker = project(Config::web(RECOVERABLE).pull("out", "Freight.Weight < 10")).start();
    let answer = broker.post("/in", five_with_one_unroutable_and_one_invalid());
    assert_eq!((&answer["status"], &answer["documents"]), (&json!("partial"), &json!(5)));
    assert_eq!(labels(&broker.take("out", 3)), ["P1", "P3", "P5"]);
    let items = broker.list(&[]);
    let mut codes: Vec<_> = items.iter().map(|item| text(&item["failure"]["code"])).collect();
    codes.sort();
    assert_eq!(codes, ["0xC0C01471", "0xC0C01680"]);
}

#[test]
fn a_resumed_standard_interchange_publishes_every_document() {
    let broker = project(Config::web(STANDARD).pull("out", "Freight.Weight < 10")).start();
    broker.post("/in", shipment(&[parcel("P1", "1"), parcel("P2", "99")]));
    broker.reload(Config::web(STANDARD).pull("out", PARCELS).top(SCHEMAS));
    broker.resume(&broker.await_item("in", "suspended"));
    assert_eq!(labels(&broker.take("out", 2)), ["P1", "P2"]);
    assert!(broker.list(&[]).is_empty() && broker.list(&["--kind", "report"]).is_empty());
}

// FMR-24
#[test]
fn an_unroutable_document_is_kept_as_extracted_and_skips_the_pipeline_on_resume() {
    let broker = project(Config::web(RECOVERABLE).pull("out", "Freight.Weight < 10")).start();
    broker.post("/in", shipment(&[parcel("P1", "1"), parcel("P2", "99")]));
    broker.take("out", 1);
    let item = broker.await_item("in", "suspended");
    // This pipeline would fail it.
    broker.reload(Config::web("pipeline: [json]").pull("out", PARCELS).top(SCHEMAS));
    broker.resume(&item);
    let message = broker.take_one("out");
    assert_eq!(message["id"], item["message_id"]);
    assert_eq!(promoted(&message, "Freight.Carrier"), "Heron");
    assert_eq!(promoted(&message, "BTS.InterchangeSequenceNumber"), 2);
    assert!(!text(&message["body"]).contains("Shipment"), "{message}");
}

#[test]
fn an_invalid_document_resumed_under_a_laxer_pipeline_keeps_its_envelopes_properties() {
    let broker = project(Config::web(RECOVERABLE).pull("out", PARCELS)).start();
    broker.post("/in", shipment(&[parcel("P1", "1"), parcel("unlabelled", "2")]));
    broker.take("out", 1);
    let lax = "pipeline: [{ xml: { recoverable: true, validate: false } }]";
    broker.reload(Config::web(lax).pull("out", PARCELS).top(SCHEMAS));
    broker.resume(&broker.await_item("in", "suspended"));
    let message = broker.take_one("out");
    assert_eq!(promoted(&message, "Freight.Label"), "unlabelled");
    assert_eq!(promoted(&message, "Freight.Carrier"), "Heron");
}

// RIP-4
#[test]
fn extraction_survives_an_unknown_document_but_not_ill_formed_xml() {
    let broker = project(Config::web(RECOVERABLE).pull("out", PARCELS)).start();
    broker.post("/in", shipment(&["<Pallet/>".into(), parcel("P1", "1")]));
    assert_eq!(labels(&broker.take("out", 1)), ["P1"]);
    assert_eq!(broker.list(&["--code", "0xC0C01462"]).len(), 1);

    let broken = shipment(&[parcel("P2", "1"), parcel("P3", "1"), "<Open></Shut>".into()]);
    assert_eq!(broker.post("/in", broken.clone())["status"], "suspended");
    broker.assert_empty("out");
    let item = &broker.list(&["--code", "0xC0C0146A"])[0];
    assert_eq!(item["failure"]["line"], 4);
    assert_eq!(broker.body(item), broken.as_bytes());
}

// RIP-6, XML-12
#[test]
fn the_validator_has_its_own_recoverable_flag() {
    let split = "{ xml: { validate: false, recoverable: true } }";
    let strict = format!("pipeline: [{split}, validate]");
    let lenient = format!("pipeline: [{split}, {{ validate: {{ recoverable: true }} }}]");
    let config = Config::web(&strict).location("lenient", "http: { path: /lenient }", &lenient);
    let broker = project(config.pull("out", PARCELS)).start();
    let body = shipment(&[parcel("P1", "1"), parcel("unlabelled", "2")]);
    assert_eq!(broker.post("/in", body.clone())["status"], "suspended");
    assert_eq!(broker.await_item("in", "suspended")["failure"]["stage"], "validate");
    assert_eq!(broker.post("/lenient", body)["status"], "partial");
    assert_eq!(labels(&broker.take("out", 1)), ["P1"]);
}

// XML-5 to XML-7, XML-9, CTX-9, CTX-15
#[test]
fn each_document_of_nested_envelopes_has_its_own_context() {
    let broker = project(Config::web(STANDARD).pull("out", PARCELS)).start();
    broker.post("/in", shipment(&[shipment(&[parcel("P1", "1")]), parcel("P2", "2")]));
    let messages = broker.take("out", 2);
    assert_eq!(labels(&messages), ["P1", "P2"]);
    for (message, number) in messages.iter().zip(1..) {
        assert_eq!(promoted(message, "Freight.Carrier"), "Heron");
        assert_eq!(promoted(message, "BTS.InterchangeSequenceNumber"), number);
        let context = message["context"].as_object().unwrap();
        let town = context.keys().find(|name| name.contains("local-name()='Town'")).unwrap();
        assert_eq!(written(message, town), "Växjö");
    }
    let interchange = |at: usize| written(&messages[at], "BTS.InterchangeID");
    assert_eq!(interchange(0), interchange(1));
    assert_ne!(messages[0]["id"], messages[1]["id"]);
}

// XML-1 to XML-3
#[test]
fn xml_that_is_not_recognized_fails_with_the_code_of_its_cause() {
    let listed = "pipeline: [{ xml: { schemas: ['urn:freight:parcel#Parcel'] } }]";
    let broker = project(Config::web(listed).routing_failures().pull("out", ALL).errors()).start();
    let cases = [
        ("plain text".to_owned(), "0xC0C01464"),
        (shipment(&[parcel("P1", "1")]), "0xC0C01470"),
        (format!("<!DOCTYPE Parcel [<!ENTITY e 'P1'>]>{}", parcel("&e;", "1")), "0xC0C0146A"),
    ];
    for (body, code) in cases {
        broker.post("/in", body.clone());
        let error = broker.take_one("errors");
        assert_eq!(promoted(&error, "ErrorReport.FailureCode"), code, "{body}");
    }
    assert_eq!(broker.post("/in", parcel("P1", "1"))["status"], "published");
}

// XML-2, CTX-15
#[test]
fn an_unknown_type_passes_when_allowed_and_is_still_promoted_from() {
    let pipeline =
        "pipeline: [{ xml: { allow_unrecognized: true, promote: { Note.To: /Note/To } } }]";
    let broker = Broker::start(Config::web(pipeline).pull("out", r#"Note.To == "Ada""#));
    broker.post("/in", "<Note><To>Ada</To></Note>");
    let message = broker.take_one("out");
    assert_eq!(message["body"], "<Note><To>Ada</To></Note>");
    assert_eq!(promoted(&message, "BTS.MessageType"), "Note");
}

// XML-10
#[test]
fn a_suspended_document_keeps_the_bytes_as_received_beside_its_own() {
    let broker = project(Config::web(RECOVERABLE)).start();
    broker.post("/in", utf16(&parcel("P1", "1")));
    let item = broker.await_item("in", "suspended");
    assert_contains(str::from_utf8(&broker.body(&item)).unwrap(), "Växjö");
    let original = broker.run(&["show", text(&item["id"]), "--original"]);
    assert_eq!(original.stdout, utf16(&parcel("P1", "1")));
}

#[test]
fn a_bad_json_line_fails_alone_and_its_error_message_names_the_line() {
    let pipeline = "pipeline: [{ json: { lines: true, recoverable: true } }]";
    let broker = Broker::start(Config::web(pipeline).routing_failures().pull("out", ALL).errors());
    assert_eq!(broker.post("/in", "{\"n\":1}\r\n{oops\r\n{\"n\":3}")["status"], "partial");
    assert_eq!(bodies(&broker.take("out", 2)), ["{\"n\":1}", "{\"n\":3}"]);
    let error = broker.take_one("errors");
    assert_eq!(error["body"], "{oops");
    assert_eq!(promoted(&error, "ErrorReport.Line"), 2);
}

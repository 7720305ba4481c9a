use crate::freight::{self, STANDARD, parcel, shipment};
use crate::support::*;

fn assembling(config: Config, settings: &str) -> Broker {
    let settings = format!("pipeline: [{{ xml: {{ {settings} }} }}], route_failed_messages: true");
    freight::project(config.port("out", ALL, "file: { folder: out }", &settings).errors()).start()
}

// XML-13, XML-15
#[test]
fn a_document_leaves_in_an_envelope_that_is_filled_from_its_context() {
    let settings =
        "envelope: 'urn:freight:shipment#Shipment', processing_instructions: ['<?go on?>']";
    let broker = assembling(Config::web(STANDARD), settings);
    broker.post("/in", shipment(&[parcel("P1", "2")]));
    let sent = broker.read(&format!("out/{}", broker.await_files("out", 1)[0]));
    assert!(
        sent.starts_with("\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-8\"?><?go on?><"),
        "{sent}"
    );
    assert_contains(&sent, ">Heron</Carrier>");
    assert_contains(&sent, "<Town>Växjö</Town></p:Parcel></Parcels>");
}

// XML-14
#[test]
fn a_time_is_demoted_in_utc_with_seven_digits() {
    let as_time = |schema: &str| schema.replace("xs:decimal", "xs:dateTime");
    let stamp = "export default (_, m) => m.promote('Freight.Weight', '2027-01-02T10:00:00+01:00')";
    let config = Config::web("pipeline: [{ script: stamp.js }]");
    let broker = freight::project(config.port("out", ALL, "pull: {}", "pipeline: [xml]"))
        .with("schemas/Freight.xsd", as_time(include_str!("../freight/Freight.xsd")))
        .with("schemas/Parcel.xsd", as_time(include_str!("../freight/Parcel.xsd")))
        .with("stamp.js", stamp)
        .start();
    broker.post("/in", parcel("P1", ""));
    let sent = broker.take_one("out");
    assert_contains(text(&sent["body"]), "<Weight>2027-01-02T09:00:00.0000000Z</Weight>");
}

// XML-16
#[test]
fn an_unknown_type_fails_unless_it_is_allowed() {
    let broker = assembling(Config::web(""), "");
    broker.post("/in", "<Stranger/>");
    let error = broker.take_one("errors");
    assert_eq!(promoted(&error, "ErrorReport.FailureCode"), "0xC0C01826");
    assert_eq!(promoted(&error, "ErrorReport.Stage"), "assemble");

    let plain = "allow_unrecognized: true, bom: false, declaration: false";
    let broker = assembling(Config::web(""), plain);
    broker.post("/in", "<Stranger/>");
    assert_eq!(broker.read(&format!("out/{}", broker.await_files("out", 1)[0])), "<Stranger/>");
}

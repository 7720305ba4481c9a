use crate::support::*;

const TO_INVOICE: &str = "export const from = 'Order', to = 'Invoice';
export default (_, message) => ({ amount: message.json().total.valueOf() });";
const THREE_ORDERS: &str = "{\"total\":1}\n{}\n{\"total\":3}";
const INVOICES: &str = r#"BTS.MessageType == "Invoice""#;

fn orders(recoverable: bool) -> Config {
    Config::web(&format!(
        "pipeline: [{{ json: {{ type: Order, lines: true, recoverable: {recoverable} }} }}]"
    ))
}

fn start(config: Config) -> Broker {
    Project::new(config.errors()).with("map.js", TO_INVOICE).start()
}

fn mapping_inbound(config: Config) -> Broker {
    start(config.receiving("maps: [map.js]").routing_failures().pull("out", INVOICES))
}

// RIP-7
#[test]
fn a_map_failure_fails_the_whole_of_a_standard_interchange() {
    let broker = mapping_inbound(orders(false));
    assert_eq!(broker.post("/in", THREE_ORDERS)["status"], "routed_as_error");
    let error = broker.take_one("errors");
    assert_eq!(error["body"], THREE_ORDERS);
    assert_eq!(promoted(&error, "ErrorReport.Stage"), "map");
    broker.assert_empty("out");
}

// RIP-7
#[test]
fn a_map_failure_fails_one_document_of_a_recoverable_interchange() {
    let broker = mapping_inbound(orders(true));
    assert_eq!(broker.post("/in", THREE_ORDERS)["status"], "partial");
    assert_eq!(bodies(&broker.take("out", 2)), [r#"{"amount":1}"#, r#"{"amount":3}"#]);
    let error = broker.take_one("errors");
    assert_eq!(error["body"], "{}");
    assert_eq!(promoted(&error, "ErrorReport.MessageType"), "Order");
}

// PIP-5, SND-3, AMB-5
#[test]
fn an_outbound_map_is_chosen_by_type_and_its_failure_is_not_retried() {
    let destination = Destination::answering(200);
    let settings = "maps: [map.js], route_failed_messages: true";
    let config = orders(false).location("raw", "http: { path: /raw }", "");
    let broker = start(config.push("out", &destination, settings));
    broker.post("/in", THREE_ORDERS);
    broker.post("/raw", "no type");
    let error = broker.take_one("errors");
    assert_eq!(promoted(&error, "ErrorReport.Stage"), "map");
    assert_eq!(promoted(&error, "ErrorReport.Attempts"), 1);
    destination.await_requests(3);
    let mut sent = destination.bodies();
    sent.sort();
    assert_eq!(sent, ["no type", r#"{"amount":1}"#, r#"{"amount":3}"#]);
}

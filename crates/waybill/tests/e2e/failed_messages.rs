//! Failed message routing, and a location's `on_failure`.

use crate::support::*;

const ORDERS: &str = "pipeline: [{ json: { type: Order, promote: { Order.Id: /id } } }]";
const ORDER: &str = r#"{"id": "A1", "card": "4111-1111"}"#;
const ROUTES_AT_ONCE: &str = "route_failed_messages: true, retry: { delays: [] }";

/// What every error message has, whichever way its message was going. Gives the failed item.
fn assert_common_properties(broker: &Broker, error: &Value, accepted: &Value) -> Value {
    assert_eq!(promoted(error, "ErrorReport.ErrorType"), "FailedMessage");
    assert_eq!(promoted(error, "ErrorReport.FailureCategory"), 0);
    assert_eq!(promoted(error, "ErrorReport.MessageType"), "Order");
    assert_eq!(promoted(error, "ErrorReport.FailureMessageID"), &accepted["id"]);
    assert_ne!(error["id"], accepted["id"]);
    text(promoted(error, "ErrorReport.FailureTime")).parse::<jiff::Timestamp>().unwrap();
    let item = broker.json(&["show", text(promoted(error, "ErrorReport.FailureInstanceID"))]);
    assert_eq!(item["state"], "routed_as_error");
    assert_eq!(promoted(error, "ErrorReport.FailureCode"), &item["failure"]["code"]);
    assert_eq!(promoted(error, "ErrorReport.Stage"), &item["failure"]["stage"]);
    let description = written(error, "ErrorReport.Description");
    assert_eq!(description, &item["failure"]["description"]);
    until("the description in the log", || broker.log().contains(text(description)));

    // FMR-6, FMR-7
    assert_eq!(error["body"], ORDER);
    assert_eq!(written(error, "Order.Id"), "A1");
    for (name, property) in error["context"].as_object().unwrap() {
        assert!(name.starts_with("ErrorReport.") || property["promoted"] == false, "{name}");
    }
    assert!(!broker.log().contains("4111"));
    item
}

// FMR-1, FMR-3, FMR-10, FMR-11
#[test]
fn a_routing_failure_gives_an_error_message_and_a_report_that_a_handler_can_terminate() {
    let broker = Broker::start(Config::web(ORDERS).routing_failures().errors());
    let accepted = broker.post("/in", ORDER);
    assert_eq!(accepted["status"], "routed_as_error");
    let error = broker.take_one("errors");
    assert_common_properties(&broker, &error, &accepted);
    assert_eq!(promoted(&error, "ErrorReport.FailureCode"), "0xC0C01680");
    assert_eq!(promoted(&error, "ErrorReport.ReceivePortName"), "in");
    assert_eq!(promoted(&error, "ErrorReport.InboundTransportLocation"), "/in");
    assert_eq!(promoted(&error, "ErrorReport.FailureAdapter"), "HTTP");
    assert_eq!(error["context"].get("ErrorReport.SendPortName"), None);
    assert_eq!(error["context"].get("ErrorReport.OutboundTransportLocation"), None);
    assert!(broker.list(&[]).is_empty());

    let id = text(promoted(&error, "ErrorReport.RoutingFailureReportID"));
    let report = broker.json(&["show", id]);
    assert_eq!([&report["kind"], &report["state"]], ["report", "suspended"]);
    assert_eq!(report["failure"]["code"], "0xC0C01B4E");
    assert_eq!(promoted(&report, "Order.Id"), "A1");
    assert_eq!(broker.body(&report), b"");
    broker.fails(&["resume", id]);
    broker.ok(&["terminate", id]);
    assert!(broker.list(&["--kind", "report"]).is_empty());
}

// FMR-4, FMR-10
#[test]
fn a_failed_transmission_gives_one_error_message_after_its_retries() {
    let destination = Destination::scripted(|request| Reply::Text(500, request.text().into()));
    let settings = "route_failed_messages: true, retry: { tries: 2, delays: [1ms] }";
    let broker = Broker::start(Config::web(ORDERS).push("out", &destination, settings).errors());
    let accepted = broker.post("/in", ORDER);
    let error = broker.take_one("errors");
    let item = assert_common_properties(&broker, &error, &accepted);
    assert_eq!(promoted(&error, "ErrorReport.FailureCode"), "0x80131600");
    assert_eq!(promoted(&error, "ErrorReport.SendPortName"), "out");
    let address = promoted(&error, "ErrorReport.OutboundTransportLocation");
    assert_contains(text(address), &destination.url);
    assert_eq!(promoted(&error, "ErrorReport.FailureAdapter"), "HTTP");
    assert_eq!(promoted(&error, "ErrorReport.Attempts"), 3);
    assert_eq!(written(&error, "ErrorReport.ReceivePortName"), "in");
    assert_eq!(written(&error, "ErrorReport.InboundTransportLocation"), "/in");
    assert_eq!(error["context"].get("ErrorReport.RoutingFailureReportID"), None);
    // The destination's own words stay with the item.
    assert_eq!(item["failure"]["detail"], ORDER);
    assert!(!error["context"].to_string().contains("4111"));
    assert_eq!((broker.list(&[]).len(), destination.requests().len()), (0, 3));
}

// FMR-2, FMR-6, FMR-8
#[test]
fn one_flag_covers_every_location_and_handlers_choose_by_ordinary_filters() {
    let config = (Config::web(ORDERS).location("drop", "file: { folder: in }", ORDERS))
        .routing_failures()
        .pull("ordinary", ALL)
        .pull("by_port", r#"ErrorReport.ReceivePortName == "in""#)
        .pull("by_location", r#"ErrorReport.InboundTransportLocation == "/in""#)
        .pull("by_code", r#"ErrorReport.FailureCode == "0xC0C01680""#);
    let broker = Broker::start(config);
    broker.post("/in", "{posted");
    broker.write("in/order.json", "{dropped");
    let errors = broker.take("by_port", 2);
    assert_eq!(bodies(&errors), ["{posted", "{dropped"]);
    assert_eq!(promoted(&errors[1], "ErrorReport.FailureAdapter"), "FILE");
    assert_eq!(broker.take_one("by_location")["id"], errors[0]["id"]);
    assert!(broker.list(&[]).is_empty(), "no other port got one");
}

#[test]
fn the_error_message_of_an_unknown_type_has_no_message_type() {
    let broker = Broker::start(Config::web("pipeline: [xml]").routing_failures().errors());
    broker.post("/in", "not XML");
    assert_eq!(broker.take_one("errors")["context"].get("ErrorReport.MessageType"), None);
}

// FMR-2
#[test]
fn a_send_ports_flag_covers_its_backup() {
    let (primary, backup) = (Destination::answering(503), Destination::answering(400));
    let settings = format!("{ROUTES_AT_ONCE}, backup: {{ to: {{ {} }} }}", backup.transport());
    let broker = Broker::start(Config::web("").push("out", &primary, &settings).errors());
    broker.post("/in", "x");
    let error = broker.take_one("errors");
    assert_contains(text(promoted(&error, "ErrorReport.OutboundTransportLocation")), &backup.url);
    assert_eq!(promoted(&error, "ErrorReport.Attempts"), 2);
    broker.assert_empty("errors");
}

// FMR-1, FMR-2, FMR-21
#[test]
fn a_port_that_does_not_route_suspends_whatever_other_ports_do() {
    let destination = Destination::answering(400);
    let inbound =
        Broker::start(Config::web(ORDERS).push("out", &destination, ROUTES_AT_ONCE).errors());
    assert_eq!(inbound.post("/in", "{oops")["status"], "suspended");
    assert_eq!(inbound.await_item("in", "suspended")["resumable"], true);
    inbound.assert_empty("errors");

    let outbound =
        Broker::start(Config::web("").routing_failures().push("out", &destination, "").errors());
    outbound.post("/in", "x");
    assert_eq!(outbound.await_item("out", "suspended")["resumable"], true);
    outbound.assert_empty("errors");
}

// Scenario 4
#[test]
fn an_error_message_that_fails_is_suspended_and_never_wrapped_again() {
    let handler = Destination::answering(400);
    let config = Config::web(ORDERS).routing_failures();
    let broker = Broker::start(config.port(
        "errors",
        "exists ErrorReport.ErrorType",
        &handler.transport(),
        ROUTES_AT_ONCE,
    ));
    broker.post("/in", "{oops");
    let item = broker.await_item("errors", "suspended");
    assert_eq!((broker.list(&[]).len(), handler.requests().len()), (1, 1));
    assert_eq!(promoted(&broker.show(&item), "ErrorReport.Stage"), "disassemble");
    handler.answer(200);
    broker.resume(&item);
    broker.await_count("errors", "delivered", 1);
    assert_eq!(handler.bodies(), ["{oops", "{oops"]);
}

// Scenario 23
#[test]
fn with_nobody_to_take_the_error_message_the_original_is_suspended_once() {
    let broker = Broker::start(Config::web(ORDERS).routing_failures());
    assert_eq!(broker.post("/in", ORDER)["status"], "suspended");
    let item = broker.await_item("in", "suspended");
    assert_eq!(
        (&item["failure"]["code"], &item["resumable"]),
        (&json!("0xC0C01680"), &json!(true))
    );
    assert_eq!(broker.list(&["--kind", "report"])[0]["id"], item["report_id"]);
    broker.ok(&["terminate", text(&item["id"])]);
    assert!(broker.list(&[]).is_empty() && broker.list(&["--kind", "report"]).is_empty());
}

#[test]
fn a_suspended_message_that_fails_again_once_its_port_routes_becomes_an_error_message() {
    let broker = Broker::start(Config::web(ORDERS).errors());
    broker.post("/in", "{oops");
    broker.reload(Config::web(ORDERS).routing_failures().errors());
    broker.resume(&broker.await_item("in", "suspended"));
    assert_eq!(broker.take_one("errors")["body"], "{oops");
    assert!(broker.list(&[]).is_empty());
}

#[test]
fn a_non_resumable_message_can_be_read_and_terminated_but_not_resumed() {
    let broker = Broker::start(Config::web("pipeline: [json], on_failure: suspend_non_resumable"));
    assert_eq!(broker.post("/in", "{oops")["status"], "suspended");
    let item = broker.await_item("in", "suspended");
    assert_eq!(item["resumable"], false);
    assert_contains(&broker.fails(&["resume", text(&item["id"])]), "not resumable");
    assert_eq!(broker.body(&item), b"{oops");
    broker.ok(&["terminate", text(&item["id"])]);
}

// FMR-15, HTP-4
#[test]
fn a_refused_message_is_counted_and_leaves_neither_item_nor_error_message() {
    let settings = "pipeline: [{ json: { lines: true, recoverable: true } }], on_failure: refuse";
    let broker = Broker::start(Config::web(settings).routing_failures().pull("out", ALL).errors());
    let answer = Answer::to(broker.posting("/in").body("{}\n{oops"));
    assert_eq!(answer.headers["content-type"], "application/problem+json");
    assert_eq!(answer.expect(422)["stage"], "disassemble");
    assert!(broker.list(&[]).is_empty());
    assert_eq!(broker.json(&["status"])["locations"]["in/web"]["refused"], 1);
    until("the refusal in the log", || broker.log().contains("refused"));
}

#[test]
fn a_refused_file_stays_in_its_folder_and_holds_up_no_other() {
    let broker =
        Broker::start(Config::folder("pipeline: [json], on_failure: refuse").pull("out", ALL));
    broker.write("in/bad.json", "{oops");
    until("the refusal", || broker.json(&["status"])["locations"]["in/drop"]["refused"] == 1);
    broker.write("in/good.json", "{}");
    assert_eq!(broker.take_one("out")["body"], "{}");
    assert_eq!(broker.await_files("in", 1), ["bad.json"]);
    assert!(broker.list(&[]).is_empty());
}

// FMR-4, FMR-15
#[test]
fn a_file_that_the_adapter_fails_gives_an_error_message() {
    let broker = Broker::start(
        Config::folder("max_size: 1KiB").routing_failures().pull("out", ALL).errors(),
    );
    broker.write("in/large", "x".repeat(1025));
    let error = broker.take_one("errors");
    assert_eq!(promoted(&error, "ErrorReport.Stage"), "adapter");
    assert_eq!(error["body"], "x".repeat(1025));
}

// SND-3
#[test]
fn a_template_that_cannot_be_filled_fails_at_once_with_no_retry() {
    let to = "file: { folder: out, name: '{Order.Id}.json' }";
    let broker = Broker::start(
        Config::web(ORDERS).port("out", ALL, to, "route_failed_messages: true").errors(),
    );
    broker.post("/in", "{}");
    let error = broker.take_one("errors");
    assert_eq!(promoted(&error, "ErrorReport.Attempts"), 1);
    assert_contains(text(written(&error, "ErrorReport.Description")), "Order.Id");
}

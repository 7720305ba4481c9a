//! Context, filters and subscriptions.

use crate::support::*;

fn orders() -> Config {
    let promote = "{ Order.Region: /region, Order.Total: /total, Order.Due: /due }";
    Config::web(&format!("pipeline: [{{ json: {{ type: Order, promote: {promote} }} }}]"))
        .top("properties: { Order.Total: { type: decimal }, Order.Due: { type: datetime } }")
}

/// Posts an order, and says which of `ports` got it.
fn takers<'a>(broker: &Broker, ports: &[&'a str], order: Value) -> Vec<&'a str> {
    broker.post("/in", order.to_string());
    let got = |port: &&str| !broker.pull(port, json!({"wait": "0s", "lease": "10m"})).is_empty();
    ports.iter().copied().filter(got).collect()
}

// FLT-1, FLT-2, FLT-5, SUB-1
#[test]
fn every_matching_subscriber_gets_a_copy_and_values_compare_as_their_type() {
    let filters = [
        ("eq", "Order.Total == 100"),
        ("ne", "Order.Total != 100"),
        ("lt", "Order.Total < 100"),
        ("le", "Order.Total <= 100"),
        ("gt", "Order.Total > 100"),
        ("ge", "Order.Total >= 100"),
        ("has", "exists Order.Total"),
        ("mix", r#"Order.Region in ["EU", "UK"] and not (Order.Total > 50 or exists Order.Due)"#),
    ];
    let config = filters.iter().fold(orders(), |config, (name, filter)| config.pull(name, filter));
    let (broker, ports) = (Broker::start(config), filters.map(|(name, _)| name));
    let of = |order| takers(&broker, &ports, order);
    assert_eq!(of(json!({"total": "100.00"})), ["eq", "le", "ge", "has"]);
    assert_eq!(of(json!({"total": 20, "region": "UK"})), ["ne", "lt", "le", "has", "mix"]);
    assert_eq!(of(json!({"total": 1000, "region": "EU"})), ["ne", "gt", "ge", "has"]);
    // An absent property fails every comparison, `!=` included.
    assert_eq!(of(json!({"region": "EU", "total": null})), ["mix"]);
}

// FLT-7
#[test]
fn strings_compare_by_case_unless_the_port_ignores_it() {
    let filter = r#"Order.Region == "EU""#;
    let config =
        orders().pull("exact", filter).port("any", filter, "pull: {}", "ignore_case: true");
    let broker = Broker::start(config);
    assert_eq!(takers(&broker, &["exact", "any"], json!({"region": "EU"})), ["exact", "any"]);
    assert_eq!(takers(&broker, &["exact", "any"], json!({"region": "eu"})), ["any"]);
}

// CTX-5
#[test]
fn times_are_promoted_in_utc() {
    let broker = Broker::start(orders().pull("out", r#"Order.Due == "2030-01-01T10:00:00Z""#));
    for due in ["2030-01-01T12:00:00+02:00", "2030-01-01T10:00:00"] {
        broker.post("/in", json!({"due": due}).to_string());
        assert_eq!(promoted(&broker.take_one("out"), "Order.Due"), "2030-01-01T10:00:00Z");
    }
}

// CTX-2
#[test]
fn a_value_too_long_or_of_the_wrong_type_fails_the_message_and_names_the_property() {
    let broker = Broker::start(orders().routing_failures().pull("out", ALL).errors());
    let longest = json!({"region": "é".repeat(256)});
    assert_eq!(broker.post("/in", longest.to_string())["status"], "published");
    let too_long = (json!({"region": "é".repeat(257)}), "Order.Region");
    for (order, property) in [too_long, (json!({"total": "plenty"}), "Order.Total")] {
        broker.post("/in", order.to_string());
        let error = broker.take_one("errors");
        let description = text(written(&error, "ErrorReport.Description"));
        assert_contains(description, property);
        assert!(!description.contains("plenty") && !description.contains('é'), "{description}");
    }
}

// CTX-1, CTX-9, CTX-10, CTX-14
#[test]
fn a_message_says_where_it_came_in_and_only_promoted_properties_route() {
    let by_location = r#"BTS.ReceiveLocationName == "web""#;
    let broker = Broker::start(Config::web("").pull("out", ALL).pull("by_location", by_location));
    Answer::to(broker.posting("/in").header("Content-Type", "text/csv").body("a,b")).expect(202);
    let message = broker.take_one("out");
    assert_eq!(promoted(&message, "BTS.ReceivePortName"), "in");
    assert_eq!(promoted(&message, "BTS.InboundTransportLocation"), "/in");
    assert_eq!(promoted(&message, "BTS.InboundTransportType"), "HTTP");
    assert_eq!(promoted(&message, "BTS.InterchangeSequenceNumber"), 1);
    assert!(promoted(&message, "BTS.ReceivePortID").is_string());
    assert_eq!(written(&message, "BTS.ReceiveLocationName"), "web");
    assert_eq!(written(&message, "HTTP.ContentType"), "text/csv");
    assert_eq!(message["context"].get("BTS.MessageType"), None);
    broker.assert_empty("by_location");
}

// Scenario 3
#[test]
fn a_senders_own_headers_change_neither_routing_nor_the_ladder() {
    let destination = Destination::answering(503);
    let retry = "retry: { tries: 1, delays: [1ms] }";
    let broker = Broker::start(Config::web("").push("out", &destination, retry).errors());
    let request = (broker.posting("/in").body("x"))
        .header("Waybill-Attempt", "99")
        .header("BTS.ReceivePortName", "other")
        .header("ErrorReport.ErrorType", "FailedMessage")
        .header("Authorization", "Bearer partner-secret")
        .header("Cookie", "session=partner-secret");
    Answer::to(request).expect(202);
    let item = broker.show(&broker.await_item("out", "suspended"));
    assert_eq!(destination.headers("waybill-attempt"), ["1", "2"]);
    assert_eq!(promoted(&item, "BTS.ReceivePortName"), "in");
    assert!(!item.to_string().contains("partner-secret"), "{item:#}");
    broker.assert_empty("errors");
}

// FLT-8, SUB-3, SUB-4
#[test]
fn a_port_with_no_filter_or_not_enlisted_attracts_nothing() {
    let broker = Broker::start(
        "
        receive_ports: { in: { locations: { web: { from: { http: { path: /in } } } } } }
        send_ports:
          unfiltered: { to: { pull: {} } }
          bound: { filter: exists BTS.ReceivePortName, to: { pull: {} }, state: unenlisted }",
    );
    assert_eq!(broker.post("/in", "first")["status"], "suspended");
    broker.ok(&["start", "bound"]);
    assert_eq!(broker.post("/in", "second")["status"], "published");
    assert_eq!(broker.take_one("bound")["body"], "second");
    broker.assert_empty("unfiltered");
}

// SUB-4
#[test]
fn a_stopped_port_holds_its_messages_through_reload_and_restart_then_sends_them_in_order() {
    let destination = Destination::answering(200);
    let config = Config::web("pipeline: [lines]").push("out", &destination, "concurrency: 1");
    let mut broker = Broker::start(&config);
    broker.ok(&["stop", "out"]);
    broker.post("/in", "1\n2\n3");
    broker.reload(&config);
    broker.restart();
    broker.post("/in", "4");
    assert_eq!((broker.count("out", "held"), destination.requests().len()), (4, 0));
    broker.ok(&["start", "out"]);
    broker.await_count("out", "delivered", 4);
    assert_eq!(destination.bodies(), ["1", "2", "3", "4"]);
}

// Scenario 21, SUB-2
#[test]
fn a_message_that_no_filter_matches_is_suspended_and_resumes_once_one_does() {
    let broker = Broker::start(orders());
    let answer = broker.post("/in", r#"{"region": "EU"}"#);
    assert_eq!((&answer["status"], broker.count("in", "suspended")), (&json!("suspended"), 1));
    let item = broker.await_item("in", "suspended");
    assert_eq!(
        (&item["failure"]["code"], &item["failure"]["stage"]),
        (&json!("0xC0C01680"), &json!("route"))
    );

    broker.resume(&item);
    assert_eq!(broker.await_item("in", "suspended")["id"], item["id"]);
    assert_eq!(broker.list(&["--kind", "report"]).len(), 1);

    broker.reload(orders().pull("out", r#"Order.Region == "EU""#));
    broker.resume(&item);
    assert_eq!(broker.take_one("out")["id"], answer["id"]);
    assert!(broker.list(&[]).is_empty() && broker.list(&["--kind", "report"]).is_empty());
}

//! How long closed items are kept.

use crate::support::*;

fn is_kept(broker: &Broker, item: &Value) -> bool {
    broker.run(&["show", text(&item["id"])]).code == 0
}

#[test]
fn a_delivered_message_leaves_a_record_without_its_body() {
    let broker = Broker::start(Config::web("").pull("out", ALL));
    broker.post("/in", "hello");
    let item = broker.show(&broker.take_one("out"));
    assert_eq!(history(&item), ["received", "delivered"]);
    assert_eq!(promoted(&item, "BTS.ReceivePortName"), "in");
    broker.fails(&["show", text(&item["id"]), "--body"]);
}

#[test]
fn closed_items_go_with_age_and_open_ones_never() {
    let config = Config::web("pipeline: [json]").pull("out", ALL);
    let broker = Broker::start(&config);
    let [suspended, terminated, delivered] =
        ["{open", "{closed", "{}"].map(|body| broker.post("/in", body));
    broker.take("out", 1);
    broker.ok(&["terminate", text(&terminated["id"])]);
    assert_eq!(broker.body(&terminated), b"{closed");
    broker.reload(config.top("history: { keep: 100ms }"));
    until("both to go", || !is_kept(&broker, &delivered) && !is_kept(&broker, &terminated));
    assert_eq!(broker.body(&suspended), b"{open");
}

#[test]
fn the_report_of_a_routed_failure_goes_with_age_and_that_of_a_suspended_one_stays() {
    let config = Config::web("").errors().top("history: { keep: 100ms }");
    let broker = Broker::start(&config);
    broker.post("/in", "suspended");
    broker.reload(config.routing_failures());
    broker.post("/in", "routed");
    let report = eventually("one report", || {
        <[Value; 1]>::try_from(broker.list(&["--kind", "report"])).ok()
    });
    assert_eq!(report[0]["id"], broker.await_item("in", "suspended")["report_id"]);
    assert_eq!(broker.take_one("errors")["body"], "routed");
}

#[test]
fn past_the_size_limit_the_oldest_records_go_first() {
    let config = Config::web("pipeline: [lines]").pull("out", ALL);
    let broker = Broker::start(config.top("history: { max_size: 64KiB }"));
    broker.post("/in", numbered_lines(3000));
    let messages = broker.take("out", 3000);
    until("the older records to go", || !is_kept(&broker, &messages[1000]));
    assert!(!is_kept(&broker, &messages[0]) && is_kept(&broker, &messages[2999]));
}

#[test]
fn a_purge_removes_the_body_at_once() {
    let broker = Broker::start(Config::web(""));
    let accepted = broker.post("/in", vec![b'x'; 2 << 20]);
    broker.await_files("data/blobs", 1);
    broker.ok(&["terminate", text(&accepted["id"]), "--purge"]);
    assert_eq!(broker.show(&accepted)["state"], "terminated");
    broker.fails(&["show", text(&accepted["id"]), "--body"]);
    broker.await_files("data/blobs", 0);
}

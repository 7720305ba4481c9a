//! Pull consumers and their leases.

use crate::support::*;

fn pulled(settings: &str) -> Broker {
    Broker::start(Config::web("pipeline: [lines]").port("out", ALL, "pull: {}", settings))
}

#[test]
fn one_request_acknowledges_the_last_messages_and_gets_the_next() {
    let broker = pulled("");
    broker.post("/in", "1\n2\n3");
    let first = broker.pull("out", json!({"max": 2}));
    assert_eq!(bodies(&first), ["1", "2"]);
    let receipts = [&first[0]["receipt"], &first[1]["receipt"]];
    assert_eq!(bodies(&broker.pull("out", json!({"ack": receipts}))), ["3"]);
    broker.assert_empty("out");
    assert_eq!((broker.count("out", "delivered"), broker.count("out", "active")), (2, 1));
}

#[test]
fn a_waiting_consumer_gets_a_message_that_arrives_meanwhile() {
    let broker = pulled("");
    std::thread::scope(|scope| {
        let consumer = scope.spawn(|| broker.pull("out", json!({"wait": "20s"})));
        broker.post("/in", "hello");
        assert_eq!(bodies(&consumer.join().unwrap()), ["hello"]);
    });
}

#[test]
fn a_lease_that_runs_out_spends_an_attempt_and_voids_its_receipt() {
    let broker = pulled("retry: { delays: [1ms] }");
    broker.post("/in", "hello");
    let first = broker.pull("out", json!({"lease": "100ms"}));
    let second = broker.lease("out", 1);
    assert_eq!((&second[0]["id"], &second[0]["attempt"]), (&first[0]["id"], &json!(2)));
    broker.ack("out", &first);
    assert_eq!(broker.count("out", "active"), 1);
    broker.ack("out", &second);
    assert_eq!(broker.count("out", "delivered"), 1);
}

#[test]
fn a_consumers_failure_is_retried_unless_it_is_permanent() {
    let broker = pulled("retry: { delays: [1ms] }");
    broker.post("/in", "hello");
    broker.fail("out", &broker.lease("out", 1)[0], "busy", false);
    broker.fail("out", &broker.lease("out", 1)[0], "no such account", true);
    let item = broker.await_item("out", "suspended");
    assert_eq!(
        (&item["attempts"], &item["failure"]["detail"]),
        (&json!(2), &json!("no such account"))
    );
    assert!(!broker.log().contains("no such account"));
}

#[test]
fn a_pulled_message_that_fails_goes_to_the_backup() {
    let broker =
        pulled("retry: { delays: [] }, backup: { to: { file: { folder: spare, name: x } } }");
    broker.post("/in", "hello");
    broker.fail("out", &broker.lease("out", 1)[0], "busy", false);
    broker.await_count("out", "delivered", 1);
    assert_eq!(broker.read("spare/x"), "hello");
}

#[test]
fn after_a_kill_a_leased_message_comes_again_and_an_acknowledged_one_does_not() {
    let mut broker = pulled("retry: { delays: [] }");
    broker.post("/in", "done\nleased");
    let messages = broker.lease("out", 2);
    broker.ack("out", &messages[..1]);
    broker.restart();
    assert_eq!(broker.take_one("out")["id"], messages[1]["id"]);
    assert!(broker.list(&[]).is_empty());
}

#[test]
fn a_message_terminated_under_a_lease_stays_terminated() {
    let broker = pulled("retry: { delays: [1ms] }");
    broker.post("/in", "hello");
    let message = broker.lease("out", 1).remove(0);
    broker.ok(&["terminate", text(&message["id"])]);
    broker.fail("out", &message, "busy", false);
    assert_eq!(broker.show(&message)["state"], "terminated");
}

#[test]
fn bytes_that_are_not_text_come_as_base64() {
    let broker = Broker::start(Config::web("").pull("out", ALL));
    broker.post("/in", vec![0xFF, 0x00, 0xFE]);
    let message = broker.take_one("out");
    assert_eq!((message.get("body"), &message["body_base64"]), (None, &json!("/wD+")));
}

#[test]
fn a_bad_pull_request_is_told_what_is_wrong() {
    let broker = pulled("");
    broker.post_json("/pull/nowhere", &json!({})).expect(404);
    let problem = broker.post_json("/pull/out", &json!({"maximum": 1})).expect(400);
    assert_contains(text(&problem["detail"]), "maximum");
    broker.post_json("/pull/out", &json!({"wait": "soon"})).expect(400);
}

#[test]
fn a_consumer_holds_no_more_than_the_ports_concurrency() {
    let broker = Broker::start(Config::web("pipeline: [lines]").port(
        "out",
        ALL,
        "pull: {}",
        "concurrency: 2",
    ));
    broker.post("/in", numbered_lines(5));
    let held = broker.pull("out", json!({}));
    assert_eq!((held.len(), broker.pull("out", json!({})).len()), (2, 0));
    broker.ack("out", &held);
    assert_eq!(broker.pull("out", json!({})).len(), 2);
}

#[test]
fn a_leased_message_is_not_blamed_for_crashes() {
    let mut broker =
        Broker::start(Config::web("").port("out", ALL, "pull: {}", "retry: { delays: [] }"));
    broker.post("/in", "innocent");
    for _ in 0..3 {
        broker.lease("out", 1);
        broker.restart();
    }
    assert_eq!(broker.take_one("out")["attempt"], 4);
}

//! Ordered delivery. A message is a JSON line with a key and a number, and is named as in `A1`.

mod stress;

use crate::support::*;

const KEYED: &str = "pipeline: [{ json: { lines: true, promote: { M.Key: /key } } }]";
const BY_KEY: &str = "ordered: { key: M.Key }";

fn line(key: &str, number: usize) -> String {
    format!("{}\n", json!({"key": key, "number": number}))
}

fn key_and_number(body: &str) -> (String, usize) {
    let message: Value = serde_json::from_str(body).unwrap();
    (text(&message["key"]).to_owned(), message["number"].as_u64().unwrap() as usize)
}

fn name(body: &str) -> String {
    let (key, number) = key_and_number(body);
    format!("{key}{number}")
}

/// The pull port `out` with these settings and these messages, and `errors`.
fn start(settings: &str, names: &[&str]) -> Broker {
    let broker = Broker::start(Config::web(KEYED).port("out", ALL, "pull: {}", settings).errors());
    post(&broker, names);
    broker
}

fn post(broker: &Broker, names: &[&str]) {
    let lines = names.iter().map(|name| line(&name[..1], name[1..].parse().unwrap()));
    broker.post("/in", lines.collect::<String>());
}

/// Leases the messages whose turn it is, which must be these and no others.
#[track_caller]
fn turn_of(broker: &Broker, names: &[&str]) -> Vec<Value> {
    let mut messages = broker.lease("out", names.len());
    messages.sort_by_key(|message| name(text(&message["body"])));
    assert_eq!(bodies(&messages).into_iter().map(name).collect::<Vec<_>>(), names);
    broker.assert_empty("out");
    messages
}

#[track_caller]
fn pass(broker: &Broker, names: &[&str]) {
    broker.ack("out", &turn_of(broker, names));
}

/// Fails the one message whose turn it is, for good.
#[track_caller]
fn reject(broker: &Broker, name: &str) {
    broker.fail("out", &turn_of(broker, &[name])[0], "no", true);
}

// SND-5
#[test]
fn a_port_sends_one_at_a_time_and_later_messages_wait_while_one_retries() {
    let destination = Destination::replying(&[Reply::Status(503), Reply::Status(200)]);
    let settings = "ordered: true, concurrency: 8, retry: { delays: [100ms] }";
    let broker = Broker::start(Config::web(KEYED).push("out", &destination, settings));
    post(&broker, &["A1", "B1", "C1"]);
    broker.await_count("out", "delivered", 3);
    let sent: Vec<_> = destination.bodies().iter().map(|body| name(body)).collect();
    assert_eq!(sent, ["A1", "A1", "B1", "C1"]);
}

// SND-5
#[test]
fn an_ordered_port_cannot_have_a_backup() {
    let settings = "ordered: true, backup: { to: { file: { folder: out } } }";
    let project = Project::new(Config::web("").port("out", ALL, "pull: {}", settings));
    assert_contains(&project.fails(&["check"]), "backup");
}

// Scenario 35, SND-6, BET-8
#[test]
fn a_failed_message_holds_up_its_own_key_until_it_is_resumed_or_terminated() {
    let mut broker = start(BY_KEY, &["A1", "A2"]);
    reject(&broker, "A1");
    post(&broker, &["B1", "A3", "B2"]);
    pass(&broker, &["B1"]);
    broker.restart();
    pass(&broker, &["B2"]);
    assert_eq!(broker.count("out", "waiting"), 2);
    assert_eq!(broker.show(&broker.list(&["--state", "waiting"])[0])["attempts"], 0);

    broker.resume(&broker.await_item("out", "suspended"));
    pass(&broker, &["A1"]);
    reject(&broker, "A2");
    broker.assert_empty("out");
    broker.ok(&["terminate", text(&broker.await_item("out", "suspended")["id"])]);
    pass(&broker, &["A3"]);
}

#[test]
fn terminating_a_message_that_waits_for_its_turn_lets_no_other_pass() {
    let broker = start(BY_KEY, &["A1", "A2", "A3", "A4"]);
    let head = turn_of(&broker, &["A1"]);
    let second = broker.list(&[]).into_iter().find(|item| broker.body(item).ends_with(b"2}"));
    broker.ok(&["terminate", text(&second.unwrap()["id"])]);
    broker.assert_empty("out");
    broker.ack("out", &head);
    pass(&broker, &["A3"]);
    pass(&broker, &["A4"]);
}

// FMR-25, SND-6
#[test]
fn a_port_that_continues_leaves_a_gap_that_cannot_be_resumed() {
    let broker = start("ordered: { on_failure: continue }", &["A1", "A2"]);
    reject(&broker, "A1");
    pass(&broker, &["A2"]);
    assert_eq!(broker.await_item("out", "suspended")["resumable"], false);
}

// AMB-15
#[test]
fn a_routed_failure_also_stays_at_the_head_of_its_key() {
    let broker = start(&format!("{BY_KEY}, route_failed_messages: true"), &["A1", "A2"]);
    reject(&broker, "A1");
    assert_eq!(name(text(&broker.take_one("errors")["body"])), "A1");
    broker.assert_empty("out");
    broker.resume(&broker.await_item("out", "suspended"));
    pass(&broker, &["A1"]);
    pass(&broker, &["A2"]);
}

// SND-7
#[test]
fn a_bad_document_in_a_response_does_not_stop_the_port() {
    let destination = Destination::replying(&[Reply::Text(200, "1\n{\n".into())]);
    let responses = "two_way: { pipeline: [{ json: { lines: true, recoverable: true } }] }";
    let config =
        Config::web(KEYED).push("out", &destination, &format!("ordered: true, {responses}"));
    let broker = Broker::start(config.pull("answers", "exists BTS.SPName"));
    post(&broker, &["A1", "A2"]);
    assert_eq!(bodies(&broker.take("answers", 2)), ["1", "1"]);
    assert_eq!(broker.count("out", "suspended"), 2);
}

#[test]
fn more_followers_than_fit_in_memory_hold_up_no_other_key_once_their_head_has_failed() {
    let broker = start(BY_KEY, &["A0"]);
    let head = turn_of(&broker, &["A0"]);
    broker.post("/in", (1..=9000).map(|number| line("A", number)).collect::<String>());
    post(&broker, &["B1"]);
    broker.fail("out", &head[0], "no", true);
    pass(&broker, &["B1"]);
    broker.resume(&broker.await_item("out", "suspended"));
    ["A0", "A1", "A2"].into_iter().for_each(|name| pass(&broker, &[name]));
}

// FMR-26
#[test]
fn an_ordered_location_publishes_in_order_and_can_suspend_for_good() {
    let config =
        Config::folder("ordered: true, on_failure: suspend_non_resumable, pipeline: [json]");
    let project = Project::new(config.pull("out", ALL));
    let large = format!("\"{}\"", "x".repeat(2 << 20));
    for (number, body) in [&large, "{", "3", "4"].into_iter().enumerate() {
        project.write(&format!("in/{number}.json"), body);
    }
    let broker = project.start();
    assert!(bodies(&broker.take("out", 3)) == [&large, "3", "4"]);
    assert_eq!(broker.await_item("in", "suspended")["resumable"], false);
}

//! Sending over HTTP: the ladder, the backup, and resuming what is left.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::support::*;

const NO_RETRY: &str = "retry: { delays: [] }";

fn sending(destination: &Destination, settings: &str) -> Broker {
    let broker = Broker::start(Config::web("").push("out", destination, settings));
    broker.post("/in", "hello");
    broker
}

/// The whole seconds between a waiting item's last failure and its next attempt.
fn delay(broker: &Broker) -> i64 {
    let item = broker.show(&broker.await_item("out", "waiting"));
    let time = |value: &Value| text(value).parse::<Timestamp>().unwrap();
    let failed = item["history"].as_array().unwrap().last().unwrap();
    time(&item["due"]).duration_since(time(&failed["time"])).as_secs()
}

// HTP-7
#[test]
fn a_request_carries_the_body_and_its_templates_escaped_for_their_place() {
    let destination = Destination::answering(204);
    let url = format!("'{}/orders/{{Order.Id}}?q={{body:/note}}'", destination.url);
    let to = format!("http: {{ url: {url}, method: PUT, headers: {{ X-Order: '{{Order.Id}}' }} }}");
    let pipeline = "pipeline: [{ json: { promote: { Order.Id: /id } } }]";
    let broker = Broker::start(Config::web(pipeline).port("out", ALL, &to, ""));
    let order = r#"{"id": "a/b", "note": "x&y=z"}"#;
    Answer::to(broker.posting("/in").header("Content-Type", "application/json").body(order))
        .expect(202);
    broker.await_count("out", "delivered", 1);
    let request = &destination.requests()[0];
    assert_eq!([&request.method, &request.target], ["PUT", "/orders/a%2Fb?q=x%26y%3Dz"]);
    assert_eq!((request.text(), request.headers["x-order"].as_str()), (order, "a/b"));
    assert_eq!(request.headers["content-type"], "application/json");
}

// SND-1
#[test]
fn by_default_a_retry_is_five_minutes_away() {
    assert_eq!(delay(&sending(&Destination::answering(503), "")), 300);
}

#[test]
fn a_longer_retry_after_is_honoured() {
    let destination = Destination::replying(&[Reply::Header(429, "Retry-After: 900")]);
    assert_eq!(delay(&sending(&destination, "retry: { delays: [1ms] }")), 900);
}

// Scenario 7, SND-1
#[test]
fn a_permanent_refusal_is_parked_at_once_and_an_outage_climbs_the_ladder() {
    let (refusing, down) = (Destination::answering(400), Destination::answering(503));
    let retry = "retry: { delays: [1ms] }";
    let broker = Broker::start(
        Config::web("").push("refusing", &refusing, retry).push("down", &down, retry),
    );
    broker.post("/in", "hello");
    assert_eq!(broker.await_item("refusing", "suspended")["attempts"], 1);
    assert_eq!(broker.await_item("down", "suspended")["attempts"], 4);
    assert_eq!(refusing.requests().len(), 1);
    assert_eq!(down.headers("waybill-attempt"), ["1", "2", "3", "4"]);
    assert_eq!(BTreeSet::from_iter(down.headers("idempotency-key")).len(), 1);
    assert_ne!(down.headers("idempotency-key")[0], refusing.headers("idempotency-key")[0]);
}

// SND-2
#[test]
fn the_backup_has_its_own_retries_and_a_resume_starts_again_on_the_primary() {
    let (primary, backup) = (Destination::answering(503), Destination::answering(503));
    let retry = |tries| format!("retry: {{ tries: {tries}, delays: [1ms] }}");
    let settings =
        format!("{}, backup: {{ to: {{ {} }}, {} }}", retry(1), backup.transport(), retry(2));
    let broker = sending(&primary, &settings);
    let item = broker.await_item("out", "suspended");
    assert_eq!((primary.requests().len(), backup.requests().len()), (2, 3));
    backup.answer(200);
    broker.resume(&item);
    broker.await_count("out", "delivered", 1);
    assert_eq!((primary.requests().len(), backup.requests().len()), (4, 4));
}

// Scenario 37, HTP-8
#[test]
fn a_destination_that_hangs_leaves_the_attempt_in_doubt_and_gets_the_same_key_again() {
    let destination = Destination::replying(&[Reply::Hang, Reply::Status(200)]);
    let to = format!("http: {{ url: '{}', timeout: 1s }}", destination.url);
    let broker = Broker::start(Config::web("").port("out", ALL, &to, "retry: { delays: [1ms] }"));
    let accepted = broker.post("/in", "hello");
    broker.await_count("out", "delivered", 1);
    assert_eq!(broker.show(&accepted)["history"][1]["failure"]["in_doubt"], true);
    let keys = destination.headers("idempotency-key");
    assert_eq!(keys[0], keys[1]);
}

#[test]
fn a_message_in_doubt_goes_to_the_backup_only_by_choice() {
    let (primary, backup) = (Destination::replying(&[Reply::Close]), Destination::answering(200));
    let settings = format!("{NO_RETRY}, backup: {{ to: {{ {} }} }}", backup.transport());
    assert_eq!(sending(&primary, &settings).await_item("out", "suspended")["in_doubt"], true);
    assert!(backup.requests().is_empty());
    sending(&primary, &format!("{settings}, in_doubt: backup")).await_count("out", "delivered", 1);
    assert_eq!(backup.bodies(), ["hello"]);
}

// Scenario 6
#[test]
fn a_largest_body_that_fails_with_ten_megabytes_of_text_is_parked_with_the_text_cut() {
    let destination = Destination::replying(&[Reply::Text(400, "é".repeat(5 << 20))]);
    let broker = Broker::start(Config::web("max_size: 4MiB").push("out", &destination, ""));
    broker.post("/in", vec![b'x'; 4 << 20]);
    let item = broker.await_item("out", "suspended");
    let detail = text(&item["failure"]["detail"]);
    assert!(detail.len() < 10_000 && detail.ends_with("[cut]"), "{} bytes", detail.len());
    assert_eq!(broker.body(&item).len(), 4 << 20);
}

// Scenario 8
#[test]
fn a_restart_during_a_delay_keeps_its_time_and_its_count() {
    let destination = Destination::answering(503);
    let mut broker = sending(&destination, "retry: { tries: 1, delays: [1ms, 8m] }");
    let waiting = eventually("the second rung", || {
        broker.list(&["--state", "waiting"]).pop().filter(|item| item["attempts"] == 2)
    });
    broker.restart();
    assert_eq!(broker.list(&[]), [waiting]);
    assert_eq!(destination.requests().len(), 2);
}

// Scenario 8
#[test]
fn a_retry_that_was_waiting_at_a_restart_fires_and_not_early() {
    let destination = Destination::replying(&[Reply::Status(503), Reply::Status(200)]);
    let began = Instant::now();
    let mut broker = sending(&destination, "retry: { delays: [2s] }");
    until("the first failure", || broker.log().contains("answered 503"));
    broker.restart();
    broker.await_count("out", "delivered", 1);
    assert!(began.elapsed() >= Duration::from_secs(2));
    assert_eq!(destination.headers("waybill-attempt")[..2], ["1", "2"]);
}

// Scenario 11
#[test]
fn a_thousand_resumed_messages_keep_their_bytes_context_and_ids_and_get_a_fresh_ladder() {
    let destination = Destination::answering(503);
    let config = Config::web("pipeline: [lines]").push(
        "out",
        &destination,
        "retry: { tries: 1, delays: [1ms] }",
    );
    let broker = Broker::start(config);
    broker.post("/in", numbered_lines(1000));
    broker.await_count("out", "suspended", 1000);
    let sent = |requests: &[Request]| -> BTreeSet<_> {
        let pair = |sent: &Request| (sent.headers["idempotency-key"].clone(), sent.body.clone());
        requests.iter().map(pair).collect()
    };
    let before = broker.show(&broker.list(&["--limit", "1"])[0]);

    assert_eq!(broker.json(&["resume", "--all", "--unchecked", "--yes"])["count"], 1000);
    broker.await_count("out", "suspended", 1000);
    let requests = destination.requests();
    assert_eq!((requests.len(), sent(&requests).len()), (4000, 1000));
    assert_eq!(sent(&requests[..2000]), sent(&requests[2000..]));
    let after = broker.show(&before);
    assert_eq!(
        (&after["context"], &after["message_id"]),
        (&before["context"], &before["message_id"])
    );
    let ladder = ["failed", "failed", "suspended"];
    assert_eq!(history(&after), [&["received"], &ladder[..], &["resumed"], &ladder].concat());
}

// Scenario 12
#[test]
fn a_resume_calls_only_the_subscriber_that_failed() {
    let (a, b) = (Destination::answering(200), Destination::answering(400));
    let broker = Broker::start(Config::web("").push("a", &a, "").push("b", &b, ""));
    broker.post("/in", "hello");
    let item = broker.await_item("b", "suspended");
    broker.await_count("a", "delivered", 1);
    b.answer(200);
    broker.ok(&["resume", text(&item["message_id"])]);
    broker.await_count("b", "delivered", 1);
    assert_eq!((a.requests().len(), b.requests().len()), (1, 2));
}

#[test]
fn a_resume_respects_a_stopped_port() {
    let destination = Destination::replying(&[Reply::Status(400), Reply::Status(200)]);
    let broker = sending(&destination, "");
    let item = broker.await_item("out", "suspended");
    broker.ok(&["stop", "out"]);
    broker.resume(&item);
    assert_eq!((broker.count("out", "held"), destination.requests().len()), (1, 1));
    broker.ok(&["start", "out"]);
    broker.await_count("out", "delivered", 1);
}

#[test]
fn a_port_makes_as_many_attempts_at_once_as_its_concurrency() {
    let destination = Destination::replying(&[Reply::Hang]);
    let broker =
        Broker::start(Config::web("pipeline: [lines]").push("out", &destination, "concurrency: 3"));
    broker.post("/in", numbered_lines(10));
    destination.await_requests(3);
    assert_eq!((broker.count("out", "active"), broker.count("out", "ready")), (3, 7));
}

#[test]
fn a_waiting_retry_holds_up_no_other_message() {
    let destination = Destination::replying(&[Reply::Status(503), Reply::Status(200)]);
    let broker = sending(&destination, "concurrency: 1");
    broker.post("/in", "next");
    broker.await_count("out", "delivered", 1);
    assert_eq!(broker.count("out", "waiting"), 1);
}

#[test]
fn terminating_a_message_that_runs_alone_after_crashes_frees_the_other_ports() {
    let hanging = Destination::replying(&[Reply::Hang]);
    let config = Config::web("").push("stuck", &hanging, "retry: { first_tries: 9 }");
    let mut broker =
        Broker::start(config.port("files", ALL, "file: { folder: out }", "state: stopped"));
    broker.post("/in", "hello");
    for attempt in 1..=2 {
        hanging.await_requests(attempt);
        broker.restart();
    }
    hanging.await_requests(3);
    broker.ok(&["start", "files"]);
    broker.ok(&["terminate", "--queue", "stuck", "--yes"]);
    broker.await_files("out", 1);
}

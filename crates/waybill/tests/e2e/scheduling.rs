//! Service windows and priorities.

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

/// A window that opens so many seconds from now, for an hour, by clocks that are nine hours ahead of UTC.
fn window(opens_in: i64) -> String {
    let clock = |seconds: i64| {
        (Timestamp::now() + SignedDuration::from_secs(9 * 3600 + seconds)).strftime("%H:%M:%S")
    };
    let (from, to) = (clock(opens_in), clock(opens_in + 3600));
    format!("window: {{ from: '{from}', to: '{to}', zone: Asia/Tokyo }}")
}

// SND-4
#[test]
fn messages_wait_outside_the_window_and_go_when_it_opens() {
    let destination = Destination::answering(200);
    let broker = Broker::start(Config::web("").push("out", &destination, &window(3600)));
    broker.post("/in", "a");
    assert_eq!(broker.await_item("out", "waiting")["attempts"], 0);
    assert_eq!(broker.count("out", "waiting"), 1);
    broker.reload(Config::web("").push("out", &destination, &window(2)));
    broker.await_count("out", "delivered", 1);
}

// SND-4
#[test]
fn the_backup_keeps_a_window_of_its_own() {
    let (primary, backup) = (Destination::answering(400), Destination::answering(200));
    let config = |opens_in| {
        let settings =
            format!("backup: {{ to: {{ {} }}, {} }}", backup.transport(), window(opens_in));
        Config::web("").push("out", &primary, &settings)
    };
    let broker = Broker::start(config(3600));
    broker.post("/in", "a");
    assert_eq!(broker.await_item("out", "waiting")["attempts"], 1);
    assert!(backup.requests().is_empty());
    broker.reload(config(-60));
    broker.await_count("out", "delivered", 1);
    assert_eq!((primary.requests().len(), backup.requests().len()), (1, 1));
}

// SND-4
#[test]
fn a_location_takes_nothing_outside_its_window_or_its_dates() {
    let config = |window: &str| {
        let folder = "file: { folder: in, settle: 20ms }";
        Config::web(window).location("drop", folder, window).pull("out", ALL)
    };
    let broker = Broker::start(config(&window(3600)));
    broker.write("in/a.txt", "a");
    Answer::to(broker.posting("/in").body("b")).expect(503);
    broker.reload(config(&window(-60).replace(" }", ", stop_date: 2001-01-01 }")));
    Answer::to(broker.posting("/in").body("b")).expect(503);
    broker.assert_empty("out");
    broker.reload(config(&window(-60)));
    assert_eq!(broker.take_one("out")["body"], "a");
    broker.post("/in", "b");
}

// SUB-6, BET-11
#[test]
fn a_low_priority_makes_one_attempt_at_a_time_while_a_higher_one_has_a_backlog() {
    let [high, low] = [(); 2].map(|()| Destination::replying(&[Reply::Hang]));
    let config = Config::web("pipeline: [lines]")
        .push("high", &high, "priority: 1, concurrency: 1")
        .push("low", &low, "priority: 9, concurrency: 4, state: stopped");
    let broker = Broker::start(config);
    broker.post("/in", numbered_lines(10));
    broker.ok(&["start", "low"]);
    low.await_requests(1);
    assert_eq!(broker.count("low", "active"), 1);
    broker.ok(&["stop", "high"]);
    broker.await_count("low", "active", 4);
}

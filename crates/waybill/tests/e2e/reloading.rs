//! Changing the configuration under queued messages.

use rustix::process::Signal;

use crate::support::*;

const LINES: &str = "pipeline: [lines]";

// Scenario 19
#[test]
fn a_backlog_goes_to_the_corrected_url() {
    let (wrong, right) = (Destination::answering(404), Destination::answering(200));
    let config = |to| Config::web(LINES).push("out", to, "retry: { tries: 1000, delays: [100ms] }");
    let broker = Broker::start(config(&wrong));
    broker.post("/in", numbered_lines(20));
    wrong.await_requests(20);
    broker.reload(config(&right));
    broker.await_count("out", "delivered", 20);
    assert_eq!(right.requests().len(), 20);
}

// Scenario 41
#[test]
fn a_port_with_a_backlog_is_renamed_only_by_saying_so() {
    let mut broker = Broker::start(Config::web(LINES).pull("old", ALL));
    broker.post("/in", numbered_lines(10_000));
    broker.configure(Config::web(LINES).pull("new", ALL));
    let refusal = broker.fails(&["reload"]);
    ["old", "10000", "renamed_from"].iter().for_each(|word| assert_contains(&refusal, word));
    assert_eq!(broker.count("old", "ready"), 10_000);

    broker.kill();
    assert_contains(&broker.fails(&["run"]), "renamed_from");
    broker.configure(Config::web(LINES).pull("old", ALL));
    broker.restart();
    broker.reload(Config::web(LINES).port("new", ALL, "pull: {}", "renamed_from: old"));
    assert_eq!(broker.take_one("new")["body"], "0");
    broker.restart();
    assert_eq!(broker.count("new", "ready"), 9_999);
}

#[test]
fn a_renamed_location_resumes_what_its_predecessor_suspended() {
    let broker = Broker::start(Config::web(""));
    broker.post("/in", "hello");
    let renamed = |settings| {
        Config::default().location("api", "http: { path: /api }", settings).pull("out", ALL)
    };
    broker.configure(renamed(""));
    assert_contains(&broker.fails(&["reload"]), "web");
    broker.reload(renamed("renamed_from: web"));
    broker.resume(&broker.await_item("in", "suspended"));
    assert_eq!(written(&broker.take_one("out"), "BTS.ReceiveLocationName"), "api");
    Answer::to(broker.posting("/in").body("x")).expect(404);
}

#[test]
fn a_faulty_configuration_is_refused_and_the_old_one_runs_on() {
    let broker = Broker::start(Config::web("").pull("out", ALL));
    broker.configure(Config::web("").pull("out", "BTS.ReceivePortName =="));
    assert_contains(&broker.fails(&["reload"]), "waybill.yaml");
    broker.post("/in", "hello");
    broker.take("out", 1);
}

#[test]
fn a_hangup_signal_reloads() {
    let broker = Broker::start(Config::web(""));
    broker.configure(Config::web("").pull("added", ALL));
    broker.signal(Signal::HUP);
    until("the new port", || broker.json(&["status"])["queues"]["added"].is_object());
}

#[test]
fn a_port_that_changes_from_pull_to_push_sends_its_backlog() {
    let destination = Destination::answering(200);
    let broker = Broker::start(Config::web(LINES).pull("out", ALL));
    broker.post("/in", numbered_lines(5));
    broker.reload(Config::web(LINES).push("out", &destination, ""));
    broker.await_count("out", "delivered", 5);
}

#[test]
fn a_stopped_folder_is_left_alone_until_it_is_started() {
    let config = Config::folder("state: stopped").location("other", "file: { folder: other }", "");
    let broker = Broker::start(config.pull("out", ALL));
    broker.write("in/first", "first");
    broker.write("other/second", "second");
    assert_eq!(broker.take_one("out")["body"], "second");
    broker.ok(&["start", "drop"]);
    assert_eq!(broker.take_one("out")["body"], "first");
}

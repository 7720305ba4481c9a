//! Verbs on a selection.

use std::process::{Child, Stdio};

use crate::support::*;

const RESUME: [&str; 5] = ["resume", "--queue", "out", "--yes", "--json"];

fn lines() -> Config {
    Config::web("pipeline: [ { lines: {} } ]")
}

/// A broker whose port `out` has suspended `count` messages, and goes on refusing.
fn parked(count: usize) -> (Broker, Destination) {
    let destination = Destination::answering(400);
    let broker = Broker::start(lines().push("out", &destination, ""));
    broker.post("/in", numbered_lines(count));
    broker.await_count("out", "suspended", count as u64);
    (broker, destination)
}

fn resume_slowly(broker: &Broker, rate: &str) -> (Child, Value) {
    let mut command = broker.command(&[&RESUME[..], &["--rate", rate]].concat());
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let job = eventually("the job to begin", || {
        broker.json(&["jobs"]).get(0).cloned().filter(|job| job["count"].as_u64() > Some(0))
    });
    (child, job)
}

fn api(broker: &Broker, path: &str, body: Value) -> Answer {
    let url = format!("{}/api/v1/{path}", broker.admin);
    Answer::to(request("POST", &url).bearer_auth(&broker.token).json(&body))
}

// Scenario 13
#[test]
fn a_resume_stops_after_the_first_few_while_the_fault_is_still_there() {
    let (broker, destination) = parked(1000);
    let output = broker.run(&RESUME);
    assert_eq!((output.code, output.stdout.as_slice()), (1, &b"{\"count\":5}\n"[..]));
    assert_contains(&output.stderr, "995 are untouched: the same failure came back");
    broker.await_count("out", "suspended", 1000);
    assert_eq!(destination.requests().len(), 1005);
    assert_eq!(broker.json(&["jobs", "--all"])[0]["state"], "stopped");
    api(&broker, "resume", json!({"selection": {}})).expect(409);

    let forced = ["resume", "--state", "suspended", "--limit", "50", "--unchecked", "--yes"];
    assert_eq!(broker.json(&forced)["count"], 50);
}

#[test]
fn a_fault_that_sends_items_back_to_their_ladder_also_stops_a_resume() {
    let destination = Destination::answering(500);
    let broker = Broker::start(lines().push("out", &destination, "retry: { delays: [] }"));
    broker.post("/in", numbered_lines(50));
    broker.await_count("out", "suspended", 50);
    broker.reload(lines().push("out", &destination, "retry: { delays: [1h] }"));
    assert_contains(&broker.fails(&RESUME), "45 are untouched");
}

#[test]
fn a_few_that_still_fail_do_not_stop_the_rest() {
    let (broker, _) = parked(200);
    let picky = Destination::scripted(|request| {
        Reply::Status(if request.text().ends_with("00") { 400 } else { 200 })
    });
    broker.reload(lines().push("out", &picky, ""));
    assert_eq!(broker.json(&RESUME[..4])["count"], 200);
    broker.await_count("out", "delivered", 199);
}

// Scenario 14
#[test]
fn a_paced_resume_goes_on_after_a_crash_and_live_traffic_passes_it() {
    let (mut broker, destination) = parked(100);
    destination.answer(200);
    broker.ok(&["stop", "out"]);
    let (mut command, job) = resume_slowly(&broker, "20");
    broker.restart();
    command.wait().unwrap();
    broker.ok(&["start", "out"]);
    broker.post("/in", "live");
    broker.await_count("out", "delivered", 101);

    let mut sent = destination.bodies().split_off(100);
    assert_ne!(sent.last().unwrap(), "live");
    sent.sort();
    sent.dedup();
    assert_eq!((sent.len(), destination.requests().len()), (101, 201));
    until("the job to end", || broker.json(&["jobs"]) == json!([]));
    let ended = &broker.json(&["jobs", "--all"])[0];
    assert_eq!((&ended["id"], &ended["count"]), (&job["id"], &json!(100)));
    let [started, end] =
        ["started", "ended"].map(|key| text(&ended[key]).parse::<jiff::Timestamp>().unwrap());
    assert!(end.duration_since(started).as_secs() >= 4);
}

// Scenario 15
#[test]
fn what_fails_after_the_preview_is_left_out() {
    let (broker, destination) = parked(200);
    let preview = api(&broker, "resume", json!({"selection": {}, "preview": true})).expect(200);
    broker.post("/in", numbered_lines(50));
    broker.await_count("out", "suspended", 250);
    destination.answer(200);
    let confirmed = api(&broker, "resume", json!({"selection": {"before": preview["before"]}}));
    assert_eq!(confirmed.expect(200), json!({"count": 200}));
    broker.await_count("out", "delivered", 200);
    assert_eq!(broker.count("out", "suspended"), 50);
}

#[test]
fn a_cancelled_job_leaves_the_rest_and_its_command_says_so() {
    let (broker, _) = parked(10);
    let (command, job) = resume_slowly(&broker, "0.01");
    let cancel = ["jobs", "cancel", text(&job["id"])];
    assert_eq!(broker.json(&cancel)["state"], "cancelled");
    let output = command.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "9 are untouched");
    assert_contains(&broker.fails(&cancel), "already ended");
    assert_contains(&broker.fails(&["jobs", "cancel", "none"]), "there is no job");
}

#[test]
fn a_resume_does_not_wait_for_a_pull_port_that_nobody_reads() {
    let (broker, _) = parked(100);
    broker.reload(lines().pull("out", ALL));
    assert_eq!(broker.json(&RESUME[..4])["count"], 100);
    assert_eq!(broker.count("out", "ready"), 100);
}

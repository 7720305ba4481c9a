//! `on_outage: hold`.

use crate::incidents::{incident_events, incidents};
use crate::support::*;

fn holding(destination: &Destination) -> Config {
    let settings = "on_outage: hold, concurrency: 4, retry: { delays: [] }";
    Config::web("pipeline: [ { lines: {} } ]").push("out", destination, settings)
}

// Scenario 25
#[test]
fn a_long_outage_is_one_incident_and_spends_no_retries() {
    let destination = Destination::answering(503);
    let mut broker = Broker::start(holding(&destination));
    broker.post("/in", numbered_lines(200));
    broker.await_count("out", "held", 200);
    broker.restart();
    broker.reload(holding(&destination));
    destination.await_requests(destination.requests().len() + 1);
    broker.await_count("out", "held", 200);
    assert!(destination.requests().len() < 30, "only probes are sent");

    let [incident] = &incidents(&broker)[..] else { panic!("not one incident") };
    assert_eq!((&incident["outage"], &incident["count"]), (&json!(true), &json!(200)));
    assert_eq!(broker.list(&["--incident", text(&incident["id"])]).len(), 200);

    destination.answer(200);
    broker.await_count("out", "delivered", 200);
    assert!(incidents(&broker).is_empty());
    assert_eq!(incident_events(&broker), ["incident_opened", "incident_closed"]);
}

#[test]
fn one_bad_message_does_not_pass_for_an_outage() {
    let destination = Destination::scripted(|request| {
        Reply::Status(if request.text() == "7" { 503 } else { 200 })
    });
    let broker = Broker::start(holding(&destination));
    broker.post("/in", numbered_lines(20));
    assert_eq!(broker.body(&broker.await_item("out", "suspended")), b"7");
    broker.await_count("out", "delivered", 19);
    assert_eq!(incidents(&broker)[0]["outage"], false);
    assert_eq!(incident_events(&broker), ["incident_opened"]);
}

#[test]
fn turning_hold_off_ends_the_outage_and_lets_the_ladder_run() {
    let destination = Destination::answering(503);
    let broker = Broker::start(holding(&destination));
    broker.post("/in", numbered_lines(3));
    broker.await_count("out", "held", 3);
    broker.reload(Config::web("").push("out", &destination, "retry: { delays: [] }"));
    broker.await_count("out", "suspended", 3);
    assert_eq!(incident_events(&broker), ["incident_opened", "incident_closed", "incident_opened"]);
}

#[test]
fn a_pull_port_cannot_hold() {
    let project = Project::new(Config::web("").port("out", ALL, "pull: {}", "on_outage: hold"));
    assert_contains(&project.fails(&["check"]), "no one destination");
}

//! Failures grouped by cause.

use crate::support::*;

const ALERTS: &str = r#"Event.Type in ["incident_opened", "incident_closed"]"#;

pub fn incidents(broker: &Broker) -> Vec<Value> {
    serde_json::from_value(broker.json(&["incidents"])).unwrap()
}

/// The types of the retained events that are about incidents.
pub fn incident_events(broker: &Broker) -> Vec<String> {
    let events = broker.ok(&["events"]);
    let events = events.lines().filter(|line| line.contains("\"incident\""));
    events.map(|line| text(&line.parse::<Value>().unwrap()["type"]).to_owned()).collect()
}

// Scenario 20
#[test]
fn a_storm_with_one_cause_is_one_incident_and_two_alerts_even_across_restarts() {
    let config =
        Config::web("pipeline: [ { lines: { recoverable: true } } ]").pull("alerts", ALERTS);
    let mut broker = Broker::start(&config);
    broker.post("/in", numbered_lines(9_999));
    broker.restart();
    broker.post("/in", "last");

    let [incident] = &incidents(&broker)[..] else { panic!("not one incident") };
    assert_eq!((&incident["count"], &incident["code"]), (&json!(10_000), &json!("0xC0C01680")));
    assert!(text(&incident["first"]) < text(&incident["last"]));
    assert_eq!(broker.body(&incident["sample"]), b"last");
    assert_contains(&broker.ok(&["incidents"]), "10000 items parked on in");

    broker.reload(config.pull("out", ALL));
    let resumed = broker.json(&["resume", "--incident", text(&incident["id"]), "--yes"]);
    assert_eq!(resumed, json!({"count": 10_000}));
    broker.await_count("out", "ready", 10_000);
    broker.restart();
    assert!(incidents(&broker).is_empty());
    let alerts = broker.take("alerts", 2);
    for (alert, kind) in alerts.iter().zip(["incident_opened", "incident_closed"]) {
        assert_eq!(promoted(alert, "Event.Type"), kind);
        assert_eq!(promoted(alert, "Event.Incident"), &incident["id"]);
    }
    broker.assert_empty("alerts");
}

#[test]
fn each_cause_has_its_own_incident_and_a_resume_in_vain_does_not_end_it() {
    let destination =
        Destination::scripted(|request| Reply::Status(request.text().parse().unwrap()));
    let broker = Broker::start(Config::web("").push("out", &destination, ""));
    for status in ["400", "422", "400"] {
        broker.post("/in", status);
    }
    broker.await_count("out", "suspended", 3);
    let [two, one] = &incidents(&broker)[..] else { panic!("not two incidents") };
    assert_eq!(broker.list(&["--incident", text(&two["id"])]).len(), 2);
    assert_contains(text(&one["description"]), "422");

    broker.resume(&one["sample"]);
    broker.await_count("out", "suspended", 3);
    assert_eq!(incident_events(&broker), ["incident_opened"; 2]);
    assert_eq!(broker.json(&["terminate", "--incident", text(&one["id"]), "--yes"])["count"], 1);
    assert_eq!(incident_events(&broker)[2..], ["incident_closed"]);
    assert_eq!(incidents(&broker)[0]["id"], two["id"]);
    assert_contains(&broker.fails(&["list", "--incident", "out"]), "no incident's id");
}

#[test]
fn causes_past_a_hundred_share_one_incident() {
    let destination = Destination::scripted(|request| {
        Reply::Status(420 + request.text().parse::<u16>().unwrap())
    });
    let config = Config::web("pipeline: [ { lines: {} } ]");
    let broker = Broker::start(config.push("out", &destination, "retry: { delays: [] }"));
    broker.post("/in", numbered_lines(110));
    broker.await_count("out", "suspended", 110);
    let all = incidents(&broker);
    assert_eq!((all.len(), &all[0]["count"]), (101, &json!(10)));
    assert_contains(text(&all[0]["description"]), "various causes");
}

#[test]
fn an_alert_port_that_fails_raises_no_alerts_about_itself() {
    let destination = Destination::answering(400);
    let broker =
        Broker::start(Config::web("").port("alerts", ALERTS, &destination.transport(), ""));
    broker.post("/in", "unrouted");
    broker.await_count("alerts", "suspended", 1);
    assert_eq!(incidents(&broker).len(), 2);
    broker.ok(&["terminate", "--queue", "alerts", "--yes"]);
    assert_eq!(incident_events(&broker), ["incident_opened"]);
}

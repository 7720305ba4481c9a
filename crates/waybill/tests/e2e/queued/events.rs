use std::fs::{self, File};
use std::process::Child;

use super::*;
use crate::support::{Destination, assert_contains, eventually, promoted, until};

const TWO_TRIES: &str = "retry: { first_tries: 1, tries: 1, delays: [0s] }";
const TWO_TRIES_TELL: [&str; 4] = ["aborted", "moved", "aborted", "dead"];

/// `waybill events --follow`, writing to `followed.jsonl`.
struct Follower(Child);

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn start_with(application: &str, more: &str) -> Broker {
    project(&(config(application, PROBE) + more)).start()
}

// QC-8, QC-27
#[test]
fn every_abort_move_and_burial_is_a_retained_event() {
    let mut broker = start(NO_WAITS, PROBE);
    let id = record(&broker, "fail", json!([]));
    let dead = await_dead(&broker);
    broker.restart();
    let events = retained_events(&broker);
    let mut expected = ["aborted", "aborted", "aborted", "moved"].repeat(6);
    expected[23] = "dead";
    assert_eq!(each(&events, "type"), expected);
    assert_eq!(each(&events, "message_id"), [&id; 24]);
    let (aborts, moves): (Vec<_>, Vec<_>) =
        events.into_iter().partition(|event| event["type"] == "aborted");
    for field in ["from", "to", "time"] {
        assert_eq!(each(&moves, field), each(&entries(&dead, "moved"), field));
    }
    for (abort, attempt) in aborts.iter().zip(1..) {
        assert_eq!(
            (&abort["attempt"], &abort["code"]),
            (&json!(attempt), &dead["failure"]["code"])
        );
    }
}

// BET-14
#[test]
fn events_reach_the_log_without_the_scripts_own_words() {
    let broker = start(TWO_TRIES, PROBE);
    record(&broker, "fail", json!(["card 4111111111111111"]));
    assert_contains(text(&await_dead(&broker)["failure"]["detail"]), "4111111111111111");
    for kind in TWO_TRIES_TELL {
        until("the event's line", || broker.log().contains(kind));
    }
    assert_contains(&broker.log(), "probe.js:14");
    assert!(!(broker.log() + &broker.ok(&["events"])).contains("4111111111111111"));
}

#[test]
fn a_follower_is_told_of_events_as_they_happen() {
    let broker = start(TWO_TRIES, PROBE);
    let output = File::create(broker.path("followed.jsonl")).unwrap();
    let _follower =
        Follower(broker.command(&["events", "--follow"]).stdout(output).spawn().unwrap());
    until("the follower to be listening", || {
        record(&broker, "refuse", json!(["Ping"]));
        !broker.read("followed.jsonl").is_empty()
    });
    let id = record(&broker, "fail", json!([]));
    let events = eventually("four events", || {
        let followed = broker.read("followed.jsonl");
        let lines = followed
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n') && line.contains(&id));
        Some(lines.map(parse).collect::<Vec<_>>()).filter(|events| events.len() >= 4)
    });
    assert_eq!(each(&events, "type"), TWO_TRIES_TELL);
}

#[test]
fn a_port_subscribes_to_events_by_their_properties() {
    let filter = r#"Event.Type in ["moved", "dead"] and Event.Application == "App""#;
    let broker =
        start_with(TWO_TRIES, &format!("  ops: {{ filter: '{filter}', to: {{ pull: {{}} }} }}"));
    let id = record(&broker, "fail", json!([]));
    let alerts = broker.take("ops", 2);
    let mut events = retained_events(&broker);
    // Only the log numbers them.
    events.iter_mut().for_each(|event| drop(event.as_object_mut().unwrap().remove("seq")));
    assert_eq!(
        bodies(&alerts).into_iter().map(parse).collect::<Vec<_>>(),
        [events[1].clone(), events[3].clone()]
    );
    assert_eq!(promoted(&alerts[1], "Event.MessageID"), &id);
    assert_eq!(promoted(&alerts[1], "Event.From"), "App_0");
    assert_eq!(promoted(&alerts[1], "Event.To"), "App_DeadQueue");
    assert_eq!(broker.list(&[]).len(), 1, "events that nobody takes are not suspended");
}

#[test]
fn suspension_and_error_routing_are_events() {
    let broker = start_with(
        "",
        r#"
  strict: { filter: BTS.MessageType == "Order", to: { pull: {} }, route_failed_messages: true }
  errors: { filter: exists ErrorReport.FailureCode, to: { pull: {} } }"#,
    );
    record(&broker, "publish", json!(["Order"]));
    broker.fail("strict", &broker.lease("strict", 1)[0], "no", true);
    broker.fail("errors", &broker.lease("errors", 1)[0], "no", true);
    let events = retained_events(&broker);
    assert_eq!(each(&events, "type"), ["routed_as_error", "suspended"]);
    assert_eq!(each(&events, "queue"), ["strict", "errors"]);
}

#[test]
fn an_event_that_cannot_be_delivered_breeds_no_other() {
    let server = Destination::answering(500);
    let port = format!(
        "to: {}, retry: {{ delays: [0s] }}, route_failed_messages: true",
        http(&server.url)
    );
    let broker = start_with(
        TWO_TRIES,
        &format!(
            "
  ops: {{ filter: exists Event.Type, {port} }}
  errors: {{ filter: exists ErrorReport.FailureCode, {port} }}"
        ),
    );
    record(&broker, "fail", json!([]));
    until("those four events and the incident's to be parked", || {
        broker.list(&["--state", "suspended"]).len() == 5
    });
    assert_eq!(broker.list(&[]).len(), 6);
    assert_eq!(each(&retained_events(&broker), "type"), TWO_TRIES_TELL);
}

// Scenario 29
#[test]
fn a_folder_that_goes_away_is_one_event_and_is_watched_again_when_it_returns() {
    let broker = Broker::start(
        "
        receive_ports:
          drop: { locations: { share: { from: { file: { folder: share/in, poll: 20ms, settle: 0s } } } } }
        send_ports:
          files: { filter: exists BTS.ReceivePortName, to: { pull: {} } }
          ops: { filter: exists Event.Type, to: { pull: {} } }",
    );
    fs::rename(broker.path("share"), broker.path("away")).unwrap();
    assert_eq!(promoted(&broker.take_one("ops"), "Event.Type"), "location_down");
    assert!(broker.pull("ops", json!({"wait": "500ms"})).is_empty(), "many polls, one event");

    broker.write("away/in/order.txt", "order");
    fs::rename(broker.path("away"), broker.path("share")).unwrap();
    assert_eq!(bodies(&broker.take("files", 1)), ["order"]);
    assert_eq!(promoted(&broker.take_one("ops"), "Event.Type"), "location_up");
    assert_eq!(each(&retained_events(&broker), "location"), ["share", "share"]);
}

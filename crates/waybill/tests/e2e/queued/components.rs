//! Components that are not scripts.

use super::*;
use crate::support::{Destination, Reply, assert_contains};

const SAVE_INPUT: &str = "cat >> input.jsonl; echo >> input.jsonl";

/// Asserts that a component was given the whole of a `withdraw` message.
#[track_caller]
fn assert_whole(playback: &str, id: &str, attempt: usize) {
    let playback = parse(playback);
    let (caller, calls) = (text(&playback["caller"]), [call("withdraw", json!([7, 100]))]);
    let whole = json!({"id": id, "component": "Probe", "caller": caller, "attempt": attempt, "calls": calls});
    assert_eq!(playback, whole);
}

fn withdraw(broker: &Broker) -> String {
    record(broker, "withdraw", json!([7, 100]))
}

#[test]
fn an_http_component_gets_the_whole_message_under_one_key_until_it_succeeds() {
    let server = Destination::replying(&[Reply::Status(500), Reply::Close, Reply::Status(204)]);
    let broker = start("", &format!("to: {}", http(&server.url)));
    let id = withdraw(&broker);
    broker.await_count("App", "delivered", 1);
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    for (index, request) in requests.iter().enumerate() {
        assert_whole(request.text(), &id, index + 1);
        assert_eq!(request.headers["content-type"], "application/json");
        assert_eq!(request.headers["idempotency-key"], requests[0].headers["idempotency-key"]);
    }
}

#[test]
fn a_command_component_reads_the_whole_message_until_it_succeeds() {
    let to = format!("to: {{ command: [sh, -c, '{SAVE_INPUT}; test $WAYBILL_ATTEMPT = 2'] }}");
    let broker = start("", &to);
    let id = withdraw(&broker);
    broker.await_count("App", "delivered", 1);
    let input = broker.read("input.jsonl");
    assert_eq!(input.lines().count(), 2);
    input.lines().zip(1..).for_each(|(line, attempt)| assert_whole(line, &id, attempt));
}

#[test]
fn a_pulled_component_climbs_the_ladder_by_failures_and_lapsed_leases() {
    let broker = start("retry: { first_tries: 2, delays: [0s] }", "to: { pull: {} }");
    let id = withdraw(&broker);
    broker.fail("App.Probe", &broker.lease("App.Probe", 1)[0], "busy", false);
    assert_eq!(broker.pull("App.Probe", json!({"wait": "20s", "lease": "50ms"})).len(), 1);
    let third = broker.lease("App.Probe", 1);
    assert_whole(text(&third[0]["body"]), &id, 3);
    assert_eq!(broker.count("App_0", "active"), 1);
    broker.assert_empty("App.Worker");
    broker.ack("App.Probe", &third);
    assert_eq!(show(&broker, &id)["state"], "delivered");
}

#[test]
fn each_transport_can_fail_a_message_for_good_in_its_own_words() {
    let server = Destination::replying(&[Reply::Text(422, "no funds".into())]);
    let command = "{ command: [sh, -c, 'echo no funds >&2; exit 65'] }";
    for to in [&http(&server.url), command, "{ pull: {} }"] {
        let broker = start("", &format!("to: {to}"));
        withdraw(&broker);
        if to.contains("pull") {
            broker.fail("App.Probe", &broker.lease("App.Probe", 1)[0], "no funds", true);
        }
        let dead = await_dead(&broker);
        assert_eq!(
            (&dead["attempts"], text(&dead["failure"]["stage"])),
            (&json!(1), "play"),
            "{to}"
        );
        assert_contains(text(&dead["failure"]["detail"]), "no funds");
    }
}

#[test]
fn a_backlog_follows_its_component_from_pull_to_a_script_and_back() {
    let broker = start("", "to: { pull: {} }");
    record(&broker, "say", json!(["for the script"]));
    broker.reload(config("", PROBE));
    assert_eq!(seen(&broker, 1), ["for the script"]);

    broker.ok(&["stop", "App"]);
    let id = withdraw(&broker);
    broker.reload(config("", "to: { pull: {} }"));
    broker.ok(&["start", "App"]);
    assert_whole(text(&broker.take_one("App.Probe")["body"]), &id, 1);
}

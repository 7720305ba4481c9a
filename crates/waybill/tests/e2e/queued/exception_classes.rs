use super::*;
use crate::support::{Destination, Reply, assert_contains, history};

const NOT_HANDLED: &str = r#"did not answer {"handled": true}"#;

fn start_with(application: &str, exception_class: &str) -> Broker {
    start(application, &format!("{PROBE}, exception_class: {exception_class}"))
}

/// Asserts that an exception class was given the calls, the cause and the history of a refused message.
#[track_caller]
fn assert_told(playback: &str, id: &str) {
    let playback = parse(playback);
    assert_eq!(playback["id"], id);
    assert_eq!(playback["calls"], json!([call("refuse", json!(["Funds"]))]));
    assert_eq!(playback["final_server_retry"]["failure"]["code"], "Funds");
    assert_eq!(history(&playback["final_server_retry"])[..2], ["received", "failed"]);
}

fn refuse(broker: &Broker) -> String {
    record(broker, "refuse", json!(["Funds"]))
}

// QC-13, QC-14, AMB-21, BET-15
#[test]
fn after_the_last_retry_the_class_is_told_why_and_replays_every_call() {
    let broker = start_with(NO_WAITS, "{ script: settler.js }");
    let id =
        record_all(&broker, &[json!({"set": "memo", "value": "x"}), call("fail", json!(["why"]))]);
    let said = seen(&broker, 3);
    let handled = show(&broker, &id);
    assert_eq!(said[0]["failures"], 18);
    assert_eq!(said[0]["caller"], text(&handled["caller"]));
    assert_contains(text(&said[0]["detail"]), "why");
    assert_eq!(said[1..], ["memo x", "fail why"]);
    assert_eq!((text(&handled["state"]), &handled["attempts"]), ("handled", &json!(18)));
    assert_eq!(state(&broker, "settled"), true);
    let events = retained_events(&broker);
    assert!(each(&events, "type").ends_with(&["aborted", "handled"]));
    assert_eq!(broker.count("App_DeadQueue", "dead"), 0);
}

// AMB-22
#[test]
fn a_permanent_failure_reaches_the_class_at_once() {
    let broker = start_with("", "{ script: settler.js }");
    refuse(&broker);
    let said = seen(&broker, 2);
    assert_eq!((text(&said[0]["code"]), &said[0]["failures"]), ("Funds", &json!(1)));
    broker.await_count("App", "handled", 1);
}

// QC-15, AMB-21
#[test]
fn a_class_that_fails_at_any_step_buries_the_message_with_both_causes_and_no_effects() {
    let settler = include_str!("settler.js");
    let refuse = |code| call("refuse", json!([code]));
    let unbuildable = settler.replace("this.ctx = ctx;", "throw new RangeError();");
    let no_final_retry = settler.replace("finalServerRetry", "somethingElse");
    for (script, calls, cause) in [
        (&*unbuildable, vec![refuse("Funds")], "constructor"),
        (&no_final_retry, vec![refuse("Funds")], "finalServerRetry"),
        (settler, vec![refuse("NotMine")], "finalServerRetry"),
        (settler, vec![refuse("FailsInReplay")], "`refuse` threw RangeError"),
        (settler, vec![call("say", json!([1])), refuse("Funds")], "`say`"),
    ] {
        let config = config("", &format!("{PROBE}, exception_class: {{ script: class.js }}"));
        let broker = project(&config).with("class.js", script).start();
        record_all(&broker, &calls);
        let dead = await_dead(&broker);
        let (first, second) = text(&dead["failure"]["description"]).split_once("; then").unwrap();
        assert_contains(first, "PermanentError at probe.js");
        assert_contains(second, cause);
        assert_eq!(history(&dead), ["received", "failed", "exception_class", "failed", "moved"]);
        assert_eq!(state(&broker, "settled"), Value::Null);
    }
}

// QC-15
#[test]
fn a_message_that_the_class_refused_starts_again_with_its_component_when_moved() {
    let broker = start_with(ONE_TRY, "{ script: settler.js }");
    let id = record_all(&broker, &[call("failBefore", json!([2])), call("say", json!(["played"]))]);
    await_dead(&broker);
    broker.ok(&["move", &id, "--to", "App"]);
    assert_eq!(seen(&broker, 1), ["played"]);
    assert_eq!(show(&broker, &id)["state"], "delivered");
}

#[test]
fn an_http_class_consumes_a_message_only_by_saying_so() {
    let answer = |status, handled| Reply::Text(status, json!({"handled": handled}).to_string());
    let replies = [answer(200, true), answer(200, false), Reply::Status(204), answer(503, true)];
    let server = Destination::replying(&replies);
    let broker = start_with("", &http(&server.url));
    let id = refuse(&broker);
    broker.await_count("App", "handled", 1);
    assert_told(server.requests()[0].text(), &id);
    for (dead, cause) in (1..).zip([NOT_HANDLED, NOT_HANDLED, "503"]) {
        let id = refuse(&broker);
        broker.await_count("App_DeadQueue", "dead", dead);
        assert_contains(text(&show(&broker, &id)["failure"]["description"]), cause);
    }
    assert_eq!(server.requests().len(), 4, "the class gets one try");
}

#[test]
fn a_server_that_plays_both_parts_does_not_see_the_class_as_a_repeat() {
    let server = Destination::answering(422);
    let broker = start("", &format!("to: {0}, exception_class: {0}", http(&server.url)));
    refuse(&broker);
    let requests = server.await_requests(2);
    assert_ne!(requests[0].headers["idempotency-key"], requests[1].headers["idempotency-key"]);
}

#[test]
fn a_command_class_consumes_a_message_only_by_saying_so() {
    let broker = start_with("", "{ command: [sh, -c, 'cat > input.json; cat answer'] }");
    broker.write("answer", "{\"handled\": true}\n");
    let id = refuse(&broker);
    broker.await_count("App", "handled", 1);
    assert_told(&broker.read("input.json"), &id);

    broker.write("answer", "");
    refuse(&broker);
    assert_contains(text(&await_dead(&broker)["failure"]["description"]), NOT_HANDLED);
}

#[test]
fn a_pulled_class_consumes_a_message_only_by_saying_so() {
    let broker = start_with("", "{ pull: {} }");
    let id = refuse(&broker);
    let message = broker.lease("App.Probe", 1).remove(0);
    assert_told(text(&message["body"]), &id);
    let ack = json!({"receipt": message["receipt"], "handled": true});
    broker.pull("App.Probe", json!({"max": 0, "ack": [ack]}));
    assert_eq!(show(&broker, &id)["state"], "handled");

    refuse(&broker);
    broker.take_one("App.Probe");
    assert_contains(text(&await_dead(&broker)["failure"]["description"]), NOT_HANDLED);
}

#[test]
fn a_script_can_settle_what_a_pulled_component_failed() {
    let broker = start("", "to: { pull: {} }, exception_class: { script: settler.js }");
    refuse(&broker);
    broker.fail("App.Probe", &broker.lease("App.Probe", 1)[0], "no funds", true);
    let said = seen(&broker, 2);
    assert_eq!((text(&said[0]["detail"]), text(&said[1])), ("no funds", "refuse Funds"));
    broker.await_count("App", "handled", 1);
}

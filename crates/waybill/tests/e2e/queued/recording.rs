use super::*;
use crate::support::{Answer, Destination, Reply, assert_contains, written};

// QC-16, QC-17, QC-18
#[test]
fn calls_and_property_sets_play_in_order_as_one_message_and_return_nothing() {
    let broker = start("", PROBE);
    let set = |value| json!({"set": "memo", "value": value});
    let say = json!({"method": "sayMemo"});
    let list = json!({"calls": [say, set("one"), say, set("two"), say]});
    let answer = broker.post_json("/apps/App/Probe", &list).expect(202);
    assert_eq!(answer, json!({"id": text(&answer["id"])}));
    assert_eq!(seen(&broker, 3), [json!(null), json!("one"), json!("two")]);
    broker.await_count("App", "delivered", 1);

    record(&broker, "sayMemo", json!([]));
    assert_eq!(seen(&broker, 1), [json!(null)], "each message gets a new instance");
}

#[test]
fn the_call_command_records_one_call_with_json_arguments() {
    let broker = start("", PROBE);
    broker.ok(&["call", "App.Probe", "say", r#"{"a": [1, "ü"]}"#]);
    broker.ok(&["call", "App.Probe", "add", r#""sum""#, "-5"]);
    assert_eq!(seen(&broker, 1), [json!({"a": [1, "ü"]})]);
    assert_eq!(state(&broker, "sum"), -5);
}

// QC-16, QC-17, QC-18
#[test]
fn a_scripts_recorder_makes_one_message_under_the_original_caller() {
    let broker = start("", PROBE);
    let id = record(&broker, "relay", json!(["App.Worker"]));
    assert_eq!(seen(&broker, 1), ["undefined"], "a recorded call returns nothing");
    let relayed = parse(text(&broker.take_one("App.Worker")["body"]));
    let set = json!({"set": "memo", "value": "relayed"});
    assert_eq!(
        relayed["calls"],
        json!([set, call("first", json!([1])), call("second", json!([2]))])
    );
    record_all(&broker, &[call("sayFacts", json!([]))]);
    assert_eq!(text(&relayed["caller"]), seen(&broker, 1)[0]["caller"]);
    assert_ne!(relayed["id"], id);
    broker.assert_empty("App.Worker");
}

// QC-18
#[test]
fn a_callback_cannot_be_recorded() {
    let broker = start(ONE_TRY, PROBE);
    record(&broker, "passCallback", json!([]));
    assert_contains(text(&await_dead(&broker)["failure"]["description"]), "TypeError");
    broker.assert_empty("App.Worker");
}

// QC-17
#[test]
fn messages_are_played_side_by_side() {
    let server = Destination::replying(&[Reply::Hang, Reply::Status(200)]);
    let broker = start("", &format!("to: {}", http(&server.url)));
    record(&broker, "slow", json!([]));
    server.await_requests(1);
    record(&broker, "quick", json!([]));
    broker.await_count("App", "delivered", 1);
    assert_eq!(broker.count("App", "active"), 1);
}

// QC-19, QC-20
#[test]
fn a_stopped_application_keeps_calls_through_a_crash_and_plays_them_once_started() {
    let mut broker = start("state: stopped", PROBE);
    record(&broker, "say", json!(["later"]));
    broker.restart();
    assert_eq!(broker.count("App", "held"), 1);
    broker.assert_empty("seen");
    broker.ok(&["start", "App"]);
    assert_eq!(seen(&broker, 1), ["later"]);
}

// QC-19
#[test]
fn a_call_list_sent_again_with_its_key_is_recorded_once() {
    let broker = start("state: stopped", PROBE);
    let send = |word: &str| {
        let request = broker.posting("/apps/App/Probe").bearer_auth(&broker.token);
        let list = json!({"calls": [call("say", json!([word]))]});
        Answer::to(request.header("Idempotency-Key", "k").json(&list))
    };
    assert_eq!(send("once").expect(202), send("once").expect(202));
    send("other").expect(422);
    assert_eq!(broker.count("App", "held"), 1);
}

// QC-20
#[test]
fn higher_priorities_play_first_and_the_default_is_three() {
    let broker = start("state: stopped", PROBE);
    for priority in [json!(0), json!(4), json!(null), json!(7), json!(2), json!(3)] {
        let calls = [call("say", json!([priority]))];
        record_on(&broker, "Probe", json!({"calls": calls, "priority": priority}));
    }
    broker.ok(&["start", "App"]);
    assert_eq!(json!(seen(&broker, 6)), json!([7, 4, null, 3, 2, 0]));
}

// QC-20
#[test]
fn a_label_and_a_number_travel_with_the_message() {
    let broker = start("state: stopped", PROBE);
    let calls = [call("sayFacts", json!([]))];
    let id =
        record_on(&broker, "Probe", json!({"calls": calls, "label": "march", "app_specific": 9}));
    record(&broker, "add", json!(["other", 1]));
    assert_eq!(each(&broker.list(&["--where", r#"QC.Label == "march""#]), "message_id"), [&id]);
    assert_eq!(written(&show(&broker, &id), "QC.AppSpecific"), 9);
    broker.ok(&["start", "App"]);
    let context = &seen(&broker, 1)[0]["context"];
    assert_eq!((&context["QC.Label"], &context["QC.AppSpecific"]), (&json!("march"), &json!(9)));
}

// QC-20
#[test]
fn a_message_past_its_time_to_receive_is_buried_unplayed_until_it_is_resumed() {
    let mut broker = start("state: stopped", PROBE);
    for (word, limit) in [("late", "1ms"), ("in time", "1h")] {
        let calls = [call("say", json!([word]))];
        record_on(&broker, "Probe", json!({"calls": calls, "max_time_to_receive": limit}));
    }
    broker.restart();
    broker.ok(&["start", "App"]);
    let dead = await_dead(&broker);
    assert_contains(text(&dead["failure"]["description"]), "max_time_to_receive");
    assert_eq!(seen(&broker, 1), ["in time"]);
    broker.ok(&["resume", text(&dead["id"])]);
    assert_eq!(seen(&broker, 1), ["late"]);
}

#[test]
fn a_malformed_call_list_is_refused_with_its_fault_and_stores_nothing() {
    let broker = start("state: stopped", PROBE);
    let too_many = json!({"calls": vec![json!({"method": "say"}); 10_001]}).to_string();
    for (list, fault) in [
        ("", "EOF"),
        (r#"{"calls": [{"method": "say"}"#, "line 1"),
        ("{}", "`calls`"),
        (r#"{"calls": []}"#, "empty"),
        (r#"{"calls": [{"methd": "say"}]}"#, "`methd`"),
        (r#"{"calls": [{"method": "say", "args": 7}]}"#, "sequence"),
        (r#"{"calls": [{"set": "memo"}]}"#, "`value`"),
        (r#"{"calls": [{"method": "say"}], "sender": "somebody"}"#, "`sender`"),
        (r#"{"calls": [{"method": "say"}], "priority": 8}"#, "0 to 7"),
        (r#"{"calls": [{"method": "say"}], "max_time_to_receive": "soon"}"#, "duration"),
        (&too_many, "limit"),
    ] {
        let request = broker.posting("/apps/App/Probe").bearer_auth(&broker.token);
        let problem = Answer::to(request.body(list.to_owned())).expect(400);
        assert_contains(text(&problem["detail"]), fault);
    }
    assert!(broker.list(&[]).is_empty());
}

// QC-2
#[test]
fn callers_need_a_token_and_reach_only_the_input_queue() {
    let broker = start("state: stopped", PROBE);
    let list = json!({"calls": [call("say", json!([1]))]});
    Answer::to(broker.posting("/apps/App/Probe").json(&list)).expect(401);
    for queue in ["App_0", "App_4", "App_DeadQueue", "Nobody", "seen"] {
        broker.post_json(&format!("/apps/{queue}/Probe"), &list).expect(404);
    }
    broker.post_json("/pull/App_DeadQueue", &json!({})).expect(404);
    assert!(broker.list(&[]).is_empty());
}

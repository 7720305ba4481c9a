use super::*;
use crate::support::{assert_contains, history};

const RUNGS: [&str; 6] = ["App_0", "App_1", "App_2", "App_3", "App_4", "App_DeadQueue"];

// QC-2
#[test]
fn an_application_has_seven_queues() {
    let status = start("", PROBE).json(&["status"]);
    let names = status["queues"].as_object().unwrap().keys();
    let queues: Vec<_> = names.filter(|name| name.starts_with("App")).collect();
    assert_eq!(queues, [&["App"][..], &RUNGS].concat());
}

// QC-3, QC-5, QC-6, AMB-19
#[test]
fn a_failing_message_gets_three_tries_on_each_queue_and_then_stays_dead() {
    let mut broker = start(NO_WAITS, PROBE);
    record(&broker, "fail", json!([]));
    let dead = await_dead(&broker);
    assert_eq!(dead["attempts"], 18);
    assert_eq!(history(&dead)[1..], ["failed", "failed", "failed", "moved"].repeat(6));
    assert_eq!(each(&entries(&dead, "moved"), "to"), RUNGS);
    assert_contains(text(&dead["failure"]["description"]), "probe.js:14");

    broker.restart();
    assert_eq!(state(&broker, "anything"), Value::Null);
    assert_eq!(await_dead(&broker), dead);
    broker.ok(&["terminate", text(&dead["id"])]);
    assert_eq!(broker.count("App_DeadQueue", "dead"), 0);
}

#[test]
fn a_message_that_succeeds_on_a_retry_queue_leaves_the_ladder() {
    let broker = start(NO_WAITS, PROBE);
    let id = record_all(&broker, &[call("failBefore", json!([8])), call("sayFacts", json!([]))]);
    assert_eq!(seen(&broker, 1)[0]["attempt"], 8);
    broker.await_count("App", "delivered", 1);
    assert_eq!(each(&entries(&show(&broker, &id), "moved"), "to"), ["App_0", "App_1"]);
    assert!(broker.list(&[]).is_empty());
}

// QC-10
#[test]
fn with_no_retry_queues_a_message_goes_from_input_to_dead() {
    let broker = start("retry: { queues: [] }", PROBE);
    record(&broker, "fail", json!([]));
    assert_eq!(history(&await_dead(&broker)), ["received", "failed", "failed", "failed", "moved"]);
    assert_eq!(broker.json(&["status"])["queues"].get("App_0"), None);
}

// BET-15
#[test]
fn tries_and_queues_are_settings() {
    let retry = "retry: { first_tries: 1, tries: 2, delays: [0s, 10ms], queues: [1, 3] }";
    let broker = start(retry, PROBE);
    record(&broker, "fail", json!([]));
    let dead = await_dead(&broker);
    assert_eq!(dead["attempts"], 5);
    assert_eq!(each(&entries(&dead, "moved"), "to"), ["App_1", "App_3", "App_DeadQueue"]);
}

// AMB-23
#[test]
fn messages_on_a_removed_retry_queue_go_on_to_the_next() {
    let mut broker = start(LONG_WAITS, PROBE);
    let id = record(&broker, "fail", json!([]));
    broker.await_count("App_0", "waiting", 1);

    broker.reload(config("retry: { delays: [1h, 1h], queues: [2, 4] }", PROBE));
    assert_eq!(broker.await_item("App_2", "waiting")["message_id"], id);

    broker.configure(config("retry: { queues: [] }", PROBE));
    broker.restart();
    let dead = await_dead(&broker);
    assert_eq!(each(&entries(&dead, "moved"), "to"), ["App_0", "App_2", "App_DeadQueue"]);
    assert_eq!(dead["attempts"], 1);
}

// QC-7, AMB-22
#[test]
fn an_unplayable_message_goes_straight_to_the_dead_queue_past_the_exception_class() {
    let broker = start("", &format!("{PROBE}, exception_class: {{ script: settler.js }}"));
    record_on(&broker, "Nobody", json!({"calls": [call("say", json!([1]))]}));
    record_all(&broker, &[call("say", json!([1])), call("noSuchMethod", json!([]))]);
    record(&broker, "constructor", json!([]));
    broker.await_count("App_DeadQueue", "dead", 3);
    for dead in broker.list(&["--queue", "App_DeadQueue"]) {
        assert_eq!(dead["failure"]["code"], UNPLAYABLE);
        assert_eq!(history(&broker.show(&dead)), ["received", "failed", "moved"]);
    }
    broker.assert_empty("seen");
}

// AMB-22
#[test]
fn a_permanent_failure_skips_the_retry_queues() {
    let broker = start("", PROBE);
    record(&broker, "refuse", json!(["Funds"]));
    let dead = await_dead(&broker);
    assert_eq!((&dead["attempts"], text(&dead["failure"]["code"])), (&json!(1), "Funds"));
}

// Scenario 5
#[test]
fn ten_thousand_attempts_leave_a_short_history_with_the_first_the_last_and_a_count() {
    let broker =
        start("retry: { first_tries: 5000, tries: 1000, delays: [0s, 0s, 0s, 0s, 0s] }", PROBE);
    let id = record(&broker, "fail", json!([]));
    // The wait is as long as the disk needs, provided that attempts go on.
    let mut attempts = 0;
    while attempts < 10_000 {
        attempts = crate::support::eventually("more attempts", || {
            show(&broker, &id)["attempts"]
                .as_u64()
                .filter(|&now| now >= attempts + 1000 || now == 10_000)
        });
    }
    let dead = await_dead(&broker);
    let failures = entries(&dead, "failed");
    assert_eq!(
        (&failures[0]["attempt"], &failures.last().unwrap()["attempt"]),
        (&json!(1), &json!(10_000))
    );
    let omitted = entries(&dead, "omitted")[0]["count"].as_u64().unwrap() as usize;
    assert_eq!(failures.len() + entries(&dead, "moved").len() + omitted, 10_000 + RUNGS.len());
    assert!(history(&dead).len() < 50);
}

// Scenario 10, AMB-20
#[test]
fn new_messages_flow_past_thousands_of_waiting_retries() {
    let mut broker = start(LONG_WAITS, PROBE);
    record_many(&broker, 10_000, "fail", json!([]));
    broker.await_count("App_0", "waiting", 10_000);
    for round in ["before a restart", "after it"] {
        record(&broker, "say", json!([round]));
        assert_eq!(seen(&broker, 1), [round]);
        assert_eq!(broker.count("App_0", "waiting"), 10_000);
        broker.restart();
    }
}

//! What a script does commits with its dequeue.

use std::thread;

use super::*;
use crate::support::{assert_contains, until};

// QC-1, QC-16
#[test]
fn state_publications_and_recorded_calls_commit_together_or_not_at_all() {
    let broker = start(LONG_WAITS, PROBE);
    let id = record_all(&broker, &[call("count", json!([])), call("failBefore", json!([2]))]);
    broker.await_count("App_0", "waiting", 1);
    broker.assert_empty("seen");
    broker.assert_empty("App.Worker");
    assert_eq!(state(&broker, "count"), Value::Null);

    broker.ok(&["move", &id, "--to", "App"]);
    assert_eq!(seen(&broker, 1), [1]);
    assert_contains(text(&broker.take_one("App.Worker")["body"]), "counted");
    assert_eq!(state(&broker, "count"), 1);
}

// QC-19
#[test]
fn every_effect_happens_exactly_once_however_often_the_broker_is_killed() {
    const COUNT: u64 = 600;
    let mut broker = start(NO_WAITS, PROBE);
    record_many(&broker, COUNT, "count", json!([2]));
    for played in [50, 200, 400] {
        until("more playbacks", || broker.count("App", "delivered") > played);
        broker.restart();
    }
    broker.await_count("App", "delivered", COUNT + 1);
    let all: Vec<u64> = (1..=COUNT).collect();
    assert_eq!(seen(&broker, all.len()), all);
    let recorded = broker.take("App.Worker", all.len());
    let argument = |body| parse(body)["calls"][0]["args"][0].clone();
    assert_eq!(bodies(&recorded).into_iter().map(argument).collect::<Vec<_>>(), all);
    assert_eq!(state(&broker, "count"), COUNT);
    assert_eq!(broker.list(&[]), Vec::<Value>::new());
}

// Scenario 40
#[test]
fn concurrent_withdrawals_from_one_account_lose_no_update() {
    let broker = start(ONE_TRY, PROBE);
    record(&broker, "add", json!(["balance", 1000]));
    thread::scope(|scope| {
        for component in ["Probe", "Second"].repeat(50) {
            let (broker, calls) = (&broker, [call("add", json!(["balance", -7]))]);
            scope.spawn(move || record_on(broker, component, json!({"calls": calls})));
        }
    });
    broker.await_count("App", "delivered", 101);
    assert_eq!(state(&broker, "balance"), 300);
}

// Scenario 40
#[test]
fn playbacks_that_built_on_a_terminated_one_are_played_again_and_spend_no_attempt() {
    let broker = start(&format!("{ONE_TRY}\n    state: stopped"), PROBE);
    let doomed = record(&broker, "add", json!(["sum", 1000, 2000]));
    for _ in 0..100 {
        record(&broker, "addAttempt", json!(["sum", 10]));
    }
    broker.ok(&["start", "App"]);
    broker.await_count("App", "active", 101);
    broker.ok(&["terminate", &doomed]);
    broker.await_count("App", "delivered", 100);
    assert_eq!(state(&broker, "sum"), 100);
}

// Scenario 40
#[test]
fn reloads_during_playback_lose_no_update_and_spend_no_attempt() {
    let broker = start(ONE_TRY, PROBE);
    record_many(&broker, 400, "addAttempt", json!(["sum", 3]));
    for port in 0..3 {
        broker
            .reload(format!("{}  extra{port}: {{ to: {{ pull: {{}} }} }}", config(ONE_TRY, PROBE)));
    }
    broker.await_count("App", "delivered", 401);
    assert_eq!(state(&broker, "sum"), 400);
}

#[test]
fn state_belongs_to_its_application_and_calls_can_cross_to_another() {
    let other = format!("applications:\n  Other: {{ components: {{ Probe: {{ {PROBE} }} }} }}");
    let broker = project(&config("", PROBE).replace("applications:", &other)).start();
    broker.ok(&["call", "Other.Probe", "spawn", "1", r#""add""#, r#"["sum", 5]"#]);
    broker.await_count("App", "delivered", 1);
    broker.ok(&["call", "Other.Probe", "read", r#""sum""#]);
    assert_eq!(seen(&broker, 1), [Value::Null]);
    assert_eq!(state(&broker, "sum"), 5);
}

#[test]
fn a_publication_that_nobody_takes_is_suspended_until_a_subscriber_exists() {
    let broker = start("", PROBE);
    record(&broker, "publish", json!(["Stray"]));
    let stray = broker.await_item("App", "suspended");
    assert_eq!(stray["failure"]["code"], NO_SUBSCRIBERS);
    assert_eq!(broker.count("App", "delivered"), 1, "the playback itself commits");
    assert_contains(
        &broker.fails(&["move", text(&stray["id"]), "--to", "App_0"]),
        "recorded calls",
    );

    broker.reload(config("", PROBE).replace("Seen", "Stray"));
    broker.ok(&["resume", text(&stray["id"])]);
    assert_eq!(seen(&broker, 1), [json!({"sent": true})]);
    assert!(broker.list(&["--kind", "report"]).is_empty());
}

#[test]
fn a_script_reads_a_routing_failure_report_and_terminates_it_only_by_committing() {
    let broker = start(ONE_TRY, PROBE);
    record(&broker, "publish", json!(["Stray"]));
    let report = broker.await_item("App", "suspended")["report_id"].clone();
    let close = call("closeReport", json!([report]));
    record_all(&broker, &[close.clone(), call("fail", json!([]))]);
    await_dead(&broker);
    assert_eq!(broker.list(&["--kind", "report"]).len(), 1);

    record_all(&broker, &[close.clone(), close, call("closeReport", json!(["no id"]))]);
    assert_eq!(json!(seen(&broker, 3)), json!([["Stray", true], [null, false], [null, false]]));
    assert!(broker.list(&["--kind", "report"]).is_empty());
}

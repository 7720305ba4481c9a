use std::process::Stdio;

use super::*;
use crate::support::{assert_contains, history, until, written};

/// Records a call list that fails once, and waits until it is dead.
fn bury(broker: &Broker, label: &str) -> String {
    let calls = [call("failBefore", json!([2])), call("sayFacts", json!([]))];
    let id = record_on(broker, "Probe", json!({"calls": calls, "label": label}));
    until("its burial", || show(broker, &id)["state"] == "dead");
    id
}

// QC-9, QC-26, AMB-23
#[test]
fn a_message_keeps_its_id_caller_properties_and_history_through_every_queue() {
    let broker = start("retry: { delays: [1h, 1h, 1h, 1h, 1h] }", PROBE);
    let calls = [call("failBefore", json!([4])), call("sayFacts", json!([]))];
    let id = record_on(&broker, "Probe", json!({"calls": calls, "label": "kept"}));
    let first = broker.show(&broker.await_item("App_0", "waiting"));
    for (queue, state) in [("App_4", "waiting"), ("App_DeadQueue", "dead"), ("App_1", "waiting")] {
        assert_eq!(broker.json(&["move", &id, "--to", queue]), json!({"count": 1}));
        assert_eq!(broker.await_item(queue, state)["id"], first["id"]);
    }
    broker.ok(&["move", text(&first["id"]), "--to", "App"]);
    let facts = seen(&broker, 1).remove(0);
    assert_eq!((text(&facts["id"]), text(&facts["caller"])), (&*id, text(&first["caller"])));
    assert_eq!(facts["context"]["QC.Label"], "kept");
    let last = show(&broker, &id);
    assert!(history(&last).starts_with(&history(&first)));
    assert_eq!(each(&entries(&last, "moved")[1..], "by"), [text(&first["caller"]); 4]);
    let events = retained_events(&broker);
    assert_eq!(each(&events[4..], "type"), ["moved", "dead", "moved", "moved"]);
}

// AMB-23
#[test]
fn a_move_or_a_resume_gives_a_fresh_budget_from_that_queue() {
    let broker = start(NO_WAITS, PROBE);
    let id = record(&broker, "fail", json!([]));
    assert_eq!(await_dead(&broker)["attempts"], 18);
    broker.ok(&["move", &id, "--to", "App_3"]);
    assert_eq!(await_dead(&broker)["attempts"], 18 + 6);
    broker.ok(&["resume", &id]);
    assert_eq!(await_dead(&broker)["attempts"], 18 + 6 + 18);
}

// QC-25, BET-15
#[test]
fn a_selection_is_previewed_and_then_moved_with_its_edits() {
    let broker = start(ONE_TRY, PROBE);
    let ids = ["march", "april", "march"].map(|label| bury(&broker, label));
    let selection = ["move", "--queue", "App_DeadQueue", "--where", r#"QC.Label == "march""#];
    let command = [
        &selection[..],
        &["--to", "App", "--set", "QC.Component=Second", "--set", "Fix.Ticket=T-1"],
    ]
    .concat();
    let refused = broker.run(&command);
    assert_ne!(refused.code, 0);
    assert_contains(&refused.all(), "--yes");
    assert_eq!(broker.count("App_DeadQueue", "dead"), 3);

    assert_eq!(broker.json(&[&command[..], &["--yes"]].concat()), json!({"count": 2}));
    let facts = seen(&broker, 2);
    assert_eq!(each(&facts, "id"), [&ids[0], &ids[2]]);
    assert_eq!(each(&facts, "component"), ["Second", "Second"]);
    assert_eq!(facts[0]["context"]["Fix.Ticket"], "T-1");
    assert_eq!(await_dead(&broker)["message_id"], ids[1]);
}

// QC-9
#[test]
fn a_new_call_list_is_a_revision_and_the_original_is_kept() {
    let broker = start(ONE_TRY, PROBE);
    let id = bury(&broker, "edited");
    let original = broker.ok(&["show", &id, "--body"]);
    for (word, queue) in [("first edit", "App_DeadQueue"), ("second edit", "App")] {
        broker.write("calls.json", json!({"calls": [call("say", json!([word]))]}).to_string());
        broker.ok(&["move", &id, "--to", queue, "--body", "calls.json"]);
    }
    assert_eq!(seen(&broker, 1), ["second edit"]);
    assert_eq!(show(&broker, &id)["revision"], 2);
    assert_eq!(broker.ok(&["show", &id, "--original"]), original);
}

#[test]
fn a_message_can_move_to_a_pulled_component_of_another_application() {
    let other = "applications:\n  Other: { components: { Probe: { to: { pull: {} } } } }";
    let broker = project(&config(ONE_TRY, PROBE).replace("applications:", other)).start();
    let id = bury(&broker, "emigrant");
    broker.ok(&["move", &id, "--to", "Other"]);
    let message = broker.take_one("Other.Probe");
    assert_eq!(message["id"], id);
    assert_eq!(crate::support::promoted(&message, "QC.Application"), "Other");
    assert_eq!(written(&message, "QC.Label"), "emigrant");
    assert_eq!((broker.count("Other", "delivered"), broker.count("App_DeadQueue", "dead")), (1, 0));
}

#[test]
fn a_message_that_has_never_been_tried_can_be_moved() {
    let broker = start("state: stopped", PROBE);
    let [first, _] = ["first", "second"].map(|word| record(&broker, "say", json!([word])));
    broker.ok(&["move", &first, "--to", "App_DeadQueue"]);
    broker.ok(&["start", "App"]);
    assert_eq!(seen(&broker, 1), ["second"]);
    assert_eq!(await_dead(&broker)["attempts"], 0);
}

#[test]
fn a_move_that_cannot_be_made_names_the_cause_and_changes_nothing() {
    let broker = start(ONE_TRY, PROBE);
    let id = bury(&broker, "stays");
    let before = show(&broker, &id);
    let leased = record_on(&broker, "Worker", json!({"calls": [call("work", json!([]))]}));
    broker.lease("App.Worker", 1);
    broker.write("bad.json", r#"{"calls": []}"#);
    for (arguments, cause) in [
        (&["--to", "App_0"][..], "App_0"),
        (&["--to", "seen"], "seen"),
        (&["--to", "App", "--body", "bad.json"], "empty"),
        (&["--to", "App", "--set", "BTS.ReceivePortName=x"], "BTS.ReceivePortName"),
        (&["--to", "App", "--set", "QC.AppSpecific=many"], "QC.AppSpecific"),
        (&[&leased, "--to", "App"], "being played"),
    ] {
        assert_contains(&broker.fails(&[&["move", &id], arguments].concat()), cause);
    }
    assert_eq!(show(&broker, &id), before);
}

// QC-25, QC-26
#[test]
fn a_crash_in_the_middle_of_a_large_move_neither_loses_nor_duplicates() {
    const COUNT: u64 = 2500;
    let mut broker = start(LONG_WAITS, PROBE);
    record_many(&broker, COUNT, "fail", json!([]));
    broker.await_count("App_0", "waiting", COUNT);
    let command = ["move", "--queue", "App_0", "--to", "App_4", "--yes"];
    let mut slow = broker.command(&command);
    let mut mover =
        slow.args(["--rate", "50"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    until("the first moves", || broker.count("App_4", "waiting") > 0);
    broker.restart();
    assert!(!mover.wait().unwrap().success());

    broker.ok(&["jobs", "cancel", text(&broker.json(&["jobs"])[0]["id"])]);
    let left = broker.count("App_0", "waiting");
    assert_eq!(left + broker.count("App_4", "waiting"), COUNT);
    assert_eq!(broker.json(&command), json!({"count": left}));
    let moved = broker.list(&["--queue", "App_4", "--limit", "10000"]);
    let distinct: std::collections::HashSet<_> = each(&moved, "message_id").into_iter().collect();
    assert_eq!((moved.len() as u64, distinct.len() as u64), (COUNT, COUNT));
}

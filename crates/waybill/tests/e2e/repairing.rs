//! `repair` and `resubmit`.

use crate::diagnosing::{EU, OPERATOR, VIEWER, orders, post, send};
use crate::support::*;

// Scenario 16
#[test]
fn only_the_edit_is_sent_and_other_subscribers_keep_the_original() {
    let destination = Destination::replying(&[Reply::Status(400), Reply::Status(200)]);
    let config = Config::web("").push("billing", &destination, "").pull("archive", ALL);
    let mut broker = Project::new(config).with("new.txt", "right\n").start();
    let id = send(&broker, "wrong\n");
    let item = broker.await_item("billing", "suspended");
    let item_id = text(&item["id"]);
    let repaired = broker.run(&["repair", item_id, "--body", "new.txt"]);
    assert_eq!(repaired.code, 0, "{}", repaired.all());
    assert_contains(&repaired.stderr, "-wrong\n+right");
    broker.restart();
    let shown = broker.show(&item);
    assert_eq!((&shown["state"], &shown["revision"]), (&json!("suspended"), &json!(1)));
    assert_eq!(shown["message_id"], id);
    broker.resume(&item);
    broker.await_count("billing", "delivered", 1);
    assert_eq!(destination.bodies(), ["wrong\n", "right\n"]);
    let keys = destination.headers("idempotency-key");
    assert!(keys[0] != keys[1] && keys[1].starts_with(&id), "{keys:?}");
    assert_eq!(broker.take_one("archive")["body"], "wrong\n");
    assert_eq!(broker.ok(&["show", item_id, "--original"]), "wrong\n");
    assert_contains(&broker.ok(&["show", item_id, "--diff"]), "-wrong\n+right");
    assert_contains(&broker.fails(&["repair", item_id, "--set", "A.B=c"]), "suspended or dead");
}

// Scenario 17
#[test]
fn of_two_operators_who_edit_one_item_one_gets_a_conflict() {
    let broker = Broker::start(orders("").pull("europe", EU));
    let id = send(&broker, "{");
    let edit = |token, body| {
        post(&broker, token, "repair", json!({"ids": [id], "revision": 0, "body": body})).status
    };
    assert_eq!(edit(VIEWER, "0"), 403);
    let mut statuses = std::thread::scope(|scope| {
        [scope.spawn(|| edit(OPERATOR, "1")), scope.spawn(|| edit(&broker.token, "2"))]
            .map(|editor| editor.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409]);
    assert_eq!(broker.json(&["show", &id])["revision"], 1);
}

#[test]
fn an_edit_in_an_editor_is_promoted_anew() {
    let broker = Broker::start(orders("recoverable: true").pull("europe", EU));
    let id = send(&broker, json!({"region": "eu"}));
    let mut edit = broker.command(&["repair", &id, "--edit"]);
    let edited = Output::of(edit.env("VISUAL", "sed -i s/eu/EU/"));
    assert_contains(&edited.all(), "would now pass, and go to europe");
    broker.ok(&["resume", &id]);
    let message = broker.take_one("europe");
    assert_eq!((text(&message["id"]), text(&message["body"])), (&*id, r#"{"region":"EU"}"#));
}

// Scenario 18
#[test]
fn one_patch_over_500_messages_is_previewed_validated_and_audited() {
    let patch = r#"export default (ctx, message) => {
        const order = message.json();
        return { ...order, region: order.region.toUpperCase() };
    }"#;
    let config = orders("lines: true, recoverable: true").pull("europe", EU);
    let broker = Project::new(config).with("upper.js", patch).start();
    let order = |n| format!("{}\n", json!({"id": n, "region": if n == 7 { "uk" } else { "eu" }}));
    send(&broker, (0..500).map(order).collect::<String>() + "{}\n");
    let repair = ["repair", "--queue", "in", "--patch", "upper.js"];
    let asked = broker.run(&repair);
    assert_eq!(asked.code, 2, "{}", asked.all());
    assert_contains(
        &asked.stderr,
        "500 items would change; 499 would then pass; 1 would still fail; 1 cannot",
    );
    let done = broker.run(&[&repair[..], &["--yes", "--json"]].concat());
    assert_eq!(done.code, 1, "{}", done.all());
    assert_eq!(serde_json::from_slice::<Value>(&done.stdout).unwrap()["count"], 500);
    let items = broker.list(&["--queue", "in", "--state", "suspended"]);
    let shown = broker.show(&items[499]);
    let last = shown["history"].as_array().unwrap().last().unwrap();
    assert_eq!((text(&last["event"]), &last["revision"]), ("edited", &json!(1)));
    assert!(last["by"].is_string());
    broker.resume(&items[499]);
    assert_eq!(promoted(&broker.take_one("europe"), "Order.Region"), "EU");
}

#[test]
fn a_patch_cannot_import_the_brokers_files() {
    let broker = Project::new(orders("")).with("other.js", "export const x = 1;").start();
    let id = send(&broker, "{}");
    let patch = "import { x } from './other.js'; export default () => ({ x });";
    let refusal = post(&broker, OPERATOR, "repair", json!({"ids": [id], "patch": patch}));
    assert_contains(text(&refusal.expect(400)["detail"]), "cannot import");
}

#[test]
fn a_property_that_is_set_survives_the_pipeline_and_the_old_value_still_finds_it() {
    let broker = Broker::start(orders("").pull("europe", EU));
    let id = send(&broker, json!({"region": "eu"}));
    assert_contains(&broker.fails(&["repair", &id, "--set", "BTS.SourcePartyID=x"]), "own");
    assert_eq!(broker.json(&["repair", &id, "--set", "Order.Region=EU"]), json!({"count": 1}));
    broker.ok(&["resume", &id]);
    let message = broker.take_one("europe");
    assert_eq!(promoted(&message, "Order.Region"), "EU");
    assert_eq!(message["body"], r#"{"region":"eu"}"#);
    assert_eq!(broker.json(&["find", "--where", r#"Order.Region == "eu""#])[0]["message_id"], id);
}

#[test]
fn a_value_that_a_new_body_replaced_still_finds_the_message() {
    let project = Project::new(orders("").pull("europe", EU));
    let broker = project.with("good.json", r#"{"region":"EU"}"#).start();
    let id = send(&broker, json!({"region": "eu"}));
    broker.ok(&["repair", &id, "--body", "good.json"]);
    broker.ok(&["resume", &id]);
    broker.take_one("europe");
    for filter in [r#"Order.Region == "eu""#, EU] {
        assert_eq!(broker.json(&["find", "--where", filter])[0]["message_id"], id);
    }
}

#[test]
fn a_non_resumable_message_is_repaired_and_resubmitted_as_a_linked_one() {
    let config = Config::web("on_failure: suspend_non_resumable, pipeline: [{ json: {} }]");
    let broker = Project::new(config.pull("out", ALL)).with("good.json", "{}").start();
    let id = send(&broker, "{");
    broker.ok(&["repair", &id, "--body", "good.json"]);
    let new = broker.json(&["resubmit", &id])["messages"][0]["message_id"].clone();
    let message = broker.take_one("out");
    assert_eq!((&message["id"], text(&message["body"])), (&new, "{}"));
    assert_eq!(*written(&message, "BTS.ResubmittedFrom"), id);
    let old = broker.json(&["show", &id]);
    assert!(history(&old).ends_with(&["edited", "resubmitted", "terminated"]), "{old}");
}

#[test]
fn a_selection_of_routed_failures_is_resubmitted_once() {
    let config = orders("").routing_failures().errors();
    let broker = Broker::start(config.clone());
    send(&broker, json!({"region": "EU"}));
    broker.reload(config.pull("europe", EU));
    let resubmit = ["resubmit", "--state", "routed_as_error", "--yes"];
    assert_eq!(broker.run(&resubmit[..3]).code, 2);
    assert_eq!(broker.json(&resubmit)["count"], 1);
    assert_eq!(broker.json(&resubmit)["count"], 0);
    assert_eq!(promoted(&broker.take_one("europe"), "Order.Region"), "EU");
}

use super::*;
use crate::support::assert_contains;

/// The script's message dies of `cause`, and the next is played as if nothing had happened.
#[track_caller]
fn assert_fails_alone(timeout: &str, method: &str, cause: &str) {
    let limits = format!("scripts: {{ timeout: {timeout}, memory: 16MiB }}");
    let broker = project(&(config(ONE_TRY, PROBE) + &limits)).start();
    record_all(&broker, &[call("add", json!(["sum", 100])), call(method, json!([]))]);
    record(&broker, "add", json!(["sum", 1]));
    let failure = &await_dead(&broker)["failure"];
    assert_eq!(failure["code"], "0xE0B00203", "{failure}");
    assert_contains(text(&failure["description"]), cause);
    assert_eq!(state(&broker, "sum"), 1);
}

#[test]
fn a_script_that_loops_fails_its_own_message_and_nothing_else() {
    assert_fails_alone("1s", "loop", "time");
}

#[test]
fn a_script_that_recurses_fails_its_own_message_and_nothing_else() {
    assert_fails_alone("1m", "recurse", "stack");
}

#[test]
fn a_script_that_allocates_fails_its_own_message_and_nothing_else() {
    assert_fails_alone("1m", "allocate", "memory");
}

#[test]
fn a_script_that_publishes_without_end_fails_its_own_message_and_nothing_else() {
    assert_fails_alone("1m", "flood", "memory");
}

#[test]
fn a_script_that_keeps_calling_itself_is_suspended_every_hundred_hops() {
    let broker = start("", PROBE);
    record(&broker, "again", json!([]));
    let stopped = broker.await_item("App", "suspended");
    assert_contains(text(&stopped["failure"]["description"]), "loop");
    assert_eq!(state(&broker, "hops"), 100);

    broker.ok(&["resume", text(&stopped["id"])]);
    assert_ne!(broker.await_item("App", "suspended")["id"], stopped["id"]);
    assert_eq!(state(&broker, "hops"), 200);
}

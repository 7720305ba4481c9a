//! Who gets what arrived encrypted.

use super::keys::{encrypted, signed};
use super::*;

fn decrypting(then: &str) -> Config {
    Config::web(&format!("pipeline: [{{ smime: {{ decrypt: [finance] }} }}, {then}]"))
}

/// The ports `granted` and `plain`, with one filter.
fn start(config: Config, filter: &str) -> Broker {
    project(config.port("granted", filter, "pull: {}", GRANTED).pull("plain", filter)).start()
}

// SEC-4, AMB-13
#[test]
fn what_arrived_encrypted_reaches_only_granted_subscribers_and_the_rest_reaches_all() {
    let broker = start(decrypting(""), ALL);
    broker.post("/in", encrypted(&broker, "finance", b"secret"));
    broker.post("/in", signed(&broker, "acme", b"open"));
    assert_eq!(bodies(&broker.take("granted", 2)), ["secret", "open"]);
    assert_eq!(bodies(&broker.take("plain", 1)), ["open"]);

    broker.ok(&["unenlist", "granted"]);
    broker.post("/in", encrypted(&broker, "finance", b"secret"));
    let unrouted = broker.await_item("in", "suspended");
    assert_contains(text(&unrouted["failure"]["description"]), "not granted");
}

// FMR-13
#[test]
fn the_error_message_of_a_decrypted_message_is_bound_by_the_same_grant() {
    let broker = start(decrypting("json").routing_failures(), ERRORS);
    let answer = broker.post("/in", encrypted(&broker, "finance", b"{"));
    assert_eq!(answer["status"], "routed_as_error");
    broker.take_one("granted");
    broker.assert_empty("plain");
}

// FMR-14, AMB-13
#[test]
fn a_failure_to_decrypt_is_also_suspended_if_any_subscriber_lacks_the_certificate() {
    let broker = start(decrypting("").routing_failures(), ERRORS);
    let message = encrypted(&broker, "stranger", b"secret");
    assert_eq!(broker.post("/in", message.clone())["status"], "suspended");
    assert_eq!(text(&broker.take_one("granted")["body"]).as_bytes(), message);
    broker.assert_empty("plain");
    broker.await_item("in", "suspended");

    broker.ok(&["unenlist", "plain"]);
    assert_eq!(broker.post("/in", message)["status"], "routed_as_error");
}

#[test]
fn what_a_script_derives_from_an_encrypted_message_is_bound_by_its_grant() {
    let config = decrypting("{ script: copy.js }").port("granted", ALL, "pull: {}", GRANTED);
    let copy =
        "export default (ctx, message) => { ctx.publish(message.text(), { type: 'Copy' }); }";
    let broker =
        project(config.pull("plain", "exists BTS.MessageType")).with("copy.js", copy).start();
    broker.post("/in", encrypted(&broker, "finance", b"secret"));
    broker.take_one("granted");
    broker.assert_empty("plain");
    assert_eq!(broker.await_item("in", "suspended")["failure"]["code"], "0xC0C01680");
}

#[test]
fn only_a_granted_user_reads_a_body_that_arrived_encrypted() {
    let broker = start(decrypting(""), ALL);
    let id = broker.post("/in", encrypted(&broker, "finance", b"secret"))["id"].clone();
    let read = |user| run_as(&broker, user, &["show", text(&id), "--body"]).all();
    assert_eq!(read("fina"), "secret");
    for user in ["otto", "adam"] {
        assert_contains(&read(user), "granted these certificates: finance");
    }
}

//! `rehearse`, `test` and `show --as-test`.

use crate::diagnosing::{EU, OPERATOR, orders, post, send};
use crate::support::*;

#[test]
fn a_rehearsal_counts_what_would_pass_fail_and_change_route_and_does_nothing() {
    let broker = Broker::start(orders("").pull("europe", EU));
    for body in [r#"{"region": "eu"}"#, r#"{"region": "eu"}"#, "{", r#"{"region": "EU"}"#] {
        send(&broker, body);
    }
    broker.fail("europe", &broker.lease("europe", 1)[0], "no", true);
    let files = "file: { folder: copies }";
    let candidate = orders("").pull("europe", EU).port("copy", EU, files, "ignore_case: true");
    broker.write("new.yaml", candidate.to_string());
    let before = broker.list(&[]);
    let told = broker.ok(&["rehearse", "new.yaml"]);
    for words in [
        "2 of 4 now pass; 1 still fail here; 1 change route",
        "2 would go to copy",
        "ill-formed JSON",
        "1 match europe, copy in place of europe",
    ] {
        assert_contains(&told, words);
    }
    assert_eq!(broker.list(&[]), before);
    assert!(!broker.path("copies").exists());
    post(&broker, OPERATOR, "rehearse", json!({"file": broker.path("new.yaml")})).expect(403);
    broker.write("new.yaml", orders("").pull("europe", "Order.Region =").to_string());
    assert_contains(&broker.fails(&["rehearse", "new.yaml"]), "new.yaml:");
}

const CASES: &str = r#"
- name: an order is billed
  port: in
  file: order.json
  expect:
    subscribers: [europe]
    properties: { Order.Id: 7 }
    output: { europe: '{ "invoice": 7 }' }
- name: one bad line fails alone
  port: in
  body: |
    {"id": 1, "region": "EU"}
    {oops ${NOT_A_VARIABLE}
  documents:
    - reaches: [europe]
    - failure: { stage: disassemble, description: ill-formed }
"#;

#[test]
fn users_cases_run_with_no_broker_and_a_wrong_one_says_what_differs() {
    let config =
        orders("lines: true, recoverable: true").port("europe", EU, "pull: {}", "maps: [bill.js]");
    let project = Project::new(config)
        .with("bill.js", "export default (ctx, message) => ({ invoice: message.json().id });")
        .with("tests/order.json", r#"{"id": 7, "region": "EU"}"#)
        .with("tests/orders.yaml", CASES);
    assert_contains(&project.ok(&["test"]), "2 passed, 0 failed");
    assert!(!project.path("data").exists());
    project.write("tests/order.json", r#"{"id": 8, "region": "eu"}"#);
    let told = project.fails(&["test"]);
    for words in ["FAIL", "0xC0C01680", "does not reach europe", r#"Order.Id is "8", not "7""#] {
        assert_contains(&told, words);
    }
    project.write("tests/orders.yaml", CASES.replace("subscribers", "subscriber"));
    assert_contains(&project.fails(&["test"]), "orders.yaml:6");
}

#[test]
fn a_failure_becomes_a_case_that_holds_until_its_cause_is_mended() {
    let broker = Broker::start(orders("").pull("europe", EU));
    let unrouted = send(&broker, "{\"region\":\r\n \"eu\", \"note\": \"\u{7f}\u{2028} ä\"}");
    let binary = broker.post("/in", b"\xff\x00".to_vec());
    let cases = [&unrouted, text(&binary["id"])].map(|id| broker.ok(&["show", id, "--as-test"]));
    broker.write("tests/failures.yaml", cases.concat());
    assert_eq!(broker.json(&["test"])["passed"], 2);
    broker.configure(orders("").pull("europe", ALL));
    assert_contains(&broker.fails(&["test"]), "expected a failure, but it passed");
}

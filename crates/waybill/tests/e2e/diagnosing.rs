//! `why` and `find`.

use crate::support::*;

pub const EU: &str = r#"Order.Region == "EU""#;
pub const USERS: &str = "users: { vera: { token: viewer-token-0123456789, role: viewer }, otto: { token: operator-token-0123456789, role: operator } }";
pub const VIEWER: &str = "viewer-token-0123456789";
pub const OPERATOR: &str = "operator-token-0123456789";

pub fn orders(options: &str) -> Config {
    let promote = "{ Order.Id: /id, Order.Region: /region, Order.Card: /card }";
    Config::web(&format!(
        "pipeline: [{{ json: {{ type: Order, promote: {promote}, {options} }} }}]"
    ))
    .top("properties: { Order.Card: { sensitive: true } }")
    .top(USERS)
}

pub fn get(broker: &Broker, token: &str, path: &str) -> Answer {
    Answer::to(request("GET", &format!("{}/api/v1/{path}", broker.admin)).bearer_auth(token))
}

pub fn post(broker: &Broker, token: &str, path: &str, body: Value) -> Answer {
    let url = format!("{}/api/v1/{path}", broker.admin);
    Answer::to(request("POST", &url).bearer_auth(token).json(&body))
}

/// Posts a message, and gives its id.
pub fn send(broker: &Broker, body: impl ToString) -> String {
    text(&broker.post("/in", body.to_string())["id"]).to_owned()
}

// Scenario 22
#[test]
fn why_names_the_subscription_the_clause_and_both_values() {
    let config = orders("").pull("us", r#"Order.Region == "US""#).pull("europe", EU).errors();
    let broker = Broker::start(config);
    for (region, cause) in [("EU ", "blanks"), ("eu", "case")] {
        let id = send(&broker, json!({"region": region}));
        let near = &broker.json(&["why", &id])["near_misses"];
        assert_eq!(near.as_array().unwrap().len(), 2, "{near}");
        assert_eq!(near[0]["subscriber"], "europe");
        assert_eq!(near[0]["clauses"][0]["cause"], cause);
        let told = broker.ok(&["why", &id]);
        for words in ["europe", EU, &format!("{region:?}"), cause] {
            assert_contains(&told, words);
        }
    }
}

#[test]
fn why_calls_out_an_unenlisted_port_and_says_when_the_message_would_pass() {
    let broker = Broker::start(orders("").pull("europe", EU));
    broker.ok(&["unenlist", "europe"]);
    let id = send(&broker, json!({"region": "EU"}));
    assert_contains(&broker.ok(&["why", &id]), "europe is unenlisted");
    broker.ok(&["start", "europe"]);
    assert_contains(&broker.ok(&["why", &id]), "would now pass, and go to europe");
    broker.assert_empty("europe");
}

#[test]
fn why_quotes_the_place_in_the_stored_document_but_not_to_a_viewer() {
    let broker = Broker::start(orders("lines: true, recoverable: true").pull("out", ALL));
    send(&broker, "{}\n{}\n{\"secret\": oops}\n");
    let item = broker.await_item("in", "suspended");
    let why = broker.json(&["why", text(&item["id"])]);
    assert_eq!(why["place"], json!({"line": 1, "column": 12}));
    assert_eq!(why["excerpt"]["lines"][0]["text"], "{\"secret\": oops}");
    let seen = get(&broker, VIEWER, &format!("items/{}/why", text(&item["id"]))).expect(200);
    assert!(!seen.to_string().contains("secret"), "{seen}");
}

#[test]
fn a_viewer_learns_nothing_of_a_sensitive_value() {
    let broker = Broker::start(orders("").pull("out", r#"Order.Card == "AB""#));
    let id = send(&broker, json!({"id": "1", "card": "ab"}));
    let why = get(&broker, VIEWER, &format!("items/{id}/why")).expect(200);
    let clause = &why["near_misses"][0]["clauses"][0];
    assert_eq!((&clause["found"], &clause["cause"]), (&Value::Null, &json!("value")));
    get(&broker, VIEWER, "find?where=exists%20Order.Card").expect(403);
    let found = get(&broker, VIEWER, "find?where=exists%20Order.Id").expect(200);
    assert_eq!(found[0]["message_id"], id);
    assert!(found[0]["context"]["Order.Card"].is_null());
}

#[test]
fn find_tells_each_subscribers_outcome_open_or_closed() {
    let config = orders("").pull("a", ALL).pull("b", ALL).errors();
    let broker = Broker::start(config.port("c", ALL, "pull: {}", "route_failed_messages: true"));
    let id = send(&broker, json!({"id": 4711}));
    broker.take_one("a");
    broker.fail("c", &broker.lease("c", 1)[0], "no", true);
    broker.take_one("errors");
    send(&broker, json!({"id": 4712}));
    let found = broker.json(&["find", "--where", "Order.Id == 4711"]);
    assert_eq!((found.as_array().unwrap().len(), text(&found[0]["message_id"])), (1, id.as_str()));
    let outcomes = |key: &str| -> Vec<String> {
        let items = found[0][key].as_array().unwrap().iter();
        items.map(|item| format!("{} {}", text(&item["queue"]), text(&item["state"]))).collect()
    };
    assert_eq!(outcomes("items"), ["a delivered", "b ready", "c routed_as_error"]);
    assert_eq!(outcomes("error_items"), ["errors delivered"]);
    let newest = broker.json(&["find", "--where", "exists Order.Id", "--limit", "1"]);
    assert_eq!(promoted(&newest[0], "Order.Id"), "4712");
}

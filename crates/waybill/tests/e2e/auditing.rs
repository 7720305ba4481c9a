//! `audit`, and the record of actions.

use crate::diagnosing::{EU, OPERATOR, VIEWER, get, orders, post, send};
use crate::support::*;

#[test]
fn the_books_balance_through_every_ending_a_restart_and_retention() {
    let config = orders("").pull("europe", EU).errors();
    let config = config.port("routing", EU, "pull: {}", "route_failed_messages: true");
    let mut broker = Broker::start(config.clone());
    send(&broker, json!({"region": "EU"}));
    broker.take_one("europe");
    broker.fail("routing", &broker.lease("routing", 1)[0], "no", true);
    let (unwanted, repaired) = (send(&broker, "{}"), send(&broker, "{}"));
    broker.ok(&["terminate", &unwanted]);
    broker.ok(&["repair", &repaired, "--set", "Order.Id=1"]);
    broker.restart();
    let books = |purged| {
        let closed = json!({"delivered": 1, "routed_as_error": 1, "handled": 0, "terminated": 1});
        json!({"balanced": true, "accepted": 5, "open": 2, "closed": closed, "purged": purged, "discrepancies": []})
    };
    assert_eq!(broker.json(&["audit"]), books(0));
    broker.reload(config.top("history: { keep: 1ms }"));
    until("retention", || broker.json(&["audit"]) == books(3));
    assert_contains(&broker.ok(&["audit"]), "The books balance");
}

#[test]
fn actions_and_readings_are_recorded_with_who_and_when_and_without_secrets() {
    let mut broker = Broker::start(orders("").pull("europe", EU));
    let id = send(&broker, json!({"card": "4111"}));
    get(&broker, OPERATOR, &format!("items/{id}/body")).expect(200);
    let selection = json!({"where": "Order.Card == 4111"});
    let repair = json!({"selection": selection, "set": {"Order.Card": "4222"}});
    post(&broker, OPERATOR, "repair", repair).expect(200);
    post(&broker, OPERATOR, "resume", json!({"ids": ["9-9"]})).expect(404);
    broker.ok(&["stop", "europe"]);
    broker.ok(&["status"]);
    broker.restart();
    let actions = get(&broker, VIEWER, "actions").expect(200);
    let told = actions.as_array().unwrap().iter().rev();
    let told: Vec<_> =
        told.map(|one| format!("{} {}", text(&one["action"]), one["status"])).collect();
    assert_eq!(told, ["read_body 200", "repair 200", "resume 404", "stop 200"]);
    assert_eq!((&actions[3]["by"], &actions[3]["details"]["ids"]), (&json!("otto"), &json!([id])));
    assert!(actions[3]["time"].is_string());
    let details = json!({"selection": {"where": "(withheld)"}, "set": ["Order.Card"]});
    assert_eq!((&actions[2]["details"], &actions[2]["count"]), (&details, &json!(1)));
    assert_contains(&broker.ok(&["audit", "--actions"]), "otto");
}

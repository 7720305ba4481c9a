//! How a browser gets the console, and a session.

use crate::support::*;

const USERS: &str = "users: { vera: { token: veras-long-enough-token, role: viewer } }";

fn api(broker: &Broker, method: &str, path: &str) -> reqwest::blocking::RequestBuilder {
    request(method, &format!("{}/api/v1/{path}", broker.admin))
}

fn redeem(broker: &Broker, code: &str) -> Answer {
    Answer::to(api(broker, "POST", "session").json(&json!({ "code": code })))
}

#[test]
fn the_link_that_run_prints_signs_in_once_and_holds_no_token() {
    let broker = Broker::start(Config::web(""));
    let code = eventually("the link", || {
        Some(broker.log().split_once("/#code=")?.1.split_once('\n')?.0.to_owned())
    });
    let session = redeem(&broker, &code).expect(200);
    redeem(&broker, &code).expect(401);
    let with_session =
        |method, path| api(&broker, method, path).bearer_auth(text(&session["token"]));
    assert_eq!(Answer::to(with_session("GET", "session")).expect(200)["role"], "admin");
    Answer::to(with_session("POST", "sign-in-codes")).expect(403);
    assert_eq!(with_session("DELETE", "session").send().unwrap().status(), 204);
    Answer::to(with_session("GET", "status")).expect(401);
    assert!(!broker.log().contains(&broker.token));
}

#[test]
fn a_session_has_its_users_role_and_ends_with_their_token() {
    let broker = Broker::start(Config::web("").top(USERS));
    let invite = api(&broker, "POST", "sign-in-codes").bearer_auth("veras-long-enough-token");
    let code = Answer::to(invite).expect(200)["code"].clone();
    Answer::to(api(&broker, "GET", "status").bearer_auth(text(&code))).expect(401);
    let session = redeem(&broker, text(&code)).expect(200);
    let with_session =
        |method, path| api(&broker, method, path).bearer_auth(text(&session["token"]));
    Answer::to(with_session("GET", "status")).expect(200);
    Answer::to(with_session("POST", "stop").json(&json!({ "name": "in" }))).expect(403);
    broker.reload(Config::web(""));
    Answer::to(with_session("GET", "status")).expect(401);
}

#[test]
fn another_site_may_link_to_the_console_but_neither_frame_nor_drive_it() {
    let broker = Broker::start(Config::web(""));
    let from_afar = |place| {
        let page = request("GET", &broker.admin).header("sec-fetch-site", "cross-site");
        page.header("sec-fetch-dest", place).send().unwrap()
    };
    let page = from_afar("document");
    assert_eq!(page.status(), 200);
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert_contains(policy, "frame-ancestors 'none'");
    assert_eq!(from_afar("iframe").status(), 403);
    Answer::to(api(&broker, "POST", "session").header("origin", "http://example.org")).expect(403);
}

#[test]
fn the_latest_events_can_be_had_without_the_earlier_ones() {
    let broker = Broker::start(Config::web(""));
    let ids: Vec<_> = (0..5).map(|_| broker.post("/in", "unwanted")["id"].clone()).collect();
    let events = |query| {
        let lines = api(&broker, "GET", query).bearer_auth(&broker.token).send().unwrap();
        let lines = lines.text().unwrap();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>()
    };
    let (latest, all) = (events("events?last=2"), events("events?last=100"));
    assert_eq!(latest, all[all.len() - 2..]);
    assert!(ids.iter().all(|id| all.iter().any(|event| event["message_id"] == *id)));
}

//! What senders are answered, and who may ask.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn through() -> Broker {
    Broker::start(Config::web("").pull("out", ALL))
}

// HTP-1, HTP-2
#[test]
fn a_post_is_answered_with_the_id_of_its_message() {
    let broker = through();
    let answer = broker.post("/in", "hello");
    assert_eq!(
        answer,
        json!({"id": broker.take_one("out")["id"], "status": "published", "documents": 1})
    );
}

// HTP-1
#[test]
fn a_get_is_a_message_only_where_the_location_says_so() {
    let config = Config::web("").location("query", "http: { path: /query, get: true }", "");
    let broker = Broker::start(config.pull("out", ALL));
    let get = |path| Answer::to(request("GET", &format!("{}{path}?a%20b=%C3%A4", broker.listen)));
    get("/in").expect(405);
    get("/query").expect(202);
    assert_eq!(broker.take_one("out")["body"], "a b=ä");
}

// HTP-1
#[test]
fn requests_that_are_turned_away_get_a_problem_document_and_store_nothing() {
    let broker = Broker::start(Config::web("max_size: 1KiB").pull("out", ALL));
    let turned_away = |path, body: Vec<u8>, status: u16| {
        let answer = Answer::to(broker.posting(path).body(body));
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        assert_eq!(answer.expect(status)["status"], status);
    };
    turned_away("/nowhere", b"x".into(), 404);
    turned_away("/in", Vec::new(), 400);
    turned_away("/in", vec![b'x'; 1025], 413);
    let unannounced = reqwest::blocking::Body::new(std::io::Cursor::new([b'x'; 1025]));
    Answer::to(broker.posting("/in").body(unannounced)).expect(413);
    broker.ok(&["stop", "web"]);
    turned_away("/in", b"x".into(), 503);
    assert!(broker.list(&[]).is_empty());
    broker.ok(&["start", "in/web"]);
    broker.post("/in", vec![b'x'; 1024]);
}

#[test]
fn intake_stops_at_the_disk_reserve_and_deliveries_go_on() {
    let broker = through();
    broker.post("/in", "before");
    broker.reload(Config::web("").pull("out", ALL).top("disk_reserve: 1000000GiB"));
    Answer::to(broker.posting("/in").body("after")).expect(503);
    assert_eq!(broker.take_one("out")["body"], "before");
}

// Scenario 36
#[test]
fn a_repeated_idempotency_key_gives_one_message_whose_retries_still_run() {
    let destination = Destination::replying(&[Reply::Status(503), Reply::Status(200)]);
    let mut broker =
        Broker::start(Config::web("").push("out", &destination, "retry: { delays: [1ms] }"));
    let post = |broker: &Broker, body: &'static str| {
        Answer::to(broker.posting("/in").header("Idempotency-Key", "k1").body(body))
    };
    let answers: Vec<Value> = std::thread::scope(|scope| {
        let posts = [(); 4].map(|()| scope.spawn(|| post(&broker, "hello").expect(202)));
        posts.map(|post| post.join().unwrap()).into()
    });
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:?}");
    broker.await_count("out", "delivered", 1);
    broker.restart();
    assert_eq!(post(&broker, "hello").expect(202), answers[0]);
    post(&broker, "different").expect(422);
    assert_eq!((broker.list(&[]).len(), broker.count("out", "delivered")), (0, 1));
    assert_eq!(destination.requests().len(), 2);
}

#[test]
fn pulling_and_the_admin_api_need_the_token_and_the_health_check_does_not() {
    let broker = through();
    broker.post("/in", "hello");
    let status = || request("GET", &format!("{}/api/v1/status", broker.admin));
    let shutdown = || request("POST", &format!("{}/api/v1/shutdown", broker.admin));
    let pull = || broker.posting("/pull/out").json(&json!({}));
    for guarded in [&status as &dyn Fn() -> _, &shutdown, &pull] {
        Answer::to(guarded()).expect(401);
        Answer::to(guarded().bearer_auth("wrong")).expect(401);
    }
    Answer::to(status().bearer_auth(&broker.token)).expect(200);
    Answer::to(request("GET", &format!("{}/healthz", broker.admin))).expect(200);
    assert_eq!(broker.take_one("out")["attempt"], 1);
    assert!(!broker.log().contains(&broker.token));
}

#[test]
fn a_foreign_web_page_is_refused_even_with_the_token() {
    let broker = through();
    for (header, value) in
        [("Origin", "https://foreign.example"), ("Origin", "null"), ("Host", "foreign.example")]
    {
        let status = request("GET", &format!("{}/api/v1/status", broker.admin));
        for request in
            [broker.posting("/in").body("x"), broker.posting("/pull/out").body("{}"), status]
        {
            Answer::to(request.bearer_auth(&broker.token).header(header, value)).expect(403);
        }
    }
    assert!(broker.list(&[]).is_empty());
    Answer::to(broker.posting("/in").header("Host", "localhost").body("x")).expect(202);
}

#[test]
fn only_the_owner_can_read_the_data_folder_and_the_token() {
    let broker = through();
    let mode = |name| broker.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("data"), mode("data/token")), (0o700, 0o600));
}

#[test]
fn a_location_beyond_loopback_must_say_that_it_is_anonymous() {
    let open = |settings| Project::new(Config::web(settings).top("listen: 0.0.0.0:0"));
    assert_contains(&open("").fails(&["check"]), "anonymous");
    open("anonymous: true").ok(&["check"]);
}

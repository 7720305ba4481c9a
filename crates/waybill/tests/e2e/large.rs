//! Bodies that are kept as blobs, and interchanges that are staged.

use crate::support::*;

/// More than one commit stages.
const MANY: usize = 12_000;
const JSON_LINES: &str = "pipeline: [{ json: { lines: true } }]";

/// 3 MiB of text, with characters that straddle chunks and need escaping in JSON.
fn blob() -> String {
    (0..200_000).map(|n| format!("{n:07} \"€\"\\\t\n")).collect()
}

/// Compares without printing megabytes.
#[track_caller]
fn assert_is_blob(bytes: impl AsRef<[u8]>) {
    assert!(bytes.as_ref() == blob().as_bytes(), "{} other bytes", bytes.as_ref().len());
}

#[test]
fn a_large_body_passes_unchanged_from_every_source_to_every_destination() {
    let destination = Destination::answering(200);
    let config = (Config::folder("").location("web", "http: { path: /in }", ""))
        .pull("pulled", ALL)
        .push("posted", &destination, "")
        .port("filed", ALL, "file: { folder: out }", "");
    let mut broker = Broker::start(config);
    broker.post("/in", blob());
    broker.write("in/large", blob());
    broker.await_count("posted", "delivered", 2);
    broker.await_count("filed", "delivered", 2);
    destination.bodies().iter().for_each(assert_is_blob);
    broker
        .await_files("out", 2)
        .iter()
        .for_each(|name| assert_is_blob(broker.read(&format!("out/{name}"))));
    broker.restart();
    bodies(&broker.take("pulled", 2)).iter().for_each(assert_is_blob);
    broker.await_files("data/blobs", 0);
}

#[test]
fn a_large_body_is_whole_in_its_error_message_and_in_the_failed_item() {
    let mut broker = Broker::start(Config::web("pipeline: [json]").routing_failures().errors());
    let accepted = broker.post("/in", blob());
    broker.restart();
    assert_is_blob(text(&broker.take_one("errors")["body"]));
    assert_is_blob(broker.body(&accepted));
}

#[test]
fn a_large_body_that_failed_on_the_way_out_is_whole_in_its_error_message() {
    let (refusing, handler) = (Destination::answering(400), Destination::answering(200));
    let config = (Config::web("").push("out", &refusing, "route_failed_messages: true")).port(
        "errors",
        "exists ErrorReport.ErrorType",
        &handler.transport(),
        "",
    );
    let broker = Broker::start(config);
    broker.post("/in", blob());
    assert_is_blob(&handler.await_requests(1)[0].body);
}

#[test]
fn a_large_suspended_body_is_resumed_whole() {
    let mut broker = Broker::start(Config::web(""));
    broker.post("/in", blob());
    broker.reload(Config::web("").pull("out", ALL));
    broker.resume(&broker.await_item("in", "suspended"));
    broker.await_count("out", "ready", 1);
    broker.restart();
    assert_is_blob(text(&broker.take_one("out")["body"]));
}

#[test]
fn a_refused_large_body_leaves_no_blob() {
    let broker = Broker::start(Config::web("pipeline: [json], on_failure: refuse"));
    Answer::to(broker.posting("/in").body(blob())).expect(422);
    broker.await_files("data/blobs", 0);
}

#[test]
fn a_large_interchange_is_published_in_order() {
    let broker = Broker::start(Config::web(JSON_LINES).pull("out", ALL));
    let messages = std::thread::scope(|scope| {
        let consumer = scope.spawn(|| broker.take("out", MANY));
        assert_eq!(broker.post("/in", padded_lines())["documents"], MANY);
        consumer.join().unwrap()
    });
    assert_in_order(&messages);
}

#[test]
fn a_large_interchange_that_fails_at_its_very_end_publishes_nothing_until_it_is_resumed() {
    let config = |pipeline| Config::web(pipeline).pull("out", ALL);
    let mut broker = Broker::start(config(JSON_LINES));
    assert_eq!(broker.post("/in", padded_lines() + "{oops")["status"], "suspended");
    broker.assert_empty("out");
    broker.restart();
    let [item] = &broker.list(&[])[..] else { panic!("not one item") };
    assert_eq!(item["failure"]["line"], MANY + 1);

    broker.reload(config("pipeline: [{ json: { lines: true, recoverable: true } }]"));
    broker.resume(item);
    assert_in_order(&broker.take("out", MANY));
    assert_eq!(broker.body(&broker.await_item("in", "suspended")), b"{oops");
}

#[test]
fn a_kill_during_a_large_interchange_publishes_it_once() {
    let project = Project::new(Config::folder(JSON_LINES).pull("out", ALL));
    let mut broker = project.with("in/many.jsonl", padded_lines()).start();
    let log = broker.path("data/messagebox.db-wal");
    until("staging to begin", || log.metadata().unwrap().len() > 500_000);
    broker.restart();
    until("the file to be taken", || {
        let ready = broker.count("out", "ready");
        assert!(ready == 0 || ready == MANY as u64, "{ready} are visible");
        ready > 0 && broker.files("in").is_empty()
    });
    assert_eq!(broker.count("out", "ready"), MANY as u64);
}

/// Too large to be taken in one quick commit.
fn padded_lines() -> String {
    (0..MANY).map(|n| format!("\"{n:010}\"\n")).collect()
}

fn assert_in_order(messages: &[Value]) {
    assert!(bodies(messages).into_iter().eq(padded_lines().lines()), "out of order");
}

//! Request-response receive ports and solicit-response send ports.

use std::sync::{Mutex, mpsc};
use std::thread;

use reqwest::blocking::RequestBuilder;

use crate::support::*;

const CALLER_GONE: &str = "0xE0B00109";
const REQUESTS: &str = r#"BTS.ReceivePortName == "in""#;
const THROW: &str = "export default () => { throw new Error('no'); }";

/// Answers `re: BODY`.
fn echo() -> Destination {
    Destination::scripted(|request| Reply::Text(200, format!("re: {}", request.text())))
}

fn two_way(location: &str) -> Config {
    Config::web(location).receiving("two_way: {}")
}

/// Adds the solicit-response port `out`.
fn soliciting(config: Config, destination: &Destination, settings: &str) -> Config {
    config.push("out", destination, &format!("two_way: {{}}, {settings}"))
}

fn exchange(request: RequestBuilder) -> (u16, String) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

fn ask(broker: &Broker, body: &str) -> (u16, String) {
    exchange(broker.posting("/in").body(body.to_owned()))
}

#[track_caller]
fn await_non_resumable(broker: &Broker, queue: &str) -> Value {
    let item = broker.await_item(queue, "suspended");
    assert_eq!(item["resumable"], false, "{item}");
    assert_contains(&broker.fails(&["resume", text(&item["id"])]), "not resumable");
    item
}

// SND-11, SND-12
#[test]
fn each_of_many_callers_gets_the_response_to_its_own_request() {
    let broker = Broker::start(soliciting(two_way(""), &echo(), ""));
    thread::scope(|scope| {
        for caller in 0..20 {
            let broker = &broker;
            scope.spawn(move || {
                assert_eq!(ask(broker, &caller.to_string()), (200, format!("re: {caller}")));
            });
        }
    });
    until("everything to be closed", || broker.list(&[]).is_empty());
}

#[test]
fn a_large_response_arrives_whole() {
    let broker = Broker::start(soliciting(two_way(""), &echo(), ""));
    let large = "x".repeat(3 << 20);
    assert!(ask(&broker, &large) == (200, format!("re: {large}")));
}

// PIP-1, SND-11
#[test]
fn a_response_passes_both_ports_pipelines_and_maps_in_order() {
    let steps = |pipeline: u8, map: u8| {
        format!("two_way: {{ pipeline: [{{ script: {pipeline}.js }}], maps: [{map}.js] }}")
    };
    let config = Config::web("").receiving(&steps(4, 3)).push("out", &echo(), &steps(1, 2));
    let append = |project: Project, n| {
        project.with(&format!("{n}.js"), format!("export default (_, m) => m.text() + ' {n}'"))
    };
    let broker = (1..=4).fold(Project::new(config), append).start();
    assert_eq!(ask(&broker, "a"), (200, "re: a 1 2 3 4".into()));
}

// SND-11
#[test]
fn the_response_to_a_one_way_message_is_published_and_is_suspended_if_nobody_takes_it() {
    let config = soliciting(Config::web(""), &echo(), "");
    let broker = Broker::start(&config);
    broker.post("/in", "a");
    let unrouted = broker.await_item("out", "suspended");
    assert_eq!(unrouted["failure"]["code"], "0xC0C01680");

    broker.reload(config.pull("answers", r#"BTS.SPName == "out""#));
    broker.resume(&unrouted);
    let response = broker.take_one("answers");
    assert_eq!(response["body"], "re: a");
    assert_eq!(written(&response, "HTTP.ResponseStatusCode"), 200);
}

// FMR-19
#[test]
fn a_failed_transmission_gives_the_caller_a_nack_whether_or_not_it_is_routed() {
    for routed in [false, true] {
        let destination = Destination::replying(&[Reply::Text(400, "no <such> part".into())]);
        let settings = format!("route_failed_messages: {routed}");
        let broker = Broker::start(soliciting(two_way(""), &destination, &settings).errors());
        let (status, fault) = ask(&broker, "a");
        assert_eq!(status, 502);
        assert_contains(&fault, "<ErrorCode>0x80131600</ErrorCode>");
        assert_contains(&fault, "<Body>no &lt;such&gt; part</Body>");
        if routed {
            assert_eq!(broker.take_one("errors")["body"], "a");
        } else {
            await_non_resumable(&broker, "out");
        }
    }
}

#[test]
fn a_status_that_is_an_answer_reaches_the_caller_as_the_response() {
    let destination = Destination::replying(&[Reply::Text(500, "<Fault/>".into())]);
    let to = format!("http: {{ url: '{}', statuses: {{ 500: response }} }}", destination.url);
    let broker = Broker::start(two_way("").port("out", ALL, &to, "two_way: {}"));
    assert_eq!(ask(&broker, "a"), (200, "<Fault/>".into()));
}

#[test]
fn retries_are_planned_only_within_the_callers_deadline_and_then_the_backup_answers() {
    let (down, backup) = (Destination::answering(503), echo());
    let retry = "retry: { tries: 1, delays: [10ms, 1h] }";
    let broker = Broker::start(soliciting(two_way(""), &down, retry));
    assert_eq!((ask(&broker, "a").0, down.requests().len()), (502, 2));

    let settings = format!("{retry}, backup: {{ to: {{ {} }} }}", backup.transport());
    broker.reload(soliciting(two_way(""), &down, &settings));
    assert_eq!(ask(&broker, "b"), (200, "re: b".into()));
}

// SND-12
#[test]
fn no_attempt_starts_after_the_caller_has_timed_out() {
    let destination = echo();
    let config = Config::web("").receiving("two_way: { timeout: 100ms }");
    let broker = Broker::start(soliciting(config, &destination, "state: stopped"));
    assert_eq!(ask(&broker, "a").0, 504);
    broker.ok(&["start", "out"]);
    assert_eq!(await_non_resumable(&broker, "out")["failure"]["code"], CALLER_GONE);
    assert!(destination.requests().is_empty());
}

// SND-13, FMR-27
#[test]
fn of_two_responses_the_first_is_taken_and_the_other_is_suspended() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let slow = Destination::scripted(move |_| {
        released.lock().unwrap().recv().unwrap_or(());
        Reply::Text(200, "late".into())
    });
    let broker =
        Broker::start(soliciting(two_way(""), &echo(), "").push("slow", &slow, "two_way: {}"));
    assert_eq!(ask(&broker, "a"), (200, "re: a".into()));
    release.send(()).unwrap();
    let late = await_non_resumable(&broker, "in");
    assert_eq!(late["failure"]["code"], CALLER_GONE);
    assert_eq!(broker.body(&late), b"late");
}

// FMR-27
#[test]
fn a_response_that_fails_on_either_port_gives_a_nack_and_cannot_be_resumed() {
    for (receiving, sending, queue, stage) in [
        ("pipeline: [{ script: throw.js }]", "", "in", "assemble"),
        ("maps: [throw.js]", "", "in", "map"),
        ("", "pipeline: [json]", "out", "disassemble"),
    ] {
        let config = Config::web("").receiving(&format!("two_way: {{ {receiving} }}"));
        let config = config.push("out", &echo(), &format!("two_way: {{ {sending} }}"));
        let broker = Project::new(config).with("throw.js", THROW).start();
        assert_eq!(ask(&broker, "a").0, 502, "{stage}");
        let failed = await_non_resumable(&broker, queue);
        assert_eq!(failed["failure"]["stage"], stage);
        assert_eq!(broker.body(&failed), b"re: a");
    }
}

// FMR-21, FMR-28, BET-1
#[test]
fn a_request_that_fails_is_refused_unless_it_is_to_be_suspended_or_routed() {
    let answering = |config| soliciting(config, &echo(), "").errors();
    let broker = Broker::start(answering(two_way("pipeline: [json]")));
    assert_eq!(ask(&broker, "{").0, 422);
    assert!(broker.list(&[]).is_empty());

    broker.reload(answering(two_way("pipeline: [json]").routing_failures()));
    assert_eq!(ask(&broker, "{").0, 422);
    assert_eq!(broker.take_one("errors")["body"], "{");

    broker.reload(answering(two_way("pipeline: [json], on_failure: suspend")));
    assert_eq!(ask(&broker, "{").0, 422);
    await_non_resumable(&broker, "in");
}

#[test]
fn a_repeated_key_gets_the_first_response_even_after_a_restart() {
    let destination = echo();
    let mut broker = Broker::start(soliciting(two_way(""), &destination, ""));
    for _ in 0..2 {
        let request = broker.posting("/in").header("Idempotency-Key", "k").body("a");
        assert_eq!(exchange(request), (200, "re: a".into()));
        broker.restart();
    }
    assert_eq!(destination.requests().len(), 1);
}

#[test]
fn a_one_way_subscriber_gets_a_copy_and_its_failure_is_not_the_callers() {
    let config = soliciting(two_way(""), &echo(), "").port(
        "copy",
        REQUESTS,
        "command: [sh, -c, exit 65]",
        "",
    );
    let broker = Broker::start(config);
    assert_eq!(ask(&broker, "a"), (200, "re: a".into()));
    assert_eq!(broker.await_item("copy", "suspended")["resumable"], true);
}

#[test]
fn a_stopped_port_turns_new_callers_away_and_answers_those_who_wait() {
    let broker = Broker::start(soliciting(two_way(""), &echo(), "state: stopped"));
    thread::scope(|scope| {
        let waiting = scope.spawn(|| ask(&broker, "early"));
        broker.await_count("out", "held", 1);
        broker.ok(&["stop", "in"]);
        assert_eq!(ask(&broker, "late").0, 503);
        broker.ok(&["start", "out"]);
        assert_eq!(waiting.join().unwrap(), (200, "re: early".into()));
    });
}

#[test]
fn a_response_has_one_content_type() {
    let broker = Broker::start(soliciting(two_way(""), &echo(), ""));
    let response = broker.posting("/in").body("a").send().unwrap();
    assert_eq!(response.headers().get_all("content-type").iter().count(), 1);
}

#[test]
fn a_shutdown_lets_the_response_to_a_request_under_way_reach_its_caller() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let slow = Destination::scripted(move |_| {
        released.lock().unwrap().recv().unwrap_or(());
        Reply::Text(200, "late".into())
    });
    let broker = Broker::start(soliciting(two_way(""), &slow, ""));
    thread::scope(|scope| {
        let waiting = scope.spawn(|| ask(&broker, "a"));
        slow.await_requests(1);
        broker.signal(rustix::process::Signal::TERM);
        until("the drain", || !broker.json(&["status"])["refusing"].is_null());
        release.send(()).unwrap();
        assert_eq!(waiting.join().unwrap(), (200, "late".into()));
    });
}

#[test]
fn a_caller_whose_request_is_terminated_gets_a_nack_at_once() {
    let broker = Broker::start(soliciting(two_way(""), &echo(), "state: stopped"));
    thread::scope(|scope| {
        let waiting = scope.spawn(|| ask(&broker, "a"));
        broker.ok(&["terminate", text(&broker.await_item("out", "held")["id"])]);
        let (status, nack) = waiting.join().unwrap();
        assert_eq!(status, 502);
        assert_contains(&nack, "0xE0B00208");
    });
}

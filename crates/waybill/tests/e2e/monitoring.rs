//! Metrics, logs for machines, trace context and completions.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

const PARENT: &str = "00-5d1c0a7e9b3f4c2a8e6d7f0b1a2c3d4e-1f2e3d4c5b6a7988-01";

#[test]
fn metrics_count_items_by_queue_and_need_a_token() {
    let broker = Broker::start(Config::web("").pull("out", ALL));
    let id = broker.post("/in", "one")["id"].clone();
    broker.post("/in", "two");
    broker.take_one("out");
    broker.await_count("out", "delivered", 1);
    let scrape = || request("GET", &format!("{}/metrics", broker.admin));
    Answer::to(scrape()).expect(401);
    let metrics = scrape().bearer_auth(&broker.token).send().unwrap().text().unwrap();
    for line in [
        r#"waybill_items{port="out",queue="out",state="ready"} 1"#,
        r#"waybill_items_closed_total{port="out",state="delivered"} 1"#,
        r#"waybill_items_closed_total{port="out",state="terminated"} 0"#,
        r#"waybill_location_accepted_total{port="in",location="web"} 2"#,
        "waybill_intake_refusing 0",
    ] {
        assert_contains(&metrics, line);
    }
    assert!(!metrics.contains(text(&id)));
}

#[test]
fn a_trace_goes_from_the_sender_to_every_attempt() {
    let destination = Destination::answering(400);
    let broker = Broker::start(Config::web("").push("out", &destination, ""));
    let post = broker.posting("/in").header("traceparent", PARENT).header("tracestate", "shop=7");
    Answer::to(post.body("traced")).expect(202);
    broker.resume(&broker.await_item("out", "suspended"));
    destination.await_requests(2);
    assert_eq!(destination.headers("traceparent"), [PARENT; 2]);
    assert_eq!(destination.headers("tracestate"), ["shop=7"; 2]);
    broker.post("/in", "untraced");
    assert!(!destination.await_requests(3)[2].headers.contains_key("traceparent"));
}

#[test]
fn with_json_logs_every_line_is_an_object() {
    let project = Project::new(Config::web(""));
    let mut run = project.command(&["run"]);
    run.env("WAYBILL_LOG_FORMAT", "json").stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = run.spawn().unwrap();
    let mut ready = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut ready).unwrap();
    project.write("lost.txt", "nobody subscribes");
    project.run(&["send", "in", "lost.txt"]);
    project.ok(&["shutdown"]);
    let log = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(serde_json::from_str::<Value>(&ready).unwrap()["admin"].is_string());
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["queue"] == "in" && line["level"] == "WARN"), "{log}");
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Project::empty().ok(&["completions", shell]);
        assert!(script.contains("terminate") && script.contains("purge"), "{shell}");
    }
}

#[test]
fn a_recorded_call_keeps_its_trace() {
    let application = "applications: { Bank: { components: { Mailer: { to: { pull: {} } } } } }";
    let broker = Broker::start(Config::web("").top(application));
    let call = request("POST", &format!("{}/apps/Bank/Mailer", broker.listen));
    let call = call.bearer_auth(&broker.token).header("traceparent", PARENT);
    let recorded = Answer::to(call.json(&json!({"calls": [{"method": "send"}]}))).expect(202);
    assert_eq!(written(&broker.show(&recorded), "HTTP.TraceParent"), PARENT);
}

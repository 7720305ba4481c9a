//! Crashing and stopping.

use std::collections::BTreeSet;
use std::sync::{Mutex, mpsc};

use rustix::process::Signal;

use crate::support::*;

#[test]
fn a_second_process_on_the_same_store_is_refused_and_disturbs_nothing() {
    let broker = Broker::start(Config::web("").pull("out", ALL));
    assert_contains(&broker.fails(&["run"]), "in use");
    broker.post("/in", "hello");
    assert_eq!(broker.count("out", "ready"), 1);
}

#[test]
fn kills_under_load_lose_no_accepted_message() {
    let destination = Destination::answering(200);
    let config = Config::web("").push("out", &destination, "retry: { tries: 10, delays: [1ms] }");
    let mut broker = Broker::start(config.pull("kept", ALL));
    let accepted = Mutex::new(BTreeSet::new());
    for round in 1..=3 {
        let url = format!("{}/in", broker.listen);
        let send = |sender| {
            for body in (0..).map(|n| format!("{round}/{sender}/{n}")) {
                match request("POST", &url).body(body.clone()).send() {
                    Ok(answer) if answer.status() == 202 => accepted.lock().unwrap().insert(body),
                    _ => return,
                };
            }
        };
        std::thread::scope(|scope| {
            (0..8).for_each(|sender| drop(scope.spawn(move || send(sender))));
            until("some load", || accepted.lock().unwrap().len() >= round * 150);
            broker.kill();
        });
        broker.restart();
    }
    let (accepted, stored) = (accepted.into_inner().unwrap(), broker.count("kept", "ready"));
    broker.await_count("out", "delivered", stored);
    let kept = broker.take("kept", stored as usize);
    let kept = BTreeSet::from_iter(bodies(&kept).into_iter().map(str::to_owned));
    assert_eq!(kept.len() as u64, stored, "a message was stored twice");
    assert!(accepted.is_subset(&kept), "lost: {:?}", accepted.difference(&kept));
    assert_eq!(BTreeSet::from_iter(destination.bodies()), kept);
}

#[test]
fn an_attempt_cut_off_by_a_kill_is_made_again_with_the_same_key_and_costs_no_retry() {
    let destination = Destination::replying(&[Reply::Hang, Reply::Status(200)]);
    let mut broker =
        Broker::start(Config::web("").push("out", &destination, "retry: { delays: [] }"));
    let accepted = broker.post("/in", "hello");
    destination.await_requests(1);
    broker.restart();
    broker.await_count("out", "delivered", 1);
    assert_eq!(history(&broker.show(&accepted)), ["received", "interrupted", "delivered"]);
    let keys = destination.headers("idempotency-key");
    assert_eq!(keys[0], keys[1]);
}

#[test]
fn a_termination_signal_refuses_new_messages_and_lets_the_attempt_under_way_end() {
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let destination = Destination::scripted(move |_| {
        gate.lock().unwrap().recv().ok();
        Reply::Status(200)
    });
    let config = Config::web("").location(
        "probe",
        "http: { path: /probe }",
        "pipeline: [json], on_failure: refuse",
    );
    let mut broker = Broker::start(config.push("out", &destination, ""));
    broker.post("/in", "hello");
    destination.await_requests(1);
    broker.signal(Signal::TERM);
    until("intake to close", || Answer::to(broker.posting("/probe").body("{")).status == 503);
    drop(release);
    assert_eq!(broker.await_exit(), Some(0));
    broker.restart();
    assert_eq!((broker.count("out", "delivered"), destination.requests().len()), (1, 1));
}

#[test]
fn shutdown_stops_the_broker_and_keeps_what_is_queued() {
    let mut broker = Broker::start(Config::web("").pull("out", ALL));
    broker.post("/in", "hello");
    broker.ok(&["shutdown"]);
    assert_eq!(broker.await_exit(), Some(0));
    broker.fails(&["status"]);
    broker.restart();
    assert_eq!(broker.take_one("out")["attempt"], 1);
}

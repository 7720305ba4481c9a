//! Who is blamed when the broker dies. A poison message here is one during whose every attempt it is killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::support::{Destination, Reply, assert_contains, eventually};

const SHORT_LADDER: &str =
    "retry: { first_tries: 2, tries: 1, delays: [0s, 0s] }\n    concurrency: 100";

fn poison_attempts(server: &Destination) -> usize {
    server.requests().iter().filter(|request| request.text().contains("poison")).count()
}

/// Kills the broker during each attempt at the poison message after the first `killed`, and shows it once it is dead.
fn kill_until_dead(broker: &mut Broker, server: &Destination, mut killed: usize) -> Value {
    while eventually("another attempt, or the burial", || {
        let is_dead = broker.count("App_DeadQueue", "dead") > 0;
        (is_dead || poison_attempts(server) > killed).then_some(!is_dead)
    }) {
        killed += 1;
        assert!(killed < 10, "the message is never parked");
        broker.restart();
    }
    let dead = await_dead(broker);
    assert_contains(text(&dead["failure"]["description"]), "interrupted");
    dead
}

// Scenario 1
#[test]
fn a_message_that_kills_the_broker_every_time_reaches_the_dead_queue() {
    let server = Destination::replying(&[Reply::Hang]);
    let mut broker = start(SHORT_LADDER, &format!("to: {}", http(&server.url)));
    record(&broker, "poison", json!([]));
    let dead = kill_until_dead(&mut broker, &server, 0);
    assert_eq!((entries(&dead, "interrupted").len(), entries(&dead, "failed").len()), (1, 4));
    assert_eq!(each(&entries(&dead, "moved"), "to"), ["App_0", "App_1", "App_DeadQueue"]);
    assert_eq!(poison_attempts(&server), 5);
}

// Scenario 2
#[test]
fn of_a_hundred_messages_in_flight_only_the_one_that_kills_the_broker_is_charged() {
    let first_run = Arc::new(AtomicBool::new(true));
    let hold_all = first_run.clone();
    let server = Destination::scripted(move |request| {
        let hangs = hold_all.load(Ordering::SeqCst) || request.text().contains("poison");
        if hangs { Reply::Hang } else { Reply::Status(200) }
    });
    let mut broker = start(SHORT_LADDER, &format!("to: {}", http(&server.url)));
    let method = |index| if index == 50 { "poison" } else { "innocent" };
    let ids: Vec<_> = (0..100).map(|index| record(&broker, method(index), json!([]))).collect();
    server.await_requests(100);
    broker.kill();
    first_run.store(false, Ordering::SeqCst);
    broker.restart();

    assert_eq!(kill_until_dead(&mut broker, &server, 1)["message_id"], ids[50]);
    broker.await_count("App", "delivered", 99);
    let events = retained_events(&broker);
    assert!(each(&events, "message_id").iter().all(|id| *id == ids[50]), "{events:#?}");
}

#[test]
fn an_exception_class_that_kills_the_broker_does_not_keep_its_message_from_the_dead_queue() {
    let server = Destination::replying(&[Reply::Hang]);
    let mut broker = start("", &format!("{PROBE}, exception_class: {}", http(&server.url)));
    record(&broker, "refuse", json!(["poison"]));
    assert_eq!(kill_until_dead(&mut broker, &server, 0)["failure"]["code"], "poison");
    assert_eq!(poison_attempts(&server), 2);
}

#[test]
fn one_crash_charges_nothing_even_to_a_message_with_a_single_try() {
    let server = Destination::replying(&[Reply::Hang, Reply::Status(200)]);
    let mut broker = start(ONE_TRY, &format!("to: {}", http(&server.url)));
    record(&broker, "unlucky", json!([]));
    server.await_requests(1);
    broker.restart();
    broker.await_count("App", "delivered", 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_kills_the_broker_on_the_way_in_is_suspended() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let mut broker = Broker::start(
        "
        receive_ports:
          drop: { locations: { in: { from: { file: { folder: in } }, pipeline: [lines] } } }
        send_ports:
          files: { filter: exists BTS.ReceivePortName, to: { pull: {} } }",
    );
    let poison = "x\n".repeat(10_000_000);
    broker.write("in/poison.txt", &poison);
    let mut deaths = 0;
    loop {
        // The system kills the broker after two seconds of work, far less than this many lines need.
        let pid = parse(&broker.read("data/broker.json"))["pid"].as_i64().unwrap();
        let limit = Rlimit { current: Some(2), maximum: Some(2) };
        prlimit(Some(Pid::from_raw(pid as i32).unwrap()), Resource::Cpu, limit).unwrap();
        let died = eventually("a death, or the suspension", || {
            let listed = broker.run(&["list", "--state", "suspended", "--json"]);
            let is_suspended = String::from_utf8_lossy(&listed.stdout).contains("interrupted");
            (listed.code != 0 || is_suspended).then_some(!is_suspended)
        });
        broker.restart();
        if !died {
            break;
        }
        deaths += 1;
        assert!(deaths < 12, "the file is never parked");
    }
    // Once among others, and three times alone. A death before the try was recorded adds one.
    assert!(deaths >= 4, "{deaths}");
    let suspended = broker.await_item("drop", "suspended");
    assert_contains(text(&suspended["failure"]["description"]), "interrupted");
    assert!(broker.body(&suspended) == poison.as_bytes());
    broker.write("in/good.txt", "good");
    assert_eq!(bodies(&broker.take("files", 1)), ["good"]);
    broker.await_files("in", 0);
}

#[test]
fn interrupted_calls_all_reach_a_worker_when_their_component_has_become_pulled() {
    let server = Destination::replying(&[Reply::Hang]);
    let mut broker = start("", &format!("to: {}", http(&server.url)));
    (0..5).for_each(|_| drop(record(&broker, "slow", json!([]))));
    server.await_requests(5);
    broker.configure(config("", "to: { pull: {} }"));
    broker.restart();
    assert_eq!(broker.take("App.Probe", 5).len(), 5);
}

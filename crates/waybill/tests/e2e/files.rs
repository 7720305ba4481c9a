//! The file adapter, both ways.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use crate::support::*;

fn watching() -> Broker {
    Broker::start(Config::folder("").pull("out", ALL))
}

fn marked() -> Config {
    Config::default().location("drop", "file: { folder: in, marker: .done }", "").pull("out", ALL)
}

/// A later file gets through, so the folder has been looked at and nothing else was taken.
#[track_caller]
fn assert_nothing_else_is_taken(broker: &Broker) {
    broker.write("in/later.xml", "later");
    assert_eq!(broker.take_one("out")["body"], "later");
    broker.assert_empty("out");
}

fn writing(to: &str) -> Broker {
    let config = Config::web("pipeline: [{ json: { lines: true, promote: { Order.Id: /id } } }]");
    Broker::start(config.port("out", ALL, &format!("file: {{ folder: out, {to} }}"), ""))
}

// FIL-1, FIL-3, CTX-13
#[test]
fn files_that_match_the_mask_in_any_case_are_taken_and_removed() {
    let from = "file: { folder: in, mask: '*.xml', settle: 20ms }";
    let broker = Broker::start(Config::default().location("drop", from, "").pull("out", ALL));
    for name in ["in/other.txt", "in/.hidden.xml", "in/below/deep.xml", "in/ORDER.XML"] {
        broker.write(name, name);
    }
    let message = broker.take_one("out");
    assert_eq!(message["body"], "in/ORDER.XML");
    assert!(text(written(&message, "FILE.ReceivedFileName")).ends_with("/in/ORDER.XML"));
    assert!(written(&message, "FILE.FileCreationTime").is_string());
    assert_nothing_else_is_taken(&broker);
    assert_eq!(broker.await_files("in", 2), ["below", "other.txt"]);
}

// FIL-4
#[test]
fn temporary_and_context_files_are_never_taken() {
    let broker = watching();
    for name in ["in/a.tmp", "in/a.xml.BTS-WIP", "in/a.part", "in/a.xml.context.json"] {
        broker.write(name, "not yet");
    }
    assert_nothing_else_is_taken(&broker);
}

// FIL-6
#[test]
fn an_empty_file_is_a_message_and_a_folder_that_comes_back_is_read_again() {
    let broker = watching();
    fs::remove_dir(broker.path("in")).unwrap();
    until("the folder to be missed", || broker.log().contains("cannot list the folder"));
    broker.write("in/empty", "");
    assert_eq!(broker.take_one("out")["body"], "");
}

// Scenario 26, FIL-2
#[test]
#[cfg(target_os = "linux")]
fn a_file_whose_writer_stalls_is_taken_whole_once_it_is_closed() {
    let broker = watching();
    let mut file = File::create(broker.path("in/slow")).unwrap();
    file.write_all(b"first half, ").unwrap();
    assert_nothing_else_is_taken(&broker);
    file.write_all(b"second half").unwrap();
    drop(file);
    assert_eq!(broker.take_one("out")["body"], "first half, second half");
    broker.await_files("in", 0);
}

#[test]
fn with_a_marker_a_file_waits_for_it() {
    let broker = Broker::start(marked());
    broker.write("in/early", "early");
    broker.write("in/later.xml", "later");
    broker.write("in/later.xml.done", "");
    assert_eq!(broker.take_one("out")["body"], "later");
    assert_eq!(broker.await_files("in", 1), ["early"]);
}

// Scenario 27
#[test]
fn a_file_from_an_hour_ahead_is_taken() {
    let broker = watching();
    broker.write("ahead", "from the future");
    let ahead = SystemTime::now() + Duration::from_hours(1);
    File::open(broker.path("ahead")).unwrap().set_modified(ahead).unwrap();
    fs::rename(broker.path("ahead"), broker.path("in/ahead")).unwrap();
    assert_eq!(broker.take_one("out")["body"], "from the future");
}

// Scenario 28
#[test]
fn a_file_whose_removal_was_refused_and_then_undone_by_a_crash_is_not_taken_twice() {
    let project = Project::new(marked()).with("original", "once");
    // Not even root can unlink a folder, so this marker makes the removal fail.
    fs::create_dir_all(project.path("in/stuck.done")).unwrap();
    let (original, stuck) = (project.path("original"), project.path("in/stuck"));
    fs::hard_link(&original, &stuck).unwrap();
    let mut broker = project.start();
    assert_eq!(broker.take_one("out")["body"], "once");
    until("the refusal", || broker.log().contains("cannot be removed"));
    broker.kill();
    fs::hard_link(&original, &stuck).unwrap();
    fs::remove_dir(broker.path("in/stuck.done")).unwrap();
    broker.write("in/stuck.done", "");
    broker.restart();
    broker.await_files("in", 0);
    broker.assert_empty("out");
}

// Scenario 28
#[test]
fn kills_while_a_full_folder_is_read_neither_lose_nor_repeat_a_file() {
    let project = Project::new(Config::folder("pipeline: [json]").pull("out", ALL));
    (0..1500).for_each(|n| project.write(&format!("in/{n}.json"), n.to_string()));
    let mut broker = project.start();
    for taken in [1, 600] {
        until("some files to be taken", || broker.count("out", "ready") >= taken);
        broker.restart();
    }
    broker.await_files("in", 0);
    assert_eq!(broker.count("out", "ready"), 1500);
    let messages = broker.take("out", 1500);
    assert_eq!(std::collections::BTreeSet::from_iter(bodies(&messages)).len(), 1500);
}

#[test]
fn the_same_file_dropped_again_is_a_new_message() {
    let broker = watching();
    for _ in 0..2 {
        broker.write("in/daily", "same");
        assert_eq!(broker.take_one("out")["body"], "same");
        broker.await_files("in", 0);
    }
}

// FIL-7
#[test]
fn a_name_that_is_taken_is_retried_overwritten_or_appended_to_as_the_mode_says() {
    let send = |mode: &str| {
        let broker = writing(&format!("name: all, mode: {mode}"));
        broker.post("/in", "1");
        broker.await_count("out", "delivered", 1);
        broker.post("/in", "2");
        broker.await_count("out", "active", 0);
        (broker.read("out/all"), broker.count("out", "waiting"))
    };
    assert_eq!(send("create"), ("1".into(), 1));
    assert_eq!(send("overwrite"), ("2".into(), 0));
    assert_eq!(send("append"), ("12".into(), 0));
}

// FIL-8 to FIL-11
#[test]
fn a_name_is_made_from_macros_and_properties_and_stays_in_its_folder() {
    let broker = writing("name: 'order {Order.Id} %datetime% %MessageID%.json'");
    let accepted = broker.post("/in", r#"{"id": "/../../up"}"#);
    broker.await_count("out", "delivered", 1);
    assert_eq!(fs::read_dir(broker.path("out")).unwrap().count(), 1);
    let name = broker.files("out").remove(0);
    let [_, order, time, id] = name.split(' ').collect::<Vec<_>>()[..] else { panic!("{name}") };
    assert_eq!(order, "%2F..%2F..%2Fup");
    jiff::civil::DateTime::strptime("%Y-%m-%dT%H%M%S", time).unwrap();
    assert_eq!(id, format!("{}.json", text(&accepted["id"])));
}

#[test]
fn a_context_file_leaves_out_sensitive_properties() {
    let config =
        Config::web("pipeline: [{ json: { promote: { Order.Id: /id, Order.Card: /card } } }]")
            .top("properties: { Order.Card: { sensitive: true } }")
            .port(
                "out",
                "exists Order.Card",
                "file: { folder: out, name: order, context: true }",
                "",
            );
    let broker = Broker::start(config);
    let accepted = broker.post("/in", r#"{"id": "A1", "card": "4111"}"#);
    broker.await_files("out", 2);
    let file: Value = broker.read("out/order.context.json").parse().unwrap();
    assert_eq!((&file["id"], promoted(&file, "Order.Id")), (&accepted["id"], &json!("A1")));
    assert_eq!(file["context"].get("Order.Card"), None);
}

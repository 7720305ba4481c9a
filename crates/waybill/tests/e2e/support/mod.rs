//! What the tests are written in: a project folder, its broker, and a destination to deliver to.

mod broker;
mod client;
mod config;
mod destination;
mod project;

use std::time::{Duration, Instant};

pub use broker::Broker;
pub use client::{Answer, request};
pub use config::{ALL, Config};
pub use destination::{Destination, Reply, Request};
pub use project::{Output, Project};
pub use serde_json::{Value, json};

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(30);

/// Asks until `probe` gives something, and returns it.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    let mut pause = Duration::from_millis(5);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}

/// Waits until `holds` is true.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// The lines `0`, `1` and so on.
pub fn numbered_lines(count: usize) -> String {
    (0..count).map(|n| format!("{n}\n")).collect()
}

/// A JSON string's text.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

/// The `body` of each pulled message or tried document.
pub fn bodies(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| text(&message["body"])).collect()
}

/// The value of a property that must be promoted in the `context` of `holder`.
#[track_caller]
pub fn promoted<'a>(holder: &'a Value, name: &str) -> &'a Value {
    property(holder, name, true)
}

/// The value of a property that must be present in the `context` of `holder`, and not promoted.
#[track_caller]
pub fn written<'a>(holder: &'a Value, name: &str) -> &'a Value {
    property(holder, name, false)
}

#[track_caller]
fn property<'a>(holder: &'a Value, name: &str, promoted: bool) -> &'a Value {
    let context = &holder["context"];
    assert_eq!(context[name]["promoted"], promoted, "{name} in {context:#}");
    &context[name]["value"]
}

/// The `event` of each entry in a shown item's history.
pub fn history(item: &Value) -> Vec<&str> {
    item["history"].as_array().unwrap().iter().map(|entry| text(&entry["event"])).collect()
}

#[track_caller]
pub fn assert_contains(haystack: &str, needle: &str) {
    assert!(haystack.contains(needle), "no {needle:?} in:\n{haystack}");
}

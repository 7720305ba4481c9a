//! Queued applications. Most tests play calls on `probe.js`, and read what it publishes from the pull port `seen`.

mod clock;
mod components;
mod crashes;
mod events;
mod example;
mod exception_classes;
mod ladder;
mod limits;
mod mover;
mod recording;
mod transactions;

use crate::support::{Broker, Project, Value, bodies, json, text};

/// One attempt, and no retry queues.
const ONE_TRY: &str = "retry: { first_tries: 1, queues: [] }";
/// One attempt, and then a wait that outlasts any test.
const LONG_WAITS: &str = "retry: { first_tries: 1, delays: [1h, 2h, 3h, 4h, 5h] }";
/// The default ladder without its waits.
const NO_WAITS: &str = "retry: { delays: [0s, 0s, 0s, 0s, 0s] }";

const PROBE: &str = "to: { script: probe.js }";

const NO_SUBSCRIBERS: &str = "0xC0C01680";
const UNPLAYABLE: &str = "0xE0B00201";

/// The application `App`, with these settings and these of its component `Probe`. It ends inside `send_ports`.
fn config(application: &str, probe: &str) -> String {
    format!(
        r#"
applications:
  App:
    {application}
    components:
      Probe: {{ {probe} }}
      Second: {{ {PROBE} }}
      Worker: {{ to: {{ pull: {{}} }} }}
send_ports:
  seen: {{ filter: BTS.MessageType == "Seen", to: {{ pull: {{}} }} }}
"#
    )
}

fn project(config: &str) -> Project {
    Project::new(config)
        .with("probe.js", include_str!("probe.js"))
        .with("settler.js", include_str!("settler.js"))
}

fn start(application: &str, probe: &str) -> Broker {
    project(&config(application, probe)).start()
}

fn http(url: &str) -> String {
    format!("{{ http: {{ url: '{url}' }} }}")
}

fn call(method: &str, args: Value) -> Value {
    json!({"method": method, "args": args})
}

/// Records a call list on a component of `App`, and returns the message's id.
#[track_caller]
fn record_on(broker: &Broker, component: &str, list: Value) -> String {
    text(&broker.post_json(&format!("/apps/App/{component}"), &list).expect(202)["id"]).to_owned()
}

#[track_caller]
fn record_all(broker: &Broker, calls: &[Value]) -> String {
    record_on(broker, "Probe", json!({"calls": calls}))
}

#[track_caller]
fn record(broker: &Broker, method: &str, args: Value) -> String {
    record_all(broker, &[call(method, args)])
}

/// Has a script record `count` messages of one call each, and waits until it has.
#[track_caller]
fn record_many(broker: &Broker, count: u64, method: &str, args: Value) {
    let calls = [call("spawn", json!([count, method, args])), call("say", json!(["spawned"]))];
    record_on(broker, "Second", json!({"calls": calls}));
    assert_eq!(seen(broker, 1), ["spawned"]);
}

/// Waits for `count` things that scripts have said.
#[track_caller]
fn seen(broker: &Broker, count: usize) -> Vec<Value> {
    bodies(&broker.take("seen", count)).into_iter().map(parse).collect()
}

/// A value of the application's `ctx.state`.
#[track_caller]
fn state(broker: &Broker, key: &str) -> Value {
    record_on(broker, "Second", json!({"calls": [call("read", json!([key]))]}));
    seen(broker, 1).remove(0)
}

#[track_caller]
fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[track_caller]
fn show(broker: &Broker, id: &str) -> Value {
    broker.json(&["show", id])
}

/// Waits for the one dead message, and shows it.
#[track_caller]
fn await_dead(broker: &Broker) -> Value {
    broker.show(&broker.await_item("App_DeadQueue", "dead"))
}

/// Less those about incidents.
#[track_caller]
fn retained_events(broker: &Broker) -> Vec<Value> {
    broker.ok(&["events"]).lines().map(parse).filter(|event| event["incident"].is_null()).collect()
}

/// One text field of each value.
#[track_caller]
fn each<'a>(values: &'a [Value], field: &str) -> Vec<&'a str> {
    values.iter().map(|value| text(&value[field])).collect()
}

/// The entries of one kind in a shown item's history.
fn entries(item: &Value, event: &str) -> Vec<Value> {
    let history = item["history"].as_array().unwrap();
    history.iter().filter(|entry| entry["event"] == event).cloned().collect()
}

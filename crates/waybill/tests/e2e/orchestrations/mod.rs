//! Orchestrations. Most tests run one, `flow`, whose script reports to the pull port `out`.

mod correlation;
mod crashes;
mod deliveries;
mod example;
mod failures;
mod operations;
mod scopes;

use crate::support::*;

/// `work` is pulled too, and is never retried. Each argument is YAML, as it would stand between braces.
fn config(flow: &str, ports: &str, others: &str) -> String {
    let location = |path| {
        format!(
            "{{ web: {{ from: {{ http: {{ path: {path} }} }}, pipeline: [json: {{ type: Order, promote: {{ Order.Id: /id }} }}] }} }}"
        )
    };
    let (one_way, two_way) = (location("/in"), location("/ask"));
    format!(
        "
        receive_ports:
          in: {{ route_failed_messages: true, locations: {one_way} }}
          ask: {{ two_way: {{}}, locations: {two_way} }}
        send_ports: {{ out: {{ to: {{ pull: {{}} }} }}, work: {{ to: {{ pull: {{}} }}, retry: {{ delays: [] }} }}, {ports} }}
        orchestrations: {{ flow: {{ filter: exists Order.Id, script: flow.js, {flow} }}, {others} }}"
    )
}

const CORRELATED: &str = "correlate: [Order.Id]";

/// The body starts on line 2, and has `say`, which sends to `out`.
fn script(body: &str) -> String {
    format!(
        "export default async function (ctx, message) {{ const say = (what) => ctx.send('out', what);\n{body}\n}}"
    )
}

fn project(flow: &str, ports: &str, body: &str) -> Project {
    Project::new(config(flow, ports, "")).with("flow.js", script(body))
}

fn start(body: &str) -> Broker {
    project(CORRELATED, "", body).start()
}

/// A two-way port, `pricing`, that is never retried.
fn pricing(destination: &Destination, two_way: &str, settings: &str) -> String {
    format!(
        "pricing: {{ to: {{ {} }}, two_way: {{ {two_way} }}, retry: {{ delays: [] }}, {settings} }}",
        destination.transport()
    )
}

impl Broker {
    fn order(&self, id: &str, n: u64) {
        self.post("/in", json!({"id": id, "n": n}).to_string());
    }

    /// Waits for the next things that scripts say.
    #[track_caller]
    fn hear(&self, expected: &[&str]) {
        assert_eq!(bodies(&self.take("out", expected.len())), expected);
    }

    #[track_caller]
    fn await_instance(&self, state: &str) -> Value {
        eventually(&format!("one {state} instance"), || {
            let [instance] =
                <[Value; 1]>::try_from(self.list(&["--kind", "orchestration", "--state", state]))
                    .ok()?;
            Some(self.show(&instance))
        })
    }

    #[track_caller]
    fn await_all_closed(&self) {
        until("no item to be open", || self.list(&[]).is_empty());
        assert_eq!(self.json(&["audit"])["balanced"], true);
    }
}

fn actions(instance: &Value) -> Vec<&str> {
    instance["steps"].as_array().unwrap().iter().map(|step| text(&step["action"])).collect()
}

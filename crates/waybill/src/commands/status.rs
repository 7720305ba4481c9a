use anyhow::Result;
use serde_json::Value;
use waybill_core::State;
use waybill_engine::{Position, StatusView};

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, Table, count, say, word};

const KINDS: [(&str, &str); 4] = [
    ("receive_port", "Receive ports"),
    ("send_port", "Send ports"),
    ("application", "Applications"),
    ("orchestration", "Orchestrations"),
];

pub fn run(options: &Options) -> Result<()> {
    let status: Value = Client::find(options)?.get(&["status"], &())?;
    if options.json {
        return output::json(&status);
    }
    let status: StatusView = serde_json::from_value(status)?;
    if status.ports.is_empty() {
        return say("The broker is running, with no ports and no applications.");
    }
    say(queues(&status))?;
    if !status.locations.is_empty() {
        say(format_args!("\n{}", locations(&status)))?;
    }
    if let Some(why) = &status.refusing {
        say(format_args!("\nNew messages are refused: {why}"))?;
    }
    for state in [State::Suspended, State::Dead] {
        let total: u64 = status.queues.values().filter_map(|counts| counts.get(&state)).sum();
        if total > 0 {
            let list = options.command(&format!("list --state {}", state.as_str()));
            say(format_args!("\n{} {}: {list}", count(total, "item"), state.as_str()))?;
        }
    }
    Ok(())
}

fn queues(status: &StatusView) -> Table {
    let open: Vec<State> = State::ALL.into_iter().filter(|state| state.is_open()).collect();
    let headings = open.iter().map(|state| state.as_str()).chain(["delivered", "other"]);
    let mut table =
        Table::new(["", "state"].into_iter().chain(headings)).numbers(2..open.len() + 4);
    let figure = |number| if number == 0 { "-".into() } else { u64::to_string(&number) };
    for (kind, title) in KINDS {
        let mut ports = status.ports.values().filter(|port| port.kind == kind).peekable();
        if ports.peek().is_some() {
            table.row([title]);
        }
        for port in ports {
            for (position, queue) in port.queues.iter().enumerate() {
                let counts = status.queues.get(queue);
                let of = |state: &State| counts.and_then(|all| all.get(state)).map_or(0, |n| *n);
                let other = [State::RoutedAsError, State::Handled, State::Terminated];
                let numbers = open.iter().map(of);
                let numbers = numbers.chain([of(&State::Delivered), other.iter().map(of).sum()]);
                let state = if position == 0 { word(port.state) } else { String::new() };
                table.row([format!("  {queue}"), state].into_iter().chain(numbers.map(figure)));
            }
        }
    }
    table
}

fn locations(status: &StatusView) -> Table {
    let mut table = Table::new(["location", "state", "address"]);
    for (name, location) in &status.locations {
        let state = match (location.state, location.refused) {
            (Position::Started, refused @ 1..) => format!("started, {refused} refused"),
            (state, _) => word(state),
        };
        table.row([name.as_str(), &state, &location.address]);
    }
    table
}

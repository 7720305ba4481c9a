use anyhow::Result;
use clap::Args;
use serde_json::value::RawValue;
use waybill_engine::{ItemView, Selection};

use super::selection::Selectors;
use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, Table, count, say};

/// How many items people see unless they give a limit.
const PAGE: usize = 100;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    selectors: Selectors,
}

impl List {
    pub fn run(self, options: &Options) -> Result<()> {
        let (client, selection) = (Client::find(options)?, Selection::from(self.selectors));
        if options.json {
            return output::json(&client.get::<Box<RawValue>>(&["items"], &selection)?);
        }
        let asked = Selection { limit: selection.limit.or(Some(PAGE + 1)), ..selection.clone() };
        let mut items: Vec<ItemView> = client.get(&["items"], &asked)?;
        let more = selection.limit.is_none() && items.len() > PAGE;
        items.truncate(selection.limit.unwrap_or(PAGE));
        let Some(first) = items.first() else {
            return if selection == Selection::default() {
                say("No open items: nothing is queued, waiting, suspended or dead.")
            } else {
                say("No items match.")
            };
        };
        say(table(&items))?;
        if more {
            say(format_args!("\nThese are the first {PAGE}. Select fewer, or give --limit N."))?;
        } else {
            say(format_args!("\n{}.", count(items.len(), "item")))?;
        }
        say(format_args!("Look at one: {}", options.command(&format!("show {}", first.id))))
    }
}

pub fn table(items: &[ItemView]) -> Table {
    let mut table =
        Table::new(["id", "queue", "state", "tries", "failure"]).numbers(3..4).clipped();
    for item in items {
        let failure = item.failure.as_ref();
        let failure = failure.map(|failure| format!("{} {}", failure.code, failure.description));
        table.row([
            item.id.to_string(),
            item.queue.to_string(),
            item.state.as_str().into(),
            item.attempts.to_string(),
            failure.unwrap_or_default(),
        ]);
    }
    table
}

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::Value;
use waybill_engine::diagnosis::{self, ActionRecord};
use waybill_server::api::ActionsQuery;

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, Table, local_time, say};

#[derive(Args)]
pub struct Audit {
    /// List what operators did and read, newest first
    #[arg(long)]
    actions: bool,
    /// At most this many actions [default: 100]
    #[arg(long, value_name = "N", requires = "actions")]
    limit: Option<usize>,
}

impl Audit {
    pub fn run(self, options: &Options) -> Result<()> {
        let client = Client::find(options)?;
        if self.actions {
            let actions: Vec<ActionRecord> =
                client.get(&["actions"], &ActionsQuery { limit: self.limit })?;
            return if options.json { output::json(&actions) } else { list(actions) };
        }
        let audit: diagnosis::Audit = client.get(&["audit"], &())?;
        if options.json {
            output::json(&audit)?;
        } else {
            let mut table = Table::plain().numbers(1..2);
            table.row(["accepted".into(), audit.accepted.to_string()]);
            table.row(["= open".into(), audit.open.to_string()]);
            for (state, count) in &audit.closed {
                table.row([format!("+ {}", state.as_str()), count.to_string()]);
            }
            say(table)?;
            if audit.balanced {
                say("\nThe books balance, and agree with the stored items.")?;
            }
        }
        ensure!(audit.balanced, "the books do not balance: {}", audit.discrepancies.join("; "));
        Ok(())
    }
}

fn list(actions: Vec<ActionRecord>) -> Result<()> {
    if actions.is_empty() {
        return say("No action is on record.");
    }
    let mut table = Table::new(["time", "by", "action", "outcome", "details"]).clipped();
    for ActionRecord { time, by, action, details, status, count } in actions {
        let outcome = match (status, count) {
            (None, _) => "unknown".into(),
            (Some(400..), _) => "refused".into(),
            (_, Some(count)) => output::count(count, "item"),
            _ => "done".into(),
        };
        let details = Value::from(details).to_string();
        table.row([local_time(time), by.into(), action.into(), outcome, details]);
    }
    say(table)
}

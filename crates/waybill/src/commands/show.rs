use std::io::BufReader;

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde::Deserialize;

use serde_json::value::RawValue;
use waybill_engine::{HistoryEntry, ItemView, ScriptView, StepView};
use waybill_server::api::BodyQuery;

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, Table, count, local_time, say};

#[derive(Args)]
pub struct Show {
    /// An item, or a message that has one item
    id: String,
    /// Print the stored bytes alone
    #[arg(long)]
    body: bool,
    /// Print the bytes as they were received
    #[arg(long)]
    original: bool,
    /// Print what repairs have changed
    #[arg(long, conflicts_with_all = ["body", "original"])]
    diff: bool,
    /// Print it as a case for `waybill test`
    #[arg(long, conflicts_with_all = ["body", "original", "diff"])]
    as_test: bool,
}

#[derive(Deserialize)]
struct Detail {
    #[serde(flatten)]
    item: ItemView,
    caller: Option<String>,
    has_body: bool,
    context: Box<RawValue>,
    history: Vec<HistoryEntry>,
    script: Option<ScriptView>,
    #[serde(default)]
    steps: Vec<StepView>,
}

impl Show {
    pub fn run(self, options: &Options) -> Result<()> {
        let client = Client::find(options)?;
        if self.as_test {
            return super::cases::print_case(&client, &self.id);
        }
        if self.diff {
            return super::repair::show_difference(&client, &self.id, options);
        }
        if self.body || self.original {
            let request = client.request(Method::GET, &["items", &self.id, "body"]);
            let body = client.send(request.query(&BodyQuery { original: self.original }))?;
            return output::stream(BufReader::with_capacity(1 << 16, body));
        }
        if options.json {
            return output::json(&client.get::<Box<RawValue>>(&["items", &self.id], &())?);
        }
        let detail: Detail = client.get(&["items", &self.id], &())?;
        say(detail.summary())?;
        if detail.context.get() != "{}" {
            say(format_args!("\nContext\n{}", output::context(detail.context.get())?))?;
        }
        say(format_args!("\nHistory\n{}", detail.history()))?;
        if !detail.steps.is_empty() {
            say(format_args!("\nSteps\n{}", detail.steps()))?;
        }
        let Detail { item, has_body, .. } = detail;
        let next = [
            (item.failure.is_some(), format!("why {}", item.id)),
            (has_body, format!("show {} --body", item.id)),
            (item.resumable, format!("resume {}", item.id)),
            (item.state.is_open(), format!("terminate {}", item.id)),
        ];
        let next = next.iter().filter(|(applies, _)| *applies);
        let next: Vec<String> = next.map(|(_, words)| options.command(words)).collect();
        if next.is_empty() { Ok(()) } else { say(format_args!("\nNext\n  {}", next.join("\n  "))) }
    }
}

fn place(script: &ScriptView) -> Option<String> {
    let age = if script.current { "" } else { ", as it was when the instance started" };
    Some(format!("{}:{}{age}", script.file.as_ref()?, script.line?))
}

impl Detail {
    fn summary(&self) -> Table {
        let (item, failure) = (&self.item, self.item.failure.as_ref());
        let doubt = if item.in_doubt { ", and in doubt: it may have arrived" } else { "" };
        let facts = [
            ("Item", Some(item.id.to_string())),
            ("Message", Some(format!("{}, {}", item.message_id, count(item.size, "byte")))),
            ("Queue", Some(item.queue.to_string())),
            ("Location", item.location.as_ref().map(ToString::to_string)),
            ("Caller", self.caller.clone()),
            ("State", Some(format!("{}{doubt}", item.state.as_str()))),
            ("Script", self.script.as_ref().and_then(place)),
            ("Attempts", Some(item.attempts.to_string())),
            ("Next try", item.due.map(local_time)),
            ("Failure", failure.map(output::failure)),
            ("Detail", failure.and_then(|failure| failure.detail.clone())),
            ("Report", item.report_id.map(|id| id.to_string())),
        ];
        let mut table = Table::plain();
        for (label, fact) in facts {
            fact.into_iter().for_each(|fact| table.row([label, &fact]));
        }
        table
    }

    fn steps(&self) -> Table {
        let mut table = Table::plain().indented().clipped();
        for step in &self.steps {
            table.row([local_time(step.time), step.action.to_string(), step.subject.to_string()]);
        }
        table
    }

    fn history(&self) -> Table {
        let mut table = Table::plain().indented().clipped();
        for entry in &self.history {
            let parts = [
                entry.attempt.map(|attempt| format!("attempt {attempt}")),
                entry.failure.as_ref().map(|failure| failure.description.clone()),
                entry
                    .from
                    .as_ref()
                    .zip(entry.to.as_ref())
                    .map(|(from, to)| format!("{from} → {to}")),
                entry.revision.map(|revision| format!("revision {revision}")),
                entry.by.as_ref().map(|by| format!("by {by}")),
                entry.error_message_id.map(|id| format!("as {id}")),
                entry.message_id.map(|id| format!("as {id}")),
                entry.count.map(|omitted| format!("{omitted} more")),
            ];
            let parts: Vec<String> = parts.into_iter().flatten().collect();
            table.row([local_time(entry.time), entry.event.to_string(), parts.join(", ")]);
        }
        table
    }
}

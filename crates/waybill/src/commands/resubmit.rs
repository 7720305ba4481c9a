use anyhow::Result;
use clap::Args;
use waybill_engine::Report;
use waybill_engine::diagnosis::Resubmitted;
use waybill_server::api::ResubmitRequest;

use super::choice::{Chosen, confirm, fail_if_any};
use super::list;
use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, count, note, say};

#[derive(Args)]
pub struct Resubmit {
    #[command(flatten)]
    chosen: Chosen,
}

impl Resubmit {
    pub fn run(self, options: &Options) -> Result<()> {
        let (yes, rate) = (self.chosen.yes, self.chosen.rate);
        let (ids, selection) = self.chosen.into_parts("resubmit")?;
        let client = Client::find(options)?;
        let mut request = ResubmitRequest { ids, selection, rate, preview: false };
        if request.selection.is_some() && !yes {
            let preview = ResubmitRequest { preview: true, ..request.clone() };
            let report: Report = client.post(&["resubmit"], &preview)?;
            if report.count > 0 {
                note(list::table(&report.sample));
                let messages = count(report.count, "message");
                confirm(&format!("resubmit {messages}, to every subscriber that matches"))?;
            }
            request.selection.iter_mut().for_each(|chosen| chosen.before = Some(report.before));
        }
        let done: Resubmitted = client.post(&["resubmit"], &request)?;
        if options.json {
            output::json(&done)?;
        } else {
            say(format_args!("Resubmitted {}.", count(done.count, "item")))?;
            for new in &done.messages {
                say(format_args!("  {} as {}", new.id, new.message_id))?;
            }
        }
        fail_if_any(&done.skipped)
    }
}

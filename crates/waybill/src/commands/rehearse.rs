use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use waybill_engine::diagnosis::Rehearsal;
use waybill_server::api::RehearseRequest;

use super::selection::Selectors;
use crate::cli::Options;
use crate::client::{Client, Refused};
use crate::output::{self, note, say};

#[derive(Args)]
pub struct Rehearse {
    /// The candidate configuration, which the broker reads
    #[arg(value_name = "NEW.yaml")]
    file: PathBuf,
    #[command(flatten)]
    selectors: Selectors,
}

impl Rehearse {
    pub fn run(self, options: &Options) -> Result<()> {
        let file = std::path::absolute(self.file)?;
        let request = RehearseRequest { file, selection: self.selectors.into() };
        let rehearsal: Rehearsal =
            Client::find(options)?.post(&["rehearse"], &request).inspect_err(|error| {
                let refused = error.downcast_ref::<Refused>();
                refused.iter().flat_map(|refused| &refused.0.report).for_each(note);
            })?;
        if options.json {
            return output::json(&rehearsal);
        }
        let Rehearsal { total, passing, failing, untried, rerouted, skipped, .. } = rehearsal;
        say(format_args!(
            "{passing} of {total} now pass; {failing} still fail here; {rerouted} change route."
        ))?;
        if untried > 0 {
            say(format_args!(
                "{untried} failed at their destinations or in orchestrations, so only a resume can tell."
            ))?;
        }
        if skipped > 0 {
            say(format_args!("{skipped} more could not be read."))?;
        }
        for (name, count) in &rehearsal.subscribers {
            say(format_args!("{count:>8} would go to {name}"))?;
        }
        for group in &rehearsal.failures {
            let (count, failure) = (group.count, output::failure(&group.failure));
            say(format_args!(
                "{count:>8} fail on {}, such as {}: {failure}",
                group.queue, group.sample
            ))?;
        }
        for change in &rehearsal.routes {
            let to = if change.to.is_empty() { "nobody".into() } else { change.to.join(", ") };
            let (count, from) = (change.count, change.from.join(", "));
            say(format_args!(
                "{count:>8} match {to} in place of {from}, such as {}",
                change.sample
            ))?;
        }
        say("\nThis was a rehearsal: nothing was changed or sent.")
    }
}

//! `jobs`, and following a job to its end.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use waybill_engine::{JobState, JobView};
use waybill_server::api::JobsQuery;

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, Table, local_time, say, word};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Jobs {
    /// Also those that ended within a day
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// End a job; what it has done stays done
    Cancel { id: String },
}

impl Jobs {
    pub fn run(self, options: &Options) -> Result<()> {
        let client = Client::find(options)?;
        if let Some(Verb::Cancel { id }) = self.verb {
            let job: JobView = client.post(&["jobs", &id, "cancel"], &())?;
            return if options.json { output::json(&job) } else { say(table(&[job])) };
        }
        match client.get::<Vec<JobView>>(&["jobs"], &JobsQuery { all: self.all })? {
            jobs if options.json => output::json(&jobs),
            jobs if jobs.is_empty() => say("No jobs are under way."),
            jobs => say(table(&jobs)),
        }
    }
}

fn table(jobs: &[JobView]) -> Table {
    let mut table =
        Table::new(["id", "verb", "done", "of", "by", "started", "state"]).numbers(2..4);
    for job in jobs {
        let reason = job.reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        table.row([
            job.id.to_string(),
            job.verb.to_string(),
            job.count.to_string(),
            job.total.to_string(),
            job.by.to_string(),
            local_time(job.started),
            word(job.state) + &reason,
        ]);
    }
    table
}

/// Waits for the job's end, with a progress bar if standard error is a terminal.
pub fn follow(client: &Client, mut job: JobView, options: &Options) -> Result<JobView> {
    let id = job.id.clone();
    let bar = ProgressBar::new(job.total as u64)
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")?)
        .with_message(format!("{} (job {id})", job.verb))
        .with_finish(ProgressFinish::AndClear);
    let mut pause = FIRST_PAUSE;
    while job.state == JobState::Running {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
        job = client.get(&["jobs", &id], &()).with_context(|| {
            format!("job {id} goes on whenever the broker runs: see `{}`", options.command("jobs"))
        })?;
        bar.set_position((job.count + job.skipped) as u64);
    }
    Ok(job)
}

//! Development tasks, run as `cargo xtask`.

mod bench;
mod xalan;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure Waybill beside its peers and print the ratios
    Bench(bench::Options),
    /// Run the XSLT conformance cases of apache/xalan-test
    Xalan(xalan::Options),
}

// One thread, because the load generator shares the machine with what it measures.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = run(Task::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn run(task: Task) -> Result<()> {
    let options = match task {
        Task::Bench(options) => options,
        Task::Xalan(options) => return xalan::run(&options),
    };
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    // Dropping the task stops the servers that it started.
    tokio::select! {
        outcome = bench::run(options) => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
        _ = hang_up.recv() => bail!("the terminal closed"),
    }
}

//! A million messages on a port that nobody reads, a `kill -9`, and then every one of them read.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::bench::load::{Bodies, Ledger, Load, Run, wait_for};
use crate::bench::report::{Table, at_most, number};
use crate::bench::systems::waybill::{Answer, LINES_TO_PULL, Pull, WORK, Waybill};
use crate::bench::{Bench, System};

const MESSAGES: u64 = 1_000_000;
/// The best that NATS JetStream was seen to do with as many. It is not part of the run.
const NATS_MIB: f64 = 23.0;
const NATS_MS: f64 = 500.0;

/// Each figure, with its Must and its Goal.
const TARGETS: [(&str, f64, f64); 4] = [
    ("Peak memory, MiB", 64.0, NATS_MIB),
    ("Resident memory, MiB", 64.0, NATS_MIB),
    ("`status`, ms", 300.0, 50.0),
    ("Kill to first delivery, ms (against NATS as recorded)", NATS_MS, NATS_MS / 5.0),
];

pub async fn table(bench: &Bench) -> Result<String> {
    let round = async || {
        let figures = bench.run(System::Waybill, waybill(bench)).await?;
        Ok(figures.map_or([None; 4], |figures| figures.map(Some)))
    };
    let figures = bench.medians("backlog", round).await?;
    let mut table = Table::new("1,000,000 messages queued", ["", "Waybill", "Must", "Goal"]);
    for ((name, must, goal), figure) in TARGETS.into_iter().zip(figures) {
        table.row([name.to_owned(), number(figure), at_most(figure, must), at_most(figure, goal)]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench) -> Result<[f64; 4]> {
    let mut waybill = Waybill::start(bench, LINES_TO_PULL, &[]).await?;
    // With no consumer, publishing ends when the window is full.
    let load = Load::new(MESSAGES, Bodies::plain());
    let mut run = Run::new(load.clone());
    waybill.add_publishers(&mut run).await?;
    let unconfirmed = async || Ok(MESSAGES - load.read(Ledger::confirmed));
    run.during(wait_for("messages to publish", unconfirmed)).await??;
    run.stop().await;

    let asked = Instant::now();
    let held = waybill.held().await?;
    let status = asked.elapsed();
    ensure!(held == MESSAGES, "status shows {held} of {MESSAGES} messages");
    let (peak, resident) = (waybill.server.memory("VmHWM")?, waybill.server.memory("VmRSS")?);

    let killed = Instant::now();
    waybill.kill_and_restart(bench).await?;
    let mut pull = Pull::new(waybill.connect().await?, WORK, Answer::Ack);
    pull.first(&load).await?;
    let recovery = killed.elapsed();

    run.spawn(|load| pull.consume(load));
    run.finish(async || waybill.held().await).await?;
    Ok([peak, resident, status.as_secs_f64() * 1e3, recovery.as_secs_f64() * 1e3])
}

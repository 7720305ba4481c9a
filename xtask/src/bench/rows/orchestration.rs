//! Instances that each take one message and send it on, and a million that sleep.

use anyhow::Result;

use crate::bench::load::{Bodies, Load, Run, wait_for};
use crate::bench::report::{Table, at_least, at_most, number};
use crate::bench::systems::waybill::Waybill;
use crate::bench::{Bench, System};

const SETTINGS: &str = include_str!("../../../assets/orchestration.yaml");
const SENDS: &str = "export default async (ctx, message) => { await ctx.send('work', message); }";
const SLEEPS: &str = "export default async (ctx) => { await ctx.sleep('30d'); }";
const IN_FLIGHT: u64 = 1024;
const WAITING: u64 = 1_000_000;

pub async fn table(bench: &Bench) -> Result<String> {
    let round = async || {
        Ok([
            bench.run(System::Waybill, rate(bench)).await?,
            bench.run(System::Waybill, memory(bench)).await?,
        ])
    };
    let [rate, memory] = bench.medians("orchestration", round).await?;
    let mut table = Table::new("Orchestrations", ["", "Waybill", "Must", "Goal"]);
    table.row([
        "Instances that receive and send, a second".into(),
        number(rate),
        at_least(rate, 5_000.0),
        at_least(rate, 15_000.0),
    ]);
    table.row([
        "Peak memory with 1,000,000 waiting, MiB".into(),
        number(memory),
        at_most(memory, 100.0),
        String::new(),
    ]);
    Ok(table.to_string())
}

async fn rate(bench: &Bench) -> Result<f64> {
    let waybill = Waybill::start(bench, SETTINGS, &[("flow.js", SENDS)]).await?;
    let mut run = Run::new(Load::new(IN_FLIGHT, Bodies::plain()));
    waybill.add_clients(&mut run).await?;
    run.rate(bench, async || waybill.held().await).await
}

async fn memory(bench: &Bench) -> Result<f64> {
    let waybill = Waybill::start(bench, SETTINGS, &[("flow.js", SLEEPS)]).await?;
    // With no consumer, publishing ends when the window is full.
    let mut run = Run::new(Load::new(WAITING, Bodies::plain()));
    waybill.add_publishers(&mut run).await?;
    let not_asleep = async || Ok(WAITING - waybill.status().await?.count("flow", "waiting"));
    run.during(wait_for("instances to fall asleep", not_asleep)).await??;
    run.stop().await;
    waybill.server.memory("VmHWM")
}

//! An operator's questions over a million suspended messages, live traffic beside them, and their resumption.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::http::Connection;
use crate::bench::load::{Bodies, Load, Run, wait_for};
use crate::bench::report::{Figure, Table, at_least, at_most, number, thousands};
use crate::bench::systems::waybill::Waybill;
use crate::bench::{Bench, System};

const SETTINGS: &str = include_str!("../../../assets/parked.yaml");
const PARKED_AT_ONCE: u64 = 1000;
const IN_FLIGHT: u64 = 1024;
/// `Order.Id == 0`, which one message has, so that all are read.
const LIST_WHERE: &str = "/api/v1/items?state=suspended&where=Order.Id%20%3D%3D%200";
const FIND: &str = "/api/v1/find?where=Order.Id%20%3D%3D%200";

type Judge = fn(Figure, f64) -> String;

/// Each figure, with its Must and any Goal.
const TARGETS: [(&str, Judge, f64, Option<f64>); 7] = [
    ("`status`, ms", at_most, 300.0, Some(50.0)),
    ("`list`, a page of 100, ms", at_most, 300.0, Some(50.0)),
    ("`incidents`, ms", at_most, 300.0, Some(50.0)),
    ("`list --where`, messages a second", at_least, 500_000.0, None),
    ("`find`, messages a second", at_least, 500_000.0, None),
    ("CPU a live message, against none parked", at_most, 1.25, Some(1.05)),
    ("Bulk resume, messages a second", at_least, 30_000.0, Some(100_000.0)),
];

pub async fn table(bench: &Bench) -> Result<String> {
    let round = async || {
        let figures = bench.run(System::Waybill, waybill(bench)).await?;
        Ok(figures.map_or([None; 7], |figures| figures.map(Some)))
    };
    let figures = bench.medians("parked", round).await?;
    let mut table = Table::new("Suspended messages", ["", "Waybill", "Must", "Goal"]);
    table.row([
        "Suspended".to_owned(),
        thousands(bench.options.parked.get()),
        "".into(),
        "".into(),
    ]);
    for ((name, judge, must, goal), figure) in TARGETS.into_iter().zip(figures) {
        let goal = goal.map(|goal| judge(figure, goal)).unwrap_or_default();
        table.row([name.to_owned(), number(figure), judge(figure, must), goal]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench) -> Result<[f64; 7]> {
    let alone = live_cpu(bench, &Waybill::start(bench, SETTINGS, &[]).await?, 0).await?;
    let (waybill, count) =
        (Waybill::start(bench, SETTINGS, &[]).await?, bench.options.parked.get());
    park(&waybill, count).await?;

    let admin = &mut waybill.admin().await?.0;
    let mut seconds = Vec::new();
    for (path, pointer, expected) in [
        ("/api/v1/status", "/queues/orders/suspended", Value::from(count)),
        ("/api/v1/items?state=suspended&limit=100", "/0/state", "suspended".into()),
        ("/api/v1/incidents", "/0/count", count.into()),
        (LIST_WHERE, "/0/state", "suspended".into()),
        (FIND, "/0/items/0/state", "suspended".into()),
    ] {
        let asked = Instant::now();
        let answer = admin.get(path).await?;
        seconds.push(asked.elapsed().as_secs_f64());
        let answer: Value = serde_json::from_slice(&answer)?;
        ensure!(
            answer.pointer(pointer) == Some(&expected),
            "{path} has no {expected} at {pointer}"
        );
    }
    let beside = live_cpu(bench, &waybill, count).await?;
    let resumed = resume(&waybill, admin, count).await?;
    let (ms, rate) = (|at: usize| seconds[at] * 1e3, |time: f64| count as f64 / time);
    Ok([ms(0), ms(1), ms(2), rate(seconds[3]), rate(seconds[4]), beside / alone, rate(resumed)])
}

/// Nothing subscribes to these yet.
async fn park(waybill: &Waybill, count: u64) -> Result<()> {
    let (mut connection, note) = (waybill.connect_anonymously().await?, "x".repeat(1000));
    for first in (0..count).step_by(PARKED_AT_ONCE as usize) {
        let ids = first..count.min(first + PARKED_AT_ONCE);
        let lines: String =
            ids.map(|id| format!("{{\"id\":{id},\"note\":\"{note}\"}}\n")).collect();
        connection.post("/orders", "application/jsonl", lines.into()).await?;
    }
    Ok(())
}

async fn live_cpu(bench: &Bench, waybill: &Waybill, parked: u64) -> Result<f64> {
    let mut run = Run::new(Load::new(IN_FLIGHT, Bodies::plain()));
    waybill.add_clients(&mut run).await?;
    waybill.cpu_per_message(bench, run, async || Ok(waybill.held().await? - parked)).await
}

/// Seconds until every message has been routed to its new subscriber.
async fn resume(waybill: &Waybill, admin: &mut Connection, count: u64) -> Result<f64> {
    let mut ask =
        async |path, body: &'static str| admin.post(path, "application/json", body.into()).await;
    ask("/api/v1/enlist", r#"{"name": "late"}"#).await?;
    let asked = Instant::now();
    ask("/api/v1/resume", r#"{"selection": {"state": "suspended"}}"#).await?;
    let unrouted = async || Ok(count - waybill.status().await?.count("late", "held"));
    wait_for("messages to resume", unrouted).await?;
    Ok(asked.elapsed().as_secs_f64())
}

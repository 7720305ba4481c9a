//! The broker's CPU time for a message that one of few, or one of many, subscriptions matches.

use anyhow::Result;

use crate::bench::load::{Bodies, Load, Run};
use crate::bench::report::{Table, at_most, number, ratio, thousands};
use crate::bench::systems::waybill::Waybill;
use crate::bench::{Bench, System};

/// Ends with the one send port that matches; the others are appended.
const SETTINGS: &str = include_str!("../../../assets/subscriptions.yaml");

pub async fn table(bench: &Bench) -> Result<String> {
    let mut table = Table::new(
        "Subscriptions, µs of CPU a message",
        ["In flight", "With 10", "With 10,000", "Ratio", "Must", "Goal"],
    );
    for in_flight in bench.options.in_flight_or(&[1024]) {
        let with = |ports| bench.run(System::Waybill, waybill(bench, in_flight, ports));
        let round = async || Ok([with(10).await?, with(10_000).await?]);
        let [few, many] = bench.medians("subscriptions", round).await?;
        let growth = ratio(many, few);
        let [must, goal] = [1.25, 1.05].map(|target| at_most(growth, target));
        table.row([thousands(in_flight), number(few), number(many), number(growth), must, goal]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench, in_flight: u64, ports: usize) -> Result<f64> {
    let others = (1..ports).map(|n| {
        let filter = format!("Order.Customer == \"c{n}\" and Order.Total > {}", n % 200);
        format!("  other{n}:\n    filter: {filter}\n    to: {{ pull: {{}} }}\n")
    });
    let settings = SETTINGS.to_owned() + &others.collect::<String>();
    let waybill = Waybill::start(bench, &settings, &[]).await?;
    let orders = Bodies::json(r#"{"customer":"c0","total":150,"note":""#, r#""}"#);
    let mut run = Run::new(Load::new(in_flight, orders));
    waybill.add_clients(&mut run).await?;
    waybill.cpu_per_message(bench, run, async || waybill.held().await).await
}

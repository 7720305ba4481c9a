//! What order by key costs: the same messages and clients, with and without it.

use anyhow::Result;

use crate::bench::load::{Bodies, Load, Run};
use crate::bench::report::{Table, at_least, number, ratio, thousands};
use crate::bench::systems::waybill::Waybill;
use crate::bench::{Bench, System};

/// Ends inside its send port.
const SETTINGS: &str = include_str!("../../../assets/ordered.yaml");
const BY_KEY: &str = "    ordered: { key: Order.Key }\n";
const KEYS: u16 = 1000;

pub async fn table(bench: &Bench) -> Result<String> {
    let mut table = Table::new(
        "Ordered by 1,000 keys, messages a second",
        ["In flight", "Unordered", "Ordered", "Ratio", "Must"],
    );
    for in_flight in bench.options.in_flight_or(&[1024]) {
        let with = |order| bench.run(System::Waybill, waybill(bench, in_flight, order));
        let round = async || Ok([with("").await?, with(BY_KEY).await?]);
        let [free, ordered] = bench.medians("ordered", round).await?;
        let share = ratio(ordered, free);
        let must = at_least(share, 0.5);
        table.row([thousands(in_flight), number(free), number(ordered), number(share), must]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench, in_flight: u64, order: &str) -> Result<f64> {
    let waybill = Waybill::start(bench, &format!("{SETTINGS}{order}"), &[]).await?;
    let mut run = Run::new(Load::new(in_flight, Bodies::keyed(KEYS)));
    waybill.add_clients(&mut run).await?;
    run.rate(bench, async || waybill.held().await).await
}

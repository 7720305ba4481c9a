//! Publish, deliver and acknowledge, beside the peers that sync before they confirm.

use anyhow::Result;

use crate::bench::load::{Bodies, Load, Run};
use crate::bench::report::{Table, number, ratio, thousands, verdict};
use crate::bench::systems::waybill::{LINES_TO_PULL, Waybill};
use crate::bench::systems::{postgresql, rabbitmq, redis};
use crate::bench::{Bench, System};

pub async fn table(bench: &Bench) -> Result<String> {
    let mut table = Table::new(
        "End to end, messages a second",
        [
            "In flight",
            "Waybill",
            "RabbitMQ",
            "Redis",
            "PostgreSQL",
            "× RabbitMQ",
            "× Redis",
            "× PostgreSQL",
            "Must",
            "Goal",
        ],
    );
    for in_flight in bench.options.in_flight_or(&[1, 64, 1024]) {
        let round = async || {
            Ok([
                bench.run(System::Waybill, waybill(bench, in_flight)).await?,
                bench.run(System::RabbitMq, rabbitmq::end_to_end(bench, in_flight)).await?,
                bench.run(System::Redis, redis::end_to_end(bench, in_flight)).await?,
                bench.run(System::PostgreSql, postgresql::end_to_end(bench, in_flight)).await?,
            ])
        };
        let work = format!("end-to-end, {in_flight} in flight");
        let [ours, peers @ ..] = bench.medians(&work, round).await?;
        let ratios = peers.map(|peer| ratio(ours, peer));
        let [over_rabbitmq, over_redis, over_postgresql] = ratios;
        let must = over_rabbitmq.zip(over_postgresql).map(|(r, p)| r >= 2.0 && p > 1.0);
        let goal = ratios.iter().try_fold(true, |met, ratio| Some((*ratio)? >= 2.0 && met));
        table.row([
            thousands(in_flight),
            number(ours),
            number(peers[0]),
            number(peers[1]),
            number(peers[2]),
            number(over_rabbitmq),
            number(over_redis),
            number(over_postgresql),
            verdict("2× RabbitMQ, ahead of PostgreSQL", must),
            verdict("2× the fastest", goal),
        ]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench, in_flight: u64) -> Result<f64> {
    let waybill = Waybill::start(bench, LINES_TO_PULL, &[]).await?;
    let mut run = Run::new(Load::new(in_flight, Bodies::plain()));
    waybill.add_clients(&mut run).await?;
    run.rate(bench, async || waybill.held().await).await
}

//! The consumer fails every message for good. A message is in flight until its error message, or
//! its dead letter, has been consumed.

use anyhow::Result;

use crate::bench::load::{Bodies, Load, Run};
use crate::bench::report::{Table, at_least, number, ratio, thousands};
use crate::bench::systems::rabbitmq;
use crate::bench::systems::waybill::{Answer, LINES_TO_PULL, WORK, Waybill};
use crate::bench::{Bench, System};

/// Continues [`LINES_TO_PULL`], which ends inside its pull port.
const ROUTE_FAILURES: &str = r#"    route_failed_messages: true
  errors:
    filter: ErrorReport.ErrorType == "FailedMessage"
    to: { pull: {} }
"#;

pub async fn table(bench: &Bench) -> Result<String> {
    let mut table = Table::new(
        "Failure storm, messages a second",
        ["In flight", "Waybill", "RabbitMQ", "× RabbitMQ", "Must", "Goal"],
    );
    for in_flight in bench.options.in_flight_or(&[1024]) {
        let round = async || {
            Ok([
                bench.run(System::Waybill, waybill(bench, in_flight)).await?,
                bench.run(System::RabbitMq, rabbitmq::storm(bench, in_flight)).await?,
            ])
        };
        let [ours, theirs] = bench.medians(&format!("storm, {in_flight} in flight"), round).await?;
        let times = ratio(ours, theirs);
        table.row([
            thousands(in_flight),
            number(ours),
            number(theirs),
            number(times),
            at_least(times, 4.0),
            at_least(times, 10.0),
        ]);
    }
    Ok(table.to_string())
}

async fn waybill(bench: &Bench, in_flight: u64) -> Result<f64> {
    let waybill = Waybill::start(bench, &[LINES_TO_PULL, ROUTE_FAILURES].concat(), &[]).await?;
    let mut run = Run::new(Load::new(in_flight, Bodies::plain()));
    waybill.add_consumers(&mut run, "/pull/errors", Answer::Ack).await?;
    waybill.add_consumers(&mut run, WORK, Answer::FailForGood).await?;
    waybill.add_publishers(&mut run).await?;
    run.rate(bench, async || waybill.held().await).await
}

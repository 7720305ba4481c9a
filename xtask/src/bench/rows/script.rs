//! Recorded calls, one a request, each played by a script that reads and writes state.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::bench::http::Connection;
use crate::bench::load::{Bodies, Client, Ledger, Load, Run};
use crate::bench::report::{Table, at_least, number};
use crate::bench::systems::waybill::{Admin, Waybill};
use crate::bench::{Bench, System};

const SETTINGS: &str = include_str!("../../../assets/script.yaml");
const ACCOUNT: &str = include_str!("../../../assets/account.js");
const APPLICATION: &str = "Bank";
const CONNECTIONS: usize = 64;
/// Played calls are seen only at each poll, so the window holds several polls' worth.
const BACKLOG: u64 = 8192;
const POLL: Duration = Duration::from_millis(25);

pub async fn table(bench: &Bench) -> Result<String> {
    let round = async || Ok([bench.run(System::Waybill, waybill(bench)).await?]);
    let [rate] = bench.medians("script", round).await?;
    let mut table = Table::new(
        "Script component with a state write, calls a second",
        ["Waybill", "Must", "Goal"],
    );
    table.row([number(rate), at_least(rate, 10_000.0), at_least(rate, 30_000.0)]);
    Ok(table.to_string())
}

async fn waybill(bench: &Bench) -> Result<f64> {
    let waybill = Waybill::start(bench, SETTINGS, &[("account.js", ACCOUNT)]).await?;
    let calls = Bodies::json(r#"{"calls":[{"method":"deposit","args":[100,""#, r#""]}]}"#);
    let load = Load::new(BACKLOG, calls);
    let mut run = Run::new(load.clone());
    for _ in 0..CONNECTIONS {
        let connection = waybill.connect().await?;
        run.spawn(|load| call(connection, load));
    }
    let admin = waybill.admin().await?;
    run.spawn(|load| count_played(admin, load));
    let rate = run.rate(bench, async || waybill.held().await).await?;

    let played = waybill.status().await?.count(APPLICATION, "delivered");
    let accepted = load.read(Ledger::confirmed);
    ensure!(played == accepted, "{accepted} calls were accepted and {played} delivered");
    Ok(rate)
}

async fn call(mut connection: Connection, load: Arc<Load>) -> Client {
    loop {
        let sequences = load.claim(1).await;
        let body = load.bodies.make(sequences.start);
        connection.post("/apps/Bank/Account", "application/json", body.into()).await?;
        load.confirm(sequences)?;
    }
}

/// `status` tells how many calls were played and not which, so they are entered in order.
async fn count_played(mut admin: Admin, load: Arc<Load>) -> Client {
    let mut entered = 0;
    loop {
        tokio::time::sleep(POLL).await;
        let played = admin.status().await?.count(APPLICATION, "delivered");
        (entered..played).try_for_each(|sequence| load.deliver_number(sequence))?;
        entered = played;
    }
}

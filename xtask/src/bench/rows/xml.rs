//! Parse, validate, promote and route, against `xmllint --stream --schema`. Waybill's time runs
//! until its answer, so it includes HTTP and the sync to disk.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use tokio::task::JoinSet;

use crate::bench::process::output;
use crate::bench::report::{Table, at_most, number, ratio};
use crate::bench::systems::waybill::{Waybill, submit};
use crate::bench::{Bench, System, install};

const SETTINGS: &str = include_str!("../../../assets/xml.yaml");
const SCHEMA: &str = include_str!("../../../assets/Order.xsd");
const PROPERTIES: &str = include_str!("../../../assets/Sale.xsd");
const CONNECTIONS: u32 = 64;

struct Work {
    name: &'static str,
    size: usize,
    documents: u32,
    /// The table's units in a second.
    scale: f64,
}

const SMALL: Work = Work { name: "1 KiB, µs", size: 1024, documents: 32_000, scale: 1e6 };
const LARGE: Work = Work { name: "50 MB, ms", size: 50_000_000, documents: 1, scale: 1e3 };

pub async fn table(bench: &Bench) -> Result<String> {
    let mut table = Table::new(
        "XML, time a document",
        ["Document", "Waybill", "xmllint", "Ratio", "Must", "Goal"],
    );
    for work in [SMALL, LARGE] {
        let document = order(work.size);
        let round = async || {
            let times = [
                bench.run(System::Waybill, waybill(bench, &document, work.documents)).await?,
                bench.run(System::Xmllint, xmllint(bench, &document, work.documents)).await?,
            ];
            let each = |time: Duration| time.as_secs_f64() * work.scale / f64::from(work.documents);
            Ok(times.map(|time| time.map(each)))
        };
        let [ours, theirs] = bench.medians(&format!("xml, {}", work.name), round).await?;
        let times = ratio(ours, theirs);
        let [must, goal] = [3.0, 0.5].map(|target| at_most(times, target));
        table.row([work.name.to_owned(), number(ours), number(theirs), number(times), must, goal]);
    }
    Ok(table.to_string())
}

/// A valid order of exactly `size` bytes: as many lines as fit, and a note for the rest.
fn order(size: usize) -> Bytes {
    const END: &str = "</Note></Order>";
    let mut xml = String::from(
        "<Order xmlns=\"https://example.org/order\"><Customer>c7</Customer>\
         <Placed>2024-05-01T09:30:00Z</Placed><Total>150.25</Total>",
    );
    for n in 1.. {
        let line = format!(
            "<Line number=\"{n}\"><Product>P-{:05}</Product><Description>Bolts &amp; nuts, size {}\
             </Description><Quantity>{}</Quantity><Price>{}.50</Price></Line>\n",
            n % 100_000,
            n % 40,
            n % 9 + 1,
            n % 500
        );
        if xml.len() + line.len() + "<Note>".len() + END.len() > size {
            break;
        }
        xml += &line;
    }
    xml += "<Note>";
    xml += &"x".repeat(size - xml.len() - END.len());
    (xml + END).into()
}

async fn waybill(bench: &Bench, document: &Bytes, count: u32) -> Result<Duration> {
    let files = [("Order.xsd", SCHEMA), ("Sale.xsd", PROPERTIES)];
    let waybill = Waybill::start(bench, SETTINGS, &files).await?;
    let warm_up = CONNECTIONS * 10;
    post(&waybill, &order(SMALL.size), warm_up).await?;
    let time = post(&waybill, document, count).await?;
    let (sent, routed) = (warm_up + count, waybill.status().await?.count("work", "ready"));
    ensure!(routed == u64::from(sent), "{routed} of {sent} documents were routed");
    Ok(time)
}

/// Posts `count` copies, one a request.
async fn post(waybill: &Waybill, document: &Bytes, count: u32) -> Result<Duration> {
    let mut senders = JoinSet::new();
    let started = Instant::now();
    for first in 0..CONNECTIONS.min(count) {
        let (mut connection, document) = (waybill.connect_anonymously().await?, document.clone());
        senders.spawn(async move {
            for _ in (first..count).step_by(CONNECTIONS as usize) {
                submit(&mut connection, "application/xml", document.clone(), 1).await?;
            }
            anyhow::Ok(())
        });
    }
    while let Some(sent) = senders.join_next().await {
        sent??;
    }
    Ok(started.elapsed())
}

/// One process validates every copy; the time of one that has next to nothing to do is taken off.
async fn xmllint(bench: &Bench, document: &Bytes, count: u32) -> Result<Duration> {
    let (program, folder) = (install::xmllint()?, bench.folder()?);
    fs::write(folder.path().join("Order.xsd"), SCHEMA)?;
    fs::write(folder.path().join("first.xml"), order(SMALL.size))?;
    fs::write(folder.path().join("order.xml"), document)?;
    let time = |copies: u32| -> Result<Duration> {
        let mut command = Command::new(&program);
        command.args(["--noout", "--stream", "--schema", "Order.xsd", "first.xml"]);
        command.args((0..copies).map(|_| "order.xml"));
        let started = Instant::now();
        output(command.current_dir(folder.path()).stderr(Stdio::null()))?;
        Ok(started.elapsed())
    };
    let start = time(0)?.min(time(0)?);
    time(count)?.checked_sub(start).context("xmllint took longer to start than to work")
}

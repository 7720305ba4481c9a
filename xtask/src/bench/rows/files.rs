//! From one folder to another, against a loop that writes, syncs and renames one file at a time.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;

use crate::bench::load::{Bodies, Ledger, wait_for};
use crate::bench::report::{Table, at_least, number, ratio};
use crate::bench::systems::waybill::Waybill;
use crate::bench::{Bench, System};

const SETTINGS: &str = include_str!("../../../assets/files.yaml");
const WARM_UP: Range<u64> = 0..500;
const MEASURED: Range<u64> = WARM_UP.end..WARM_UP.end + 5000;

pub async fn table(bench: &Bench) -> Result<String> {
    let round = async || {
        Ok([
            bench.run(System::Waybill, waybill(bench)).await?,
            bench.run(System::FileLoop, one_at_a_time(bench)).await?,
        ])
    };
    let [ours, theirs] = bench.medians("files", round).await?;
    let times = ratio(ours, theirs);
    let mut table = Table::new(
        "File to file, files a second",
        ["Waybill", "One at a time", "Ratio", "Must", "Goal"],
    );
    let [must, goal] = [2.0, 5.0].map(|target| at_least(times, target));
    table.row([number(ours), number(theirs), number(times), must, goal]);
    Ok(table.to_string())
}

/// Files a second, given something that handles a range of them.
async fn rate(mut handle: impl AsyncFnMut(Range<u64>) -> Result<()>) -> Result<f64> {
    handle(WARM_UP).await?;
    let started = Instant::now();
    handle(MEASURED).await?;
    Ok(MEASURED.count() as f64 / started.elapsed().as_secs_f64())
}

async fn one_at_a_time(bench: &Bench) -> Result<f64> {
    let (folder, bodies) = (bench.folder()?, Bodies::plain());
    rate(async |sequences| {
        for sequence in sequences {
            let temporary = folder.path().join(format!("{sequence}.tmp"));
            let mut file = File::create_new(&temporary)?;
            file.write_all(&bodies.make(sequence))?;
            file.sync_all()?;
            fs::rename(&temporary, temporary.with_extension("txt"))?;
        }
        Ok(())
    })
    .await
}

async fn waybill(bench: &Bench) -> Result<f64> {
    let waybill = Waybill::start(bench, SETTINGS, &[]).await?;
    let [staged, input, output] = ["staged", "in", "out"].map(|name| waybill.folder().join(name));
    let name = |sequence| format!("{sequence}.txt");
    let (bodies, mut ledger) = (Bodies::plain(), Ledger::default());
    let all = ledger.issue(MEASURED.end);
    fs::create_dir(&staged)?;
    for sequence in all.clone() {
        fs::write(staged.join(name(sequence)), bodies.make(sequence))?;
    }
    ledger.confirm(all)?;
    bench.flush_disk()?;

    let mut admin = waybill.admin().await?;
    let untaken = async || Ok(fs::read_dir(&input)?.count() as u64);
    let rate = rate(async |sequences| {
        for name in sequences.clone().map(name) {
            fs::rename(staged.join(&name), input.join(&name))?;
        }
        let undelivered = async || {
            Ok(sequences.end.saturating_sub(admin.status().await?.count("out", "delivered")))
        };
        wait_for("files to deliver", undelivered).await?;
        wait_for("files in the input folder", untaken).await
    })
    .await?;

    wait_for("open items", async || waybill.held().await).await?;
    for file in fs::read_dir(output)? {
        ledger.deliver(bodies.identify(&fs::read(file?.path())?)?)?;
    }
    ledger.audit().map(|()| rate)
}

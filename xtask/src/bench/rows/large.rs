//! One large interchange in each format, and one a tenth of its size, from a folder to a pull port.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::bench::report::{Table, at_least, at_most, number, ratio};
use crate::bench::systems::waybill::Waybill;
use crate::bench::{Bench, System};

const SETTINGS: &str = include_str!("../../../assets/large.yaml");
const SCHEMAS: [(&str, &str); 2] = [
    ("Payment.xsd", include_str!("../../../assets/Payment.xsd")),
    ("Payments.xsd", include_str!("../../../assets/Payments.xsd")),
];
/// It brings a row to about 250 bytes.
const NOTE: usize = 220;

struct Format {
    name: &'static str,
    extension: &'static str,
    start: &'static str,
    /// What stands before, between and after a record's four fields.
    record: [&'static str; 5],
    end: &'static str,
}

const ROW: [&str; 5] = ["", ",", ",", ",", "\n"];
const FORMATS: [Format; 3] = [
    Format {
        name: "XML envelope",
        extension: "xml",
        start: "<Payments>",
        record: [
            "<Payment><Row><Id>",
            "</Id><Account>",
            "</Account><Amount>",
            "</Amount><Note>",
            "</Note></Row></Payment>\n",
        ],
        end: "</Payments>",
    },
    Format { name: "Flat file", extension: "txt", start: "", record: ROW, end: "" },
    Format {
        name: "CSV",
        extension: "csv",
        start: "Id,Account,Amount,Note\n",
        record: ROW,
        end: "",
    },
];

pub async fn table(bench: &Bench) -> Result<String> {
    let mebibytes = bench.options.size.get();
    let mut table =
        Table::new("A large interchange", ["Format", "Figure", "Waybill", "Must", "Goal"]);
    for format in &FORMATS {
        let round = async || {
            let tenth =
                bench.run(System::Waybill, waybill(bench, format, (mebibytes << 20) / 10)).await?;
            let whole = bench.run(System::Waybill, waybill(bench, format, mebibytes << 20)).await?;
            let [seconds, rate, peak] = whole.map_or([None; 3], |figures| figures.map(Some));
            Ok([peak, ratio(seconds, tenth.map(|[seconds, ..]| seconds)), rate])
        };
        let name = format!("{}, {mebibytes} MiB", format.name);
        let [peak, growth, rate] = bench.medians(&name, round).await?;
        for (label, figure, must, goal) in [
            ("Peak memory, MiB", peak, at_most(peak, 200.0), at_most(peak, 64.0)),
            ("Time, over that of a tenth", growth, at_most(growth, 12.0), String::new()),
            ("Records a second", rate, at_least(rate, 30_000.0), at_least(rate, 100_000.0)),
        ] {
            table.row([name.clone(), label.to_owned(), number(figure), must, goal]);
        }
    }
    Ok(table.to_string())
}

/// Seconds until the file is published and removed, records a second, and peak memory.
async fn waybill(bench: &Bench, format: &Format, size: u64) -> Result<[f64; 3]> {
    let waybill = Waybill::start(bench, SETTINGS, &SCHEMAS).await?;
    let draft = waybill.folder().join("draft");
    let records = write(&draft, format, size)?;
    bench.flush_disk()?;
    let dropped = waybill.folder().join(format!("in-{0}/large.{0}", format.extension));
    let started = Instant::now();
    fs::rename(draft, &dropped)?;
    while dropped.try_exists()? {
        ensure!(
            started.elapsed() < Duration::from_secs(60 + (size >> 20)),
            "the file was not taken in time"
        );
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let seconds = started.elapsed().as_secs_f64();
    let routed = waybill.status().await?.count("work", "ready");
    ensure!(routed == records, "{routed} of {records} records were routed");
    Ok([seconds, records as f64 / seconds, waybill.server.memory("VmHWM")?])
}

/// Writes at least `size` bytes, and returns the count of records.
fn write(path: &Path, format: &Format, size: u64) -> Result<u64> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(format.start.as_bytes())?;
    let ([id, account, amount, note, end], words) =
        (format.record, "Payment for goods and freight. ".repeat(9));
    let (mut written, mut records) = (0, 0u64);
    while written < size {
        let text = &words[records as usize % 7..][..NOTE];
        let record = format!(
            "{id}{records}{account}A-{:06}{amount}{}.50{note}{text}{end}",
            records % 100_000,
            records % 900
        );
        file.write_all(record.as_bytes())?;
        (written, records) = (written + record.len() as u64, records + 1);
    }
    file.write_all(format.end.as_bytes())?;
    file.flush()?;
    Ok(records)
}

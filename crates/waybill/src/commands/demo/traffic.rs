//! A gentle flow for as long as the demo stays up, so that the console has something to show.

use std::fs;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use waybill_core::Accepted;
use waybill_engine::Engine;

use super::stage::Stage;

const BEAT: Duration = Duration::from_millis(400);
/// About half an hour. A forgotten demo must not fill the temporary folder.
const BEATS: u32 = 4500;

pub fn flow(stage: &Stage, engine: &Engine) {
    for beat in (1..=BEATS).take_while(|_| !engine.is_closing()) {
        // The visitor may have stopped a port, or changed the configuration.
        order(stage, beat).ok();
        bank(stage, beat).ok();
        shipment(stage, beat).ok();
        thread::sleep(BEAT);
    }
}

fn order(stage: &Stage, beat: u32) -> Result<()> {
    let country = match beat {
        _ if beat % 20 == 5 => "de",
        _ if beat.is_multiple_of(3) => "FR",
        _ if beat % 17 < 11 => "DE",
        _ => return Ok(()),
    };
    let (id, total) = (format!("A-{}", 2000 + beat), 10 + beat * 37 % 400);
    let order = json!({ "id": id, "country": country, "total": total });
    stage.post::<Accepted>("orders", serde_json::to_string_pretty(&order)?).map(drop)
}

fn bank(stage: &Stage, beat: u32) -> Result<()> {
    let account = 10 + beat % 7;
    match beat {
        _ if beat.is_multiple_of(151) => stage.record("Archive", "store", &[account]),
        _ if beat.is_multiple_of(29) => stage.record("Account", "withdraw", &[account, 1_000_000]),
        _ if beat.is_multiple_of(3) => stage.record("Account", "deposit", &[account, 25]),
        _ => return Ok(()),
    }
    .map(drop)
}

fn shipment(stage: &Stage, beat: u32) -> Result<()> {
    if beat % 8 == 2 {
        let weight = if beat % 80 == 10 { "heavy" } else { "1.5" };
        let shipment = stage.sample("shipment.xml")?.replace("heavy", weight);
        fs::write(stage.folder.join(format!("in/shipment-{beat}.xml")), shipment)?;
    }
    Ok(())
}

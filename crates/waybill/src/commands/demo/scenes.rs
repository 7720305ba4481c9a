//! The demo's story. Each line is told only after the broker has shown it to be so.

use std::fs;

use anyhow::{Context, Result, ensure};
use waybill_core::{Accepted, EventKind, MessageId, State, Status};
use waybill_engine::ItemView;

use super::stage::Stage;
use crate::output::count;

pub fn play(stage: &mut Stage) -> Result<()> {
    good_order(stage)?;
    envelope(stage)?;
    unroutable_order(stage)?;
    poison_call(stage)?;
    settled_call(stage)
}

fn good_order(stage: &mut Stage) -> Result<()> {
    stage.scene("A good order goes to its subscriber")?;
    let order = send_order(stage, "order.json", Status::Published)?.0;
    let (path, text) = stage.delivery("billing", "json")?;
    ensure!(text == order, "billing did not get the order as it was sent");
    stage.tell("delivered", format!("to billing, as {path}"))
}

fn envelope(stage: &mut Stage) -> Result<()> {
    stage.scene("A bad document in an XML envelope fails alone")?;
    let shipment = stage.sample("shipment.xml")?;
    fs::write(stage.folder.join("in/shipment.xml"), &shipment)?;
    let parcels = count(shipment.matches("<Parcel>").count(), "parcel");
    stage.tell("dropped", format!("in/shipment.xml, with {parcels}"))?;
    let (good, bad) = (stage.delivery("warehouse", "xml")?.1, stage.delivery("rejects", "xml")?.1);
    ensure!(good.contains("P-1") && bad.contains("P-2"), "the parcels went to the wrong ports");
    stage.tell("delivered", "parcel P-1, to warehouse")?;
    let routed = stage.event(EventKind::RoutedAsError)?;
    stage.tell("routed as error", "parcel P-2, to rejects")?;
    stage.tell("because", routed.description.context("the failure has no description")?)
}

fn unroutable_order(stage: &mut Stage) -> Result<()> {
    stage.scene("An order that nobody subscribes to is kept")?;
    let id = send_order(stage, "order-nz.json", Status::Suspended)?.1;
    let item = stage.reaches(id, State::Suspended)?;
    ensure!(item.resumable, "the suspended order cannot be resumed");
    stage.tell("suspended", format!("on {}, until someone resumes it", item.queue))?;
    stage.tell("because", cause(item)?)
}

fn poison_call(stage: &mut Stage) -> Result<()> {
    stage.scene("A poison call climbs the retry queues, and neither loops nor is lost")?;
    let id = stage.call("Archive", "store", &[7])?;
    let item = stage.reaches(id, State::Dead)?;
    let (mut aborts, mut rungs) = (0, 0);
    for event in stage.events()?.into_iter().filter(|event| event.message_id == Some(id)) {
        match (event.kind, event.from, event.to) {
            (EventKind::Aborted, ..) => aborts += 1,
            (EventKind::Moved, Some(from), Some(to)) => {
                stage.tell(
                    "moved",
                    format!("{from:6} → {to}, after {}", count(aborts, "failure")),
                )?;
                (aborts, rungs) = (0, rungs + 1);
            }
            _ => {}
        }
    }
    ensure!(rungs >= 5, "the poison call did not pass through every retry queue");
    stage.tell("dead", format!("on {}, after {}", item.queue, count(item.attempts, "attempt")))?;
    stage.tell("because", cause(item)?)
}

fn settled_call(stage: &mut Stage) -> Result<()> {
    stage.scene("A call that can never succeed is settled by its exception class")?;
    let id = stage.call("Account", "withdraw", &[7, 500])?;
    let item = stage.reaches(id, State::Handled)?;
    stage.tell("failed", cause(item)?)?;
    stage.tell("handled", "by the exception class, so it never reaches the dead queue")?;
    let letter = stage.delivery("letters", "json")?.1;
    stage.tell("delivered", format!("to letters, what the exception class published: {letter}"))
}

fn send_order(stage: &mut Stage, sample: &str, expected: Status) -> Result<(String, MessageId)> {
    let order = stage.sample(sample)?;
    let accepted: Accepted = stage.post("orders", order.clone())?;
    ensure!(accepted.status == expected, "the order was {:?}, not {expected:?}", accepted.status);
    stage.tell("received", &order)?;
    Ok((order, accepted.id))
}

fn cause(item: ItemView) -> Result<String> {
    let failure = item.failure.context("the item has no failure")?;
    Ok(match failure.detail.as_deref().and_then(|detail| detail.lines().next()) {
        Some(words) => format!("{}: {words}", failure.description),
        None => failure.description,
    })
}

//! Send port groups: the rules on their states, and what a stopped one holds back.

use waybill_core::store::{Result, Transaction};
use waybill_core::{Item, Place, QueueId, State};

use super::Pages;
use crate::Position;
use crate::plan::{Owner, Plan, Queue};
use crate::shared::Shared;

/// Why the queue's owner cannot take this position, if it cannot.
pub(super) fn objection(plan: &Plan, queue: &Queue, position: Position) -> Option<String> {
    let is_enlisted = |id: &QueueId| plan.queues[id].switch.get() != Position::Unenlisted;
    match (&queue.owner, position) {
        (Owner::Group(members), Position::Started) if !members.iter().any(is_enlisted) => {
            Some(format!("{} has no enlisted member; enlist one first", queue.name))
        }
        (Owner::Send(_), Position::Unenlisted) => plan.queues.values().find_map(|group| {
            let Owner::Group(members) = &group.owner else { return None };
            let is_last = members.iter().filter(|id| is_enlisted(id)).eq([&queue.id]);
            (is_last && is_enlisted(&group.id)).then(|| {
                format!(
                    "{} is the last enlisted member of {}; unenlist the group first",
                    queue.name, group.name
                )
            })
        }),
        _ => None,
    }
}

/// Puts what was held by groups that have since been started, or removed, into its ports' lines, in order.
pub(crate) fn release_held(shared: &Shared) -> Result<()> {
    let plan = shared.plan();
    let is_free = |label: &str| {
        let group = label.parse().ok().and_then(|id| plan.queues.get(&QueueId(id)));
        group.is_none_or(|group| group.switch.is_started())
    };
    for (tally, _) in shared.scanner.tallies()? {
        if tally.state == State::Held && is_free(&tally.label) {
            let held = Pages::aside(&*shared.scanner, tally.queue, State::Held);
            shared.commit_each(held, |item| {
                Ok((item.label == tally.label).then(|| into_line(item).into()))
            })?;
        }
    }
    Ok(())
}

fn into_line(item: Item) -> Transaction {
    let mut transaction = Transaction::default();
    transaction.update(
        item.slot(),
        Item { state: State::Ready, place: Place::Line(0), label: Default::default(), ..item },
    );
    transaction
}

//! Attempts that the store shows as under way, but that nobody is making.

use waybill_core::store::{Result, Transaction};
use waybill_core::{Class, Failure, Happening, Item, Kind, Place, Stage, State, code};

use super::Hub;
use crate::operate::Pages;
use crate::plan::Owner;
use crate::publish::Draft;

impl Hub {
    fn lost_items(&self) -> Result<Vec<Item>> {
        let store = &*self.shared.store;
        let mut active = std::collections::BTreeMap::new();
        for (tally, count) in store.tallies()? {
            if tally.state == State::Active && tally.kind != Kind::Report {
                *active.entry(tally.queue).or_insert(0) += count as usize;
            }
        }
        let mut items = Vec::new();
        for (queue, count) in active {
            // Attempts are made at the head of each band, so this stops long before a backlog's end.
            let found = Pages::aside(store, queue, State::Active).chain(Pages::line(store, queue));
            for item in found
                .filter(|item| item.as_ref().map_or(true, |item| item.state == State::Active))
                .take(count)
            {
                items.push(item?);
            }
        }
        items.retain(|item| {
            self.lanes
                .get(&item.queue)
                .is_none_or(|lane| !lane.running.contains(&item.id) && !lane.leases.holds(item.id))
        });
        Ok(items)
    }

    /// After a fault of the store, and at shutdown. The message is not to blame.
    pub(super) fn release_lost(&mut self) -> Result<()> {
        self.commit();
        for mut item in self.lost_items()? {
            let (from, mut transaction) = (item.slot(), Transaction::default());
            item.state = State::Ready;
            transaction.update(from, item);
            self.batch.push(transaction.into());
        }
        self.commit();
        Ok(())
    }

    /// After a crash. Any of these may have caused it, but only one that is interrupted again, alone, is charged.
    pub(super) fn recover_interrupted(&mut self) -> Result<()> {
        let items = self.lost_items()?;
        let is_pushed =
            |item: &Item| self.lanes.get(&item.queue).is_some_and(|lane| !lane.is_pulled());
        // The broker does nothing with a leased message, so leases do not clear one that it was pushing.
        let pushed: Vec<&Item> = items.iter().filter(|item| is_pushed(item)).collect();
        let alone = match (pushed.as_slice(), items.as_slice()) {
            (&[only], _) => Some(only.id),
            // It does parse a worker's calls, so a queued message can be to blame even then.
            ([], [only]) if matches!(self.plan.owner(only.queue), Some(Owner::Application(_))) => {
                Some(only.id)
            }
            _ => None,
        };
        let mut draft = Draft::new(&self.shared, &self.plan);
        let mut submissions = Vec::new();
        for mut item in items.iter().cloned() {
            let (from, charged) = (item.slot(), alone == Some(item.id) && item.interruptions > 0);
            item.interruptions = item.interruptions.saturating_add(1);
            if charged && let Ok(Some(message)) = self.shared.store.message(item.message.key()) {
                let stage = match self.plan.owner(item.queue) {
                    Some(Owner::Application(_) | Owner::Orchestration(_)) => Stage::Play,
                    Some(Owner::Receive(_)) => Stage::Disassemble,
                    _ => Stage::Transmit,
                };
                let why = "interrupted: the broker died again while this message was the only one being tried";
                draft.fail(
                    item,
                    &message,
                    Failure::new(Class::InDoubt, code::INTERRUPTED, stage, why),
                )?;
            } else {
                item.trail.push(draft.now, Happening::Interrupted { attempt: item.attempts });
                item.state = State::Ready;
                if is_pushed(&item) {
                    item.place = Place::Aside;
                }
                draft.transaction.update(from, item);
            }
            submissions.push(draft.take());
        }
        if !items.is_empty() {
            tracing::warn!(
                "{} attempts were interrupted when the broker last stopped, and will be made again",
                items.len()
            );
        }
        submissions.into_iter().for_each(|submission| self.batch.push(submission));
        self.commit();
        Ok(())
    }
}

//! Acting on a commit. The hub learns of all work from the changes themselves, whoever decided them.

use waybill_core::store::{Change, Slot, Transaction};
use waybill_core::{Item, Place, State};

use super::Hub;
use crate::commit::Submission;
use crate::targets;

impl Hub {
    /// True if it published a stage, whose items can be learnt of only from the store.
    pub(super) fn observe(&mut self, transaction: Transaction) -> bool {
        let mut published_stage = false;
        for change in transaction.changes {
            match change {
                Change::Item { from, to } => {
                    let bore = from.as_ref().and_then(|slot| slot.tally.cause);
                    self.incidents.count(bore, to.as_ref().and_then(|item| item.cause));
                    if let Some(slot) = &from {
                        self.leave(slot, to.as_ref());
                    }
                    to.into_iter().for_each(|item| self.notice(item));
                }
                Change::Log { entry, .. } => {
                    self.log.write(&entry);
                    self.shared.events.send_replace(());
                }
                Change::PublishStage(_) => {
                    self.shared.events.send_replace(());
                    published_stage = true;
                }
                _ => {}
            }
        }
        published_stage
    }

    fn leave(&mut self, slot: &Slot, to: Option<&Item>) {
        let queue = slot.tally.queue;
        let Some(lane) = self
            .lanes
            .get_mut(&queue)
            .filter(|_| to.is_none_or(|item| item.state != State::Active))
        else {
            return;
        };
        // An operator can close an item while it is under way. Its outcome will then fail its guard.
        lane.leases.forget(slot.id, slot.version);
        if lane.running.remove(&slot.id) {
            self.dirty.extend([Some(queue), self.exclusive].into_iter().flatten());
        }
        lane.turns.release(slot.id);
        let gave_up_ticket = to
            .and_then(|item| item.order)
            .filter(|order| slot.place == Place::Aside && order.ticket.is_none());
        gave_up_ticket.into_iter().for_each(|order| lane.turns.examine(order.key));
        self.dirty
            .extend((lane.turns.has_work() || !lane.leases.consumers.is_empty()).then_some(queue));
    }

    /// A plain acknowledgement cannot fail to close its item, so the next of its key can start in the same commit.
    pub(super) fn pass_turns_early(&mut self, submission: &Submission) {
        for change in &submission.transaction.changes {
            if let Change::Item { to: Some(item), .. } = change
                && item.order.is_some()
                && let Some(lane) =
                    self.lanes.get_mut(&item.queue).filter(|_| !item.state.is_open())
            {
                let is_plain = submission.lazy
                    && submission.transaction.guards.is_empty()
                    && item.place == Place::History;
                if !is_plain {
                    self.batch.hurry();
                } else if lane.turns.release(item.id) {
                    self.dirty.insert(item.queue);
                }
            }
        }
    }

    fn notice(&mut self, item: Item) {
        let queue = item.queue;
        let Some(lane) = self.lanes.get_mut(&queue) else { return };
        match (item.state, item.place) {
            (State::Active, _) => return self.starting.push(item),
            (State::Waiting, _) if item.awaits_turn() => {
                item.order.into_iter().for_each(|order| lane.turns.examine(order.key))
            }
            (State::Waiting, _) => return self.set_timer(queue, item.at),
            (State::Ready, Place::Line(position)) => {
                if position <= lane.bands[Place::band_of(position)].cursor
                    && lane.turns.forget_followers()
                {
                    lane.reread();
                }
                let band = &mut lane.bands[Place::band_of(position)];
                band.cursor = band.cursor.min(position - 1);
                band.has_backlog = true;
            }
            (State::Ready, _) => lane.has_ready_aside = true,
            _ => return,
        }
        self.dirty.insert(queue);
    }

    /// What was read from the store is older than what was published by the same commit, and goes first.
    pub(super) fn start_attempts(&mut self) {
        let mut starting = std::mem::take(&mut self.starting);
        starting.sort_by_key(|item| item.version == 0);
        starting.drain(..).for_each(|item| self.start(item));
        self.starting = starting;
    }

    fn start(&mut self, item: Item) {
        let Some(message) = self.claimed.remove(&item.id) else { return };
        let Some(lane) = self.lanes.get_mut(&item.queue) else { return };
        lane.claiming -= 1;
        if let Place::Line(position) = item.place {
            let band = &mut lane.bands[Place::band_of(position)];
            if !band.has_backlog {
                band.cursor = band.cursor.max(position);
            }
        }
        if lane.queue.offers_as_stored(&item) {
            self.offer(item, message);
        } else {
            lane.running.insert(item.id);
            targets::start(&self.shared, &lane.queue, item, message);
        }
    }

    /// The transaction changed nothing, so the attempts that it would have recorded are not made.
    pub(super) fn retract(&mut self, transaction: Transaction) {
        for change in transaction.changes {
            let Change::Item { from, to: Some(item) } = change else { continue };
            let Some(lane) = self.lanes.get_mut(&item.queue) else { continue };
            if item.state == State::Active {
                self.claimed.remove(&item.id);
                lane.claiming -= 1;
            }
            // A recorded attempt keeps its key until a commit ends it. One that never began gives it up here.
            let is_under_way = from.is_some_and(|slot| slot.tally.state == State::Active)
                || self.claimed.contains_key(&item.id)
                || lane.running.contains(&item.id)
                || lane.leases.holds(item.id);
            let held = !is_under_way && lane.turns.release(item.id);
            if item.state == State::Active || held {
                lane.reread();
                self.dirty.insert(item.queue);
            }
        }
    }
}

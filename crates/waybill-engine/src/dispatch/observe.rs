//! Acting on a commit. The hub learns of all work from the changes themselves, whoever decided them.

use waybill_core::store::{Change, Slot, Transaction};
use waybill_core::{Item, Place, State};

use super::Hub;
use crate::targets;

impl Hub {
    pub(super) fn observe(&mut self, transaction: Transaction) {
        for change in transaction.changes {
            match change {
                Change::Item { from, to } => {
                    from.iter().for_each(|slot| self.forget_attempt(slot));
                    to.into_iter().for_each(|item| self.notice(item));
                }
                Change::Log { entry, .. } => {
                    self.log.write(&entry);
                    self.shared.events.send_replace(());
                }
                Change::PublishStage(_) => {
                    self.shared.events.send_replace(());
                    let laid = self.lay_lanes();
                    self.unless_fault(laid);
                }
                _ => {}
            }
        }
    }

    /// An operator can close an item while it is under way. Its outcome will then fail its guard.
    fn forget_attempt(&mut self, slot: &Slot) {
        if slot.tally.state == State::Active
            && let Some(lane) = self.lanes.get_mut(&slot.tally.queue)
        {
            lane.leases.forget(slot.id, slot.version);
        }
    }

    fn notice(&mut self, item: Item) {
        let queue = item.queue;
        let Some(lane) = self.lanes.get_mut(&queue) else { return };
        match (item.state, item.place) {
            (State::Active, _) => return self.start(item),
            (State::Waiting, _) => return self.set_timer(queue, item.at),
            (State::Ready, Place::Line(position)) => {
                let band = &mut lane.bands[Place::band_of(position)];
                band.cursor = band.cursor.min(position - 1);
                band.has_backlog = true;
            }
            (State::Ready, _) => lane.has_ready_aside = true,
            _ => return,
        }
        self.dirty.insert(queue);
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
        if lane.is_pulled() {
            self.pulling.insert(item.queue);
            lane.leases.offer(item, message);
        } else {
            lane.running.insert(item.id);
            targets::start(&self.shared, &lane.queue, item, message);
        }
    }

    /// The transaction changed nothing, so the attempts that it would have recorded are not made.
    pub(super) fn retract(&mut self, transaction: Transaction) {
        for change in transaction.changes {
            if let Change::Item { to: Some(item), .. } = change
                && item.state == State::Active
                && let Some(lane) = self.lanes.get_mut(&item.queue)
            {
                self.claimed.remove(&item.id);
                lane.claiming -= 1;
                lane.reread();
                self.dirty.insert(item.queue);
            }
        }
    }
}

use std::time::Duration;

use smol_str::SmolStr;
use waybill_core::store::Result;
use waybill_core::{Happening, Item, Progress, State};

use super::Edit;
use crate::publish::Draft;

pub(super) fn is_resumable(item: &Item) -> bool {
    objection(item).is_none()
}

pub(super) fn objection(item: &Item) -> Option<&'static str> {
    match (item.state, item.resume) {
        (State::Suspended | State::Dead, Some(_)) => None,
        (State::Suspended, None) => {
            Some("it is not resumable, and can only be repaired, resubmitted or terminated")
        }
        _ => Some("only a suspended or dead item can be resumed"),
    }
}

impl Draft<'_> {
    /// The same id, fresh retries, from where it stopped.
    pub(crate) fn resume(&mut self, mut item: Item, by: SmolStr) -> Result<()> {
        item.trail.push(self.now, Happening::Resumed { by: by.clone() });
        if item.state == State::Dead {
            let input_queue = self.plan.queue_name(item.queue, "");
            return self.move_to(item, &input_queue, &Edit::default(), by);
        }
        let from = item.slot();
        item.in_doubt = false;
        self.wait(&mut item, Progress::default(), Duration::ZERO);
        self.transaction.update(from, item);
        Ok(())
    }
}

use smol_str::SmolStr;
use waybill_core::store::Result;
use waybill_core::{Context, Happening, Item, Kind, Place, State, code};

use crate::plan::Owner;
use crate::publish::{Draft, promoted_only};

pub(super) fn objection(item: &Item) -> Option<&'static str> {
    (!item.state.is_open()).then_some("only an open item can be terminated")
}

impl Draft<'_> {
    /// A port's item that has finally failed has already had its NACK.
    fn may_be_awaited(&self, item: &Item) -> bool {
        let was_never_tried =
            item.failure.as_ref().is_some_and(|failure| failure.code == code::TOO_MANY_HOPS);
        matches!(self.plan.owner(item.queue), Some(Owner::Send(_)))
            && (item.state != State::Suspended || was_never_tried)
    }

    /// Its body is kept for the retention period, unless it is purged.
    pub(crate) fn terminate(&mut self, mut item: Item, by: SmolStr, purge: bool) -> Result<()> {
        let from = item.slot();
        self.drop_report(&mut item)?;
        if item.kind == Kind::Orchestration {
            self.terminate_instance(&item)?;
        } else if self.may_be_awaited(&item)
            && let Ok(Some(sent)) = self.shared.scanner.message(item.message.key())
        {
            self.abandon(sent.reply_to, &item, &sent, "an operator terminated it")?;
        }
        item.trail.push(self.now, Happening::Terminated { by });
        self.close(&mut item, State::Terminated, Context::default);
        if purge {
            let message = self.shared.scanner.message(item.message.key()).ok().flatten();
            item.context =
                Some(message.map(|message| promoted_only(&message.context)).unwrap_or_default());
            item.place = Place::History;
            // A destination's words may quote the body.
            item.failure.iter_mut().for_each(|failure| failure.detail = None);
            item.trail.forget_details();
        }
        self.transaction.update(from, item);
        Ok(())
    }
}

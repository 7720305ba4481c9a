//! A resumed message that has no subscriber yet goes through what is left of its way in.

use std::sync::Arc;

use waybill_core::store::Result;
use waybill_core::{Item, Message, ResumePoint};

use super::Attempt;
use crate::intake::{Interchange, Staging};
use crate::plan::Inlet;
use crate::publish::{Draft, Parking};

impl Attempt {
    pub(super) fn reprocess(self, inlet: Option<Arc<Inlet>>) {
        let shared = self.shared.clone();
        let Some(inlet) = inlet else {
            return drop(shared.runtime.spawn_blocking(move || {
                self.conclude(|draft, item, message| {
                    route_again(draft, item, message.clone()).map(|()| draft.take())
                });
            }));
        };
        let (worker, staging) = (inlet.worker.clone(), Staging::new(shared.clone()));
        worker.run(&shared, inlet.pipeline.has_scripts, move || {
            self.conclude(|draft, item, message| {
                Interchange::resumed(draft, &inlet, staging, message, item)
            });
        });
    }
}

/// For a script's publication, which came through no inlet.
fn route_again(draft: &mut Draft, mut item: Item, mut message: Message) -> Result<()> {
    draft.drop_report(&mut item)?;
    let retyped = draft.plan.catalog.retype(&mut message.context);
    let audience = draft.plan.audience(&message.context, &message.identity);
    let parking = match retyped {
        Ok(()) if audience.handles => {
            // Its own queue may be among them, and one message has one item there.
            if audience
                .subscribers
                .iter()
                .any(|subscriber| subscriber.queue == item.id.first_queue())
            {
                message.id = draft.new_id()?;
            }
            draft.publish(message, &audience)?;
            return draft.succeed(item, None, Default::default);
        }
        Ok(()) => Parking::unrouted(item.queue, &message.context, &audience),
        Err(failure) => Parking::suspending(item.queue, failure, Some(ResumePoint::Route)),
    };
    draft.park(message, parking, Some(item)).map(drop)
}

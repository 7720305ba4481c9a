//! A resumed message that has no subscriber yet goes through what is left of its way in.

use waybill_core::store::Result;
use waybill_core::{Item, Message, ResumePoint};

use super::Attempt;
use crate::commit::Submission;
use crate::intake::{Interchange, Staging};
use crate::publish::{Draft, Parking};

impl Attempt {
    pub(super) fn reprocess(self) {
        let shared = self.shared.clone();
        self.conclude(|draft, mut item, message| {
            draft.drop_report(&mut item)?;
            let plan = draft.plan;
            match plan.location(item.queue, &item.label) {
                Some(location) => {
                    Interchange::resumed(draft, location, Staging::new(shared), message, item)
                }
                None => route_again(draft, item, message.clone()),
            }
        });
    }
}

/// For a script's publication, which came through no location.
fn route_again(draft: &mut Draft, item: Item, mut message: Message) -> Result<Submission> {
    let mut parking = Parking::unrouted(item.queue, &message.context);
    let subscribers = match draft.plan.catalog.retype(&mut message.context) {
        Ok(()) => draft.plan.subscribers(&message.context),
        Err(failure) => {
            parking =
                Parking { failure, unrouted: None, resume: Some(ResumePoint::Route), ..parking };
            Vec::new()
        }
    };
    if subscribers.is_empty() {
        draft.park(message, parking, Some(item))?;
    } else {
        draft.publish(message, &subscribers)?;
        draft.succeed(item, None, Default::default)?;
    }
    Ok(draft.take())
}

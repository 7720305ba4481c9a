//! A two-way receive port's attempt: a response goes through the port's outlet to its caller.

use std::sync::Arc;

use waybill_core::ReplyTo;

use super::Attempt;
use super::outlet::Prepared;
use crate::intake::Answer;
use crate::plan::ReceivePort;
use crate::publish::caller_gone;

impl Attempt {
    pub(super) fn reply(self, port: Arc<ReceivePort>) {
        let Some(to @ ReplyTo::Caller { request, remembered, .. }) = self.message.reply_to else {
            return self.end(Err(caller_gone()));
        };
        // The response is already on disk, so the caller need not wait for another commit.
        if port.outlet.is_empty() && !remembered {
            let heard = self.shared.callers.answer(request, &Answer::response(&self.message));
            return self.end(if heard { Ok(()) } else { Err(caller_gone()) });
        }
        let (shared, worker) = (self.shared.clone(), port.worker.clone());
        worker.run(&shared, port.outlet.has_scripts, move || {
            // One who sent an idempotency key may yet come back for it.
            if !remembered && !self.shared.callers.is_waiting(request) {
                return self.end(Err(caller_gone()));
            }
            let (prepared, effects) = self.prepare(&self.message, &port.outlet, &port.worker);
            self.conclude(|draft, item, cause| {
                let commits = !matches!(prepared, Prepared::Failed { commits: false, .. });
                match prepared {
                    Prepared::Ready(ready) => {
                        draft.hand_to_caller(to, Answer::response(&ready))?;
                        draft.settle(item, cause, Ok(()))?;
                    }
                    Prepared::Consumed => {
                        draft.abandon(
                            Some(to),
                            &item,
                            cause,
                            "a script in the response's pipeline consumed it",
                        )?;
                        draft.consume(item);
                    }
                    Prepared::Failed { failure, .. } => draft.fail(item, cause, failure)?,
                }
                effects.borrow_mut().add_to(draft, cause, commits)?;
                Ok(draft.take())
            });
        });
    }
}

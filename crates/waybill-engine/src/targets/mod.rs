//! Making one attempt, off the hub's thread, and turning its outcome into a transaction.

mod orchestration;
mod outlet;
mod playback;
mod player;
mod reply;
mod reprocess;
mod scope;
mod send;
mod state;
mod worker;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use waybill_core::store::Result;
use waybill_core::{
    Class, Delivered, Delivery, Destination, Failure, Item, Message, ResumePoint, Stage, code,
};

use crate::commit::{NotCommitted, Submission};
use crate::dispatch::{Command, unmade_attempt};
use crate::plan::{Owner, Queue};
use crate::publish::{Draft, promoted_only};
use crate::shared::Shared;

pub(crate) use orchestration::{Record, Scripts, rehearse_upgrade};
pub(crate) use outlet::try_steps;
pub(crate) use playback::{MAX_CALL_LIST, not_handled};
pub(crate) use scope::Effects;
pub(crate) use worker::{SCRIPT_STACK, Worker};

/// An attempt that has been recorded. It must end in [`Attempt::conclude`].
pub(crate) struct Attempt {
    shared: Arc<Shared>,
    item: Item,
    message: Arc<Message>,
}

pub(crate) fn start(shared: &Arc<Shared>, queue: &Queue, item: Item, message: Arc<Message>) {
    let is_delivery = item.resume == Some(ResumePoint::Delivery);
    let attempt = Attempt { shared: shared.clone(), item, message };
    match &queue.owner {
        Owner::Send(port) if is_delivery => attempt.send(port.clone(), queue.grants.body),
        Owner::Receive(port) if is_delivery => attempt.reply(port.clone()),
        Owner::Application(application) if is_delivery => attempt.play_in(application),
        Owner::Orchestration(home) if is_delivery => attempt.orchestrate(home.clone()),
        _ => {
            let inlet = queue.inlet(&attempt.item.label).cloned();
            attempt.reprocess(inlet);
        }
    }
}

impl Attempt {
    fn end(self, outcome: std::result::Result<(), Failure>) {
        self.conclude(|draft, item, message| {
            draft.settle(item, message, outcome)?;
            Ok(draft.take())
        });
    }

    fn conclude(self, decide: impl FnOnce(&mut Draft, Item, &Message) -> Result<Submission>) {
        let shared = self.shared.clone();
        shared.tell(self.conclusion(decide));
    }

    /// What `decide` makes of the attempt, for the hub. A conflict spends no attempt: it is simply made again.
    fn conclusion(
        self,
        decide: impl FnOnce(&mut Draft, Item, &Message) -> Result<Submission>,
    ) -> Command {
        let Attempt { shared, item, message } = self;
        let (queue, id, plan) = (item.queue, item.id, shared.plan());
        let decided = decide(
            &mut Draft::new(&shared, &plan),
            Item { interruptions: 0, ..item.clone() },
            &message,
        );
        let hub = shared.hub.clone();
        let submission =
            decided.inspect_err(|error| tracing::error!("{error}")).ok().map(|submission| {
                submission.then(move |verdict| {
                    if matches!(verdict, Err(NotCommitted::Conflict)) {
                        hub.send(Command::Submit(unmade_attempt(item))).ok();
                    }
                })
            });
        Command::Finished {
            queue,
            item: id,
            message,
            submission: submission.map(Submission::lazy_if_it_only_closes),
        }
    }
}

/// A pull consumer has failed the item, or let its lease run out.
pub(crate) fn lease_failed(
    shared: &Arc<Shared>,
    item: Item,
    message: Arc<Message>,
    is_as_stored: bool,
    failure: Failure,
) -> Command {
    Attempt { shared: shared.clone(), item, message }.conclusion(|draft, item, at_hand| {
        match (!is_as_stored).then(|| shared.scanner.message(item.message.key())) {
            None => draft.fail(item, at_hand, failure),
            Some(Ok(Some(stored))) => draft.fail(item, &stored, failure),
            Some(_) => draft.suspend_damaged(item, "its message can no longer be read"),
        }?;
        Ok(draft.take())
    })
}

impl Draft<'_> {
    pub(super) fn settle(
        &mut self,
        item: Item,
        message: &Message,
        outcome: std::result::Result<(), Failure>,
    ) -> Result<()> {
        match outcome {
            Ok(()) => self.succeed(item, Some(message), || promoted_only(&message.context)),
            Err(failure) => self.fail(item, message, failure),
        }
    }
}

async fn deliver(
    destination: &dyn Destination,
    delivery: Delivery,
) -> std::result::Result<Delivered, Failure> {
    AssertUnwindSafe(destination.deliver(delivery))
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(panicked(Stage::Transmit)))
}

pub(crate) fn panicked(stage: Stage) -> Failure {
    Failure::new(
        Class::Permanent,
        code::INTERNAL,
        stage,
        "Waybill failed on this message; the log has the place",
    )
}

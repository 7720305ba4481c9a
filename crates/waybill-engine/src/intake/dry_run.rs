//! What a stored message would meet on the rest of its way in, with no effects.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use waybill_core::store::Result;
use waybill_core::{Context, Document, Failure, Identity, Message, Passage, QueueId, ResumePoint};

use super::fate::{Fate, Halt, Outcome};
use super::pipeline::Run;
use crate::Error;
use crate::plan::{Inlet, Plan};
use crate::shared::Shared;
use crate::targets::{Effects, SCRIPT_STACK};

#[derive(Default)]
pub(crate) struct DryRun {
    /// Whoever would get one of its documents.
    pub subscribers: BTreeSet<QueueId>,
    /// Of the first document that would fail.
    pub failure: Option<Failure>,
    /// What found no subscriber, if that is the failure.
    pub unrouted: Option<(Context, Identity)>,
}

impl DryRun {
    /// Scripts read their real state. Call it within [`on_script_stack`].
    pub fn of(
        shared: &Shared,
        plan: &Arc<Plan>,
        inlet: &Inlet,
        message: &Message,
        point: ResumePoint,
    ) -> Result<DryRun> {
        let store = Some(shared.scanner.clone());
        let run = Run {
            plan,
            inlet,
            blobs: Some(shared.store.blobs()),
            effects: Effects::new(plan.clone(), store, inlet.queue, Arc::default()),
            resumed: Some(point),
            is_awaited: false,
        };
        let Message { id, context, body, identity, repairs, .. } = message.clone();
        let extracted = matches!(point, ResumePoint::Document | ResumePoint::Route);
        let passage = Passage { id, identity, repairs, attempt: 1, ..Passage::default() };
        let mut outcome = DryRun::default();
        let ran = run.process(Document { context, body, extracted }, passage, &mut |fate, _| {
            outcome.note(fate);
            Ok(())
        });
        match ran {
            Ok(()) => {}
            Err(Halt::Store(error)) => return Err(error),
            Err(Halt::Failed(whole)) => {
                outcome = DryRun::default();
                outcome.note(*whole);
            }
        }
        Ok(outcome)
    }

    fn note(&mut self, fate: Fate) {
        match fate.outcome {
            Outcome::Published(audience) => {
                self.subscribers.extend(audience.subscribers.iter().map(|one| one.queue));
            }
            Outcome::Failed(failed) if self.failure.is_none() => {
                self.failure = Some(failed.failure);
                self.unrouted = failed.unrouted.map(|context| (context, fate.identity));
            }
            _ => {}
        }
    }
}

/// Runs `work` on a thread of its own, with the stack that scripts need.
pub(crate) fn on_script_stack<T: Send>(
    work: impl FnOnce() -> std::result::Result<T, Error> + Send,
) -> std::result::Result<T, Error> {
    thread::scope(|scope| {
        let running = thread::Builder::new().stack_size(SCRIPT_STACK).spawn_scoped(scope, work);
        let running =
            running.map_err(|error| Error::Invalid(format!("cannot start a thread: {error}")))?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

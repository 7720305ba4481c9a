//! A queued message as its component gets it, and components that are not scripts.

use std::sync::Arc;

use serde::Deserialize;
use waybill_core::{
    Calls, Class, Context, Delivery, Destination, Failure, FinalRetry, INLINE_LIMIT, Item, ItemId,
    Leg, MAX_RESPONSE, Message, Playback, QueueId, Stage, code, names,
};

use super::{Attempt, deliver};
use crate::dispatch::Command;
use crate::operate::{FailureView, HistoryEntry};
use crate::plan::{Application, Target};

/// A call list is parsed whole, and so is kept small enough to stay in its record.
pub(crate) const MAX_CALL_LIST: u64 = 16 * INLINE_LIMIT as u64;

pub(super) fn with_playback<T>(
    item: &Item,
    message: &Message,
    play: impl FnOnce(&Playback) -> T,
) -> Result<T, Failure> {
    let unplayable = |why: &str| {
        Failure::new(
            Class::Unplayable,
            code::UNPLAYABLE,
            Stage::Play,
            "its call list cannot be read",
        )
        .with_detail(why)
    };
    let body = message.body.load(MAX_CALL_LIST).map_err(|error| unplayable(&error.to_string()))?;
    let calls = Calls::parse(&body).map_err(|why| unplayable(&why))?;
    let final_server_retry = (item.progress.leg == Leg::ExceptionClass).then(|| FinalRetry {
        failure: serde_json::json!(item.failure.as_deref().map(FailureView::from)),
        history: serde_json::json!(HistoryEntry::of(item)),
    });
    Ok(play(&Playback {
        message,
        component: message.context.text(&names::QC_COMPONENT).unwrap_or_default(),
        caller: message.identity.sender().map(|sender| sender.as_str()),
        attempt: item.attempts,
        calls: &calls.calls,
        final_server_retry,
    }))
}

/// The message with the whole playback as its body.
fn for_worker(item: &Item, message: &Message) -> Result<Message, Failure> {
    let body = with_playback(item, message, |playback| {
        serde_json::to_vec(playback).expect("a playback is plain data")
    })?;
    let mut context: Context = message.context.clone();
    context.write(names::HTTP_CONTENT_TYPE, "application/json");
    Ok(Message { context, body: body.into(), ..message.clone() })
}

pub(crate) fn not_handled() -> Failure {
    Failure::permanent(code::NOT_HANDLED, Stage::Play, "it did not answer {\"handled\": true}")
}

impl Attempt {
    pub(super) fn play_in(self, application: &Application) {
        let (shared, worker, queue) = (self.shared.clone(), &application.worker, application.queue);
        match (
            application.unplayable(&self.message),
            application.target(&self.message, self.item.progress.leg).cloned(),
        ) {
            (Some(failure), _) => self.end(Err(failure)),
            (None, Some(Target::Script(script))) => {
                let uncommitted = worker.uncommitted.clone();
                worker.run(&shared, true, move || self.play(&script, queue, uncommitted));
            }
            (None, Some(Target::Push(destination))) => {
                drop(shared.runtime.spawn(self.play_through(destination)))
            }
            (None, Some(Target::Pull)) => match for_worker(&self.item, &self.message) {
                Ok(message) => shared
                    .tell(Command::Offer { item: Box::new(self.item), message: Arc::new(message) }),
                Err(failure) => self.end(Err(failure)),
            },
            (None, None) => self.end(Err(Failure::permanent(
                code::NOT_HANDLED,
                Stage::Play,
                "it has been removed",
            ))),
        }
    }

    async fn play_through(self, destination: Arc<dyn Destination>) {
        let outcome = self.call(&*destination).await;
        self.end(outcome.map_err(|failure| Failure { stage: Stage::Play, ..failure }));
    }

    async fn call(&self, destination: &dyn Destination) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Answer {
            handled: bool,
        }
        let settling = self.item.progress.leg == Leg::ExceptionClass;
        // The exception class's call needs a key of its own, or a server that serves both would take it for a repeat.
        let item = if settling { ItemId::new(self.message.id, QueueId(0)) } else { self.item.id };
        let message = Arc::new(for_worker(&self.item, &self.message)?);
        let delivered = deliver(
            destination,
            Delivery { item, message, attempt: self.item.attempts, responses: None },
        )
        .await?;
        let answer = delivered.response.load(MAX_RESPONSE as u64).unwrap_or_default();
        if settling && !serde_json::from_slice(&answer).is_ok_and(|answer: Answer| answer.handled) {
            return Err(not_handled());
        }
        Ok(())
    }
}

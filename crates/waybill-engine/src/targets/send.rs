//! A send port's attempt: prepare, transmit, and on a two-way port take the response in.

use std::sync::Arc;

use waybill_core::store::{Change, Result};
use waybill_core::{
    Body, Delivered, Delivery, Destination, Failure, Item, Leg, Message, Responses, Stage, code,
    names,
};

use super::outlet::Prepared;
use super::{Attempt, deliver};
use crate::dispatch::{Command, take_back_attempt};
use crate::intake::{Interchange, Staging};
use crate::plan::{Inlet, SendPort, Target};
use crate::publish::Draft;

impl Attempt {
    pub(super) fn send(self, port: Arc<SendPort>, with_body: bool) {
        if port.inlet.is_some()
            && self.message.deadline.is_some_and(|deadline| deadline <= self.shared.now())
        {
            let why = "the caller's deadline passed before this attempt could start";
            return self.end(Err(Failure::permanent(code::CALLER_GONE, Stage::Transmit, why)));
        }
        let message = if with_body { self.message.clone() } else { Arc::new(self.context_alone()) };
        if port.outlet.is_empty() {
            return self.transmit(port, message);
        }
        let (shared, worker) = (self.shared.clone(), port.worker.clone());
        // One thread keeps what is offered to pull consumers in order.
        let in_turn =
            port.outlet.has_scripts || matches!(port.target(self.item.progress.leg), Target::Pull);
        worker.run(&shared, in_turn, move || self.prepare_and_transmit(port, &message));
    }

    fn context_alone(&self) -> Message {
        let (mut message, plan) = (
            Message { body: Body::default(), original: None, ..(*self.message).clone() },
            self.shared.plan(),
        );
        message.context.retain(|property| !plan.catalog.reveals_body(&property.name));
        message
    }

    fn prepare_and_transmit(self, port: Arc<SendPort>, message: &Message) {
        if let Some(key) = self.item.prepared {
            return match self.shared.scanner.message(key) {
                Ok(Some(prepared)) => {
                    self.transmit(port, Arc::new(Message { id: message.id, ..prepared }))
                }
                _ => self.end(Err(Failure::permanent(
                    code::DAMAGED,
                    Stage::Transmit,
                    "what its send pipeline made can no longer be read",
                ))),
            };
        }
        match self.prepare(message, &port.outlet, &port.worker) {
            (Prepared::Ready(ready), effects) if effects.borrow().is_empty() => {
                self.transmit(port, Arc::new(ready))
            }
            (prepared, effects) => self.conclude(|draft, item, cause| {
                let commits = !matches!(prepared, Prepared::Failed { commits: false, .. });
                match prepared {
                    Prepared::Ready(ready) => keep_prepared(draft, item, ready)?,
                    Prepared::Consumed => {
                        draft.abandon(
                            cause.reply_to,
                            &item,
                            cause,
                            "a script in its send pipeline consumed it",
                        )?;
                        draft.consume(item)
                    }
                    Prepared::Failed { failure, .. } => draft.fail(item, cause, failure)?,
                }
                effects.borrow_mut().add_to(draft, cause, commits)?;
                Ok(draft.take())
            }),
        }
    }

    fn transmit(self, port: Arc<SendPort>, message: Arc<Message>) {
        let shared = self.shared.clone();
        match port.target(self.item.progress.leg).clone() {
            Target::Push(destination) => {
                drop(shared.runtime.spawn(self.push(port, destination, message)))
            }
            _ => shared.tell(Command::Offer { item: Box::new(self.item), message }),
        }
    }

    async fn push(
        self,
        port: Arc<SendPort>,
        destination: Arc<dyn Destination>,
        message: Arc<Message>,
    ) {
        let responses = port
            .inlet
            .as_ref()
            .map(|inlet| Responses { blobs: self.shared.store.blobs(), max_size: inlet.max_size });
        let delivery =
            Delivery { item: self.item.id, message, attempt: self.item.attempts, responses };
        let began = (port.holds_in_outage && self.item.progress.leg == Leg::Primary)
            .then(|| self.shared.now());
        let outcome = deliver(&*destination, delivery).await;
        if let Some(began) = began
            && let Some(watch) = self.shared.plan().watch(self.item.queue)
        {
            watch.hear(began, outcome.as_ref().err());
        }
        match (outcome, port.inlet.clone()) {
            (Ok(delivered), Some(inlet))
                if inlet.pipeline.is_empty() && matches!(delivered.response, Body::Inline(_)) =>
            {
                self.take_response(&inlet, delivered, Staging::never());
            }
            (Ok(delivered), Some(inlet)) => {
                let (shared, staging) = (self.shared.clone(), Staging::new(self.shared.clone()));
                port.worker.run(&shared, inlet.pipeline.has_scripts, move || {
                    self.take_response(&inlet, delivered, staging)
                });
            }
            (outcome, _) => self.end(outcome.map(drop)),
        }
    }

    /// The request is closed, and its response published or failed, by one commit.
    fn take_response(
        self,
        inlet: &Inlet,
        Delivered { response, mut context }: Delivered,
        staging: Staging,
    ) {
        self.conclude(|draft, item, request| {
            let token = request.context.property(&names::CORRELATION_TOKEN);
            token.into_iter().for_each(|token| context.set(token.clone()));
            let response = request.derive(draft.new_id()?, draft.now, context, response);
            let staging =
                Interchange::responded(draft, inlet, staging, &response, request.reply_to)?;
            draft.settle(item, request, Ok(()))?;
            staging.finish(draft)
        });
    }
}

/// The pipeline's effects commit once, with its result, before anything is sent. Every retry then sends that result.
fn keep_prepared(draft: &mut Draft, mut item: Item, ready: Message) -> Result<()> {
    let (from, id) = (item.slot(), draft.new_id()?);
    draft
        .transaction
        .changes
        .push(Change::PutMessage { message: Arc::new(Message { id, ..ready }), holders: 1 });
    item.prepared = Some(id.key());
    take_back_attempt(&mut item);
    draft.transaction.update(from, item);
    Ok(())
}

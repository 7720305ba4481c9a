//! Deciding: each method here adds one whole transition to a transaction, and does nothing else.

mod events;
mod park;
mod queued;
mod recover;

use std::sync::Arc;

use waybill_core::store::{Result, Transaction};
use waybill_core::{
    Context, EventKind, Failure, Item, Leg, Message, MessageId, Place, QueueId, Stage, State, Time,
    Uptime, code, names,
};

use crate::commit::Submission;
use crate::plan::Plan;
use crate::shared::Shared;

pub(crate) use park::Parking;
pub(crate) use queued::no_such_component;

/// A chain of derived messages is suspended at every multiple of this, so a resume lets it go as far again.
const MAX_HOPS: u32 = 100;

pub(crate) struct Draft<'a> {
    pub shared: &'a Shared,
    pub plan: &'a Plan,
    pub now: Time,
    pub uptime: Uptime,
    pub transaction: Transaction,
}

impl<'a> Draft<'a> {
    pub fn new(shared: &'a Shared, plan: &'a Plan) -> Self {
        Draft {
            shared,
            plan,
            now: shared.now(),
            uptime: shared.uptime(),
            transaction: Transaction::default(),
        }
    }

    /// What has been decided so far. The draft starts on a new transaction.
    pub fn take(&mut self) -> Submission {
        Submission {
            epoch: Some(self.plan.registry.epoch),
            ..std::mem::take(&mut self.transaction).into()
        }
    }

    pub fn new_id(&self) -> Result<MessageId> {
        self.shared.ids.message()
    }

    /// Stores the message with an item for each subscriber.
    pub fn publish(&mut self, message: Message, subscribers: &[QueueId]) -> Result<()> {
        let now = self.now;
        let items = subscribers.iter().map(|&queue| Item::new(&message, queue, now)).collect();
        self.enqueue(message, items)
    }

    fn enqueue(&mut self, message: Message, mut items: Vec<Item>) -> Result<()> {
        if message.hops > 0 && message.hops.is_multiple_of(MAX_HOPS) {
            let why = format!(
                "{} messages in a row led to this one, which looks like a loop",
                message.hops
            );
            let failure = Failure::permanent(code::TOO_MANY_HOPS, Stage::Route, why);
            for item in &mut items {
                self.note_failure(item, failure.clone());
                self.suspend(item, Some(&message))?;
            }
        }
        self.transaction.insert(Arc::new(message), items.into_iter());
        Ok(())
    }

    /// The item's attempt has succeeded.
    pub fn succeed(
        &mut self,
        mut item: Item,
        message: Option<&Message>,
        promoted: impl FnOnce() -> Context,
    ) -> Result<()> {
        let from = item.slot();
        if item.progress.leg == Leg::ExceptionClass {
            self.close(&mut item, State::Handled, promoted);
            self.raise(&self.event_about(EventKind::Handled, &item), message)?;
        } else {
            self.close(&mut item, State::Delivered, promoted);
        }
        self.transaction.update(from, item);
        Ok(())
    }

    /// Publishes a message that a script made. One that nobody takes is suspended on the script's own queue.
    pub fn route(&mut self, message: Message, home: QueueId) -> Result<()> {
        let subscribers = self.plan.subscribers(&message.context);
        if !subscribers.is_empty() {
            return self.publish(message, &subscribers);
        }
        let parking = Parking::unrouted(home, &message.context);
        self.park(message, parking, None).map(drop)
    }

    /// One that never left its line goes to history; any other keeps its message for the retention period.
    pub fn close(&self, item: &mut Item, state: State, promoted: impl FnOnce() -> Context) {
        if matches!(item.place, Place::Line(_)) && state == State::Delivered {
            item.place = Place::History;
            item.context = Some(promoted());
        } else {
            item.place = Place::Aside;
        }
        item.state = state;
        item.at = self.now;
        item.retired = Some(self.uptime);
    }
}

pub(crate) fn promoted_only(context: &Context) -> Context {
    context.iter().filter(|property| property.promoted).cloned().collect()
}

pub(crate) fn no_subscribers(context: &Context) -> Failure {
    let own = context.iter().filter(|property| property.promoted && !property.name.is_reserved());
    let own: Vec<&str> = own.map(|property| property.name.as_str()).collect();
    let of_type = context
        .text(&names::MESSAGE_TYPE)
        .map_or("with no type".into(), |name| format!("of type {name}"));
    let promoted = if own.is_empty() { "none".into() } else { own.join(", ") };
    let why = format!(
        "no subscriber's filter matches this message {of_type} (its own promoted properties: {promoted})"
    );
    Failure::permanent(code::NO_SUBSCRIBERS, Stage::Route, why)
}

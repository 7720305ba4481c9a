//! Deciding: each method here adds one whole transition to a transaction, and does nothing else.

mod answer;
mod events;
mod park;
mod queued;
mod recover;

use std::sync::Arc;

use smol_str::ToSmolStr;
use waybill_core::store::{Change, Result, Transaction};
use waybill_core::{
    Context, EventKind, Failure, Item, Leg, Message, MessageId, Place, QueueId, ResumePoint, Stage,
    State, Time, Uptime, code, names,
};

use crate::commit::Submission;
use crate::plan::{Audience, Owner, Plan, Subscriber};
use crate::shared::Shared;

pub(crate) use answer::caller_gone;
pub(crate) use events::is_event;
pub(crate) use park::{Keep, Parking};

/// A chain of derived messages is suspended at every multiple of this, so a resume lets it go as far again.
const MAX_HOPS: u32 = 100;

pub(crate) struct Draft<'a> {
    pub shared: &'a Shared,
    pub plan: &'a Arc<Plan>,
    pub now: Time,
    pub uptime: Uptime,
    pub transaction: Transaction,
    /// The epoch of the oldest plan that had a say in it.
    pub epoch: u64,
    effects: Vec<Box<dyn FnOnce() + Send>>,
}

impl<'a> Draft<'a> {
    pub fn new(shared: &'a Shared, plan: &'a Arc<Plan>) -> Self {
        let (now, uptime, epoch) = (shared.now(), shared.uptime(), plan.registry.epoch);
        Draft {
            shared,
            plan,
            now,
            uptime,
            transaction: Transaction::default(),
            epoch,
            effects: Vec::new(),
        }
    }

    /// What has been decided so far. The draft starts on a new transaction.
    pub fn take(&mut self) -> Submission {
        let submission =
            Submission { epoch: Some(self.epoch), ..std::mem::take(&mut self.transaction).into() };
        match std::mem::take(&mut self.effects) {
            effects if effects.is_empty() => submission,
            effects => submission.then(|verdict| {
                effects.into_iter().filter(|_| verdict.is_ok()).for_each(|effect| effect())
            }),
        }
    }

    /// Runs on the hub's thread if the transaction commits, and is dropped otherwise.
    pub fn after_commit(&mut self, effect: impl FnOnce() + Send + 'static) {
        self.effects.push(Box::new(effect));
    }

    pub fn new_id(&self) -> Result<MessageId> {
        self.shared.ids.message()
    }

    /// Stores the message with an item for each subscriber, if there is one.
    pub fn publish(&mut self, message: Message, audience: &Audience) -> Result<()> {
        let item = |&Subscriber { queue, held_by }: &Subscriber| {
            let mut item = Item::new(&message, queue, self.now);
            item.order = self.plan.queues[&queue].order(&message.context);
            if let Some(group) = held_by {
                item.label = group.0.to_smolstr();
                item.set_aside(State::Held, self.now);
            }
            item
        };
        let items: Vec<Item> = audience.subscribers.iter().map(item).collect();
        if items.is_empty() { Ok(()) } else { self.enqueue(message, items) }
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

    /// The item's attempt has succeeded. `message` may be left out if nobody is to hear of that.
    pub fn succeed(
        &mut self,
        mut item: Item,
        message: Option<&Message>,
        promoted: impl FnOnce() -> Context,
    ) -> Result<()> {
        let (from, plan) = (item.slot(), self.plan);
        if item.progress.leg == Leg::ExceptionClass {
            self.close(&mut item, State::Handled, promoted);
            self.raise(&self.event_about(EventKind::Handled, &item), message)?;
        } else {
            self.close(&mut item, State::Delivered, promoted);
            if let (Some(Owner::Send(port)), Some(sent), Some(ResumePoint::Delivery)) =
                (plan.owner(item.queue), message, item.resume)
            {
                self.acknowledge(port, &item, sent, None)?;
            }
        }
        self.transaction.update(from, item);
        Ok(())
    }

    /// A script has taken the message, on purpose.
    pub fn consume(&mut self, mut item: Item) {
        let from = item.slot();
        self.close(&mut item, State::Handled, Context::default);
        self.transaction.update(from, item);
    }

    /// Publishes a message that a script made. One that nobody takes is suspended on the script's own queue.
    pub fn route(&mut self, message: Message, home: QueueId) -> Result<()> {
        let audience = self.plan.audience(&message.context, &message.identity);
        if audience.handles {
            return self.publish(message, &audience);
        }
        let parking = Parking::unrouted(home, &message.context, &audience);
        self.park(message, parking, None).map(drop)
    }

    /// One that never left its line goes to history; any other keeps its message for the retention period.
    pub fn close(&mut self, item: &mut Item, state: State, promoted: impl FnOnce() -> Context) {
        if matches!(item.place, Place::Line(_)) && state == State::Delivered {
            item.place = Place::History;
            item.context = Some(promoted());
        } else {
            item.place = Place::Aside;
        }
        item.state = state;
        item.at = self.now;
        item.retired = Some(self.uptime);
        self.drop_prepared(item);
    }

    fn drop_prepared(&mut self, item: &mut Item) {
        self.transaction.changes.extend(item.prepared.take().map(Change::ReleaseMessage));
    }
}

pub(crate) fn promoted_only(context: &Context) -> Context {
    context.iter().filter(|property| property.promoted).cloned().collect()
}

pub(crate) fn no_subscribers(context: &Context, audience: &Audience) -> Failure {
    let near_miss = match (audience.refused, audience.subscribers.is_empty()) {
        (true, _) => Some(
            "the subscribers that match are not granted the certificate that this message arrived under",
        ),
        (false, false) => Some(
            "the only subscribers that match have `body: false`, so nobody would get this message's body",
        ),
        (false, true) => None,
    };
    if let Some(why) = near_miss {
        return Failure::permanent(code::NO_SUBSCRIBERS, Stage::Route, why);
    }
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

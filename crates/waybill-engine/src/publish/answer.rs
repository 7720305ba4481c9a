//! Responses, ACKs and NACKs: publications to whoever waits for a message's outcome.

use std::sync::Arc;

use waybill_core::acknowledgement::acknowledgement;
use waybill_core::error_report::Site;
use waybill_core::store::Result;
use waybill_core::{Failure, Item, Message, Order, Origin, QueueId, ReplyTo, Stage, code};

use super::{Draft, Parking};
use crate::intake::Answer;
use crate::plan::{Owner, SendPort};

pub(crate) fn caller_gone() -> Failure {
    let why = "the caller is no longer waiting: it timed out, went away, or already has an answer";
    Failure::permanent(code::CALLER_GONE, Stage::Transmit, why)
}

impl Draft<'_> {
    /// Sends a response on its way to the request's sender.
    pub fn respond(&mut self, to: ReplyTo, response: &Message, from: QueueId) -> Result<()> {
        let (port, order) = match to {
            ReplyTo::Caller { port, .. } => (port, None),
            // An instance takes its answers one at a time.
            ReplyTo::Instance { instance, .. } => {
                (instance.first_queue(), Some(Order { key: instance.0, ticket: None }))
            }
        };
        // Where a reload has just removed the port, its caller has gone with it.
        let reply = Message { id: self.new_id()?, reply_to: Some(to), ..response.clone() };
        if self.plan.owner(port).is_none() {
            let parking = Parking::suspending(from, caller_gone(), None);
            return self.park(reply, parking, None).map(drop);
        }
        let item = Item { order, ..Item::new(&reply, port, self.now) };
        self.transaction.insert(Arc::new(reply), [item].into_iter());
        Ok(())
    }

    /// Says that the item was sent, or with a failure that it never will be, to its subscribers and its sender.
    pub fn acknowledge(
        &mut self,
        port: &SendPort,
        item: &Item,
        sent: &Message,
        failure: Option<&Failure>,
    ) -> Result<()> {
        // A two-way port's success is told by its response, and a one-way port owes a caller nothing.
        let waiting = sent.reply_to.filter(|to| match to {
            ReplyTo::Caller { .. } => port.inlet.is_some() && failure.is_some(),
            ReplyTo::Instance { .. } => port.inlet.is_none() || failure.is_some(),
        });
        self.tell_outcome(waiting, port.site(item.progress.leg), item, sent, failure)
    }

    pub(super) fn tell_outcome(
        &mut self,
        waiting: Option<ReplyTo>,
        site: Site,
        item: &Item,
        sent: &Message,
        failure: Option<&Failure>,
    ) -> Result<()> {
        let is_subscribed = self.plan.routes.has_acknowledgement_subscribers()
            && !matches!(sent.origin, Origin::Acknowledgement | Origin::Event);
        if waiting.is_none() && !is_subscribed {
            return Ok(());
        }
        let message = acknowledgement(sent, item, failure, site, self.new_id()?, self.now);
        if let Some(to) = waiting {
            self.pass_on(to, &message, item.queue)?;
        }
        let audience = self.plan.acknowledgement_audience(&message.context, &message.identity);
        if is_subscribed { self.publish(message, &audience) } else { Ok(()) }
    }

    /// Gives a NACK to a caller or instance that would otherwise wait in vain on a port's item, which ends without failing.
    pub fn abandon(
        &mut self,
        waiting: Option<ReplyTo>,
        item: &Item,
        sent: &Message,
        why: &str,
    ) -> Result<()> {
        let plan = self.plan;
        let site = match (waiting, plan.owner(item.queue)) {
            (Some(ReplyTo::Caller { .. }), Some(Owner::Send(port))) if port.inlet.is_none() => None,
            (_, Some(Owner::Send(port))) => Some(port.site(item.progress.leg)),
            (_, Some(Owner::Receive(port))) => {
                port.locations.first().map(|location| location.site())
            }
            _ => None,
        };
        let Some((to, site)) = waiting.zip(site) else { return Ok(()) };
        let failure = Failure::permanent(code::DELIVERY_ABANDONED, Stage::Transmit, why);
        let nack = acknowledgement(sent, item, Some(&failure), site, self.new_id()?, self.now);
        self.pass_on(to, &nack, item.queue)
    }

    fn pass_on(&mut self, to: ReplyTo, acknowledgement: &Message, from: QueueId) -> Result<()> {
        match to {
            ReplyTo::Caller { .. } => self.hand_to_caller(to, Answer::nack(acknowledgement)),
            ReplyTo::Instance { .. } => self.respond(to, acknowledgement, from),
        }
    }

    /// The caller gets the answer once this transaction is on disk.
    pub fn hand_to_caller(&mut self, to: ReplyTo, answer: Answer) -> Result<()> {
        let ReplyTo::Caller { request, remembered, .. } = to else { return Ok(()) };
        if remembered {
            self.transaction.changes.extend(answer.remembering(self.shared, request)?);
        }
        let callers = self.shared.callers.clone();
        self.after_commit(move || _ = callers.answer(request, &answer));
        Ok(())
    }
}

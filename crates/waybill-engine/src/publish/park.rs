//! The end of the road: an error message, or a suspension.

use std::sync::Arc;

use smol_str::SmolStr;
use waybill_core::error_report::{Site, error_message};
use waybill_core::recovery::{self, Ending, Recovery};
use waybill_core::store::{Change, Result};
use waybill_core::{
    Body, Class, Context, EventKind, Failure, Happening, Item, Kind, Message, QueueId, ReplyTo,
    ResumePoint, Stage, State, code,
};

use super::Draft;
use crate::plan::Audience;

/// A message that failed before it had a subscriber.
pub(crate) struct Parking<'a> {
    pub queue: QueueId,
    pub label: SmolStr,
    pub ending: Ending,
    pub site: Option<Site<'a>>,
    pub failure: Failure,
    pub resume: Option<ResumePoint>,
    /// The context that found no subscriber, for a routing failure.
    pub unrouted: Option<Context>,
    pub keep: Keep,
    /// Who waited for this message, and is to get a NACK instead.
    pub awaited_by: Option<ReplyTo>,
}

/// When a message stays suspended although its error message was handled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keep {
    Never,
    /// It failed before it was decrypted, and a subscriber lacked the certificate.
    IfAnyoneIsRefused,
    /// It is at the head of an ordered key.
    Always,
}

impl Parking<'_> {
    pub fn suspending(queue: QueueId, failure: Failure, resume: Option<ResumePoint>) -> Self {
        let (label, ending) = (SmolStr::default(), Ending::Suspend);
        Parking {
            queue,
            label,
            ending,
            site: None,
            failure,
            resume,
            unrouted: None,
            keep: Keep::Never,
            awaited_by: None,
        }
    }

    pub fn unrouted(queue: QueueId, context: &Context, audience: &Audience) -> Self {
        let failure = super::no_subscribers(context, audience);
        Parking {
            unrouted: Some(context.clone()),
            ..Parking::suspending(queue, failure, Some(ResumePoint::Route))
        }
    }
}

impl Draft<'_> {
    /// `resumed` is the item that already holds this message, if it has failed before.
    pub fn park(
        &mut self,
        message: Message,
        parking: Parking,
        resumed: Option<Item>,
    ) -> Result<State> {
        let from = resumed.as_ref().map(Item::slot);
        let mut item = resumed.unwrap_or_else(|| Item {
            attempts: 1,
            ..Item::new(&message, parking.queue, self.now)
        });
        item.label = parking.label;
        item.resume = parking.resume;
        item.size = message.body.size();
        item.sealed = !message.identity.certificates.is_empty();
        if let Some(site) = parking.site.filter(|_| parking.awaited_by.is_some()) {
            self.tell_outcome(parking.awaited_by, site, &item, &message, Some(&parking.failure))?;
        }
        if let Some(context) = parking.unrouted.as_ref().filter(|_| from.is_none()) {
            self.tell_watchers(&message, context)?;
        }
        self.note_failure(&mut item, parking.failure);
        let mut report =
            parking.unrouted.map(|context| self.report(&message, &item, context)).transpose()?;
        item.report = report.as_ref().map(|(_, report)| report.id);
        let site = parking.site.filter(|_| {
            recovery::end(parking.ending, message.origin) == Recovery::PublishErrorMessage
        });
        self.give_up(&mut item, &message, site, parking.keep)?;
        if let Some((snapshot, mut report)) = report.take() {
            // No suspended message will take this report away, so retention does.
            report.retired = item.retired;
            self.transaction.insert(Arc::new(snapshot), [report].into_iter());
        }
        let state = item.state;
        match from {
            None => self.transaction.insert(Arc::new(message), [item].into_iter()),
            Some(from) => {
                self.transaction
                    .changes
                    .push(Change::PutMessage { message: Arc::new(message), holders: 0 });
                self.transaction.update(from, item);
            }
        }
        Ok(state)
    }

    /// Subscribers to the context alone get it even though nobody takes the body.
    fn tell_watchers(&mut self, failed: &Message, context: &Context) -> Result<()> {
        let audience = self.plan.audience(context, &failed.identity);
        if audience.subscribers.is_empty() || audience.handles {
            return Ok(());
        }
        self.publish(
            failed.derive(self.new_id()?, self.now, context.clone(), Body::default()),
            &audience,
        )
    }

    fn report(&self, failed: &Message, item: &Item, context: Context) -> Result<(Message, Item)> {
        let snapshot = failed.derive(self.new_id()?, self.now, context, Body::default());
        let why = format!(
            "routing failure report for item {}: the context that no subscriber matched",
            item.id
        );
        let mut report = Item {
            kind: Kind::Report,
            label: item.label.clone(),
            resume: None,
            failure: Some(Box::new(Failure::permanent(
                code::ROUTING_FAILURE_REPORT,
                Stage::Route,
                why,
            ))),
            ..Item::new(&snapshot, item.queue, self.now)
        };
        report.set_aside(State::Suspended, self.now);
        Ok((snapshot, report))
    }

    /// Removes the item's routing failure report, unless someone has already closed it.
    pub fn drop_report(&mut self, item: &mut Item) -> Result<()> {
        if let Some(id) = item.report.take()
            && let Some(report) =
                self.shared.scanner.item(id)?.filter(|report| report.state.is_open())
        {
            self.transaction.remove(&report);
        }
        Ok(())
    }

    pub fn note_failure(&self, item: &mut Item, failure: Failure) {
        item.in_doubt |= failure.class == Class::InDoubt;
        item.trail
            .push(self.now, Happening::Failed { attempt: item.attempts, failure: failure.clone() });
        item.failure = Some(Box::new(failure));
    }

    /// Publishes the error message if `routed_from` is given and suspends unless someone handles it.
    pub(super) fn give_up(
        &mut self,
        item: &mut Item,
        message: &Message,
        routed_from: Option<Site>,
        keep: Keep,
    ) -> Result<()> {
        if let Some(site) = routed_from
            && let Some(failure) = &item.failure
        {
            let error = error_message(message, item, failure, site, self.new_id()?, self.now);
            let audience = self.plan.audience(&error.context, &error.identity);
            if !audience.subscribers.is_empty() {
                item.trail.push(self.now, Happening::RoutedAsError { error_message: error.id });
                self.publish(error, &audience)?;
            }
            let kept =
                keep == Keep::Always || (keep == Keep::IfAnyoneIsRefused && audience.refused);
            if audience.handles && !kept {
                self.close(item, State::RoutedAsError, Context::default);
                return self
                    .raise(&self.event_about(EventKind::RoutedAsError, item), Some(message));
            }
        }
        self.suspend(item, Some(message))
    }

    pub fn suspend(&mut self, item: &mut Item, message: Option<&Message>) -> Result<()> {
        self.drop_prepared(item);
        item.set_aside(State::Suspended, self.now);
        item.trail.push(self.now, Happening::Suspended);
        self.raise(&self.event_about(EventKind::Suspended, item), message)
    }

    /// For an item whose message cannot be read, so that nothing else can be done with it.
    pub fn suspend_damaged(&mut self, mut item: Item, why: &str) -> Result<()> {
        let from = item.slot();
        self.note_failure(&mut item, Failure::permanent(code::DAMAGED, Stage::Transmit, why));
        self.suspend(&mut item, None)?;
        self.transaction.update(from, item);
        Ok(())
    }
}

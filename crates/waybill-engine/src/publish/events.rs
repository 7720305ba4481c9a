use bytes::Bytes;
use waybill_core::store::{Change, Result};
use waybill_core::{Event, EventKind, Item, Message, Origin, names};

use super::Draft;
use crate::plan::Owner;

pub(crate) fn is_event(message: &Message) -> bool {
    message.origin == Origin::Event || message.context.get(&names::EVENT_TYPE).is_some()
}

impl Draft<'_> {
    /// An event about the item as it now stands.
    pub fn event_about(&self, kind: EventKind, item: &Item) -> Event {
        let owner = self.plan.owner(item.queue);
        let failure = item.failure.as_deref();
        Event {
            message_id: Some(item.message),
            item_id: Some(item.id),
            application: match owner {
                Some(Owner::Application(application)) => Some(application.name.clone()),
                _ => None,
            },
            location: self
                .plan
                .location(item.queue, &item.label)
                .map(|location| location.name.clone()),
            attempt: Some(item.attempts),
            code: failure.map(|failure| failure.code.clone()),
            stage: failure.map(|failure| failure.stage),
            description: failure.map(|failure| failure.description.clone()),
            ..Event::new(kind, self.now, self.plan.queue_name(item.queue, &item.label))
        }
    }

    /// Retains the event, and publishes it to whoever subscribes. What befalls an event raises no other.
    pub fn raise(&mut self, event: &Event, cause: Option<&Message>) -> Result<()> {
        if cause.is_some_and(is_event) {
            return Ok(());
        }
        let entry = Bytes::from(serde_json::to_vec(event).expect("an event is plain data"));
        if let Some(context) = self.plan.routes.has_event_subscribers().then(|| event.context())
            && let audience = self.plan.event_audience(&context)
            && !audience.subscribers.is_empty()
        {
            let message = Message {
                id: self.new_id()?,
                origin: Origin::Event,
                received: self.now,
                context,
                body: entry.clone().into(),
                hops: cause.map_or(0, |message| message.hops.saturating_add(1)),
                ..Message::default()
            };
            self.publish(message, &audience)?;
        }
        self.transaction.changes.push(Change::Log { retired: self.uptime, entry });
        Ok(())
    }
}

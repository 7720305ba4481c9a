//! Who gets a message: the filters that match, less those who may not have it.

use waybill_core::{Context, Filter, Identity, QueueId, Subscriptions};

use super::{Owner, Plan, Position};

/// Events and acknowledgements reach only the filters that name one of their properties.
pub(crate) struct Routes {
    messages: Subscriptions<QueueId>,
    events: Subscriptions<QueueId>,
    acknowledgements: Subscriptions<QueueId>,
}

#[derive(Debug, Default)]
pub(crate) struct Audience {
    pub subscribers: Vec<Subscriber>,
    /// Some subscriber gets the body. Those that get the context alone never count as handling it.
    pub handles: bool,
    /// Some subscriber matched, but lacks a certificate.
    pub refused: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Subscriber {
    pub queue: QueueId,
    /// The stopped group that it came through.
    pub held_by: Option<QueueId>,
}

impl Routes {
    pub fn new(filters: Vec<(QueueId, Filter)>) -> Self {
        let naming = |prefix: &str| {
            let names_it =
                |filter: &Filter| filter.properties().iter().any(|name| name.starts_with(prefix));
            Subscriptions::new(
                filters.iter().filter(|(_, filter)| names_it(filter)).cloned().collect(),
            )
        };
        Routes {
            events: naming("Event."),
            acknowledgements: naming("BTS.Ack"),
            messages: Subscriptions::new(filters),
        }
    }

    pub fn filters(&self) -> &[(QueueId, Filter)] {
        self.messages.all()
    }

    pub fn has_event_subscribers(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn has_acknowledgement_subscribers(&self) -> bool {
        !self.acknowledgements.is_empty()
    }
}

impl Plan {
    pub fn audience(&self, context: &Context, identity: &Identity) -> Audience {
        self.admit(self.routes.messages.matching(context), identity)
    }

    pub fn event_audience(&self, context: &Context) -> Audience {
        self.admit(self.routes.events.matching(context), &Identity::default())
    }

    pub fn acknowledgement_audience(&self, context: &Context, identity: &Identity) -> Audience {
        self.admit(self.routes.acknowledgements.matching(context), identity)
    }

    fn admit(&self, matched: Vec<QueueId>, identity: &Identity) -> Audience {
        let mut audience = Audience::default();
        let mut grouped = false;
        for queue in matched.iter().map(|id| &self.queues[id]) {
            match (&queue.owner, queue.switch.get()) {
                (_, Position::Unenlisted) => {}
                (Owner::Group(members), position) => {
                    grouped = true;
                    let held_by = (position == Position::Stopped).then_some(queue.id);
                    members.iter().for_each(|&queue| {
                        self.invite(&mut audience, Subscriber { queue, held_by }, identity)
                    });
                }
                _ => self.invite(
                    &mut audience,
                    Subscriber { queue: queue.id, held_by: None },
                    identity,
                ),
            }
        }
        if grouped {
            // One copy for each port, held only if every way to it is stopped.
            audience.subscribers.sort_by_key(|subscriber| (subscriber.queue, subscriber.held_by));
            audience.subscribers.dedup_by_key(|subscriber| subscriber.queue);
        }
        audience
    }

    fn invite(&self, audience: &mut Audience, subscriber: Subscriber, identity: &Identity) {
        let queue = &self.queues[&subscriber.queue];
        if queue.switch.get() == Position::Unenlisted {
            return;
        }
        if !queue.grants.allow(identity) {
            audience.refused = true;
            return;
        }
        audience.handles |= queue.grants.body;
        audience.subscribers.push(subscriber);
    }
}

//! A configuration becomes an immutable generation of ports, queues and subscriptions.

mod application;
mod build;
mod inlet;
mod orchestration;
mod outage;
mod parts;
mod queue;
mod receive;
mod registry;
mod routing;
mod send;
mod steps;
mod switch;
mod warnings;

use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;
use waybill_config::{Config, History, Problem};
use waybill_core::{Catalog, QueueId};

pub(crate) use application::{Application, DEAD_QUEUE};
pub(crate) use inlet::Inlet;
pub(crate) use orchestration::Orchestration;
pub(crate) use outage::{Blame, Watch};
pub use parts::{Formats, Parts};
pub(crate) use queue::{Grants, Hours, Owner, Pace, Queue, Target};
pub(crate) use receive::{Location, ReceivePort};
pub(crate) use registry::Registry;
pub(crate) use routing::{Audience, Routes, Subscriber};
pub(crate) use send::SendPort;
pub(crate) use steps::{Pipeline, PlannedStep};
pub use switch::Position;
pub(crate) use switch::Switch;

/// Loads all that a configuration names, with no effects, and returns its errors and warnings.
pub fn check(config: &Config, parts: &dyn Parts) -> Vec<Problem> {
    Plan::build(config, parts, &Registry::default())
        .map_or_else(|problems| problems, |(_, warnings)| warnings)
}

pub(crate) struct Plan {
    pub registry: Registry,
    pub catalog: Arc<Catalog>,
    pub history: History,
    pub disk_reserve: u64,
    pub scripts: waybill_config::Scripts,
    pub queues: HashMap<QueueId, Queue>,
    /// The main queue of each port, group and application.
    pub by_name: HashMap<SmolStr, QueueId>,
    pub http_locations: HashMap<String, Arc<Location>>,
    pub routes: Routes,
    /// Each subscription as it was written.
    pub filter_texts: HashMap<QueueId, String>,
}

impl Plan {
    pub fn named(&self, name: &str) -> Option<&Queue> {
        self.queues.get(self.by_name.get(name)?)
    }

    pub fn owner(&self, queue: QueueId) -> Option<&Owner> {
        self.queues.get(&queue).map(|queue| &queue.owner)
    }

    pub fn application(&self, name: &str) -> Option<&Arc<Application>> {
        match &self.named(name)?.owner {
            Owner::Application(application) => Some(application),
            _ => None,
        }
    }

    pub fn locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        self.queues.values().flat_map(|queue| match &queue.owner {
            Owner::Receive(port) => port.locations.as_slice(),
            _ => &[],
        })
    }

    pub fn location(&self, port: QueueId, name: &str) -> Option<&Arc<Location>> {
        match self.owner(port)? {
            Owner::Receive(port) => port.location(name),
            _ => None,
        }
    }

    /// The queue's name as users know it. A closed item can outlive its queue.
    pub fn queue_name(&self, queue: QueueId, label: &str) -> SmolStr {
        self.queues
            .get(&queue)
            .map_or_else(|| "(removed)".into(), |queue| queue.labelled_name(label))
    }
}

//! A configuration becomes an immutable generation of ports, queues and subscriptions.

mod application;
mod build;
mod receive;
mod registry;
mod send;
mod switch;
mod warnings;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;
use waybill_config::{Config, FileSource, History, Problem, ReceiveStep, Scripts, Transport};
use waybill_core::{
    Catalog, Context, Definition, Destination, Item, Message, Name, QueueId, Script, Source, Step,
    Subscriptions,
};

pub(crate) use application::{Application, DEAD_QUEUE};
pub(crate) use receive::{Location, PlannedStep, ReceivePort};
pub(crate) use registry::Registry;
pub(crate) use send::SendPort;
pub use switch::Position;
pub(crate) use switch::Switch;

/// The adapters, formats and script host that the binary hands the engine. Only `prepare` has effects.
pub trait Parts: Send + Sync {
    fn formats(&self, config: &Config) -> Result<Box<dyn Formats>, Vec<Problem>>;
    fn file_source(&self, settings: &FileSource) -> Result<Arc<dyn Source>, Problem>;
    fn destination(
        &self,
        transport: &Transport,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Destination>, Problem>;
    fn script(&self, path: &Path, limits: &Scripts) -> Result<Arc<dyn Script>, Problem>;
    /// Readies the world for a configuration that is about to run.
    fn prepare(&self, config: &Config) -> Vec<Problem>;
}

/// One configuration's schemas, and the steps that use them.
pub trait Formats {
    fn warnings(&self) -> Vec<Problem>;
    fn properties(&self) -> Vec<(Name, Definition)>;
    /// The properties that the schemas' annotations promote.
    fn promotions(&self) -> Vec<Name>;
    fn step(
        &self,
        settings: &ReceiveStep,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem>;
}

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
    pub queues: HashMap<QueueId, Queue>,
    /// The main queue of each port and application.
    pub by_name: HashMap<SmolStr, QueueId>,
    pub http_locations: HashMap<String, Arc<Location>>,
    subscriptions: Subscriptions<QueueId>,
    /// Events reach only the filters that name an `Event.` property.
    event_subscriptions: Subscriptions<QueueId>,
}

/// A port or application has one main queue. It has side queues where some of its work is pulled and some is not,
/// so that neither kind waits for the other.
#[derive(Clone)]
pub(crate) struct Queue {
    pub id: QueueId,
    /// Its owner's name.
    pub name: SmolStr,
    pub switch: Arc<Switch>,
    pub pace: Pace,
    pub owner: Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// Up to this many attempts at once.
    Push(usize),
    Pull,
}

#[derive(Clone)]
pub(crate) enum Owner {
    Receive(Arc<ReceivePort>),
    Send(Arc<SendPort>),
    Application(Arc<Application>),
}

#[derive(Clone)]
pub(crate) enum Target {
    Push(Arc<dyn Destination>),
    Pull,
    Script(Arc<dyn Script>),
}

impl Plan {
    pub fn named(&self, name: &str) -> Option<&Queue> {
        self.queues.get(self.by_name.get(name)?)
    }

    pub fn subscribers(&self, context: &Context) -> Vec<QueueId> {
        self.enlisted(self.subscriptions.matching(context))
    }

    pub fn event_subscribers(
        &self,
        context: impl FnOnce() -> Context,
    ) -> Option<(Context, Vec<QueueId>)> {
        if self.event_subscriptions.is_empty() {
            return None;
        }
        let context = context();
        let subscribers = self.enlisted(self.event_subscriptions.matching(&context));
        (!subscribers.is_empty()).then_some((context, subscribers))
    }

    fn enlisted(&self, mut queues: Vec<QueueId>) -> Vec<QueueId> {
        queues.retain(|id| self.queues[id].switch.get() != Position::Unenlisted);
        queues
    }

    pub fn locations(&self) -> impl Iterator<Item = &Arc<Location>> {
        self.queues.values().flat_map(|queue| match &queue.owner {
            Owner::Receive(port) => port.locations.as_slice(),
            _ => &[],
        })
    }

    pub fn location(&self, port: QueueId, name: &str) -> Option<&Arc<Location>> {
        match &self.queues.get(&port)?.owner {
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

impl Queue {
    pub fn labelled_name(&self, label: &str) -> SmolStr {
        match &self.owner {
            Owner::Application(application) => application.queue_name(label),
            _ => self.name.clone(),
        }
    }

    /// Which of the owner's queues serves this item's next attempt.
    pub fn serving(&self, item: &Item, message: &Message) -> QueueId {
        match &self.owner {
            Owner::Receive(_) => self.id,
            Owner::Send(port) => port.queue_for(item.progress.leg),
            Owner::Application(application) => application.queue_for(item, message),
        }
    }
}

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smol_str::SmolStr;
use waybill_core::{
    Context, Destination, Identity, Item, Message, Order, QueueId, ResumePoint, Script, Time,
    Window,
};

use super::{Application, Inlet, Orchestration, ReceivePort, SendPort, Switch, Watch};

pub(super) const DEFAULT_MAX_LEASES: usize = 100_000;
const DEFAULT_PRIORITY: u8 = 5;

/// A port or application has one main queue. It has side queues where some of its work is pulled and some is not,
/// or keeps other hours, so that neither kind waits for the other.
#[derive(Clone)]
pub(crate) struct Queue {
    pub id: QueueId,
    /// Its owner's name.
    pub name: SmolStr,
    pub switch: Arc<Switch>,
    pub hours: Option<Arc<Hours>>,
    /// Set on the main queue of a port that holds its messages in an outage.
    pub watch: Option<Arc<Watch>>,
    pub pace: Pace,
    /// How many messages pull consumers may hold at once.
    pub max_leases: usize,
    /// 1 goes first.
    pub priority: u8,
    pub grants: Grants,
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
    /// A group only subscribes. Its members' queues get the items.
    Group(Arc<[QueueId]>),
    Application(Arc<Application>),
    Orchestration(Arc<Orchestration>),
}

#[derive(Clone)]
pub(crate) enum Target {
    Push(Arc<dyn Destination>),
    Pull,
    Script(Arc<dyn Script>),
}

/// What a subscriber may be given.
#[derive(Clone)]
pub(crate) struct Grants {
    pub body: bool,
    pub certificates: Vec<SmolStr>,
}

/// A service window, and whether it was open when the hub last looked.
pub(crate) struct Hours {
    window: Window,
    open: AtomicBool,
}

impl Grants {
    pub fn new(body: bool, certificates: &[String]) -> Self {
        Grants { body, certificates: certificates.iter().map(SmolStr::from).collect() }
    }

    /// One who gets no bodies needs no certificate.
    pub fn allow(&self, identity: &Identity) -> bool {
        !self.body || identity.is_open_to(&self.certificates)
    }
}

impl Hours {
    pub fn new(window: Window) -> Self {
        Hours { window, open: AtomicBool::new(false) }
    }

    /// True if it has just opened or closed.
    pub fn look(&self, now: Time) -> bool {
        let open = self.window.is_open(now);
        self.open.swap(open, Ordering::Relaxed) != open
    }
}

impl Queue {
    pub fn new(id: QueueId, name: &str, switch: Arc<Switch>, pace: Pace, owner: Owner) -> Self {
        let grants = Grants::new(true, &[]);
        Queue {
            id,
            name: name.into(),
            switch,
            hours: None,
            watch: None,
            pace,
            max_leases: DEFAULT_MAX_LEASES,
            priority: DEFAULT_PRIORITY,
            grants,
            owner,
        }
    }

    pub fn is_in_hours(&self) -> bool {
        self.hours.as_ref().is_none_or(|hours| hours.open.load(Ordering::Relaxed))
    }

    /// Stopping a two-way receive port turns new callers away, and still answers those who wait.
    pub fn answers_callers(&self) -> bool {
        matches!(&self.owner, Owner::Receive(port) if port.locations.iter().any(|location| location.timeout.is_some()))
    }

    pub fn labelled_name(&self, label: &str) -> SmolStr {
        match &self.owner {
            Owner::Application(application) => application.queue_name(label),
            _ => self.name.clone(),
        }
    }

    /// Which of the owner's queues serves this item's next attempt.
    pub fn serving(&self, item: &Item, message: &Message) -> QueueId {
        match &self.owner {
            Owner::Send(port) if item.resume == Some(ResumePoint::Delivery) => {
                port.queue_for(item.progress.leg)
            }
            Owner::Application(application) => application.queue_for(item, message),
            _ => self.id,
        }
    }

    pub fn order(&self, context: &Context) -> Option<Order> {
        match &self.owner {
            Owner::Send(port) => Some(port.ordering.as_ref()?.order(context)),
            Owner::Orchestration(orchestration) => orchestration.order(context),
            _ => None,
        }
    }

    /// The way in that items with this label failed on.
    pub fn inlet(&self, label: &str) -> Option<&Arc<Inlet>> {
        match &self.owner {
            Owner::Receive(port) => Some(&port.location(label)?.inlet),
            Owner::Send(port) => port.inlet.as_ref().filter(|inlet| inlet.name == label),
            _ => None,
        }
    }

    /// Whether a pull consumer can be offered this item's message as it is stored.
    pub fn offers_as_stored(&self, item: &Item) -> bool {
        let untouched = matches!(&self.owner, Owner::Send(port) if port.outlet.is_empty());
        self.pace == Pace::Pull
            && untouched
            && self.grants.body
            && item.resume == Some(ResumePoint::Delivery)
    }
}

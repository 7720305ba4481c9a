use std::sync::Arc;

use foldhash::HashMap;
use smol_str::{SmolStr, format_smolstr};
use waybill_config::{self as settings, LOCAL_ADMIN, Role, Transport};
use waybill_core::recovery::{Ending, Policy};
use waybill_core::{
    Class, Failure, Item, Ladder, Leg, Message, QueueId, ResumePoint, Stage, code, names,
};

use super::build::{Builder, DEFAULT_CONCURRENCY, ladder};
use super::queue::DEFAULT_MAX_LEASES;
use super::{Owner, Pace, Queue, Target};
use crate::targets::Worker;

pub(crate) const DEAD_QUEUE: &str = "DeadQueue";

/// Scripts play one after another, so this only says how many playbacks may share a sync.
const SCRIPT_CONCURRENCY: usize = 256;

/// Its input queue has the label "", a retry queue its number, and the dead queue [`DEAD_QUEUE`].
pub(crate) struct Application {
    pub name: SmolStr,
    pub queue: QueueId,
    pub components: HashMap<SmolStr, Component>,
    pub worker: Worker,
    /// The senders who may speak for another caller.
    pub trusted: Vec<String>,
    admins: Vec<SmolStr>,
    burying: Policy,
    settling: Policy,
}

pub(crate) struct Component {
    pub target: Target,
    pub exception_class: Option<Target>,
    /// Where a worker pulls this component's messages, or its exception class's.
    pub pull_queue: Option<QueueId>,
    /// Who may call it, and pull for it, besides admins.
    pub allow: Vec<String>,
}

impl Application {
    pub fn ladder(&self) -> &Ladder {
        &self.burying.ladder
    }

    pub fn policy(&self, message: &Message) -> &Policy {
        if self.target(message, Leg::ExceptionClass).is_some() {
            &self.settling
        } else {
            &self.burying
        }
    }

    fn component(&self, message: &Message) -> Option<&Component> {
        self.components.get(message.context.text(&names::QC_COMPONENT)?)
    }

    /// Why the message can never be played, if it cannot. Its caller is checked as in a direct call.
    pub fn unplayable(&self, message: &Message) -> Option<Failure> {
        let name = message.context.text(&names::QC_COMPONENT).unwrap_or_default();
        let is_allowed = |allow: &[String]| {
            let known = |caller: &SmolStr| {
                self.admins.contains(caller) || allow.iter().any(|allowed| allowed == caller)
            };
            allow.is_empty() || message.identity.sender().is_some_and(known)
        };
        let why = match self.component(message) {
            None => format!("{} has no component named {name:?}", self.name),
            Some(component) if is_allowed(&component.allow) => return None,
            Some(_) => format!("its caller is not in the `allow` of {}.{name}", self.name),
        };
        Some(Failure::new(Class::Unplayable, code::UNPLAYABLE, Stage::Play, why))
    }

    pub fn target(&self, message: &Message, leg: Leg) -> Option<&Target> {
        let component = self.component(message)?;
        if leg == Leg::ExceptionClass {
            component.exception_class.as_ref()
        } else {
            Some(&component.target)
        }
    }

    pub fn queue_for(&self, item: &Item, message: &Message) -> QueueId {
        let pulled = item.resume == Some(ResumePoint::Delivery)
            && matches!(self.target(message, item.progress.leg), Some(Target::Pull));
        self.component(message)
            .and_then(|component| component.pull_queue)
            .filter(|_| pulled)
            .unwrap_or(self.queue)
    }

    pub fn labels(&self) -> impl Iterator<Item = SmolStr> {
        let rungs = self.ladder().rungs.iter().map(|rung| Application::label(Some(rung.number)));
        [SmolStr::default()].into_iter().chain(rungs).chain([DEAD_QUEUE.into()])
    }

    pub fn label(rung: Option<u32>) -> SmolStr {
        rung.map(|number| format_smolstr!("{number}")).unwrap_or_default()
    }

    pub fn queue_name(&self, label: &str) -> SmolStr {
        if label.is_empty() { self.name.clone() } else { format_smolstr!("{}_{label}", self.name) }
    }
}

impl Builder<'_> {
    pub(super) fn application(&mut self, name: &str, settings: &settings::Application) {
        let Some(mut entry) = self.entry("applications", name, settings.renamed_from.as_deref())
        else {
            return;
        };
        let mut components = HashMap::default();
        for (key, component) in &settings.components {
            let path = |last| ["applications", name, "components", key, last];
            let exception_class = component
                .exception_class
                .as_ref()
                .and_then(|class| self.target(&path("exception_class"), class));
            let Some(target) = self.target(&path("to"), &component.to) else { continue };
            let pulled =
                matches!(target, Target::Pull) || matches!(exception_class, Some(Target::Pull));
            let pull_queue = if pulled { self.side_queue(&mut entry, name, key) } else { None };
            components.insert(
                key.into(),
                Component { target, exception_class, pull_queue, allow: component.allow.clone() },
            );
        }
        let pull_queues: Vec<_> =
            components.values().filter_map(|component| component.pull_queue).collect();
        let policy = |ending| Policy {
            ladder: ladder(settings.retry.for_application()),
            backup: None,
            backup_when_in_doubt: false,
            ending,
        };
        let admins = self.config.users.iter().filter(|(_, user)| user.role == Role::Admin);
        let application = Application {
            name: name.into(),
            queue: entry.queue,
            components,
            worker: Worker::default(),
            trusted: settings.trusted.clone(),
            admins: admins.map(|(name, _)| name.into()).chain([LOCAL_ADMIN.into()]).collect(),
            burying: policy(Ending::Bury),
            settling: policy(Ending::ExceptionClass),
        };
        let calls_out = settings
            .components
            .values()
            .any(|component| !matches!(component.to, Transport::Script(_) | Transport::Pull));
        let pushed = Pace::Push(settings.concurrency.unwrap_or(if calls_out {
            DEFAULT_CONCURRENCY
        } else {
            SCRIPT_CONCURRENCY
        }));
        let switch = Arc::new(entry.switch("", None, settings.state.into()));
        let queue = Queue::new(
            entry.queue,
            name,
            switch,
            pushed,
            Owner::Application(Arc::new(application)),
        );
        let queue =
            Queue { max_leases: settings.concurrency.unwrap_or(DEFAULT_MAX_LEASES), ..queue };
        self.register(entry, queue, |side| {
            side.pace = if pull_queues.contains(&side.id) { Pace::Pull } else { pushed }
        });
    }
}

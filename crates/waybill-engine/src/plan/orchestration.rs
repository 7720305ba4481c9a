use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use smol_str::SmolStr;
use waybill_config as settings;
use waybill_core::{
    Body, Context, Failure, ItemId, Message, Name, Order, QueueId, Stage, code, names,
};
use xxhash_rust::xxh3::Xxh3Default;

use super::build::Builder;
use super::{Grants, Owner, Pace, Plan, PlannedStep, Queue};
use crate::targets::{Scripts, Worker};

/// Turns run one after another, and this many can share a commit.
const TURNS_AT_ONCE: usize = 256;

pub(crate) struct Orchestration {
    pub name: SmolStr,
    pub queue: QueueId,
    pub correlate: Vec<Name>,
    pub grants: Grants,
    pub scripts: Scripts,
    pub worker: Worker,
    /// The instances for which a message waits, having lost to one of their turns.
    pub contended: Mutex<HashSet<ItemId>>,
    maps: Vec<NamedMap>,
}

struct NamedMap {
    file: PathBuf,
    source: Option<String>,
    step: PlannedStep,
}

impl Orchestration {
    /// The hash of a message's correlation values, if it has them all.
    pub fn correlation(&self, context: &Context) -> Option<u128> {
        self.correlate.first()?;
        let mut hash = Xxh3Default::new();
        for name in &self.correlate {
            let value = context.get(name)?.canonical();
            hash.update(&(value.len() as u64).to_be_bytes());
            hash.update(value.as_bytes());
        }
        Some(hash.digest128())
    }

    pub fn order(&self, context: &Context) -> Option<Order> {
        self.correlation(context).map(|key| Order { key: key as u64, ticket: None })
    }

    /// The message as the script may see it.
    pub fn visible(&self, plan: &Plan, message: Arc<Message>) -> Arc<Message> {
        if self.grants.body {
            return message;
        }
        let mut bare = Message { body: Body::default(), original: None, ..(*message).clone() };
        bare.context.retain(|property| !plan.catalog.reveals_body(&property.name));
        bare.identity.certificates.clear();
        Arc::new(bare)
    }

    /// The map whose path ends in `name`, with or without its extension, or else the one that takes the message's type.
    pub fn map(&self, name: Option<&str>, context: &Context) -> Result<&PlannedStep, Failure> {
        let taking =
            |source: Option<&str>| self.maps.iter().find(|map| map.source.as_deref() == source);
        let found = match name {
            Some(name) => self.maps.iter().find(|map| {
                map.file.ends_with(name) || map.file.with_extension("").ends_with(name)
            }),
            None => taking(context.text(&names::MESSAGE_TYPE)).or_else(|| taking(None)),
        };
        found.map(|map| &map.step).ok_or_else(|| {
            let wanted = name
                .map_or("that takes this message's type".into(), |name| format!("named {name:?}"));
            Failure::permanent(
                code::SCRIPT_ERROR,
                Stage::Map,
                format!("{} has no map {wanted} among its `maps`", self.name),
            )
        })
    }
}

impl Builder<'_> {
    pub(super) fn orchestration(&mut self, name: &str, settings: &settings::Orchestration) {
        let Some(mut entry) = self.entry("orchestrations", name, settings.renamed_from.as_deref())
        else {
            return;
        };
        self.subscribe(&entry, name, settings.filter.as_deref(), settings.ignore_case);
        let mut maps = Vec::new();
        for (index, file) in settings.maps.iter().enumerate() {
            let loaded = self.formats.map(file, &self.catalog);
            maps.extend(
                self.note(&["orchestrations", name, "maps", &index.to_string()], loaded).map(
                    |map| NamedMap {
                        file: file.file.clone(),
                        source: map.source,
                        step: PlannedStep {
                            step: map.step,
                            recoverable: false,
                            disassembles: false,
                        },
                    },
                ),
            );
        }
        let script = self.parts.orchestration(&settings.script, &self.config.scripts);
        let Some(script) = self.note(&["orchestrations", name, "script"], script) else { return };
        let grants = Grants::new(settings.body, &settings.certificates);
        let owner = Owner::Orchestration(Arc::new(Orchestration {
            name: name.into(),
            queue: entry.queue,
            correlate: settings.correlate.iter().map(|name| Name::new(name)).collect(),
            grants: grants.clone(),
            scripts: Scripts::new(entry.queue, script),
            worker: Worker::default(),
            contended: Mutex::default(),
            maps,
        }));
        let switch = Arc::new(entry.switch("", None, settings.state.into()));
        let queue = Queue {
            grants,
            ..Queue::new(entry.queue, name, switch, Pace::Push(TURNS_AT_ONCE), owner)
        };
        self.register(entry, queue, |_| ());
    }
}

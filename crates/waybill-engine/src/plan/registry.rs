//! What the store remembers of past configurations: each name's queues, and the states that operators set.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_config::Problem;
use waybill_core::QueueId;
use waybill_core::store::{Change, Reader, Result, Row, RowKey, Space, StoreError, Transaction};

use super::{Position, Switch};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Registry {
    /// Goes up when something is removed, so that work decided under an older plan is decided again.
    pub epoch: u64,
    last_queue: u16,
    pub entries: BTreeMap<SmolStr, Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub section: SmolStr,
    pub queue: QueueId,
    pub side_queues: BTreeMap<SmolStr, QueueId>,
    /// By location, and "" for the entry itself.
    pub overrides: BTreeMap<SmolStr, Override>,
}

/// An operator's choice. It lapses when the configuration's own `state` changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Override {
    pub configured: Position,
    pub chosen: Position,
}

fn key() -> RowKey {
    RowKey { space: Space::Broker, queue: QueueId(0), key: "registry".into() }
}

impl Registry {
    pub fn load(store: &dyn Reader) -> Result<Registry> {
        store.row(&key())?.map_or_else(
            || Ok(Registry::default()),
            |row| {
                serde_json::from_slice(&row.value)
                    .map_err(|error| StoreError::Damaged(format!("the list of queues: {error}")))
            },
        )
    }

    pub fn saving(&self, version: u64) -> Transaction {
        let value = serde_json::to_vec(self).expect("the registry's keys are strings").into();
        let row = Some(Row { version, value, retired: None });
        Transaction { guards: Vec::new(), changes: vec![Change::Row { key: key(), row }] }
    }

    /// The start of the next generation's registry.
    pub fn successor(&self) -> Registry {
        Registry { epoch: self.epoch, last_queue: self.last_queue, entries: BTreeMap::new() }
    }

    pub fn new_queue(&mut self) -> std::result::Result<QueueId, Problem> {
        self.last_queue = self.last_queue.checked_add(1).ok_or_else(|| {
            Problem::error(format!(
                "a store can know {} queues in its lifetime, and this is one more",
                u16::MAX
            ))
        })?;
        Ok(QueueId(self.last_queue))
    }

    pub fn choose(&mut self, name: &str, location: &str, switch: &Switch, chosen: Position) {
        if let Some(entry) = self.entries.get_mut(name) {
            entry
                .overrides
                .insert(location.into(), Override { configured: switch.configured, chosen });
        }
    }
}

impl Entry {
    pub fn queues(&self) -> impl Iterator<Item = QueueId> {
        self.side_queues.values().copied().chain([self.queue])
    }

    pub fn switch(
        &mut self,
        location: &str,
        renamed_from: Option<&str>,
        configured: Position,
    ) -> Switch {
        let known =
            self.overrides.remove(location).or_else(|| self.overrides.remove(renamed_from?));
        let standing = known.filter(|known| known.configured == configured);
        self.overrides.extend(standing.map(|standing| (location.into(), standing)));
        Switch::new(configured, standing.map_or(configured, |standing| standing.chosen))
    }
}

//! `ctx.state`. A playback guards on every version that it read, which makes playbacks serializable.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use smol_str::SmolStr;
use waybill_core::QueueId;
use waybill_core::store::{Change, Guard, Reader, Result, Row, RowKey, Space};

use crate::commit::Submission;
use crate::shared::Shared;

/// Writes on their way to the store. The next playback reads them, and conflicts if they never arrive.
#[derive(Default)]
pub(super) struct Uncommitted(Mutex<HashMap<SmolStr, Write>>);

#[derive(Clone)]
struct Write {
    version: u64,
    value: Option<Bytes>,
}

pub(super) struct ScriptState {
    owner: QueueId,
    uncommitted: Arc<Uncommitted>,
    read: HashMap<SmolStr, Option<Row>>,
    written: HashMap<SmolStr, Option<Bytes>>,
}

impl Write {
    fn row(&self) -> Option<Row> {
        self.value.clone().map(|value| Row { version: self.version, value, retired: None })
    }
}

impl ScriptState {
    pub fn new(owner: QueueId, uncommitted: Arc<Uncommitted>) -> Self {
        ScriptState { owner, uncommitted, read: HashMap::default(), written: HashMap::default() }
    }

    fn row_key(&self, key: &SmolStr) -> RowKey {
        RowKey { space: Space::ScriptState, queue: self.owner, key: key.clone() }
    }

    pub fn get(&mut self, store: &dyn Reader, key: SmolStr) -> Result<Option<Bytes>> {
        if let Some(value) = self.written.get(&key) {
            return Ok(value.clone());
        }
        if !self.read.contains_key(&key) {
            let pending = self.uncommitted.0.lock().get(&key).map(Write::row);
            let row = pending.map_or_else(|| store.row(&self.row_key(&key)), Ok)?;
            self.read.insert(key.clone(), row);
        }
        Ok(self.read[&key].as_ref().map(|row| row.value.clone()))
    }

    pub fn set(&mut self, key: SmolStr, value: Option<Bytes>) {
        self.written.insert(key, value);
    }

    /// A failure guards too: it may have been caused by a write that never commits.
    pub fn add_to(
        &mut self,
        mut submission: Submission,
        shared: &Shared,
        committing: bool,
    ) -> Result<Submission> {
        let guards = self.read.iter().map(|(key, row)| Guard {
            key: self.row_key(key),
            version: row.as_ref().map(|row| row.version),
        });
        submission.transaction.guards.extend(guards);
        if !committing || self.written.is_empty() {
            return Ok(submission);
        }
        let version = shared.ids.number()?;
        let mut keys = Vec::with_capacity(self.written.len());
        for (key, value) in std::mem::take(&mut self.written) {
            let write = Write { version, value };
            submission
                .transaction
                .changes
                .push(Change::Row { key: self.row_key(&key), row: write.row() });
            self.uncommitted.0.lock().insert(key.clone(), write);
            keys.push(key);
        }
        let uncommitted = self.uncommitted.clone();
        Ok(submission.then(move |_| {
            let mut pending = uncommitted.0.lock();
            for key in keys {
                if pending.get(&key).is_some_and(|write| write.version == version) {
                    pending.remove(&key);
                }
            }
        }))
    }
}

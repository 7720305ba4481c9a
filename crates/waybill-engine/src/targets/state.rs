//! `ctx.state`. A playback guards on every version that it read, which makes playbacks serializable.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::{Condvar, Mutex};
use smol_str::SmolStr;
use waybill_core::QueueId;
use waybill_core::store::{Change, Guard, Reader, Result, Row, RowKey, Space};

use crate::commit::Submission;
use crate::shared::Shared;

/// At shutdown a verdict may never come.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

/// Writes on their way to the store. The next playback reads them, and conflicts if they never arrive.
#[derive(Default)]
pub(super) struct Uncommitted {
    pending: Mutex<Pending>,
    drained: Condvar,
}

#[derive(Default)]
struct Pending {
    writes: HashMap<SmolStr, Write>,
    /// A write was refused, so those that built on it will be too.
    tainted: bool,
}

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

impl Uncommitted {
    /// Waits out tainted writes. A busy player would otherwise build each playback on a doomed one, without end.
    fn drain_if_tainted(&self) {
        let mut pending = self.pending.lock();
        if pending.tainted {
            self.drained.wait_while_for(&mut pending, |now| !now.writes.is_empty(), LONGEST_DRAIN);
            pending.tainted = !pending.writes.is_empty();
        }
    }

    fn settle(&self, keys: Vec<SmolStr>, version: u64, committed: bool) {
        let mut pending = self.pending.lock();
        pending.tainted |= !committed;
        for key in keys {
            if pending.writes.get(&key).is_some_and(|write| write.version == version) {
                pending.writes.remove(&key);
            }
        }
        if pending.writes.is_empty() {
            self.drained.notify_one();
        }
    }
}

impl ScriptState {
    pub fn new(owner: QueueId, uncommitted: Arc<Uncommitted>) -> Self {
        uncommitted.drain_if_tainted();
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
            let pending = self.uncommitted.pending.lock().writes.get(&key).map(Write::row);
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
            self.uncommitted.pending.lock().writes.insert(key.clone(), write);
            keys.push(key);
        }
        let uncommitted = self.uncommitted.clone();
        Ok(submission.then(move |verdict| uncommitted.settle(keys, version, verdict.is_ok())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_playback_begins_on_a_write_that_built_on_a_refused_one() {
        let (uncommitted, key) = (Arc::new(Uncommitted::default()), SmolStr::new("balance"));
        uncommitted.pending.lock().writes.insert(key.clone(), Write { version: 2, value: None });
        uncommitted.settle(vec![key.clone()], 1, false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                uncommitted.settle(vec![key], 2, false);
            });
            ScriptState::new(QueueId(1), uncommitted.clone());
            assert!(uncommitted.pending.lock().writes.is_empty());
        });
    }
}

//! `ctx.state`. A playback guards on every version that it read, which makes playbacks serializable.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::{Condvar, Mutex};
use smol_str::SmolStr;
use waybill_core::QueueId;
use waybill_core::store::{Change, Guard, Reader, Result, Row, RowKey, Space};

use crate::publish::Draft;

/// At shutdown a verdict may never come.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

/// Writes on their way to the store. The next playback reads them, and conflicts if they never arrive.
#[derive(Default)]
pub(crate) struct Uncommitted {
    overlay: Mutex<Overlay>,
    drained: Condvar,
}

#[derive(Default)]
struct Overlay {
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
    /// What each write since the mark replaced.
    undo: HashMap<SmolStr, Option<Option<Bytes>>>,
}

/// Takes a transaction's writes out of [`Uncommitted`] when it has committed, or never will.
struct Pending {
    uncommitted: Arc<Uncommitted>,
    version: u64,
    keys: Vec<SmolStr>,
    committed: bool,
}

impl Pending {
    fn commit(mut self) {
        self.committed = true;
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let mut overlay = self.uncommitted.overlay.lock();
        overlay.tainted |= !self.committed;
        for key in &self.keys {
            if overlay.writes.get(key).is_some_and(|write| write.version == self.version) {
                overlay.writes.remove(key);
            }
        }
        if overlay.writes.is_empty() {
            self.uncommitted.drained.notify_one();
        }
    }
}

impl Uncommitted {
    /// Waits out tainted writes. A busy thread would otherwise build each transaction on a doomed one, without end.
    fn drain_if_tainted(&self) {
        let mut overlay = self.overlay.lock();
        if overlay.tainted {
            self.drained.wait_while_for(&mut overlay, |now| !now.writes.is_empty(), LONGEST_DRAIN);
            overlay.tainted = !overlay.writes.is_empty();
        }
    }
}

impl Write {
    fn row(&self) -> Option<Row> {
        self.value.clone().map(|value| Row { version: self.version, value, retired: None })
    }
}

impl ScriptState {
    pub fn new(owner: QueueId, uncommitted: Arc<Uncommitted>) -> Self {
        uncommitted.drain_if_tainted();
        ScriptState {
            owner,
            uncommitted,
            read: HashMap::default(),
            written: HashMap::default(),
            undo: HashMap::default(),
        }
    }

    fn row_key(&self, key: &SmolStr) -> RowKey {
        RowKey { space: Space::ScriptState, queue: self.owner, key: key.clone() }
    }

    pub fn get(&mut self, store: Option<&dyn Reader>, key: SmolStr) -> Result<Option<Bytes>> {
        if let Some(value) = self.written.get(&key) {
            return Ok(value.clone());
        }
        if !self.read.contains_key(&key) {
            let pending = self.uncommitted.overlay.lock().writes.get(&key).map(Write::row);
            let row = pending.map_or_else(
                || store.map_or(Ok(None), |store| store.row(&self.row_key(&key))),
                Ok,
            )?;
            self.read.insert(key.clone(), row);
        }
        Ok(self.read[&key].as_ref().map(|row| row.value.clone()))
    }

    pub fn is_known(&self, key: &str) -> bool {
        self.read.contains_key(key) || self.written.contains_key(key)
    }

    pub fn has_writes(&self) -> bool {
        !self.written.is_empty()
    }

    /// Gives the size of the value that it replaces in this transaction.
    pub fn set(&mut self, key: SmolStr, value: Option<Bytes>) -> usize {
        let replaced = self.written.insert(key.clone(), value);
        let size = replaced.iter().flatten().map(Bytes::len).sum();
        self.undo.entry(key).or_insert(replaced);
        size
    }

    pub fn mark(&mut self) {
        self.undo.clear();
    }

    pub fn roll_back(&mut self) {
        for (key, replaced) in self.undo.drain() {
            match replaced {
                Some(value) => self.written.insert(key, value),
                None => self.written.remove(&key),
            };
        }
    }

    /// A failure guards too: it may have been caused by a write that never commits.
    pub fn add_to(&mut self, draft: &mut Draft, committing: bool) -> Result<()> {
        let guards = self.read.iter().map(|(key, row)| Guard {
            key: self.row_key(key),
            version: row.as_ref().map(|row| row.version),
        });
        draft.transaction.guards.extend(guards);
        if !committing || self.written.is_empty() {
            return Ok(());
        }
        let version = draft.shared.ids.number()?;
        let mut pending = Pending {
            uncommitted: self.uncommitted.clone(),
            version,
            keys: Vec::new(),
            committed: false,
        };
        for (key, value) in std::mem::take(&mut self.written) {
            let write = Write { version, value };
            draft
                .transaction
                .changes
                .push(Change::Row { key: self.row_key(&key), row: write.row() });
            self.uncommitted.overlay.lock().writes.insert(key.clone(), write);
            pending.keys.push(key);
        }
        draft.after_commit(move || pending.commit());
        Ok(())
    }
}

//! The changes of one commit, applied inside one SQLite transaction.

mod items;
mod messages;
mod purge;
mod rows;
mod stages;

use std::ops::Range;

use rusqlite::{CachedStatement, Connection};
use waybill_core::store::{Change, StoreError, Transaction};

use super::blobs::References;
use super::counters::{self, Counter, Deltas};
use super::error::Outcome;
use super::line::Tails;
use crate::record::Encoder;

/// An item's id has room for no larger key.
const LAST_MESSAGE_KEY: u64 = (1 << 47) - 1;

pub struct Batch<'a> {
    db: &'a Connection,
    happy: HappyPath<'a>,
    /// Not rolled back with a failed commit, which leaves a harmless gap.
    tails: &'a mut Tails,
    encoder: &'a mut Encoder,
    deltas: Deltas,
    blobs: References,
    unwritten: messages::Unwritten,
    changes_before: u64,
}

/// The statements run for every message, looked up once for the batch.
/// None is an upsert or has `RETURNING`, for which SQLite would keep an undo log.
struct HappyPath<'a> {
    insert_message: CachedStatement<'a>,
    delete_message: CachedStatement<'a>,
    insert_ready: CachedStatement<'a>,
    update_ready: CachedStatement<'a>,
    delete_ready: CachedStatement<'a>,
    insert_history: CachedStatement<'a>,
}

impl<'a> Batch<'a> {
    pub fn new(
        db: &'a Connection,
        tails: &'a mut Tails,
        encoder: &'a mut Encoder,
    ) -> Outcome<Self> {
        let prepare = |sql| db.prepare_cached(sql);
        let happy = HappyPath {
            insert_message: prepare("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?)")?,
            delete_message: prepare(
                "DELETE FROM messages WHERE key = ? AND holders <= ? AND blobs IS NULL",
            )?,
            insert_ready: prepare("INSERT INTO ready VALUES (?, ?, ?, ?)")?,
            update_ready: prepare(
                "UPDATE ready SET id = ?4, version = ?5, record = ?6
                 WHERE key = ?1 AND id = ?2 AND version = ?3",
            )?,
            delete_ready: prepare("DELETE FROM ready WHERE key = ? AND id = ? AND version = ?")?,
            insert_history: prepare("INSERT INTO history VALUES (?, ?, ?, ?)")?,
        };
        let (deltas, blobs, unwritten) = Default::default();
        Ok(Batch {
            db,
            happy,
            tails,
            encoder,
            deltas,
            blobs,
            unwritten,
            changes_before: db.total_changes(),
        })
    }

    /// False, with nothing changed, if a guard does not hold.
    pub fn apply(&mut self, transaction: &mut Transaction) -> Outcome<bool> {
        for guard in &transaction.guards {
            if self.row_version(&guard.key)? != guard.version {
                return Ok(false);
            }
        }
        // The first change checks its own guard as it writes, with nothing yet to undo.
        for change in transaction.changes.iter().skip(1) {
            if let Change::Item { from: Some(slot), .. } = change
                && !self.is_there(slot)?
            {
                return Ok(false);
            }
        }
        for (index, change) in transaction.changes.iter_mut().enumerate() {
            match self.change(change)? {
                true => {}
                false if index == 0 => return Ok(false),
                false => Err(StoreError::Damaged("a transaction changes one item twice".into()))?,
            }
        }
        Ok(true)
    }

    fn change(&mut self, change: &mut Change) -> Outcome<bool> {
        match change {
            Change::Item { from, to } => return self.change_item(from.as_ref(), to.as_mut()),
            Change::PutMessage { message, holders } => self.put_message(message, *holders),
            Change::ReleaseMessage(key) => self.release_message(*key, 1)?,
            Change::Row { key, row } => self.set_row(key, row.as_ref())?,
            Change::Log { retired, entry } => self.append_to_log(*retired, entry)?,
            Change::Stage { stage, changes } => self.stage(*stage, changes)?,
            Change::PublishStage(stage) => self.publish_stage(*stage)?,
            Change::DiscardStage(stage) => self.discard_stage(*stage)?,
        }
        Ok(true)
    }

    pub fn reserve_keys(&mut self, count: u64) -> Outcome<Range<u64>> {
        if count > LAST_MESSAGE_KEY.saturating_sub(self.count(Counter::MessageKeys, 0)?) {
            Err(StoreError::Unavailable("its message keys are used up".into()))?;
        }
        let end = self.count(Counter::MessageKeys, count)? + 1;
        Ok(end - count..end)
    }

    /// Adds to a counter, and gives its new value.
    fn count(&mut self, counter: Counter, amount: u64) -> Outcome<u64> {
        Ok((counters::read(self.db, counter)? + self.deltas.add(counter, amount as i64)) as u64)
    }

    /// Writes what was put off. Says whether anything changed, and what became of the blobs that were touched.
    pub fn finish(mut self) -> Outcome<(bool, References)> {
        self.write_messages()?;
        let changed = self.db.total_changes() != self.changes_before || !self.deltas.is_empty();
        self.deltas.add(Counter::Commits, changed.into());
        self.deltas.write(self.db)?;
        Ok((changed, self.blobs))
    }
}

//! The one connection that writes: its commits, its checkpoints, and what a failure of either means.

use std::time::Duration;

use rusqlite::wal::CheckpointMode;
use rusqlite::{Connection, ErrorCode, MAIN_DB};
use waybill_core::store::{Result, StoreError};

use super::batch::Batch;
use super::blobs::BlobFolder;
use super::connection::Sql;
use super::error::{Outcome, is_disk_full};
use super::line::Tails;
use super::mark::Mark;
use crate::record::Encoder;

/// Smaller pages make a commit of one message faster, and larger pages a commit of a thousand.
pub const PAGE_BYTES: i32 = 8 << 10;
const CACHE_KIB: i32 = 8 << 10;

const CHECKPOINT_PAGES: i32 = (16 << 20) / PAGE_BYTES;
/// The log is overwritten in place, which syncs faster than growing it. Only one this large is cut back.
const WAL_LIMIT_BYTES: i32 = 48 << 20;
const CHECKPOINT_TRIES: u32 = 20;
const BETWEEN_TRIES: Duration = Duration::from_millis(1);
/// A reader holds the write lock for an instant when it catches a commit half noted.
const WAIT_FOR_LOCK: Duration = Duration::from_secs(5);

/// Free pages that are not given back, since traffic would soon ask for them again.
const SPARE_PAGES: i64 = (4 << 20) / PAGE_BYTES as i64;
const RECLAIM_PAGES: i64 = (2 << 20) / PAGE_BYTES as i64;

pub struct Writer {
    db: Connection,
    commits: i64,
    mark: Mark,
    blobs: BlobFolder,
    tails: Tails,
    encoder: Encoder,
    /// The length of the write-ahead log, in pages, that calls for a checkpoint.
    checkpoint_at: i32,
    /// After a commit of unknown outcome, only opening the store again can tell what is on disk.
    doubt: Option<StoreError>,
}

impl Writer {
    pub fn new(db: Connection, commits: i64, mark: Mark, blobs: BlobFolder) -> Outcome<Self> {
        db.execute_batch(&format!(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA wal_autocheckpoint = 0;
             PRAGMA journal_size_limit = {WAL_LIMIT_BYTES};
             PRAGMA cache_size = -{CACHE_KIB};
             PRAGMA temp_store = MEMORY;
             PRAGMA foreign_keys = OFF;"
        ))?;
        db.busy_timeout(WAIT_FOR_LOCK)?;
        Ok(Writer {
            tails: Tails::load(&db)?,
            db,
            commits,
            mark,
            blobs,
            encoder: Encoder::default(),
            checkpoint_at: CHECKPOINT_PAGES,
            doubt: None,
        })
    }

    pub fn connection(&self) -> &Connection {
        &self.db
    }

    /// Does `work` as one commit, which is synced unless it changed nothing.
    pub fn write<T>(&mut self, work: impl FnOnce(&mut Batch) -> Outcome<T>) -> Result<T> {
        if let Some(doubt) = &self.doubt {
            return Err(doubt.clone());
        }
        // Before the commit, so that a failure is seen by someone for whom nothing was written.
        self.checkpoint_if_due()?;
        let outcome = self.transact(work);
        if !self.db.is_autocommit()
            && let Err(fault) = self.db.run("ROLLBACK", [])
        {
            return Err(self.doubt.insert(StoreError::Unknown(fault.0.to_string())).clone());
        }
        Ok(outcome?)
    }

    fn transact<T>(&mut self, work: impl FnOnce(&mut Batch) -> Outcome<T>) -> Outcome<T> {
        self.db.run("BEGIN IMMEDIATE", [])?;
        let mut commit = self.db.prepare_cached("COMMIT")?;
        let mut batch = Batch::new(&self.db, &mut self.tails, &mut self.encoder)?;
        let answer = work(&mut batch)?;
        let (changed, mut blobs) = batch.finish()?;
        match commit.execute([]) {
            Ok(_) => self.blobs.settle(blobs),
            // The frame that marks a commit is written last, so it did not fit.
            Err(error) if is_disk_full(&error) => return Err(error.into()),
            Err(error) => {
                // Whichever way it went, no file may go before the next opening has looked.
                blobs.retain(|_, referred_to| *referred_to);
                self.blobs.settle(blobs);
                return Err(self
                    .doubt
                    .insert(StoreError::Unknown(error.to_string()))
                    .clone()
                    .into());
            }
        }
        if changed {
            self.commits += 1;
            if let Err(error) = self.mark.write(self.commits) {
                tracing::warn!("the store's high-water mark cannot be written: {error}");
            }
        }
        Ok(answer)
    }

    fn checkpoint_if_due(&mut self) -> Outcome<()> {
        let (pages, copied) = self.db.wal_checkpoint_v2(Some(MAIN_DB), CheckpointMode::NOOP)?;
        if pages < self.checkpoint_at || pages == copied {
            return Ok(());
        }
        let done = self.checkpoint(CheckpointMode::RESTART)?;
        self.checkpoint_at = if done { CHECKPOINT_PAGES } else { pages + CHECKPOINT_PAGES / 8 };
        Ok(())
    }

    /// False if it must wait for a reader or for room. The log keeps everything meanwhile.
    fn checkpoint(&self, mode: CheckpointMode) -> Outcome<bool> {
        for _ in 0..CHECKPOINT_TRIES {
            // SQLite's own waiting does not notice that a busy reader has moved on to the latest commit.
            self.db.busy_timeout(Duration::ZERO)?;
            let outcome = self.db.wal_checkpoint_v2(Some(MAIN_DB), mode);
            self.db.busy_timeout(WAIT_FOR_LOCK)?;
            match outcome {
                Ok(_) => return Ok(true),
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(BETWEEN_TRIES);
                }
                Err(error) if is_disk_full(&error) => {
                    tracing::warn!("the disk is too full for the store's checkpoint");
                    break;
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(false)
    }

    pub fn reclaim(&mut self) -> Result<bool> {
        let surplus = self.db.number("PRAGMA freelist_count", [])?.unwrap_or(0) - SPARE_PAGES;
        if surplus <= 0 {
            return Ok(false);
        }
        self.write(|batch| batch.vacuum(surplus.min(RECLAIM_PAGES)))?;
        let more = surplus > RECLAIM_PAGES;
        if !more {
            // The file shrinks only in a checkpoint.
            self.checkpoint(CheckpointMode::RESTART)?;
        }
        Ok(more)
    }
}

impl Drop for Writer {
    /// Leaves everything in the database file, and the log empty.
    fn drop(&mut self) {
        if self.doubt.is_none()
            && let Err(fault) = self.checkpoint(CheckpointMode::TRUNCATE)
        {
            tracing::warn!("the store's last checkpoint failed: {}", fault.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use waybill_core::store::{Reader, Store, StoreError, Transaction};
    use waybill_core::{Item, Message, QueueId, Time};

    use crate::SqliteStore;

    #[test]
    fn a_full_disk_refuses_the_commit_and_the_same_batch_succeeds_once_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(folder.path()).unwrap();
        let allow_pages = |pages: i32| {
            store.access.writer.lock().db.pragma_update(None, "max_page_count", pages).unwrap();
        };
        let message = Message { body: vec![0; 500_000].into(), ..Message::default() };
        let item = Item::new(&message, QueueId(1), Time(0));
        let mut batch = [Transaction::default()];
        batch[0].insert(message.into(), [item].into_iter());

        allow_pages(30);
        assert!(matches!(store.commit(&mut batch), Err(StoreError::Unavailable(_))));
        assert_eq!(store.tallies().unwrap(), []);
        allow_pages(1000);
        assert_eq!(store.commit(&mut batch).unwrap(), [true]);
        assert_eq!(store.line(QueueId(1), 0, 10).unwrap().len(), 1);
    }
}

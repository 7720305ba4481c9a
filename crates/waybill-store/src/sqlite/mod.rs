//! The embedded store: one SQLite database with one writer, and a folder of blobs.

mod batch;
mod blobs;
mod books;
mod connection;
mod counters;
mod error;
mod line;
mod mark;
mod open;
mod read;
mod writer;

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use waybill_core::store::{Change, Reader, Result, Shelf, Store, StoreError, Transaction};
use waybill_core::{Blobs, Uptime};

use blobs::BlobFolder;
use connection::{Access, Pool};
pub use error::OpenError;
use error::Outcome;
use writer::Writer;

use crate::record;

/// The MessageBox on SQLite. Its scanner is the same reads with other access to the database.
pub struct SqliteStore<A = Owner> {
    access: A,
    blobs: BlobFolder,
}

/// The one process that has the data folder.
pub struct Owner {
    writer: Mutex<Writer>,
    scanner: Arc<SqliteStore<Pool>>,
    /// Last, so that it is let go only when the database is closed.
    lock: File,
}

impl Access for Owner {
    fn read<T>(&self, read: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        Ok(read(self.writer.lock().connection())?)
    }
}

impl SqliteStore {
    fn write<T>(&self, work: impl FnOnce(&mut batch::Batch) -> Outcome<T>) -> Result<T> {
        self.access.writer.lock().write(work)
    }

    fn sync_blobs(&self, changes: &[Change]) -> Result<()> {
        changes.iter().try_for_each(|change| match change {
            Change::PutMessage { message, .. } => record::message::blobs(message)
                .try_for_each(|blob| self.blobs.make_durable(&**blob))
                .map_err(|error| {
                    StoreError::Unavailable(format!("a large body cannot be stored: {error}"))
                }),
            Change::Stage { changes, .. } => self.sync_blobs(changes),
            _ => Ok(()),
        })
    }
}

impl Store for SqliteStore {
    fn commit(&self, transactions: &mut [Transaction]) -> Result<Vec<bool>> {
        transactions.iter().try_for_each(|transaction| self.sync_blobs(&transaction.changes))?;
        self.write(|batch| transactions.iter_mut().map(|each| batch.apply(each)).collect())
    }

    fn reserve_keys(&self, count: u64) -> Result<Range<u64>> {
        self.write(|batch| batch.reserve_keys(count))
    }

    fn purge(&self, shelf: Shelf, before: Uptime, limit: usize) -> Result<usize> {
        self.write(|batch| batch.purge(shelf, before, limit))
    }

    fn reclaim(&self) -> Result<bool> {
        self.access.writer.lock().reclaim()
    }

    fn free_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::fstatvfs(&self.access.lock).map_err(|error| {
            StoreError::Unavailable(format!("the disk's free space is unknown: {error}"))
        })?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn blobs(&self) -> Arc<dyn Blobs> {
        Arc::new(self.blobs.clone())
    }

    fn scanner(&self) -> Arc<dyn Reader> {
        self.access.scanner.clone()
    }
}

/// A bound for a search. SQLite's integers are signed, and nothing is stored above the largest.
fn bound(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

//! The thread that watches the disk and applies retention.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use waybill_core::store::{Change, Reader, Result, Row, RowKey, Shelf, Space, Store, Transaction};
use waybill_core::{QueueId, Uptime};

use crate::shared::Shared;

const TICK: Duration = Duration::from_millis(250);
const SAVE_UPTIME_EVERY: Duration = Duration::from_secs(60);
/// Records to a purge. Commits take their turn between purges.
const CHUNK: usize = 4096;
const TRIMS_PER_ROUND: usize = 16;
const SHELVES: [Shelf; 3] = [Shelf::History, Shelf::Failed, Shelf::Log];

fn uptime_key() -> RowKey {
    RowKey { space: Space::Broker, queue: QueueId(0), key: "uptime".into() }
}

pub(crate) fn stored_uptime(store: &dyn Reader) -> Result<Uptime> {
    Ok(Uptime(store.row(&uptime_key())?.map_or(0, |row| row.version as i64)))
}

pub(crate) fn save_uptime(shared: &Shared) -> Result<()> {
    let row =
        Some(Row { version: shared.uptime().0 as u64, value: Default::default(), retired: None });
    shared.commit_unguarded(Transaction {
        guards: Vec::new(),
        changes: vec![Change::Row { key: uptime_key(), row }],
    })
}

/// Runs until `stop`'s sender is dropped.
pub(crate) fn run(shared: &Shared, stop: &Receiver<()>) {
    let (mut saved, mut pause, mut failing) = (Instant::now(), TICK, false);
    while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let mut tidied = tidy(shared);
        if saved.elapsed() >= SAVE_UPTIME_EVERY {
            saved = Instant::now();
            tidied = save_uptime(shared).and(tidied);
        }
        if let (Err(error), false) = (&tidied, failing) {
            tracing::error!("retention: {error}");
        }
        failing = tidied.is_err();
        pause = if tidied.unwrap_or(false) { Duration::from_millis(1) } else { TICK };
    }
}

/// One bounded round. True while more remains.
fn tidy(shared: &Shared) -> Result<bool> {
    let (store, plan, uptime) = (&shared.store, shared.plan(), shared.uptime());
    let free = store.free_bytes()?;
    shared.free_bytes.store(free, Ordering::Relaxed);
    let mut more = store.purge(Shelf::Rows, uptime, CHUNK)? == CHUNK;
    for shelf in SHELVES {
        more |= store.purge(shelf, uptime.minus(plan.history.keep), CHUNK)? == CHUNK;
    }
    more |= trim(&**store, plan.history.max_size)?;
    Ok(store.reclaim()? || more)
}

/// The largest shelf gives way, so that a flood of deliveries cannot push out the record of what failed.
/// Records differ in size, so each purge is measured before a larger one is risked. True while more remains.
fn trim(store: &dyn Store, max_size: u64) -> Result<bool> {
    let mut records = 1;
    for _ in 0..TRIMS_PER_ROUND {
        let sizes = SHELVES
            .iter()
            .map(|&shelf| Ok((store.shelf_bytes(shelf)?, shelf)))
            .collect::<Result<Vec<_>>>()?;
        let excess = sizes.iter().map(|(size, _)| size).sum::<u64>().saturating_sub(max_size);
        let Some(&(size, shelf)) =
            sizes.iter().max_by_key(|(size, _)| *size).filter(|_| excess > 0)
        else {
            return Ok(false);
        };
        if store.purge(shelf, Uptime(i64::MAX), records as usize)? == 0 {
            return Ok(false);
        }
        let freed = size.saturating_sub(store.shelf_bytes(shelf)?).max(1);
        records = (excess.saturating_sub(freed) * records / freed)
            .clamp(1, (records * 8).min(CHUNK as u64));
    }
    Ok(true)
}

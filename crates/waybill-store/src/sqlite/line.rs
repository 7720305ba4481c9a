//! The `ready` table, where each queue's line is one range of keys.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use rusqlite::{Connection, Row};
use waybill_core::{Item, ItemId, Place, QueueId};

use super::bound;
use super::connection::{Sql, key_of, record_of};
use super::error::Outcome;
use crate::record::{self, Address};

const POSITION_BITS: u32 = 47;
const LAST_POSITION: u64 = (1 << POSITION_BITS) - 1;

/// How many positions one statement searches. A longer read would hold up checkpoints.
const SEARCH_STEP: i64 = 16_384;

pub fn key(queue: QueueId, position: u64) -> i64 {
    ((u64::from(queue.0) << POSITION_BITS) | position.min(LAST_POSITION)) as i64
}

fn split(key: u64) -> (QueueId, u64) {
    (QueueId((key >> POSITION_BITS) as u16), key & LAST_POSITION)
}

/// The last position given in each band of each line.
pub struct Tails(HashMap<(QueueId, usize), u64>);

impl Tails {
    /// Done on opening: later, a line may have been emptied by a reader that remembers its place.
    pub fn load(db: &Connection) -> Outcome<Self> {
        let mut tails = HashMap::default();
        let mut ceiling = i64::MAX;
        let sql = "SELECT key FROM ready WHERE key <= ? ORDER BY key DESC LIMIT 1";
        while let Some(last) = db.number(sql, [ceiling])? {
            let (queue, position) = split(last as u64);
            let band = Place::band_of(position);
            // Only a damaged key leads back to a line already seen.
            if tails.insert((queue, band), position).is_some() {
                break;
            }
            ceiling = key(queue, Place::band_start(band)) - 1;
        }
        Ok(Tails(tails))
    }

    pub fn advance(&mut self, queue: QueueId, band: usize) -> u64 {
        let tail = self.0.entry((queue, band)).or_insert(Place::band_start(band));
        *tail += 1;
        *tail
    }
}

pub fn item(row: &Row) -> Outcome<Item> {
    let (queue, position) = split(key_of(row)?);
    Ok(record::item(Address::Line(queue, position), record_of(row)?)?)
}

pub fn page(db: &Connection, queue: QueueId, after: u64, limit: usize) -> Outcome<Vec<Item>> {
    let sql = "SELECT record, key FROM ready WHERE key > ? AND key <= ? ORDER BY key LIMIT ?";
    db.all(sql, (key(queue, after), key(queue, LAST_POSITION), bound(limit)), item)
}

/// Scans for items by id. A single id is looked for only in the line of its first queue.
pub fn search(db: &Connection, ids: &RangeInclusive<ItemId>) -> Outcome<Vec<Item>> {
    let only = (ids.start() == ids.end()).then(|| ids.start().first_queue());
    let mut after = key(only.unwrap_or(QueueId(0)), 0);
    let end = key(only.unwrap_or(QueueId(u16::MAX)), LAST_POSITION);
    let next = "SELECT key FROM ready WHERE key > ? AND key <= ? ORDER BY key LIMIT 1";
    let step = "SELECT record, key FROM ready WHERE key BETWEEN ? AND ? AND id BETWEEN ? AND ?";
    let mut found = Vec::new();
    while let Some(first) = db.number(next, (after, end))? {
        after = first.max(after).saturating_add(SEARCH_STEP).min(end);
        found.extend(db.all(
            step,
            (first, after, bound(ids.start().0), bound(ids.end().0)),
            item,
        )?);
        if only.is_some() && !found.is_empty() {
            break;
        }
    }
    Ok(found)
}

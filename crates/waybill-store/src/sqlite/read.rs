//! Reading by key and by page. No transaction outlasts a call.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bytes::Bytes;
use rusqlite::Connection;
use waybill_core::store::{Reader, Result, Row, RowKey, Shelf, StoreError, Tally};
use waybill_core::{Context, Item, ItemId, Message, QueueId, State, Time};

use super::connection::{Access, Sql, key_of, record_of};
use super::error::Outcome;
use super::{SqliteStore, bound, counters, line};
use crate::record::{self, Address};

pub fn aside_item(row: &rusqlite::Row) -> Outcome<Item> {
    Ok(record::item(Address::Aside(ItemId(key_of(row)?)), record_of(row)?)?)
}

pub fn history_item(row: &rusqlite::Row) -> Outcome<Item> {
    Ok(record::item(Address::History(ItemId(key_of(row)?)), record_of(row)?)?)
}

/// A row's primary key, as parameters.
pub fn row_key(key: &RowKey) -> (u8, u16, &str) {
    (key.space as u8, key.queue.0, &key.key)
}

fn off_the_line(db: &Connection, ids: &RangeInclusive<ItemId>) -> Outcome<Vec<Item>> {
    let ids = (bound(ids.start().0), bound(ids.end().0));
    let mut items =
        db.all("SELECT record, key FROM aside WHERE key BETWEEN ? AND ?", ids, aside_item)?;
    let history = "SELECT record, key FROM history WHERE key BETWEEN ? AND ?";
    items.extend(db.all(history, ids, history_item)?);
    Ok(items)
}

/// One transaction for many keys, since beginning one costs more than a read.
fn reading<'a>(db: &'a Connection, keys: &[u64]) -> Outcome<Option<rusqlite::Transaction<'a>>> {
    Ok((keys.len() > 16).then(|| db.unchecked_transaction()).transpose()?)
}

impl<A: Access> Reader for SqliteStore<A> {
    fn messages(&self, keys: &[u64]) -> Result<Vec<Result<Option<Message>>>> {
        let _blobs_stay = self.blobs.pin();
        self.access.read(|db| {
            let _reading = reading(db, keys)?;
            let mut select = db.prepare_cached("SELECT record FROM messages WHERE key = ?")?;
            let mut message = |key: u64| -> Outcome<Option<Message>> {
                let mut rows = select.query([key as i64])?;
                let Some(row) = rows.next()? else { return Ok(None) };
                let record = Bytes::copy_from_slice(record_of(row)?);
                Ok(Some(record::message::decode(key, &record, |blob| self.blobs.stored(blob))?))
            };
            keys.iter()
                .map(|key| match message(*key) {
                    Err(fault) if !matches!(fault.0, StoreError::Damaged(_)) => Err(fault),
                    answer => Ok(answer.map_err(StoreError::from)),
                })
                .collect()
        })
    }

    fn contexts(&self, keys: &[u64]) -> Result<Vec<Option<Context>>> {
        self.access.read(|db| {
            let _reading = reading(db, keys)?;
            let mut select = db.prepare_cached("SELECT record FROM messages WHERE key = ?")?;
            let context = |&key: &u64| {
                let mut rows = select.query([key as i64])?;
                let Some(row) = rows.next()? else { return Ok(None) };
                Ok(record::message::context(key, record_of(row)?).ok())
            };
            keys.iter().map(context).collect()
        })
    }

    fn items(&self, ids: RangeInclusive<ItemId>) -> Result<Vec<Item>> {
        self.access.read(|db| {
            if ids.start() == ids.end()
                && let Some(item) = off_the_line(db, &ids)?.pop()
            {
                return Ok(vec![item]);
            }
            // Searched in the order that items move, so one that moves meanwhile is not missed.
            let found = line::search(db, &ids)?.into_iter().chain(off_the_line(db, &ids)?);
            let latest: BTreeMap<_, _> = found.map(|item| (item.id, item)).collect();
            Ok(latest.into_values().collect())
        })
    }

    fn line(&self, queue: QueueId, after: u64, limit: usize) -> Result<Vec<Item>> {
        self.access.read(|db| line::page(db, queue, after, limit))
    }

    fn aside(
        &self,
        queue: QueueId,
        state: State,
        after: Option<(Time, ItemId)>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        // `(at, key) > (?, ?)` would seek by `at` alone, then step over all that share it.
        let sql = "
            SELECT record, key, at FROM aside WHERE queue = ?1 AND state = ?2 AND at = ?3 AND key > ?4
            UNION ALL
            SELECT record, key, at FROM aside WHERE queue = ?1 AND state = ?2 AND at > ?3
            ORDER BY at, key LIMIT ?5";
        let (at, id) = after.map_or((i64::MIN, -1), |(at, id)| (at.0, bound(id.0)));
        self.access.read(|db| db.all(sql, (queue.0, state as u8, at, id, bound(limit)), aside_item))
    }

    fn history(&self, after: ItemId, limit: usize) -> Result<Vec<Item>> {
        let sql = "SELECT record, key FROM history WHERE key > ? ORDER BY key LIMIT ?";
        self.access.read(|db| db.all(sql, (bound(after.0), bound(limit)), history_item))
    }

    fn row(&self, key: &RowKey) -> Result<Option<Row>> {
        let sql = "SELECT record FROM guarded WHERE space = ? AND queue = ? AND key = ?";
        self.access
            .read(|db| db.first(sql, row_key(key), |row| Ok(record::row(key, record_of(row)?)?)))
    }

    fn rows(&self, after: &RowKey, limit: usize) -> Result<Vec<(RowKey, Row)>> {
        let sql = "
            SELECT record, key FROM guarded WHERE space = ? AND queue = ? AND key > ?
            ORDER BY key LIMIT ?";
        let (space, queue, key) = row_key(after);
        self.access.read(|db| {
            db.all(sql, (space, queue, key, bound(limit)), |row| {
                let key = RowKey { key: row.get_ref(1)?.as_str()?.into(), ..*after };
                let row = record::row(&key, record_of(row)?)?;
                Ok((key, row))
            })
        })
    }

    fn log(&self, after: u64, limit: usize) -> Result<Vec<(u64, Bytes)>> {
        let sql = "SELECT record, key FROM log WHERE key > ? ORDER BY key LIMIT ?";
        self.access.read(|db| {
            db.all(sql, (bound(after), bound(limit)), |row| {
                let number = key_of(row)?;
                Ok((number, record::log_entry(number, record_of(row)?)?))
            })
        })
    }

    fn tallies(&self) -> Result<Vec<(Tally, u64)>> {
        self.access.read(counters::tallies)
    }

    fn books(&self) -> Result<waybill_core::store::Books> {
        self.access.read(super::books::read)
    }

    fn shelf_bytes(&self, shelf: Shelf) -> Result<u64> {
        self.access.read(|db| Ok(counters::read(db, shelf.into())?.max(0) as u64))
    }
}

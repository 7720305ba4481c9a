//! Items in their three places, and the tallies and shelves that follow them.

use waybill_core::store::{Shelf, Slot};
use waybill_core::{Item, Kind, Place};

use super::Batch;
use crate::sqlite::connection::Sql;
use crate::sqlite::counters::Counter;
use crate::sqlite::error::Outcome;
use crate::sqlite::{bound, line};

impl Batch<'_> {
    pub(super) fn is_there(&self, slot: &Slot) -> Outcome<bool> {
        Ok(self.shelved_bytes(slot)?.is_some())
    }

    /// What the item adds to a shelf, or None if it is not as `slot` expects.
    fn shelved_bytes(&self, slot: &Slot) -> Outcome<Option<i64>> {
        let id = slot.id.0 as i64;
        match slot.place {
            Place::Line(position) => self.db.number(
                "SELECT 0 FROM ready WHERE key = ? AND id = ? AND version = ?",
                (line::key(slot.tally.queue, position), id, slot.version),
            ),
            Place::Aside => self.db.number(
                "SELECT shelved FROM aside WHERE key = ? AND version = ?",
                (id, slot.version),
            ),
            Place::History => self.db.number(
                "SELECT length(record) FROM history WHERE key = ? AND version = ?",
                (id, slot.version),
            ),
        }
    }

    /// False, with nothing changed, if the item is not as `from` expects.
    pub(super) fn change_item(
        &mut self,
        from: Option<&Slot>,
        to: Option<&mut Item>,
    ) -> Outcome<bool> {
        if let Some(from) = from {
            if let (Place::Line(position), Some(item)) = (from.place, &to)
                && (item.place, item.queue) == (from.place, from.tally.queue)
            {
                return self.update_in_line(from, position, item);
            }
            if !self.remove_item(from)? {
                return Ok(false);
            }
        }
        let insert = if from.is_some() { Self::insert_item } else { Self::accept_item };
        to.map_or(Ok(()), |item| insert(self, item)).map(|()| true)
    }

    pub(super) fn accept_item(&mut self, item: &mut Item) -> Outcome<()> {
        self.deltas.add(Counter::Accepted, (item.kind != Kind::Report).into());
        self.insert_item(item)
    }

    fn update_in_line(&mut self, from: &Slot, position: u64, item: &Item) -> Outcome<bool> {
        let (key, record) = (line::key(item.queue, position), self.encoder.item(item));
        let row = (key, from.id.0 as i64, from.version, item.id.0 as i64, item.version, record);
        let found = self.happy.update_ready.execute(row)? == 1;
        if found {
            self.deltas.tally(from.tally.clone(), -1);
            self.deltas.tally(item.tally(), 1);
        }
        Ok(found)
    }

    fn remove_item(&mut self, slot: &Slot) -> Outcome<bool> {
        let found = match slot.place {
            Place::Line(position) => {
                let row = (line::key(slot.tally.queue, position), slot.id.0 as i64, slot.version);
                self.happy.delete_ready.execute(row)? == 1
            }
            Place::Aside => {
                self.unshelve(slot, Shelf::Failed, "DELETE FROM aside WHERE key = ?")?
            }
            Place::History => {
                self.unshelve(slot, Shelf::History, "DELETE FROM history WHERE key = ?")?
            }
        };
        if found {
            self.deltas.tally(slot.tally.clone(), -1);
        }
        Ok(found)
    }

    fn unshelve(&mut self, slot: &Slot, shelf: Shelf, delete: &str) -> Outcome<bool> {
        let Some(bytes) = self.shelved_bytes(slot)? else { return Ok(false) };
        self.db.run(delete, [slot.id.0 as i64])?;
        self.deltas.add(shelf, -bytes);
        Ok(true)
    }

    /// An id that is already aside or in history breaks a primary key there, and so fails the commit.
    fn insert_item(&mut self, item: &mut Item) -> Outcome<()> {
        // Only its band counts: a position from a commit that failed may have been passed by readers.
        if let Place::Line(position) = &mut item.place {
            *position = self.tails.advance(item.queue, Place::band_of(*position));
        }
        let record = self.encoder.item(item);
        let (id, retired) = (item.id.0 as i64, item.retired.map(|retired| retired.0));
        match item.place {
            Place::Line(position) => {
                let key = line::key(item.queue, position);
                self.happy.insert_ready.execute((key, id, item.version, record))?;
            }
            Place::Aside => {
                let bytes = retired.map_or(0, |_| record.len() as i64 + bound(item.size));
                let (queue, state) = (item.queue.0, item.state as u8);
                self.db.run(
                    "INSERT INTO aside VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (id, item.version, queue, state, item.at.0, retired, bytes, record),
                )?;
                self.deltas.add(Shelf::Failed, bytes);
            }
            Place::History => {
                // One that never retired would stop all purging behind it.
                let row = (id, item.version, retired.unwrap_or(0), record);
                self.happy.insert_history.execute(row)?;
                self.deltas.add(Shelf::History, record.len() as i64);
            }
        }
        self.deltas.tally(item.tally(), 1);
        Ok(())
    }
}

//! Retention, and giving space back.

use waybill_core::Uptime;
use waybill_core::store::Shelf;

use super::Batch;
use crate::sqlite::bound;
use crate::sqlite::connection::{Sql, key_of};
use crate::sqlite::counters::Counter;
use crate::sqlite::error::Outcome;
use crate::sqlite::read::aside_item;

impl Batch<'_> {
    pub fn purge(&mut self, shelf: Shelf, before: Uptime, limit: usize) -> Outcome<usize> {
        let (before, limit) = (before.0, bound(limit));
        match shelf {
            Shelf::History => {
                let count = self.purge_front(shelf, "history", before, limit)?;
                self.deltas.add(Counter::Purged, count as i64);
                Ok(count)
            }
            Shelf::Log => self.purge_front(shelf, "log", before, limit),
            Shelf::Failed => self.purge_failed(before, limit),
            Shelf::Rows => self.purge_rows(before, limit),
        }
    }

    /// Purges in order of key, up to the first record that is too young.
    fn purge_front(
        &mut self,
        shelf: Shelf,
        table: &str,
        before: i64,
        limit: i64,
    ) -> Outcome<usize> {
        let sql = format!("SELECT key, retired, length(record) FROM {table} ORDER BY key LIMIT ?");
        let mut select = self.db.prepare_cached(&sql)?;
        let mut rows = select.query([limit])?;
        let mut last: Option<i64> = None;
        while let Some(row) = rows.next()?
            && row.get::<_, i64>(1)? < before
        {
            last = row.get(0)?;
            self.deltas.add(shelf, -row.get::<_, i64>(2)?);
        }
        drop(rows);
        let delete = format!("DELETE FROM {table} WHERE key <= ?");
        last.map_or(Ok(0), |last| self.db.run(&delete, [last]))
    }

    fn purge_failed(&mut self, before: i64, limit: i64) -> Outcome<usize> {
        let sql =
            "SELECT record, key, shelved FROM aside WHERE retired < ? ORDER BY retired LIMIT ?";
        let due = self.db.all(sql, (before, limit), |row| {
            let item = aside_item(row).map(|item| (item.tally(), item.message.key()));
            Ok((key_of(row)?, row.get::<_, i64>(2)?, item))
        })?;
        let count = due.len();
        for (id, bytes, item) in due {
            self.db.run("DELETE FROM aside WHERE key = ?", [id as i64])?;
            self.deltas.add(Shelf::Failed, -bytes);
            match item {
                Ok((tally, message)) => {
                    if tally.state.is_open() {
                        self.deltas.tally(tally, -1);
                    } else {
                        self.deltas.add(Counter::Purged, 1);
                    }
                    self.release_message(message, 1)?;
                }
                // Its message is left behind, which is better than stopping retention for good.
                Err(fault) => tracing::warn!("while purging, {}", fault.0),
            }
        }
        Ok(count)
    }

    fn purge_rows(&mut self, before: i64, limit: i64) -> Outcome<usize> {
        let sql =
            "SELECT space, queue, key FROM guarded WHERE retired < ? ORDER BY retired LIMIT ?";
        let due: Vec<(u8, u16, String)> =
            self.db.all(sql, (before, limit), |row| Ok(row.try_into()?))?;
        for (space, queue, key) in &due {
            self.remove_row((*space, *queue, key))?;
        }
        Ok(due.len())
    }

    pub fn vacuum(&mut self, pages: i64) -> Outcome<()> {
        // It frees one page for each row that is read from it.
        Ok(self.db.pragma(None, "incremental_vacuum", pages, |_| Ok(()))?)
    }
}

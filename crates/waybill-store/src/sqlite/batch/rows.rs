//! Guarded rows and the log.

use waybill_core::Uptime;
use waybill_core::store::{Row, RowKey, Shelf};

use super::Batch;
use crate::sqlite::connection::Sql;
use crate::sqlite::counters::Counter;
use crate::sqlite::error::Outcome;
use crate::sqlite::read::row_key;

impl Batch<'_> {
    pub(super) fn row_version(&self, key: &RowKey) -> Outcome<Option<u64>> {
        let sql = "SELECT version FROM guarded WHERE space = ? AND queue = ? AND key = ?";
        Ok(self.db.number(sql, row_key(key))?.map(|version| version as u64))
    }

    pub(super) fn set_row(&mut self, key: &RowKey, row: Option<&Row>) -> Outcome<()> {
        let (space, queue, text) = row_key(key);
        self.remove_row((space, queue, text))?;
        let Some(row) = row else { return Ok(()) };
        let record = self.encoder.row(key, row);
        let retired = row.retired.map(|retired| retired.0);
        let bytes = retired.map_or(0, |_| (text.len() + record.len()) as i64);
        self.db.run(
            "INSERT INTO guarded VALUES (?, ?, ?, ?, ?, ?, ?)",
            (space, queue, text, row.version as i64, retired, bytes, record),
        )?;
        self.deltas.add(Shelf::Rows, bytes);
        Ok(())
    }

    pub(super) fn remove_row(&mut self, key: (u8, u16, &str)) -> Outcome<()> {
        let sql = "SELECT shelved FROM guarded WHERE space = ? AND queue = ? AND key = ?";
        if let Some(bytes) = self.db.number(sql, key)? {
            self.db.run("DELETE FROM guarded WHERE space = ? AND queue = ? AND key = ?", key)?;
            self.deltas.add(Shelf::Rows, -bytes);
        }
        Ok(())
    }

    pub(super) fn append_to_log(&mut self, retired: Uptime, entry: &[u8]) -> Outcome<()> {
        let number = self.count(Counter::LogEntries, 1)?;
        let record = self.encoder.log_entry(number, entry);
        self.db.run("INSERT INTO log VALUES (?, ?, ?)", (number as i64, retired.0, record))?;
        self.deltas.add(Shelf::Log, record.len() as i64);
        Ok(())
    }
}

//! Stages. Their messages are stored at once, unseen because no item holds them; the rest is parked.

use waybill_core::store::{Change, Result};

use super::Batch;
use crate::record::stage::{self, Parked};
use crate::sqlite::connection::{Sql, key_of, record_of};
use crate::sqlite::error::Outcome;

/// Publishing has one record in memory at a time.
const CHANGES_IN_A_RECORD: usize = 256;

impl Batch<'_> {
    pub(super) fn stage(&mut self, stage: u64, changes: &[Change]) -> Outcome<()> {
        for changes in changes.chunks(CHANGES_IN_A_RECORD) {
            for change in changes {
                if let Change::PutMessage { message, holders } = change {
                    self.put_message(message, *holders);
                }
            }
            let parked = changes.iter().map(Parked::new).collect::<Result<Vec<_>>>()?;
            let row = (stage as i64, self.encoder.stage(stage, &parked));
            self.db.run("INSERT INTO staged VALUES (NULL, ?, ?)", row)?;
        }
        Ok(())
    }

    pub(super) fn publish_stage(&mut self, stage: u64) -> Outcome<()> {
        while let Some(parked) = self.take_parked(stage)? {
            for change in parked? {
                match change {
                    Parked::Message { .. } => {}
                    Parked::Item(place, mut item) => {
                        item.to_mut().place = place;
                        self.accept_item(item.to_mut())?;
                    }
                    Parked::Log(retired, entry) => self.append_to_log(retired, &entry)?,
                }
            }
        }
        Ok(())
    }

    pub(super) fn discard_stage(&mut self, stage: u64) -> Outcome<()> {
        while let Some(parked) = self.take_parked(stage)? {
            // Damage to what is being thrown away must not keep the store from opening.
            let parked = parked.inspect_err(|error| tracing::warn!("{error}"));
            for change in parked.unwrap_or_default() {
                if let Parked::Message { key, holders } = change {
                    self.release_message(key, holders)?;
                }
            }
        }
        Ok(())
    }

    pub fn discard_all_stages(&mut self) -> Outcome<()> {
        self.db
            .all("SELECT DISTINCT stage FROM staged", [], |row| Ok(row.get::<_, i64>(0)?))?
            .into_iter()
            .try_for_each(|stage| self.discard_stage(stage as u64))
    }

    /// Removes the stage's oldest record, and gives what it held.
    fn take_parked(&self, stage: u64) -> Outcome<Option<Result<Vec<Parked<'static>>>>> {
        let sql = "SELECT record, key FROM staged WHERE stage = ? ORDER BY key LIMIT 1";
        let oldest = self.db.first(sql, [stage as i64], |row| {
            Ok((key_of(row)?, stage::decode(stage, record_of(row)?)))
        })?;
        let Some((key, parked)) = oldest else { return Ok(None) };
        self.db.run("DELETE FROM staged WHERE key = ?", [key as i64])?;
        Ok(Some(parked))
    }
}

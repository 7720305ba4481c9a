//! The `counters` table: tallies under keys from 0 up, and the store's own counters below 0.

use foldhash::HashMap;
use rusqlite::Connection;
use waybill_core::store::{Shelf, StoreError, Tally};
use waybill_core::{Cause, Kind, QueueId, State};

use super::connection::Sql;
use super::error::Outcome;

/// The negated numbers are the stored form.
#[derive(Clone, Copy)]
pub enum Counter {
    Commits = 1,
    MessageKeys = 2,
    LogEntries = 3,
    HistoryBytes = 4,
    FailedBytes = 5,
    LogBytes = 6,
    RowBytes = 7,
    Accepted = 8,
    Purged = 9,
}

impl From<Shelf> for Counter {
    fn from(shelf: Shelf) -> Self {
        match shelf {
            Shelf::History => Counter::HistoryBytes,
            Shelf::Failed => Counter::FailedBytes,
            Shelf::Log => Counter::LogBytes,
            Shelf::Rows => Counter::RowBytes,
        }
    }
}

/// What a batch adds to the table, summed so that each row is written once.
#[derive(Default)]
pub struct Deltas {
    counters: [i64; Counter::Purged as usize + 1],
    tallies: HashMap<Tally, i64>,
}

impl Deltas {
    /// Gives the batch's sum so far.
    pub fn add(&mut self, counter: impl Into<Counter>, amount: i64) -> i64 {
        let sum = &mut self.counters[counter.into() as usize];
        *sum += amount;
        *sum
    }

    pub fn tally(&mut self, tally: Tally, amount: i64) {
        *self.tallies.entry(tally).or_default() += amount;
    }

    pub fn is_empty(&self) -> bool {
        self.counters.iter().chain(self.tallies.values()).all(|amount| *amount == 0)
    }

    pub fn write(&self, db: &Connection) -> Outcome<()> {
        let counters = (0..).zip(self.counters).map(|(number, amount)| (-number, "", 0, amount));
        let tallies = self.tallies.iter().map(|(tally, amount)| {
            (
                key(tally),
                tally.label.as_str(),
                tally.cause.map_or(0, |cause| cause.0 as i64),
                *amount,
            )
        });
        for row in counters.chain(tallies).filter(|(.., amount)| *amount != 0) {
            let update = "UPDATE counters SET value = value + ?4 WHERE key = ?1 AND label = ?2 AND cause = ?3";
            if db.run(update, row)? == 0 {
                db.run("INSERT INTO counters VALUES (?, ?, ?, ?)", row)?;
            }
            // Causes come and go without end, so their rows must too.
            if let (key, label, cause @ 1.., ..0) = row {
                let delete =
                    "DELETE FROM counters WHERE key = ? AND label = ? AND cause = ? AND value = 0";
                db.run(delete, (key, label, cause))?;
            }
        }
        Ok(())
    }
}

fn key(tally: &Tally) -> i64 {
    (i64::from(tally.queue.0) << 16) | ((tally.kind as i64) << 8) | tally.state as i64
}

pub fn read(db: &Connection, counter: Counter) -> Outcome<i64> {
    Ok(db.number("SELECT value FROM counters WHERE key = ?", [-(counter as i64)])?.unwrap_or(0))
}

pub fn tallies(db: &Connection) -> Outcome<Vec<(Tally, u64)>> {
    db.all(
        "SELECT key, label, value, cause FROM counters WHERE key >= 0 AND value > 0",
        [],
        |row| {
            let key: i64 = row.get(0)?;
            let [state, kind, ..] = key.to_le_bytes().map(usize::from);
            let (&state, &kind) = State::ALL
                .get(state)
                .zip([Kind::Message, Kind::Report, Kind::Orchestration].get(kind))
                .ok_or_else(|| {
                    StoreError::Damaged("a tally has an unknown state or kind".into())
                })?;
            let label = row.get_ref(1)?.as_str()?.into();
            let cause = Some(Cause(row.get::<_, i64>(3)? as u64)).filter(|cause| cause.0 != 0);
            let tally = Tally { queue: QueueId((key >> 16) as u16), label, kind, state, cause };
            Ok((tally, row.get::<_, i64>(2)? as u64))
        },
    )
}

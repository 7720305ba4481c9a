//! The record of what operators did and read. It is kept beside the events, so that no storm can push it out.

use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};
use waybill_core::store::{Change, Row, RowKey, Space, StoreError, Transaction};
use waybill_core::{QueueId, Time};

use crate::commit::Submission;
use crate::{Engine, Error};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionRecord {
    pub time: Time,
    pub by: SmolStr,
    pub action: SmolStr,
    /// What it was aimed at. Never a body, nor the value of a sensitive property.
    pub details: serde_json::Map<String, serde_json::Value>,
    /// The answer's HTTP status. None if it has not ended, or was cut off.
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
}

/// An action that is on record, and has yet to be told its outcome.
pub struct Begun {
    number: u64,
    record: ActionRecord,
}

fn key(text: SmolStr) -> RowKey {
    RowKey { space: Space::Actions, queue: QueueId(0), key: text }
}

impl Engine {
    /// Returns once the record is on disk, so nothing is done or read without one.
    pub fn begin_action(
        &self,
        by: &str,
        action: &str,
        details: serde_json::Map<String, serde_json::Value>,
    ) -> Result<Begun, Error> {
        let (time, by, action) = (self.shared.now(), by.into(), action.into());
        let record = ActionRecord { time, by, action, details, status: None, count: None };
        let begun = Begun { number: self.shared.ids.number()?, record };
        self.shared.commit_unguarded(self.recording(&begun))?;
        Ok(begun)
    }

    /// It does not block: the outcome rides the next commit.
    pub fn end_action(&self, mut begun: Begun, status: u16, count: Option<u64>) {
        (begun.record.status, begun.record.count) = (Some(status), count);
        self.shared.submit(Submission::from(self.recording(&begun)).lazily());
    }

    /// Newest first.
    pub fn actions(&self, limit: usize) -> Result<Vec<ActionRecord>, Error> {
        self.settle()?;
        let rows = self.shared.scanner.rows(&key(SmolStr::default()), limit)?;
        let records = rows.iter().map(|(_, row)| serde_json::from_slice(&row.value));
        let damaged = |error| StoreError::Damaged(format!("the record of an action: {error}"));
        Ok(records.collect::<Result<_, _>>().map_err(damaged)?)
    }

    fn recording(&self, Begun { number, record }: &Begun) -> Transaction {
        let row = Some(Row {
            version: *number,
            value: serde_json::to_vec(record).expect("a record is plain data").into(),
            retired: Some(self.shared.uptime() + self.shared.plan().history.keep),
        });
        // The keys count down, so that the newest is read first.
        let key = key(format_smolstr!("{:016x}", !number));
        Transaction { guards: Vec::new(), changes: vec![Change::Row { key, row }] }
    }
}

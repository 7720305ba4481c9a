//! What the store keeps for an instance besides its item.
//!
//! Every change to these rows also changes the instance's item. So whoever reads the item first and the rows
//! after it needs no other guard.

use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};
use waybill_core::store::{Change, Reader, Result, Row, RowKey, Space, StoreError};
use waybill_core::{ItemId, Message, QueueId, ReplyTo, Time};

use super::journal::Entry;
use crate::publish::Draft;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The hash of the script that it keeps to. None before its first turn.
    pub script: Option<u128>,
    /// The hash of its correlation values.
    pub key: Option<u128>,
    pub started: Time,
    pub journal: Vec<Entry>,
    /// Its last turn ended in a suspension, and not at a wait.
    pub halted: bool,
    pub takes_message: bool,
    /// The script's file and line at the end of its last turn.
    pub place: Option<(String, u64)>,
    /// The key of the message that `continueAs` gave it in place of its first.
    pub continued: Option<u64>,
    /// How many times in a row it has continued without waiting for anything.
    pub restless_rounds: u32,
    /// The keys of the messages that the journal refers to, from number 1.
    pub held: Vec<u64>,
    /// The operations whose answers are still to come.
    pub asked: Vec<u64>,
    /// Who waits for a reply, longest first.
    pub callers: Vec<ReplyTo>,
    /// Those of every message that it has read, since what it sends may quote any of them.
    pub certificates: Vec<SmolStr>,
    /// Those of the last message that it received. Answers and timers add none.
    pub hops: u32,
}

pub(super) fn row_key(queue: QueueId, key: SmolStr) -> RowKey {
    RowKey { space: Space::Orchestration, queue, key }
}

fn record_key(instance: ItemId) -> RowKey {
    row_key(instance.first_queue(), format_smolstr!("i{:016x}", instance.0))
}

/// Its row names the instance that these values lead to.
pub(super) fn correlation_key(queue: QueueId, key: u128) -> RowKey {
    row_key(queue, format_smolstr!("c{key:032x}"))
}

pub(super) fn script_key(queue: QueueId, hash: u128) -> RowKey {
    row_key(queue, format_smolstr!("s{hash:032x}"))
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("it is plain data")
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| StoreError::Damaged(format!("an instance's record: {error}")))
}

impl Record {
    pub fn read(store: &dyn Reader, instance: ItemId) -> Result<Record> {
        let missing = || StoreError::Damaged("an instance's record is missing".into());
        decode(&store.row(&record_key(instance))?.ok_or_else(missing)?.value)
    }

    /// Notes what follows from the script's having been given this message.
    pub(super) fn note(&mut self, message: &Message) {
        self.callers.extend(message.reply_to.filter(|to| matches!(to, ReplyTo::Caller { .. })));
        for certificate in &message.identity.certificates {
            if !self.certificates.contains(certificate) {
                self.certificates.push(certificate.clone());
            }
        }
    }

    pub(super) fn releases(&self) -> impl Iterator<Item = Change> {
        self.held.iter().copied().chain(self.continued).map(Change::ReleaseMessage)
    }
}

impl Draft<'_> {
    pub(super) fn put_row(&mut self, key: RowKey, value: Vec<u8>) -> Result<()> {
        let row = Row { version: self.shared.ids.number()?, value: value.into(), retired: None };
        self.transaction.changes.push(Change::Row { key, row: Some(row) });
        Ok(())
    }

    pub(super) fn remove_row(&mut self, key: RowKey) {
        self.transaction.changes.push(Change::Row { key, row: None });
    }

    pub(super) fn save_record(&mut self, instance: ItemId, record: &Record) -> Result<()> {
        self.put_row(record_key(instance), encode(record))
    }

    pub(super) fn remove_record(&mut self, instance: ItemId, record: &Record) {
        self.remove_row(record_key(instance));
        self.transaction.changes.extend(record.releases());
    }
}

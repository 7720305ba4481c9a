//! The stored form of everything: a checksum, a format byte, a postcard value, and any raw bytes after it.

pub mod message;
pub mod stage;

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use waybill_core::store::{Result, Row, RowKey, StoreError};
use waybill_core::{Item, ItemId, Place, QueueId};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const FORMAT: u8 = 1;
const CHECKSUM_BYTES: usize = 8;

/// Where a record is kept. It goes into the checksum, so a sound record in the wrong place is damage too.
#[derive(Clone, Copy)]
pub enum Address<'a> {
    Message(u64),
    Line(QueueId, u64),
    Aside(ItemId),
    History(ItemId),
    Row(&'a RowKey),
    Log(u64),
    Stage(u64),
}

impl Address<'_> {
    fn checksum(self, content: &[u8]) -> [u8; CHECKSUM_BYTES] {
        let (sort, queue, key) = match self {
            Address::Message(key) => (0, 0, key),
            Address::Line(queue, position) => (1, queue.0, position),
            Address::Aside(id) => (2, 0, id.0),
            Address::History(id) => (3, 0, id.0),
            Address::Row(row) => {
                (4, row.queue.0, xxh3_64_with_seed(row.key.as_bytes(), row.space as u64))
            }
            Address::Log(number) => (5, 0, number),
            Address::Stage(stage) => (6, 0, stage),
        };
        let address = xxh3_64_with_seed(&key.to_le_bytes(), (sort << 16) | u64::from(queue));
        (xxh3_64(content) ^ address).to_le_bytes()
    }

    fn damaged(self, how: &str) -> StoreError {
        StoreError::Damaged(format!("{self} {how}"))
    }
}

impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Address::Message(key) => write!(f, "message {key}"),
            Address::Line(queue, position) => {
                write!(f, "the item at position {position} of queue {}", queue.0)
            }
            Address::Aside(id) => write!(f, "item {id}"),
            Address::History(id) => write!(f, "the history of item {id}"),
            // A row's key may be a user's value.
            Address::Row(row) => write!(f, "a row of {:?} in queue {}", row.space, row.queue.0),
            Address::Log(number) => write!(f, "log entry {number}"),
            Address::Stage(stage) => write!(f, "a part of stage {stage}"),
        }
    }
}

/// Makes records in one buffer, each lasting until the next.
#[derive(Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    fn seal(&mut self, address: Address, value: &impl Serialize, raw: &[&[u8]]) -> &[u8] {
        let buffer = &mut self.0;
        buffer.clear();
        buffer.extend_from_slice(&[0; CHECKSUM_BYTES]);
        buffer.push(FORMAT);
        postcard::to_io(value, &mut *buffer).expect("stored types have a postcard form");
        raw.iter().for_each(|bytes| buffer.extend_from_slice(bytes));
        let (checksum, content) = buffer.split_at_mut(CHECKSUM_BYTES);
        checksum.copy_from_slice(&address.checksum(content));
        buffer
    }

    pub fn item(&mut self, item: &Item) -> &[u8] {
        let address = match item.place {
            Place::Line(position) => Address::Line(item.queue, position),
            Place::Aside => Address::Aside(item.id),
            Place::History => Address::History(item.id),
        };
        self.seal(address, item, &[])
    }

    pub fn row(&mut self, key: &RowKey, row: &Row) -> &[u8] {
        self.seal(Address::Row(key), &(row.version, row.retired), &[&row.value])
    }

    pub fn log_entry(&mut self, number: u64, entry: &[u8]) -> &[u8] {
        self.seal(Address::Log(number), &(), &[entry])
    }
}

fn unseal<'a, T: Deserialize<'a>>(address: Address, record: &'a [u8]) -> Result<(T, &'a [u8])> {
    let (_, content) = record
        .split_first_chunk()
        .filter(|(checksum, content)| **checksum == address.checksum(content))
        .ok_or_else(|| address.damaged("does not match its checksum"))?;
    content
        .strip_prefix(&[FORMAT])
        .and_then(|value| postcard::take_from_bytes(value).ok())
        .ok_or_else(|| address.damaged("is in a format that this version cannot read"))
}

pub fn item(address: Address, record: &[u8]) -> Result<Item> {
    let (mut item, _) = unseal::<Item>(address, record)?;
    item.place = match address {
        Address::Line(_, position) => Place::Line(position),
        Address::History(_) => Place::History,
        _ => Place::Aside,
    };
    Ok(item)
}

pub fn row(key: &RowKey, record: &[u8]) -> Result<Row> {
    let ((version, retired), value) = unseal(Address::Row(key), record)?;
    Ok(Row { version, retired, value: Bytes::copy_from_slice(value) })
}

pub fn log_entry(number: u64, record: &[u8]) -> Result<Bytes> {
    unseal(Address::Log(number), record).map(|((), entry)| Bytes::copy_from_slice(entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flipped_bit_and_every_cut_is_noticed() {
        let record = Encoder::default().log_entry(7, b"an entry").to_vec();
        assert_eq!(log_entry(7, &record).unwrap(), "an entry");
        for bit in 0..record.len() * 8 {
            let mut flipped = record.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(log_entry(7, &flipped).is_err());
            assert!(log_entry(7, &record[..bit / 8]).is_err());
        }
    }

    #[test]
    fn a_sound_record_at_another_address_is_damaged() {
        let stored = Item { place: Place::Line(5), ..Item::default() };
        let record = Encoder::default().item(&stored).to_vec();
        assert_eq!(item(Address::Line(QueueId(0), 5), &record).unwrap(), stored);
        for address in
            [Address::Line(QueueId(0), 4), Address::Line(QueueId(1), 5), Address::Aside(ItemId(5))]
        {
            assert!(item(address, &record).is_err());
        }
    }
}

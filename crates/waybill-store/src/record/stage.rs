//! The record of changes that wait for their stage to be published or discarded.

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use waybill_core::store::{Change, Result, StoreError};
use waybill_core::{Item, Place, Uptime};

use super::{Address, Encoder, unseal};

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "the large one is also the commonest")]
pub enum Parked<'a> {
    /// Already stored, and to be released if the stage is discarded.
    Message {
        key: u64,
        holders: u32,
    },
    Item(#[serde(with = "StoredPlace")] Place, Cow<'a, Item>),
    Log(Uptime, Bytes),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Place")]
enum StoredPlace {
    Line(u64),
    Aside,
    History,
}

impl<'a> Parked<'a> {
    pub fn new(change: &'a Change) -> Result<Self> {
        match change {
            Change::PutMessage { message, holders } => {
                Ok(Parked::Message { key: message.id.key(), holders: *holders })
            }
            Change::Item { from: None, to: Some(item) } => {
                Ok(Parked::Item(item.place, Cow::Borrowed(item)))
            }
            Change::Log { retired, entry } => Ok(Parked::Log(*retired, entry.clone())),
            _ => Err(StoreError::Damaged(
                "a stage takes only new messages, new items and log entries".into(),
            )),
        }
    }
}

impl Encoder {
    pub fn stage(&mut self, stage: u64, parked: &[Parked]) -> &[u8] {
        self.seal(Address::Stage(stage), &parked, &[])
    }
}

pub fn decode(stage: u64, record: &[u8]) -> Result<Vec<Parked<'static>>> {
    unseal(Address::Stage(stage), record).map(|(parked, _)| parked)
}

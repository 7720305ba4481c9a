//! The engine's own records, kept as JSON in the store's rows.

use serde::Serialize;
use serde::de::DeserializeOwned;
use smol_str::SmolStr;
use waybill_core::store::{Change, Reader, Result, Row, RowKey, Space, StoreError};
use waybill_core::{QueueId, Uptime};

const PAGE: usize = 256;

/// Records of one type, by a number.
#[derive(Clone, Copy)]
pub(crate) struct Records {
    pub space: Space,
    /// Tells apart the types that share a space.
    pub part: u16,
}

impl Records {
    fn key(self, key: SmolStr) -> RowKey {
        RowKey { space: self.space, queue: QueueId(self.part), key }
    }

    fn numbered(self, number: u64) -> RowKey {
        self.key(smol_str::format_smolstr!("{number:016x}"))
    }

    pub fn put(self, number: u64, record: &impl Serialize, until: Option<Uptime>) -> Change {
        let value = serde_json::to_vec(record).expect("a record is plain data").into();
        let row = Row { version: number, value, retired: until };
        Change::Row { key: self.numbered(number), row: Some(row) }
    }

    pub fn remove(self, number: u64) -> Change {
        Change::Row { key: self.numbered(number), row: None }
    }

    pub fn get<T: DeserializeOwned>(self, store: &dyn Reader, number: u64) -> Result<Option<T>> {
        store.row(&self.numbered(number))?.map(|row| self.decode(&row)).transpose()
    }

    /// In order of number.
    pub fn all<T: DeserializeOwned>(self, store: &dyn Reader) -> Result<Vec<T>> {
        let (mut records, mut after) = (Vec::new(), Some(self.key(SmolStr::default())));
        while let Some(key) = after.take() {
            for (key, row) in store.rows(&key, PAGE)? {
                records.push(self.decode(&row)?);
                after = Some(key);
            }
        }
        Ok(records)
    }

    fn decode<T: DeserializeOwned>(self, row: &Row) -> Result<T> {
        serde_json::from_slice(&row.value)
            .map_err(|error| StoreError::Damaged(format!("a row of {:?}: {error}", self.space)))
    }
}

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use waybill_core::MessageId;
use waybill_core::store::{Result, Store};

/// Each block costs a sync, and a restart skips what is left of one.
const BLOCK: u64 = 100_000;

/// Numbers that this store never gives twice: message keys, stages and the versions of rows.
pub(crate) struct Ids {
    store: Arc<dyn Store>,
    salt: u64,
    keys: Mutex<Range<u64>>,
}

impl Ids {
    pub fn new(store: Arc<dyn Store>) -> Result<Self> {
        let keys = Mutex::new(store.reserve_keys(BLOCK)?);
        Ok(Ids { store, salt: uuid::Uuid::new_v4().as_u64_pair().0, keys })
    }

    pub fn number(&self) -> Result<u64> {
        let mut keys = self.keys.lock();
        loop {
            match keys.next() {
                Some(key) => return Ok(key),
                None => *keys = self.store.reserve_keys(BLOCK)?,
            }
        }
    }

    pub fn message(&self) -> Result<MessageId> {
        Ok(MessageId::new(self.salt, self.number()?))
    }
}

//! The guarded row that keeps a message from being taken twice.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::format_smolstr;
use waybill_core::store::{Change, Guard, Row, RowKey, Space, StoreError, Transaction};
use waybill_core::{Accepted, Identity, Once, QueueId, Refusal};

use crate::commit::refusal;
use crate::shared::Shared;

pub(super) const KEY_LIFETIME: Duration = Duration::from_hours(24);

pub(super) struct Memo {
    key: RowKey,
    fingerprint: u128,
    version: Option<u64>,
    /// What is known of this very message.
    pub seen: Option<Seen>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Seen {
    /// This many tries at it have begun, and none has ended.
    Begun(u8),
    Taken(Accepted),
}

pub(super) fn receipt_key(queue: QueueId, location: &str, key: &str) -> RowKey {
    RowKey { space: Space::Receipts, queue, key: format_smolstr!("{location}/{key}") }
}

impl Memo {
    /// `entrance` is the location or component. Until [`Memo::read`], it assumes that the message is new.
    pub fn new(once: &Once, queue: QueueId, entrance: &str, identity: &Identity) -> Memo {
        let (key, fingerprint) = match once {
            Once::Receipt { key, fingerprint } => (receipt_key(queue, entrance, key), *fingerprint),
            Once::IdempotencyKey { key, fingerprint } => {
                let key = format_smolstr!(
                    "{entrance}/{}/{key}",
                    identity.caller.as_deref().unwrap_or_default()
                );
                (RowKey { space: Space::IdempotencyKeys, queue, key }, *fingerprint)
            }
        };
        Memo { key, fingerprint, version: None, seen: None }
    }

    pub fn is_receipt(&self) -> bool {
        self.key.space == Space::Receipts
    }

    /// Gives the first answer, if there was one.
    pub async fn read(&mut self, shared: &Arc<Shared>) -> Result<Option<Accepted>, Refusal> {
        let (scanner, key) = (shared.scanner.clone(), self.key.clone());
        let row = super::door::blocking(move || scanner.row(&key)).await?;
        self.version = row.as_ref().map(|row| row.version);
        let stored = row.map(|row| postcard::from_bytes::<(u128, Seen)>(&row.value)).transpose();
        let stored =
            stored.map_err(|error| refusal(StoreError::Damaged(format!("a receipt: {error}"))))?;
        self.seen = stored
            .filter(|(fingerprint, _)| *fingerprint == self.fingerprint)
            .map(|(_, seen)| seen);
        match self.seen {
            Some(Seen::Taken(accepted)) => Ok(Some(accepted)),
            None if stored.is_some() && !self.is_receipt() => Err(Refusal::KeyReused),
            _ => Ok(None),
        }
    }

    /// Adds the row's change to a transaction. If that does not commit, read again.
    pub fn write(
        &mut self,
        shared: &Shared,
        transaction: &mut Transaction,
        seen: Option<Seen>,
    ) -> Result<(), Refusal> {
        let version = shared.ids.number().map_err(refusal)?;
        let row = seen.map(|seen| Row {
            version,
            value: postcard::to_stdvec(&(self.fingerprint, seen))
                .expect("a memo is plain data")
                .into(),
            retired: (!self.is_receipt()).then(|| shared.uptime() + KEY_LIFETIME),
        });
        transaction.guards.push(Guard { key: self.key.clone(), version: self.version });
        self.version = row.as_ref().map(|row| row.version);
        transaction.changes.push(Change::Row { key: self.key.clone(), row });
        Ok(())
    }
}

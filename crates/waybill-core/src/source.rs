use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Body, BodyWriter, BoxFuture, Context, Failure, Identity, MessageId};

/// A transport that fetches messages. It acknowledges one only after [`Intake::submit`] has accepted it.
pub trait Source: Send + Sync {
    /// The location's URI, with no credentials.
    fn address(&self) -> String;
    fn adapter(&self) -> &'static str;
    /// Runs until the future is dropped.
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, ()>;
}

/// A receive location, as its source sees it.
pub trait Intake: Send + Sync {
    /// Resolves once the outcome is on disk. Arrivals submitted together share a sync.
    fn submit(&self, arrival: Arrival) -> BoxFuture<'_, Result<Accepted, Refusal>>;
    /// Refuses when `size` more bytes would eat into the disk's reserve.
    fn body_writer(&self, size: u64) -> Result<BodyWriter, Refusal>;
    /// The keys of the receipts that have not been released.
    fn receipts(&self) -> BoxFuture<'_, Result<Vec<String>, Refusal>>;
    /// Says that the source can never offer this key's message again. It rides a later commit.
    fn release(&self, receipt: &str);
    /// Reports whether the source can be reached. Only a change raises an event.
    fn health(&self, fault: Option<String>);
}

#[derive(Clone, Debug, Default)]
pub struct Arrival {
    pub body: Body,
    /// The adapter's own properties. Never credentials.
    pub context: Context,
    pub identity: Identity,
    pub once: Option<Once>,
}

/// Keeps a message that is offered twice from being taken twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Once {
    /// Kept until released. The same key with another fingerprint is a new message.
    Receipt { key: String, fingerprint: u128 },
    /// Kept for a day. The same key with another fingerprint is refused.
    IdempotencyKey { key: String, fingerprint: u128 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    /// The message's id; where the pipeline made several documents, their interchange's.
    pub id: MessageId,
    pub status: Status,
    pub documents: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Published,
    Suspended,
    RoutedAsError,
    Partial,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// It failed at a location with `on_failure: refuse`. Nothing was stored.
    #[error("{0}")]
    Failed(Box<Failure>),
    /// The caller may not do this. Nothing was stored.
    #[error("{0}")]
    Denied(String),
    /// It is not a call list. Nothing was stored.
    #[error("{0}")]
    Malformed(String),
    #[error("this Idempotency-Key was already used with another body")]
    KeyReused,
    /// Nothing was stored. Try again later.
    #[error("{0}")]
    Unavailable(String),
    #[error("the outcome is unknown: {0}")]
    Unknown(String),
}

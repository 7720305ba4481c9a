use std::sync::Arc;

use bytes::Bytes;

use crate::{BoxFuture, Failure, ItemId, Message};

/// How much of a destination's answer is read.
pub const MAX_RESPONSE: usize = 64 << 10;

/// A transport that takes messages. It moves bytes and classifies failures; it never sleeps, retries or routes.
pub trait Destination: Send + Sync {
    /// Its URI, with templates unexpanded and no credentials.
    fn address(&self) -> String;
    fn adapter(&self) -> &'static str;
    /// Success means that the destination has the message for good. Must end within a time limit of its own.
    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, Result<Delivered, Failure>>;
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub item: ItemId,
    pub message: Arc<Message>,
    /// Counts from 1, across resumes.
    pub attempt: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Delivered {
    /// The start of the destination's answer, up to [`MAX_RESPONSE`].
    pub response: Bytes,
}

impl Delivery {
    /// The same for every attempt, until the message is edited.
    pub fn idempotency_key(&self) -> String {
        format!("{}.{}.{}", self.message.id, self.item.first_queue().0, self.message.revision)
    }
}

use std::sync::Arc;

use crate::{Blobs, Body, BoxFuture, Context, Failure, ItemId, Message};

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

#[derive(Clone)]
pub struct Delivery {
    pub item: ItemId,
    pub message: Arc<Message>,
    /// Counts from 1, across resumes.
    pub attempt: u32,
    /// Set on a two-way port, where the whole answer is a message.
    pub responses: Option<Responses>,
}

#[derive(Clone)]
pub struct Responses {
    /// For a [`crate::BodyWriter`].
    pub blobs: Arc<dyn Blobs>,
    /// A larger answer is a permanent failure.
    pub max_size: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Delivered {
    /// The destination's answer: whole on a two-way port, and otherwise up to [`MAX_RESPONSE`].
    pub response: Body,
    /// The adapter's own properties for it, on a two-way port.
    pub context: Context,
}

impl Delivery {
    /// The same for every attempt, until the message is edited.
    pub fn idempotency_key(&self) -> String {
        format!("{}.{}.{}", self.message.id, self.item.first_queue().0, self.message.revision)
    }
}

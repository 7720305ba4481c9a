use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Body, Context, MessageId, Time};

/// Stored once, however many subscribers get it. What becomes of it is in their items.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub id: MessageId,
    pub origin: Origin,
    pub received: Time,
    pub context: Context,
    pub body: Body,
    /// The bytes as received, where a pipeline or an operator has since changed a failed message.
    pub original: Option<Body>,
    /// How many times an operator has edited it.
    pub revision: u32,
    pub identity: Identity,
    /// How many messages led to this one. It stops loops.
    pub hops: u32,
    /// The request that waits for an answer to this message.
    pub reply_to: Option<MessageId>,
    /// When that request's caller stops waiting.
    pub deadline: Option<Time>,
}

/// Kept outside the context, where no sender could forge it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    #[default]
    Ordinary,
    /// Never wrapped in another error message.
    ErrorReport,
    /// Its failures raise no events.
    Event,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Who sent it, where the sender proved that.
    pub caller: Option<SmolStr>,
    /// The certificate that it arrived encrypted to.
    pub certificate: Option<SmolStr>,
}

impl Message {
    /// A message that this one gave rise to: the same identity, one hop further.
    pub fn derive(&self, id: MessageId, now: Time, context: Context, body: Body) -> Message {
        Message {
            id,
            received: now,
            context,
            body,
            identity: self.identity.clone(),
            hops: self.hops.saturating_add(1),
            ..Message::default()
        }
    }
}

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Body, Context, ItemId, MessageId, QueueId, Repairs, ResumePoint, Time};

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
    pub repairs: Option<Box<Repairs>>,
    /// How far along its way in the body has come. None if it came through no pipeline.
    pub reached: Option<ResumePoint>,
    pub identity: Identity,
    /// How many messages led to this one. It stops loops.
    pub hops: u32,
    /// Who waits to hear what became of it.
    pub reply_to: Option<ReplyTo>,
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
    /// An ACK or NACK. It is never acknowledged itself, and is dropped if nobody takes it.
    Acknowledgement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReplyTo {
    /// The caller of a two-way receive port. `remembered` keeps the answer for a repeat of its idempotency key.
    Caller { port: QueueId, request: MessageId, remembered: bool },
    /// An orchestration's instance, which knows the request or notified send by this number.
    Instance { instance: ItemId, operation: u64 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The party or user that the transport authenticated.
    pub caller: Option<SmolStr>,
    /// The SHA-1 thumbprint of the certificate that signed it, in upper-case hex, once verified.
    pub signer: Option<SmolStr>,
    /// What `resolve_party` made of those two.
    pub party: Option<SmolStr>,
    /// The grants that a subscriber or user needs in order to get its body.
    pub certificates: Vec<SmolStr>,
}

impl Identity {
    /// The resolved party, or else the initial one.
    pub fn sender(&self) -> Option<&SmolStr> {
        self.party.as_ref().or(self.caller.as_ref())
    }

    pub fn is_open_to(&self, granted: &[SmolStr]) -> bool {
        self.certificates.iter().all(|needed| granted.contains(needed))
    }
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

//! A message's record: its head, then its inline body and inline original as they are.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use waybill_core::store::Result;
use waybill_core::{
    Blob, Body, Context, Identity, Message, MessageId, Origin, Repairs, ReplyTo, ResumePoint, Time,
};

use super::{Address, Encoder, unseal};

/// All that a message keeps of a large body.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BlobRef {
    pub id: u128,
    pub size: u64,
    pub checksum: u128,
}

#[derive(Serialize, Deserialize)]
enum BodyRef {
    Inline { size: usize },
    Blob(BlobRef),
}

#[derive(Serialize, Deserialize)]
struct Head<'a> {
    id: MessageId,
    origin: Origin,
    received: Time,
    context: Cow<'a, Context>,
    body: BodyRef,
    original: Option<BodyRef>,
    revision: u32,
    repairs: Cow<'a, Option<Box<Repairs>>>,
    reached: Option<ResumePoint>,
    identity: Cow<'a, Identity>,
    hops: u32,
    reply_to: Option<ReplyTo>,
    deadline: Option<Time>,
}

fn split(body: &Body) -> (BodyRef, &[u8]) {
    match body {
        Body::Inline(bytes) => (BodyRef::Inline { size: bytes.len() }, bytes),
        Body::Blob(blob) => {
            let blob = BlobRef { id: blob.id(), size: blob.size(), checksum: blob.checksum() };
            (BodyRef::Blob(blob), &[])
        }
    }
}

impl Encoder {
    pub fn message(&mut self, message: &Message) -> &[u8] {
        let (body, body_bytes) = split(&message.body);
        let (original, original_bytes) = message.original.as_ref().map(split).unzip();
        let head = Head {
            id: message.id,
            origin: message.origin,
            received: message.received,
            context: Cow::Borrowed(&message.context),
            body,
            original,
            revision: message.revision,
            repairs: Cow::Borrowed(&message.repairs),
            reached: message.reached,
            identity: Cow::Borrowed(&message.identity),
            hops: message.hops,
            reply_to: message.reply_to,
            deadline: message.deadline,
        };
        let raw = [body_bytes, original_bytes.unwrap_or_default()];
        self.seal(Address::Message(message.id.key()), &head, &raw)
    }
}

/// Inline bodies share `record`'s memory.
pub fn decode(
    key: u64,
    record: &Bytes,
    blob: impl Fn(BlobRef) -> Arc<dyn Blob>,
) -> Result<Message> {
    let address = Address::Message(key);
    let (head, mut raw) = unseal::<Head>(address, record)?;
    let mut body = |body| match body {
        BodyRef::Blob(stored) => Ok(Body::Blob(blob(stored))),
        BodyRef::Inline { size } => raw
            .split_off(..size)
            .map(|bytes| Body::Inline(record.slice_ref(bytes)))
            .ok_or_else(|| address.damaged("is shorter than its body")),
    };
    Ok(Message {
        id: head.id,
        origin: head.origin,
        received: head.received,
        context: head.context.into_owned(),
        body: body(head.body)?,
        original: head.original.map(body).transpose()?,
        revision: head.revision,
        repairs: head.repairs.into_owned(),
        reached: head.reached,
        identity: head.identity.into_owned(),
        hops: head.hops,
        reply_to: head.reply_to,
        deadline: head.deadline,
    })
}

pub fn context(key: u64, record: &[u8]) -> Result<Context> {
    unseal::<Head>(Address::Message(key), record).map(|(head, _)| head.context.into_owned())
}

/// The blobs that a message refers to, once for each reference.
pub fn blobs(message: &Message) -> impl Iterator<Item = &Arc<dyn Blob>> {
    std::iter::once(&message.body).chain(&message.original).filter_map(|body| match body {
        Body::Blob(blob) => Some(blob),
        Body::Inline(_) => None,
    })
}

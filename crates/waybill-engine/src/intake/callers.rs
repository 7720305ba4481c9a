//! The callers of two-way ports who are waiting for their answers.

use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, ToSmolStr};
use tokio::sync::oneshot;
use waybill_core::store::{Change, Reader, Result, Row, RowKey, Space, StoreError};
use waybill_core::{Body, Message, MessageId, QueueId, names};

use super::once::KEY_LIFETIME;
use crate::shared::Shared;

#[derive(Clone, Debug)]
pub struct Answer {
    /// The request could not be sent, or its response failed, and the body is a SOAP fault.
    pub is_nack: bool,
    pub content_type: Option<SmolStr>,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
struct Remembered(bool, Option<SmolStr>, Bytes);

/// Repeats of one idempotency key wait together.
#[derive(Default)]
pub(crate) struct Callers(Mutex<HashMap<MessageId, Vec<oneshot::Sender<Answer>>>>);

/// Stops waiting when dropped.
pub(super) struct Wait<'a> {
    callers: &'a Callers,
    request: MessageId,
    answer: oneshot::Receiver<Answer>,
}

fn row_key(request: MessageId) -> RowKey {
    RowKey { space: Space::Answers, queue: QueueId(0), key: request.to_smolstr() }
}

impl Answer {
    pub(crate) fn response(message: &Message) -> Self {
        let content_type = message.context.text(&names::HTTP_CONTENT_TYPE).map(SmolStr::from);
        Answer { is_nack: false, content_type, body: message.body.clone() }
    }

    pub(crate) fn nack(message: &Message) -> Self {
        Answer { is_nack: true, ..Answer::response(message) }
    }

    /// The row that keeps it for a repeated request. One that is large enough to be a blob is not kept.
    pub(crate) fn remembering(
        &self,
        shared: &Shared,
        request: MessageId,
    ) -> Result<Option<Change>> {
        let Body::Inline(bytes) = &self.body else { return Ok(None) };
        let value = postcard::to_stdvec(&Remembered(
            self.is_nack,
            self.content_type.clone(),
            bytes.clone(),
        ));
        let value = value.expect("an answer is plain data").into();
        let row = Row {
            version: shared.ids.number()?,
            value,
            retired: Some(shared.uptime() + KEY_LIFETIME),
        };
        Ok(Some(Change::Row { key: row_key(request), row: Some(row) }))
    }

    pub(crate) fn recall(store: &dyn Reader, request: MessageId) -> Result<Option<Answer>> {
        let Some(row) = store.row(&row_key(request))? else { return Ok(None) };
        let Remembered(is_nack, content_type, bytes) = postcard::from_bytes(&row.value)
            .map_err(|error| StoreError::Damaged(format!("a kept answer: {error}")))?;
        Ok(Some(Answer { is_nack, content_type, body: bytes.into() }))
    }
}

impl Callers {
    pub(super) fn wait(&self, request: MessageId) -> Wait<'_> {
        let (sender, answer) = oneshot::channel();
        self.0.lock().entry(request).or_default().push(sender);
        Wait { callers: self, request, answer }
    }

    /// At shutdown: each is told that no answer came.
    pub fn dismiss_all(&self) {
        self.0.lock().clear();
    }

    pub fn is_waiting(&self, request: MessageId) -> bool {
        self.0.lock().contains_key(&request)
    }

    /// False if nobody was waiting.
    pub fn answer(&self, request: MessageId, answer: &Answer) -> bool {
        let waiting = self.0.lock().remove(&request).unwrap_or_default();
        waiting.into_iter().filter_map(|caller| caller.send(answer.clone()).ok()).count() > 0
    }
}

impl Wait<'_> {
    pub async fn up_to(mut self, timeout: Duration) -> Option<Answer> {
        if let Ok(answer) = tokio::time::timeout(timeout, &mut self.answer).await {
            return answer.ok();
        }
        // An answer that was handed over at the last moment counts as delivered, so it must be used.
        self.answer.close();
        self.answer.try_recv().ok()
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.answer.close();
        let mut callers = self.callers.0.lock();
        if let Some(waiting) = callers.get_mut(&self.request) {
            waiting.retain(|caller| !caller.is_closed());
            if waiting.is_empty() {
                callers.remove(&self.request);
            }
        }
    }
}

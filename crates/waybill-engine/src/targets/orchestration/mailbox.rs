//! Messages that have reached an instance before it asks for them. Each is an open item, and a row keeps its place.

use std::sync::Arc;

use smol_str::{SmolStr, format_smolstr};
use waybill_core::store::{Reader, Result, RowKey};
use waybill_core::{Item, ItemId, Message, QueueId, ReplyTo, State, Time};

use super::record::{decode, encode, row_key};
use crate::publish::Draft;

#[derive(Clone)]
pub(super) struct Letter {
    pub item: Item,
    pub message: Arc<Message>,
}

pub(super) struct Mailbox {
    queue: QueueId,
    prefix: SmolStr,
    /// The last row read. None once there are no more.
    after: Option<RowKey>,
    head: Option<(RowKey, Letter)>,
    /// The message whose arrival caused this turn. It comes after all that are stored.
    arrival: Option<Letter>,
    used_rows: Vec<RowKey>,
    damaged: Vec<Item>,
}

pub(super) struct Mailboxes {
    /// Responses, ACKs and NACKs.
    pub answers: Mailbox,
    /// This one belongs to the correlation values, so what one instance leaves unread is there for the next.
    pub correlated: Mailbox,
}

impl Letter {
    /// The instance and the operation that it answers.
    pub fn answers(&self) -> Option<(ItemId, u64)> {
        match self.message.reply_to? {
            ReplyTo::Instance { instance, operation } => Some((instance, operation)),
            ReplyTo::Caller { .. } => None,
        }
    }
}

impl Mailboxes {
    /// An instance that is not stored yet has nothing in them.
    pub fn new(
        instance: ItemId,
        key: Option<u128>,
        is_stored: bool,
        arrival: Option<Letter>,
    ) -> Self {
        let open = |prefix: SmolStr, has_rows: bool| Mailbox {
            queue: instance.first_queue(),
            after: has_rows.then(|| row_key(instance.first_queue(), prefix.clone())),
            prefix,
            head: None,
            arrival: None,
            used_rows: Vec::new(),
            damaged: Vec::new(),
        };
        let mut answers = open(format_smolstr!("a{:016x}", instance.0), is_stored);
        let prefix = key.map(|key| format_smolstr!("m{key:032x}")).unwrap_or_default();
        let mut correlated = open(prefix, is_stored && key.is_some());
        let is_answer = arrival.as_ref().and_then(Letter::answers).is_some();
        (if is_answer { &mut answers } else { &mut correlated }).arrival = arrival;
        Mailboxes { answers, correlated }
    }

    pub fn save(self, draft: &mut Draft) -> Result<()> {
        self.answers.save(draft)?;
        self.correlated.save(draft)
    }
}

impl Mailbox {
    pub fn peek(&mut self, store: &dyn Reader) -> Result<Option<&Letter>> {
        while self.head.is_none()
            && let Some(after) = self.after.take()
            && let Some((key, row)) =
                store.rows(&after, 1)?.pop().filter(|(key, _)| key.key.starts_with(&*self.prefix))
        {
            self.after = Some(key.clone());
            // An operator may have terminated it.
            if let Some(item) = store.item(decode(&row.value)?)?.filter(Item::awaits_turn) {
                match store.messages(&[item.message.key()])?.pop() {
                    Some(Ok(Some(message))) => {
                        self.head = Some((key, Letter { item, message: Arc::new(message) }));
                        break;
                    }
                    _ => self.damaged.push(item),
                }
            }
            self.used_rows.push(key);
        }
        Ok(self.head.as_ref().map(|(_, letter)| letter).or(self.arrival.as_ref()))
    }

    pub fn take(&mut self, store: &dyn Reader) -> Result<Option<Letter>> {
        self.peek(store)?;
        let Some((key, letter)) = self.head.take() else { return Ok(self.arrival.take()) };
        self.used_rows.push(key);
        Ok(Some(letter))
    }

    fn save(self, draft: &mut Draft) -> Result<()> {
        self.used_rows.into_iter().for_each(|key| draft.remove_row(key));
        for item in self.damaged {
            draft.suspend_damaged(item, "its message can no longer be read")?;
        }
        let Some(Letter { mut item, .. }) = self.arrival else { return Ok(()) };
        let (from, place) = (item.slot(), draft.shared.ids.number()?);
        // With no resume point it no longer holds up its key, so later messages can follow it in.
        item.resume = None;
        item.set_aside(State::Waiting, Time::NEVER);
        draft.put_row(
            row_key(self.queue, format_smolstr!("{}{place:016x}", self.prefix)),
            encode(&item.id),
        )?;
        draft.transaction.update(from, item);
        Ok(())
    }
}

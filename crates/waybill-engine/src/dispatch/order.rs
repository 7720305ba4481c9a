//! Ordered delivery: one item of a key at a time.
//!
//! While a key's head is in the line, its followers wait in memory and nothing is written for them. Once the head
//! leaves the line, to wait or be suspended, it takes a ticket, a row in the store, and each follower is set aside
//! with a ticket of its own. So a blocked key costs disk only, and holds up no other.

use std::collections::VecDeque;

use foldhash::HashMap;
use smol_str::format_smolstr;
use waybill_core::store::{Change, Reader, Result, Row, RowKey, Space, StoreError, Transaction};
use waybill_core::{Item, ItemId, Order, Place, QueueId, State, Time};

use crate::commit::Batch;
use crate::ids::Ids;

/// Past this many followers in memory, the line is read no further until some have had their turn.
const MAX_FOLLOWERS: usize = 8192;
/// How many blocked keys one turn checks after a start.
const CHECKED_AT_ONCE: usize = 256;

#[derive(Default)]
pub(super) struct Turns {
    /// Keys that have an item under way, or are about to be looked at.
    keys: HashMap<u64, VecDeque<Item>>,
    holders: HashMap<ItemId, u64>,
    freed: VecDeque<u64>,
    followers: usize,
    /// A crash may have come between a head's end and its follower's start, so each blocked key from here on is checked.
    unchecked: Option<u64>,
}

fn ticket_key(queue: QueueId, key: u64, ticket: u64) -> RowKey {
    RowKey { space: Space::Order, queue, key: format_smolstr!("{key:016x}{ticket:016x}") }
}

/// The lowest blocked key from `key` on, and the item at its head.
fn next_blocked(store: &dyn Reader, queue: QueueId, key: u64) -> Result<Option<(u64, ItemId)>> {
    let Some((found, row)) = store.rows(&ticket_key(queue, key, 0), 1)?.pop() else {
        return Ok(None);
    };
    let key = found.key.get(..16).and_then(|hex| u64::from_str_radix(hex, 16).ok());
    let head = (*row.value).try_into().ok().map(|bytes| ItemId(u64::from_be_bytes(bytes)));
    key.zip(head).map(Some).ok_or_else(|| StoreError::Damaged("a ticket of an ordered port".into()))
}

/// The first of the key's items that have left the line.
pub(crate) fn head_of(store: &dyn Reader, queue: QueueId, key: u64) -> Result<Option<ItemId>> {
    Ok(next_blocked(store, queue, key)?
        .filter(|(blocked, _)| *blocked == key)
        .map(|(_, head)| head))
}

fn set_aside(batch: &mut Batch, mut follower: Item) {
    let (from, mut transaction) = (follower.slot(), Transaction::default());
    follower.set_aside(State::Waiting, Time::NEVER);
    transaction.update(from, follower);
    batch.push(transaction.into());
}

/// Gives a ticket to each item that is leaving the line, and takes it from each that no longer holds up its key.
pub(super) fn issue_tickets(transaction: &mut Transaction, ids: &Ids) -> Result<()> {
    let mut rows = Vec::new();
    for change in &mut transaction.changes {
        let Change::Item { to: Some(item), .. } = change else { continue };
        let needs_one = item.place == Place::Aside && item.holds_up_its_key();
        let Some(Order { key, ticket }) = &mut item.order else { continue };
        if needs_one && ticket.is_none() {
            let number = *ticket.insert(ids.number()?);
            let row = Row {
                version: number,
                value: item.id.0.to_be_bytes().to_vec().into(),
                retired: None,
            };
            rows.push(Change::Row { key: ticket_key(item.queue, *key, number), row: Some(row) });
        } else if let Some(number) = ticket.take_if(|_| !needs_one) {
            rows.push(Change::Row { key: ticket_key(item.queue, *key, number), row: None });
        }
    }
    transaction.changes.extend(rows);
    Ok(())
}

impl Turns {
    pub fn is_full(&self) -> bool {
        self.followers >= MAX_FOLLOWERS
    }

    pub fn has_work(&self) -> bool {
        !self.freed.is_empty() || self.unchecked.is_some()
    }

    pub fn check_blocked_keys(&mut self) {
        self.unchecked = Some(0);
    }

    /// Whether nothing is ahead of this item from the line. If so, it now holds its key.
    pub fn try_hold(&mut self, store: &dyn Reader, item: &Item) -> Result<bool> {
        let Some(Order { key, .. }) = item.order else { return Ok(true) };
        if self.keys.contains_key(&key) || head_of(store, item.queue, key)?.is_some() {
            return Ok(false);
        }
        self.keys.insert(key, VecDeque::new());
        self.holders.insert(item.id, key);
        Ok(true)
    }

    /// Puts an item that could not hold its key behind those that are ahead of it.
    pub fn follow(&mut self, item: Item, batch: &mut Batch) {
        match item.order.and_then(|order| self.keys.get_mut(&order.key)) {
            Some(followers) => {
                followers.push_back(item);
                self.followers += 1;
            }
            None => set_aside(batch, item),
        }
    }

    /// True if the item held a key.
    pub fn release(&mut self, item: ItemId) -> bool {
        self.holders.remove(&item).inspect(|&key| self.freed.push_back(key)).is_some()
    }

    /// Has the key's tickets looked at, unless that is bound to happen anyway.
    pub fn examine(&mut self, key: u64) {
        self.keys.entry(key).or_insert_with(|| {
            self.freed.push_back(key);
            VecDeque::new()
        });
    }

    /// True if there were any. They are still ready in the line, which must then be read again from its start.
    pub fn forget_followers(&mut self) -> bool {
        let had_some = std::mem::take(&mut self.followers) > 0;
        self.keys.values_mut().filter(|_| had_some).for_each(VecDeque::clear);
        had_some
    }

    /// The next item whose turn has come. It now holds its key.
    pub fn next(
        &mut self,
        store: &dyn Reader,
        queue: QueueId,
        batch: &mut Batch,
    ) -> Result<Option<Item>> {
        if self.freed.is_empty() {
            self.check_some(store, queue)?;
        }
        while let Some(&key) = self.freed.front() {
            let head = head_of(store, queue, key)?.map(|head| store.item(head)).transpose()?;
            self.freed.pop_front();
            let followers = self.keys.entry(key).or_default();
            let next = match head {
                Some(head) => head.filter(Item::awaits_turn),
                None => followers.pop_front().inspect(|_| self.followers -= 1),
            };
            if let Some(item) = next {
                self.holders.insert(item.id, key);
                return Ok(Some(item));
            }
            for follower in self.keys.remove(&key).unwrap_or_default() {
                self.followers -= 1;
                set_aside(batch, follower);
            }
        }
        Ok(None)
    }

    fn check_some(&mut self, store: &dyn Reader, queue: QueueId) -> Result<()> {
        for _ in 0..CHECKED_AT_ONCE {
            let Some(from) = self.unchecked else { break };
            let blocked = next_blocked(store, queue, from)?.map(|(key, _)| key);
            blocked.into_iter().for_each(|key| self.examine(key));
            self.unchecked = blocked.and_then(|key| key.checked_add(1));
        }
        Ok(())
    }
}

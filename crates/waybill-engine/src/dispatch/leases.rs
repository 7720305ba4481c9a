//! A pull queue's consumers, and the messages that are on offer to them or in their hands.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::sync::oneshot;
use waybill_core::{Context, Item, ItemId, Message};

use super::pull::{PullAnswer, Receipt};

/// An answer ends with the message that takes it past this.
pub(super) const MAX_ANSWER_BYTES: u64 = 16 << 20;
/// A consumer that has just been given messages is expected back. New ones are put on offer for it for this long,
/// which saves them a second sync.
const EXPECTED_BACK: Duration = Duration::from_millis(20);
/// Finding expired leases takes a pass over all of them.
const EXPIRY_GRAIN: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Leases {
    pub consumers: VecDeque<Consumer>,
    /// Their attempts are recorded.
    offers: VecDeque<(Item, Arc<Message>)>,
    offered_bytes: u64,
    held: HashMap<ItemId, Lease>,
    next_expiry: Option<Instant>,
    expected: Option<(usize, Instant)>,
}

pub(super) struct Consumer {
    pub max: usize,
    pub lease: Duration,
    pub deadline: Instant,
    pub stale: Vec<Receipt>,
    pub reply: oneshot::Sender<PullAnswer>,
}

/// It keeps no body, so that a consumer cannot fill the broker's memory.
pub(super) struct Lease {
    pub item: Item,
    pub promoted: Context,
    /// Its sender is to hear of its outcome.
    pub is_awaited: bool,
    expires: Instant,
}

impl Leases {
    pub fn count(&self) -> usize {
        self.held.len()
    }

    pub fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.consumers.is_empty() && self.offers.is_empty() && self.held.is_empty()
    }

    pub fn expected(&self, now: Instant) -> usize {
        self.expected.filter(|(_, until)| now < *until).map_or(0, |(count, _)| count)
    }

    pub fn room(&self, expected: usize, max_leases: usize) -> usize {
        if self.offered_bytes >= MAX_ANSWER_BYTES {
            return 0;
        }
        let wanted = self.consumers.iter().map(|consumer| consumer.max).sum::<usize>() + expected;
        wanted.min(max_leases.saturating_sub(self.held.len())).saturating_sub(self.offers.len())
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let offers = self.expected.filter(|_| self.has_offers()).map(|(_, until)| until);
        self.consumers
            .iter()
            .map(|consumer| consumer.deadline)
            .chain(self.next_expiry)
            .chain(offers)
            .min()
    }

    pub fn offer(&mut self, item: Item, message: Arc<Message>) {
        self.offered_bytes += item.size;
        self.offers.push_back((item, message));
    }

    pub fn withdraw_offers(&mut self) -> impl Iterator<Item = Item> + use<> {
        self.expected = None;
        self.offered_bytes = 0;
        std::mem::take(&mut self.offers).into_iter().map(|(item, _)| item)
    }

    /// Leases to `consumer` as many offers as it wants and one answer holds.
    pub fn hand_out<T>(
        &mut self,
        consumer: &Consumer,
        now: Instant,
        mut present: impl FnMut(&Item, Arc<Message>) -> T,
    ) -> Vec<T> {
        let expires = now + consumer.lease;
        let mut handed = Vec::with_capacity(consumer.max.min(self.offers.len()));
        let mut bytes = 0;
        while handed.len() < consumer.max
            && bytes < MAX_ANSWER_BYTES
            && let Some((item, message)) = self.offers.pop_front()
        {
            bytes += item.size;
            let promoted = crate::publish::promoted_only(&message.context);
            let is_awaited = message.reply_to.is_some();
            handed.push(present(&item, message));
            self.held.insert(item.id, Lease { item, promoted, is_awaited, expires });
        }
        self.offered_bytes -= bytes;
        self.next_expiry = Some(self.next_expiry.map_or(expires, |next| next.min(expires)));
        self.expected = Some((consumer.max, now + EXPECTED_BACK));
        handed
    }

    pub fn redeem(&mut self, receipt: Receipt) -> Option<Lease> {
        match self.held.entry(receipt.item) {
            std::collections::hash_map::Entry::Occupied(lease)
                if lease.get().item.version == receipt.version =>
            {
                Some(lease.remove())
            }
            _ => None,
        }
    }

    pub fn forget(&mut self, item: ItemId, version: u32) {
        self.redeem(Receipt { item, version });
    }

    pub fn holds(&self, item: ItemId) -> bool {
        self.held.contains_key(&item) || self.offers.iter().any(|(offered, _)| offered.id == item)
    }

    pub fn expire(&mut self, now: Instant) -> Vec<Lease> {
        if self.next_expiry.is_none_or(|next| now < next) {
            return Vec::new();
        }
        let mut expired: Vec<_> =
            self.held.extract_if(|_, lease| lease.expires <= now).map(|(_, lease)| lease).collect();
        expired.sort_by_key(|lease| lease.item.id);
        self.next_expiry =
            self.held.values().map(|lease| lease.expires.max(now + EXPIRY_GRAIN)).min();
        expired
    }
}

//! A pull queue's consumers, and the messages that are on offer to them or in their hands.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::sync::oneshot;
use waybill_core::{Body, Item, ItemId, Message};

use super::pull::{PullAnswer, Receipt};

/// An answer ends with the message that takes it past this.
pub(super) const MAX_ANSWER_BYTES: u64 = 16 << 20;
/// Leases keep their messages at hand up to this, so that a consumer cannot fill the broker's memory.
const MAX_KEPT_BYTES: u64 = 8 << 20;
/// A consumer that has just been given messages is expected back. New ones are put on offer for it for this long,
/// which saves them a second sync.
const EXPECTED_BACK: Duration = Duration::from_millis(20);
/// Finding expired leases takes a pass over all of them.
const EXPIRY_GRAIN: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Leases {
    pub consumers: VecDeque<Consumer>,
    /// Their attempts are recorded.
    offers: VecDeque<Box<Lease>>,
    offered_bytes: u64,
    held: HashMap<ItemId, Box<Lease>>,
    kept_bytes: u64,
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

pub(super) struct Lease {
    pub item: Item,
    pub message: Arc<Message>,
    /// False where the message has lost its body to save memory, or was prepared for its consumer.
    pub is_as_stored: bool,
    expires: Option<Instant>,
}

impl Lease {
    fn kept_bytes(&self) -> u64 {
        if self.is_as_stored { self.item.size } else { 0 }
    }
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

    pub fn offer(&mut self, item: Item, message: Arc<Message>, is_as_stored: bool) {
        self.offered_bytes += item.size;
        self.offers.push_back(Box::new(Lease { item, message, is_as_stored, expires: None }));
    }

    pub fn withdraw_offers(&mut self) -> impl Iterator<Item = Item> + use<> {
        self.expected = None;
        self.offered_bytes = 0;
        std::mem::take(&mut self.offers).into_iter().map(|offer| offer.item)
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
            && let Some(mut lease) = self.offers.pop_front()
        {
            bytes += lease.item.size;
            handed.push(present(&lease.item, lease.message.clone()));
            lease.is_as_stored &= self.kept_bytes + lease.item.size <= MAX_KEPT_BYTES;
            if !lease.is_as_stored {
                lease.message = Arc::new(Message {
                    body: Body::default(),
                    original: None,
                    ..(*lease.message).clone()
                });
            }
            lease.expires = Some(expires);
            self.kept_bytes += lease.kept_bytes();
            self.held.insert(lease.item.id, lease);
        }
        self.offered_bytes -= bytes;
        self.next_expiry = Some(self.next_expiry.map_or(expires, |next| next.min(expires)));
        self.expected = Some((consumer.max, now + EXPECTED_BACK));
        handed
    }

    pub fn redeem(&mut self, receipt: Receipt) -> Option<Box<Lease>> {
        let Entry::Occupied(held) = self.held.entry(receipt.item) else { return None };
        let lease = (held.get().item.version == receipt.version).then(|| held.remove())?;
        self.kept_bytes -= lease.kept_bytes();
        Some(lease)
    }

    pub fn forget(&mut self, item: ItemId, version: u32) {
        self.redeem(Receipt { item, version });
    }

    pub fn holds(&self, item: ItemId) -> bool {
        self.held.contains_key(&item) || self.offers.iter().any(|offer| offer.item.id == item)
    }

    pub fn expire(&mut self, now: Instant) -> Vec<Lease> {
        if self.next_expiry.is_none_or(|next| now < next) {
            return Vec::new();
        }
        let mut expired: Vec<_> = self
            .held
            .extract_if(|_, lease| lease.expires <= Some(now))
            .map(|(_, lease)| *lease)
            .collect();
        self.kept_bytes -= expired.iter().map(Lease::kept_bytes).sum::<u64>();
        expired.sort_by_key(|lease| lease.item.id);
        self.next_expiry = self
            .held
            .values()
            .map(|lease| lease.expires.max(Some(now + EXPIRY_GRAIN)))
            .min()
            .flatten();
        expired
    }
}

//! `on_outage: hold`: telling a destination that is down from a message that it cannot take.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use waybill_core::{Class, Failure, Item, ItemId, QueueId, Time, code};

use super::Plan;

/// What a port's attempts have shown of its destination.
#[derive(Default)]
pub(crate) struct Watch {
    /// Messages decide where they go, so one that cannot connect says nothing of the others.
    is_templated: bool,
    down: AtomicBool,
    evidence: Mutex<Evidence>,
}

#[derive(Default)]
struct Evidence {
    /// When the latest attempt began that the destination answered.
    answered: Time,
    /// The last item to meet a sign of an outage since then.
    witness: Option<Witness>,
    down_since: Time,
}

#[derive(Clone)]
pub(crate) struct Witness {
    pub item: ItemId,
    pub failure: Failure,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blame {
    Destination,
    /// No other message has been tried since. This one waits a little for one, at no cost.
    Undecided,
    Message,
}

fn is_sign_of_outage(failure: &Failure) -> bool {
    failure.class == Class::Down || failure.code == code::TIMED_OUT
}

impl Watch {
    pub fn new(address: &str) -> Self {
        Watch { is_templated: address.contains('{'), ..Watch::default() }
    }

    pub fn is_down(&self) -> bool {
        self.down.load(Ordering::Relaxed)
    }

    /// For an outage that began before this plan did.
    pub fn carry_over(&self) {
        self.down.store(true, Ordering::Relaxed);
    }

    pub fn witness(&self) -> Option<Witness> {
        self.evidence.lock().witness.clone()
    }

    /// Notes how an attempt ended. Any answer shows that the destination was up when the attempt began.
    pub fn hear(&self, began: Time, failure: Option<&Failure>) {
        if failure
            .is_some_and(|failure| is_sign_of_outage(failure) || failure.code == code::TEMPLATE)
        {
            return;
        }
        let mut evidence = self.evidence.lock();
        evidence.answered = evidence.answered.max(began);
        evidence.witness.take_if(|witness| witness.at <= began);
        if began > evidence.down_since {
            self.down.store(false, Ordering::Relaxed);
        }
    }

    /// `item` does not have this failure in its trail yet.
    pub fn blame(&self, item: &Item, failure: &Failure, now: Time) -> Blame {
        if !is_sign_of_outage(failure) {
            return Blame::Message;
        }
        let earlier = item.trail.entries().iter().rev();
        let failing_since =
            earlier.take_while(|entry| entry.failure().is_some_and(is_sign_of_outage));
        let failing_since = failing_since.last().map(|entry| entry.time);
        let never_sent = failure.class == Class::Down && failure.code == code::UNREACHABLE;
        let is_proof = self.is_down() || (never_sent && !self.is_templated);
        let mut evidence = self.evidence.lock();
        if !is_proof && failing_since.is_some_and(|since| since <= evidence.answered) {
            return Blame::Message;
        }
        let before =
            evidence.witness.replace(Witness { item: item.id, failure: failure.clone(), at: now });
        if is_proof || before.is_some_and(|witness| witness.item != item.id) {
            if !self.down.swap(true, Ordering::Relaxed) {
                evidence.down_since = now;
            }
            return Blame::Destination;
        }
        if failing_since.is_none() { Blame::Undecided } else { Blame::Message }
    }
}

impl Plan {
    pub fn watch(&self, queue: QueueId) -> Option<&Watch> {
        self.queues.get(&queue)?.watch.as_deref()
    }

    pub fn is_down(&self, queue: QueueId) -> bool {
        self.watch(queue).is_some_and(Watch::is_down)
    }
}

#[cfg(test)]
mod tests {
    use waybill_core::{Happening, Stage};

    use super::*;

    fn fail(watch: &Watch, item: &mut Item, at: i64) -> Blame {
        let failure = Failure::new(Class::Down, code::HTTP_STATUS, Stage::Transmit, "503");
        let blame = watch.blame(item, &failure, Time(at));
        item.trail.push(Time(at), Happening::Failed { attempt: 1, failure });
        blame
    }

    fn items() -> [Item; 2] {
        [1, 2].map(|id| Item { id: ItemId(id), ..Item::default() })
    }

    #[test]
    fn a_message_that_fails_alone_is_spared_once() {
        let (watch, [mut item, _]) = (Watch::default(), items());
        assert_eq!(
            [10, 20].map(|at| fail(&watch, &mut item, at)),
            [Blame::Undecided, Blame::Message]
        );
        assert!(!watch.is_down());
    }

    #[test]
    fn two_bad_messages_pass_for_an_outage_only_until_a_good_one_is_answered() {
        let (watch, mut items) = (Watch::default(), items());
        let mut both = |at| items.each_mut().map(|item| fail(&watch, item, at));
        assert_eq!(both(10), [Blame::Undecided, Blame::Destination]);
        watch.hear(Time(5), None);
        assert!(watch.is_down(), "an attempt from before the outage does not end it");
        watch.hear(Time(20), None);
        assert_eq!(both(30), [Blame::Message; 2]);
        assert!(!watch.is_down());
    }
}

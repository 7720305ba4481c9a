//! Pull requests: a waiting one is credit, and its acknowledgements ride the next commit.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use waybill_core::store::Result;
use waybill_core::{Class, Failure, IdError, Item, ItemId, Leg, Message, QueueId, Stage, code};

use super::leases::{Consumer, Lease};
use super::{Command, Hub, unmade_attempt};
use crate::plan::Owner;
use crate::publish::{Draft, promoted_only};
use crate::targets;

#[derive(Debug, Default)]
pub struct PullRequest {
    pub max: usize,
    pub wait: Duration,
    pub lease: Duration,
    pub ack: Vec<Ack>,
    pub fail: Vec<Nack>,
}

#[derive(Debug)]
pub struct Ack {
    pub receipt: Receipt,
    /// An exception class consumes its message only by saying this.
    pub handled: bool,
}

#[derive(Debug)]
pub struct Nack {
    pub receipt: Receipt,
    pub description: String,
    pub permanent: bool,
    pub code: Option<String>,
}

#[derive(Debug, Default)]
pub struct PullAnswer {
    pub messages: Vec<Pulled>,
    /// The request's receipts whose leases had already ended.
    pub stale: Vec<Receipt>,
}

#[derive(Debug)]
pub struct Pulled {
    pub receipt: Receipt,
    pub attempt: u32,
    pub message: Arc<Message>,
}

/// Names one attempt. It is never given twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub(super) item: ItemId,
    pub(super) version: u32,
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.item, self.version)
    }
}

impl FromStr for Receipt {
    type Err = IdError;

    fn from_str(text: &str) -> std::result::Result<Self, IdError> {
        let (item, version) = text.split_once('.').ok_or(IdError)?;
        Ok(Receipt { item: item.parse()?, version: version.parse().map_err(|_| IdError)? })
    }
}

impl Hub {
    pub(super) fn pull(
        &mut self,
        queue: QueueId,
        request: PullRequest,
        reply: oneshot::Sender<PullAnswer>,
    ) {
        let Some(lane) = self.lanes.get_mut(&queue) else { return };
        let now = Instant::now();
        let mut stale = Vec::new();
        let mut redeem = |receipt| {
            let lease = lane.leases.redeem(receipt);
            stale.extend(lease.is_none().then_some(receipt));
            lease
        };
        let (mut done, mut failed) = (Vec::with_capacity(request.ack.len()), Vec::new());
        for Ack { receipt, handled } in request.ack {
            match redeem(receipt) {
                Some(lease) if lease.item.progress.leg == Leg::ExceptionClass && !handled => {
                    failed.push((lease, targets::not_handled()));
                }
                lease => done.extend(lease),
            }
        }
        failed.extend(
            request.fail.into_iter().filter_map(|nack| Some((redeem(nack.receipt)?, nack.into()))),
        );
        let deadline = if request.max == 0 { now } else { now + request.wait };
        lane.leases.consumers.push_back(Consumer {
            max: request.max,
            lease: request.lease,
            deadline,
            stale,
            reply,
        });
        let has_work = lane.has_work() || !lane.running.is_empty();
        self.pulling.insert(queue);
        self.dirty.insert(queue);
        if !has_work {
            self.serve(queue, now);
        }
        let concluded = self.acknowledge(done.into_iter());
        self.fail_leases(queue, failed);
        self.unless_fault(concluded);
    }

    /// Unless an operator has closed it meanwhile.
    pub(super) fn offer_prepared(&mut self, item: Item, message: Arc<Message>) {
        if self.lanes.get_mut(&item.queue).is_some_and(|lane| lane.running.remove(&item.id)) {
            self.offer(item, message);
        }
    }

    pub(super) fn offer(&mut self, item: Item, message: Arc<Message>) {
        let Some(lane) = self.lanes.get_mut(&item.queue) else { return };
        self.pulling.insert(item.queue);
        let is_as_stored = lane.queue.offers_as_stored(&item);
        lane.leases.offer(item, message, is_as_stored);
    }

    fn acknowledge(&mut self, leases: impl Iterator<Item = Box<Lease>>) -> Result<()> {
        let (shared, plan) = (self.shared.clone(), self.plan.clone());
        let mut draft = Draft::new(&shared, &plan);
        for lease in leases {
            let Lease { item, message, .. } = *lease;
            draft.succeed(item, Some(&message), || promoted_only(&message.context))?;
            self.admit(draft.take().lazy_if_it_only_closes());
        }
        Ok(())
    }

    /// Recovery takes far more deciding than success, so it is done off this thread, like any other attempt's.
    fn fail_leases(&mut self, queue: QueueId, failures: Vec<(Box<Lease>, Failure)>) {
        let Some(lane) = self.lanes.get_mut(&queue).filter(|_| !failures.is_empty()) else {
            return;
        };
        let stage = if matches!(lane.queue.owner, Owner::Application(_)) {
            Stage::Play
        } else {
            Stage::Transmit
        };
        lane.running.extend(failures.iter().map(|(lease, _)| lease.item.id));
        let shared = self.shared.clone();
        self.shared.runtime.spawn_blocking(move || {
            let ended = failures.into_iter().map(|(lease, failure)| {
                let Lease { item, message, is_as_stored, .. } = *lease;
                targets::lease_failed(
                    &shared,
                    item,
                    message,
                    is_as_stored,
                    Failure { stage, ..failure },
                )
            });
            shared.tell(Command::All(ended.collect()));
        });
    }

    pub(super) fn expire_pulls(&mut self, now: Instant) {
        for queue in self.pulling.iter().copied().collect::<Vec<_>>() {
            let Some(leases) = self.lanes.get_mut(&queue).map(|lane| &mut lane.leases) else {
                continue;
            };
            leases.consumers.retain(|consumer| !consumer.reply.is_closed());
            // An empty answer tells the consumer that its acknowledgements are on disk.
            if self.draining || leases.consumers.iter().any(|consumer| consumer.deadline <= now) {
                self.batch.hurry();
            }
            let unwanted =
                leases.has_offers() && leases.consumers.is_empty() && leases.expected(now) == 0;
            let why = "the consumer's lease ran out before it acknowledged the message";
            let expired = leases.expire(now).into_iter();
            let expired = expired.map(|lease| {
                (
                    Box::new(lease),
                    Failure::new(Class::InDoubt, code::LEASE_EXPIRED, Stage::Transmit, why),
                )
            });
            self.fail_leases(queue, expired.collect());
            if unwanted {
                self.withdraw_offers(queue);
            }
        }
    }

    pub(super) fn withdraw_offers(&mut self, queue: QueueId) {
        let Some(lane) = self.lanes.get_mut(&queue) else { return };
        for item in lane.leases.withdraw_offers() {
            // Until this commits, nothing newer may pass them.
            lane.has_ready_aside = true;
            self.batch.push(unmade_attempt(item));
        }
    }

    pub(super) fn answer_pulls(&mut self, now: Instant) {
        for queue in self.pulling.iter().copied().collect::<Vec<_>>() {
            // What is still being prepared belongs in the same answer.
            if self.lanes.get(&queue).is_some_and(|lane| lane.running.is_empty()) {
                self.serve(queue, now);
                // More may be on its way from the store, or an acknowledgement on its way to it.
                let settled = self.batch.is_empty() && !self.dirty.contains(&queue);
                let draining = self.draining;
                let consumers = &mut self.lane(queue).leases.consumers;
                let is_over = |consumer: &Consumer| draining || consumer.deadline <= now;
                while settled
                    && let Some(over) =
                        consumers.iter().position(is_over).and_then(|at| consumers.remove(at))
                {
                    over.reply.send(PullAnswer { messages: Vec::new(), stale: over.stale }).ok();
                }
            }
            if self.lanes.get(&queue).is_none_or(|lane| lane.leases.is_idle()) {
                self.pulling.remove(&queue);
            }
        }
    }

    fn serve(&mut self, queue: QueueId, now: Instant) {
        let leases = &mut self.lane(queue).leases;
        let wants = |consumer: &Consumer| consumer.max > 0 && !consumer.reply.is_closed();
        while leases.has_offers()
            && let Some(consumer) =
                leases.consumers.iter().position(wants).and_then(|at| leases.consumers.remove(at))
        {
            let messages = leases.hand_out(&consumer, now, |item, message| Pulled {
                receipt: Receipt { item: item.id, version: item.version },
                attempt: item.attempts,
                message,
            });
            // Should the consumer have just gone, these leases run out like any other.
            consumer.reply.send(PullAnswer { messages, stale: consumer.stale }).ok();
        }
    }
}

impl From<Nack> for Failure {
    fn from(nack: Nack) -> Failure {
        let class = if nack.permanent { Class::Permanent } else { Class::Transient };
        let why = if nack.permanent {
            "the consumer failed it for good"
        } else {
            "the consumer failed it"
        };
        Failure::new(
            class,
            nack.code.as_deref().unwrap_or(code::CONSUMER_FAILED),
            Stage::Transmit,
            why,
        )
        .with_detail(&nack.description)
    }
}

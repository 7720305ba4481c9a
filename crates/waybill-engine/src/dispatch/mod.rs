//! The hub: one thread that owns every queue's memory, gathers transactions, commits them and acts on the result.
//!
//! Each turn is decide, commit, act. What it remembers of the store is only a hint, since every change is guarded.

mod claim;
mod gates;
mod incidents;
mod install;
mod lane;
mod leases;
mod observe;
mod order;
mod outage;
mod pull;
mod sweep;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use tokio::sync::oneshot;
use waybill_core::store::StoreError;
use waybill_core::{Item, ItemId, Message, QueueId, Time};

use crate::commit::{Batch, EventLog, NotCommitted, Submission};
use crate::plan::Plan;
use crate::shared::Shared;
use gates::Gates;
use incidents::Incidents;
use lane::Lane;

pub(crate) use claim::{take_back_attempt, unmade_attempt};
pub(crate) use incidents::{INCIDENTS, Incident};
pub(crate) use install::adopt;
pub(crate) use order::head_of;
pub use pull::{Ack, Nack, PullAnswer, PullRequest, Pulled, Receipt};

/// The wall clock can jump, so the hub looks at it this often even when no timer seems near.
const LONGEST_SLEEP: Duration = Duration::from_millis(200);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

pub(crate) enum Command {
    Submit(Submission),
    /// These reach one commit together.
    All(Vec<Command>),
    /// An attempt has ended. Without a submission, its outcome could not be recorded.
    Finished {
        queue: QueueId,
        item: ItemId,
        message: Arc<Message>,
        submission: Option<Submission>,
    },
    Pull {
        queue: QueueId,
        request: PullRequest,
        reply: oneshot::Sender<PullAnswer>,
    },
    /// An attempt has been prepared, and is now for a pull consumer to take.
    Offer {
        item: Box<Item>,
        message: Arc<Message>,
    },
    Run(Box<dyn FnOnce(&mut Hub) + Send>),
}

pub(crate) struct Hub {
    shared: Arc<Shared>,
    plan: Arc<Plan>,
    lanes: HashMap<QueueId, Lane>,
    batch: Batch,
    /// The messages of the attempts that the batch records.
    claimed: HashMap<ItemId, Arc<Message>>,
    /// The attempts that the last commit recorded.
    starting: Vec<Item>,
    /// Lanes that may have both room and work.
    dirty: HashSet<QueueId>,
    /// Pull lanes with consumers, leases or messages on offer.
    pulling: HashSet<QueueId>,
    timers: BinaryHeap<Reverse<(Time, QueueId)>>,
    /// The lane whose next attempt must be the only one in the broker.
    exclusive: Option<QueueId>,
    /// Set after a fault of the store: no attempt begins until then, and then the lost ones are swept up.
    paused_until: Option<Instant>,
    draining: bool,
    stopped: bool,
    gates: Gates,
    incidents: Incidents,
    /// Lanes whose destination is down.
    probing: HashSet<QueueId>,
    log: EventLog,
}

impl Hub {
    /// Recovers what the last run left under way.
    pub fn open(shared: Arc<Shared>) -> Result<Hub, StoreError> {
        let mut hub = Hub {
            plan: shared.plan(),
            shared,
            lanes: HashMap::default(),
            batch: Batch::default(),
            claimed: HashMap::default(),
            starting: Vec::new(),
            dirty: HashSet::default(),
            pulling: HashSet::default(),
            timers: BinaryHeap::new(),
            exclusive: None,
            paused_until: None,
            draining: false,
            stopped: false,
            gates: Gates::default(),
            incidents: Incidents::default(),
            probing: HashSet::default(),
            log: EventLog::default(),
        };
        hub.lay_lanes()?;
        hub.drop_expected_incidents();
        hub.recover_interrupted()?;
        Ok(hub)
    }

    pub fn run(mut self, inbox: mpsc::Receiver<Command>) {
        while !self.stopped {
            let mut next = inbox.recv_timeout(self.time_to_sleep()).ok();
            while let Some(command) = next {
                self.handle(command);
                next =
                    if self.batch.is_full() || self.stopped { None } else { inbox.try_recv().ok() };
            }
            self.turn();
        }
    }

    fn handle(&mut self, command: Command) {
        match command {
            Command::Submit(submission) => self.admit(submission),
            Command::All(commands) => commands.into_iter().for_each(|command| self.handle(command)),
            Command::Finished { queue, item, message, submission } => {
                self.finish(queue, item, message, submission)
            }
            Command::Pull { queue, request, reply } => self.pull(queue, request, reply),
            Command::Offer { item, message } => self.offer_prepared(*item, message),
            Command::Run(job) => job(self),
        }
    }

    fn admit(&mut self, submission: Submission) {
        if !self.is_stale(&submission) {
            self.pass_turns_early(&submission);
            self.batch.push(submission);
        } else if let Some(then) = submission.then {
            then(Err(NotCommitted::Conflict));
        }
    }

    fn is_stale(&self, submission: &Submission) -> bool {
        submission.epoch.is_some_and(|epoch| epoch != self.plan.registry.epoch)
    }

    fn turn(&mut self) {
        let now = Instant::now();
        self.log.tick(now);
        if self.paused_until.take_if(|until| *until <= now).is_some() {
            let swept = self.release_lost().and_then(|()| self.lay_lanes());
            self.unless_fault(swept);
        }
        self.ring_timers();
        self.ring_probes();
        self.expire_pulls(now);
        self.weigh_priorities();
        self.fill_lanes();
        if self.incidents.is_unreviewed()
            || self.batch.due().is_some_and(|due| due <= Instant::now())
        {
            self.claim_new_items(now);
            self.commit();
        }
        self.answer_pulls(Instant::now());
    }

    fn ring_timers(&mut self) {
        let now = self.shared.now();
        self.look_at_windows(now);
        while let Some(&Reverse((due, queue))) = self.timers.peek().filter(|timer| timer.0.0 <= now)
        {
            self.timers.pop();
            if let Some(lane) = self.lanes.get_mut(&queue).filter(|lane| lane.next_due == Some(due))
            {
                lane.next_due = None;
                lane.has_due = true;
                self.dirty.insert(queue);
            }
        }
    }

    fn time_to_sleep(&self) -> Duration {
        if !self.dirty.is_empty() {
            return Duration::ZERO;
        }
        let now = Instant::now();
        let pulls = self.pulling.iter().filter_map(|queue| {
            self.lanes.get(queue).filter(|lane| lane.running.is_empty())?.leases.next_deadline()
        });
        let monotonic =
            pulls.chain(self.batch.due()).map(|deadline| deadline.saturating_duration_since(now));
        let timer = self.timers.peek().map(|timer| self.shared.now().until(timer.0.0));
        monotonic.chain(timer).fold(LONGEST_SLEEP, Duration::min)
    }

    fn commit(&mut self) {
        self.commit_batch();
        // An incident opens or closes before anyone hears more from the hub.
        while self.incidents.is_unreviewed() && self.paused_until.is_none() && !self.stopped {
            let reviewed = self.review_incidents();
            self.unless_fault(reviewed);
            self.commit_batch();
        }
    }

    fn commit_batch(&mut self) {
        for transaction in &mut self.batch.transactions {
            self.incidents.mark(&mut transaction.changes);
        }
        self.incidents.saving().into_iter().for_each(|saving| self.batch.push(saving.into()));
        if self.batch.is_empty() {
            return;
        }
        let mut committed = self.batch.commit(|transactions| {
            transactions
                .iter_mut()
                .try_for_each(|transaction| order::issue_tickets(transaction, &self.shared.ids))?;
            self.shared.store.commit(transactions)
        });
        committed.announce();
        let held = self.unless_fault(committed.outcome).unwrap_or_default();
        let mut published_stage = false;
        for (index, transaction) in committed.transactions.into_iter().enumerate() {
            if held.get(index) == Some(&true) {
                published_stage |= self.observe(transaction)
            } else {
                self.retract(transaction)
            }
        }
        if published_stage {
            let laid = self.lay_lanes();
            self.unless_fault(laid);
        }
        self.start_attempts();
    }

    /// Commits all that has gathered, so that the store shows things as they stand.
    pub fn settle(&mut self) {
        self.look_at_windows(self.shared.now());
        for queue in self.pulling.clone() {
            self.withdraw_offers(queue);
        }
        self.commit();
    }

    fn unless_fault<T>(&mut self, result: Result<T, StoreError>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            // Only reopening the store can say what it holds.
            Err(error @ StoreError::Unknown(_)) => {
                self.shared.fatal.send_replace(Some(error.to_string()));
                self.stopped = true;
            }
            Err(error) if self.paused_until.is_none() => {
                tracing::error!("{error}");
                self.paused_until = Some(Instant::now() + PAUSE_AFTER_FAULT);
            }
            Err(_) => {}
        }
        None
    }

    pub fn wake(&mut self, queues: impl IntoIterator<Item = QueueId>) {
        self.settle();
        self.dirty.extend(queues);
    }

    /// Begins no more attempts, and says how many are still pushed and how many leased.
    pub fn drain(&mut self) -> (usize, usize) {
        self.draining = true;
        self.settle();
        self.lanes.values().fold((0, 0), |(pushed, leased), lane| {
            (
                pushed
                    + lane.running.len()
                    + usize::from(lane.queue.answers_callers() && lane.has_work()),
                leased + lane.leases.count(),
            )
        })
    }

    /// Makes whatever is still under way ready again, with no blame, and ends the thread.
    pub fn stop(&mut self) {
        self.settle();
        self.lanes.clear();
        let released = self.release_lost();
        self.unless_fault(released);
        self.stopped = true;
    }
}

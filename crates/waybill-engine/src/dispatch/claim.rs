//! Choosing the attempts that the next commit records.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Instant;

use waybill_core::store::{Change, Result, Transaction};
use waybill_core::{
    Class, Failure, Item, ItemId, Leg, Message, Place, QueueId, Stage, State, code,
};

use super::Hub;
use super::lane::{Lane, Solo};
use super::leases::MAX_ANSWER_BYTES;
use crate::commit::Submission;
use crate::plan::Owner;
use crate::publish::Draft;

/// The most that one lane reads from the store in one turn.
const PAGE: usize = 2048;
/// An item that was interrupted this often, among others, runs with the whole broker to itself.
const EXCLUSIVE_AFTER: u8 = 2;

fn begin_attempt(item: &mut Item) {
    item.state = State::Active;
    item.attempts += u32::from(item.progress.leg != Leg::ExceptionClass);
}

pub(crate) fn take_back_attempt(item: &mut Item) {
    item.state = State::Ready;
    item.attempts -= u32::from(item.progress.leg != Leg::ExceptionClass);
}

/// Takes back an attempt that was recorded but never made, or whose outcome did not count.
pub(crate) fn unmade_attempt(mut item: Item) -> Submission {
    let from = item.slot();
    take_back_attempt(&mut item);
    let mut transaction = Transaction::default();
    transaction.update(from, item);
    transaction.into()
}

impl Hub {
    fn may_begin(&self, lane: &Lane) -> bool {
        let excluded =
            self.exclusive.is_some_and(|queue| queue != lane.queue.id) && !lane.is_pulled();
        (!self.draining || lane.queue.answers_callers()) && self.paused_until.is_none() && !excluded
    }

    /// The first attempt commits with the publication, where the destination has room and nothing is ahead.
    pub(super) fn claim_new_items(&mut self, now: Instant) {
        let mut transactions = std::mem::take(&mut self.batch.transactions);
        let mut latest: Option<Arc<Message>> = None;
        for change in transactions.iter_mut().flat_map(|transaction| &mut transaction.changes) {
            match change {
                Change::PutMessage { message, .. } => latest = Some(message.clone()),
                Change::Item { from: None, to: Some(item) } if item.state == State::Ready => {
                    let (Place::Line(position), Some(lane)) =
                        (item.place, self.lanes.get(&item.queue))
                    else {
                        continue;
                    };
                    let free = self.may_begin(lane)
                        && lane.solo == Solo::No
                        && !lane.has_work()
                        && !lane.has_backlog();
                    let has_room = free && lane.room(lane.leases.expected(now)) > 0;
                    let message =
                        latest.clone().filter(|message| has_room && message.id == item.message);
                    let store = self.shared.store.clone();
                    match message.filter(|_| {
                        self.lane(item.queue).turns.try_hold(&*store, item).unwrap_or(false)
                    }) {
                        Some(message) => self.claim(item, message),
                        None => {
                            self.lane(item.queue).bands[Place::band_of(position)].has_backlog = true
                        }
                    }
                }
                _ => {}
            }
        }
        self.batch.transactions = transactions;
    }

    fn claim(&mut self, item: &mut Item, message: Arc<Message>) {
        begin_attempt(item);
        self.lane(item.queue).claiming += 1;
        self.claimed.insert(item.id, message);
    }

    pub(super) fn lane(&mut self, queue: QueueId) -> &mut Lane {
        self.lanes.get_mut(&queue).expect("the caller has just seen this lane")
    }

    pub(super) fn finish(
        &mut self,
        queue: QueueId,
        id: ItemId,
        message: Arc<Message>,
        submission: Option<Submission>,
    ) {
        let Some(lane) = self.lanes.get_mut(&queue) else { return };
        lane.running.remove(&id);
        self.follow_outage(queue);
        self.dirty.extend([Some(queue), self.exclusive].into_iter().flatten());
        let Some(mut submission) = submission else {
            self.paused_until.get_or_insert_with(|| Instant::now() + super::PAUSE_AFTER_FAULT);
            return;
        };
        // An immediate retry keeps its slot, so that first tries really are back to back.
        let lane = &self.lanes[&queue];
        if self.may_begin(lane)
            && !lane.is_pulled()
            && lane.room(0) > 0
            && !self.is_stale(&submission)
        {
            let retry = submission.transaction.changes.iter_mut().find_map(|change| match change {
                Change::Item { from: Some(_), to: Some(item) } if item.id == id => Some(item),
                _ => None,
            });
            if let Some(item) =
                retry.filter(|item| item.state == State::Ready && item.queue == queue)
            {
                self.claim(item, message);
                submission.lazy = false;
            }
        }
        self.admit(submission);
    }

    pub(super) fn fill_lanes(&mut self) {
        let was_exclusive = self.exclusive;
        for queue in std::mem::take(&mut self.dirty) {
            if self.lanes.get(&queue).is_some_and(|lane| self.may_begin(lane)) {
                let filled = self.fill(queue);
                self.unless_fault(filled);
            }
        }
        if was_exclusive.is_some() && self.exclusive.is_none() {
            self.dirty.extend(
                self.lanes.iter().filter(|(_, lane)| lane.has_work()).map(|(queue, _)| *queue),
            );
        }
    }

    fn fill(&mut self, queue: QueueId) -> Result<()> {
        let lane = self.lane(queue);
        if lane.solo == Solo::Running && lane.busy() > 0 {
            return Ok(());
        }
        let was_solo = std::mem::replace(&mut lane.solo, Solo::No) != Solo::No;
        let room = lane.room(0).min(PAGE);
        let shared = lane.has_backlog() && !was_solo;
        let has_work = lane.has_work();
        self.exclusive.take_if(|exclusive| *exclusive == queue);
        if room == 0 || !has_work {
            return Ok(());
        }
        let lane = self.lane(queue);
        let share = if shared { (room + usize::from(!lane.odd_slot_to_line)) / 2 } else { room };
        lane.odd_slot_to_line ^= shared;
        let mut budget = Budget { items: share, bytes: MAX_ANSWER_BYTES };
        let mut items = self.take_aside(queue, State::Ready, &mut budget)?;
        items.extend(self.take_aside(queue, State::Waiting, &mut budget)?);
        match items
            .iter()
            .position(|item| item.interruptions > 0)
            .filter(|_| !self.lanes[&queue].is_pulled())
        {
            Some(suspect) => items = self.isolate(items.swap_remove(suspect)).into_iter().collect(),
            None => {
                budget.items += room - share;
                self.take_turns(queue, &mut budget, &mut items)?;
                for band in 0..Place::BANDS {
                    self.take_line(queue, band, &mut budget, &mut items)?;
                }
            }
        }
        self.claim_stored(queue, items)?;
        let lane = &self.lanes[&queue];
        // A suspect that went elsewhere without an attempt will never finish here.
        let is_free = lane.solo == Solo::No || (lane.solo == Solo::Running && lane.busy() == 0);
        if is_free && lane.has_work() && lane.room(0) > 0 {
            self.dirty.insert(queue);
        }
        Ok(())
    }

    /// Gives the suspect back once it can run alone.
    fn isolate(&mut self, suspect: Item) -> Option<Item> {
        let exclusive = suspect.interruptions >= EXCLUSIVE_AFTER;
        let alone = if exclusive {
            self.exclusive = Some(suspect.queue);
            self.lanes.values().all(|lane| lane.busy() == 0)
        } else {
            self.lanes[&suspect.queue].busy() == 0
        };
        let lane = self.lane(suspect.queue);
        lane.solo = if alone { Solo::Running } else { Solo::Wanted };
        (lane.has_ready_aside, lane.has_due) = (true, true);
        alone.then_some(suspect)
    }

    fn take_aside(
        &mut self,
        queue: QueueId,
        state: State,
        budget: &mut Budget,
    ) -> Result<Vec<Item>> {
        let lane = &self.lanes[&queue];
        if budget.items == 0
            || !(if state == State::Waiting { lane.has_due } else { lane.has_ready_aside })
        {
            return Ok(Vec::new());
        }
        let now = self.shared.now();
        let is_due = |item: &Item| state == State::Ready || item.at <= now;
        let mut items = self.shared.store.aside(queue, state, None, budget.items + 1)?;
        let taken = items.iter().take_while(|item| is_due(item) && budget.spend(item)).count();
        let (more, next_due) =
            items.get(taken).map_or((false, None), |next| (is_due(next), Some(next.at)));
        if state == State::Ready {
            self.lane(queue).has_ready_aside = more;
        } else {
            self.lane(queue).has_due = more;
            next_due.filter(|_| !more).into_iter().for_each(|due| self.set_timer(queue, due));
        }
        items.truncate(taken);
        Ok(items)
    }

    fn take_turns(
        &mut self,
        queue: QueueId,
        budget: &mut Budget,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        let Some(lane) = self.lanes.get_mut(&queue) else { return Ok(()) };
        while !budget.is_spent()
            && let Some(item) = lane.turns.next(&*self.shared.store, queue, &mut self.batch)?
        {
            budget.spend(&item);
            items.push(item);
        }
        Ok(())
    }

    fn take_line(
        &mut self,
        queue: QueueId,
        band: usize,
        budget: &mut Budget,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        let store = &*self.shared.store;
        let Some(Lane { bands, turns, .. }) = self.lanes.get_mut(&queue) else { return Ok(()) };
        let (state, mut wanted) = (&mut bands[band], budget.items + 1);
        while state.has_backlog && !budget.is_spent() && !turns.is_full() && !self.batch.is_full() {
            let page = store.line(queue, state.cursor, wanted)?;
            state.has_backlog = page.len() == wanted;
            // Another round means that much was passed over.
            wanted = PAGE.min(wanted * 4);
            for item in page {
                match item.place {
                    Place::Line(position) if Place::band_of(position) == band => {
                        if item.state == State::Ready && budget.is_spent() {
                            state.has_backlog = true;
                            return Ok(());
                        }
                        state.cursor = position;
                        if item.state == State::Ready && turns.try_hold(store, &item)? {
                            budget.spend(&item);
                            items.push(item);
                        } else if item.state == State::Ready {
                            turns.follow(item, &mut self.batch);
                        }
                    }
                    _ => state.has_backlog = false,
                }
            }
        }
        Ok(())
    }

    fn claim_stored(&mut self, queue: QueueId, items: Vec<Item>) -> Result<()> {
        let (shared, plan) = (self.shared.clone(), self.plan.clone());
        let keys: Vec<u64> = items.iter().map(|item| item.message.key()).collect();
        let (now, is_application) =
            (shared.now(), matches!(plan.owner(queue), Some(Owner::Application(_))));
        for (mut item, message) in items.into_iter().zip(shared.store.messages(&keys)?) {
            let from = item.slot();
            let mut transaction = Transaction::default();
            match message {
                Ok(Some(message))
                    if item.attempts == 0
                        && is_application
                        && message.deadline.is_some_and(|deadline| deadline < now) =>
                {
                    let mut draft = Draft::new(&shared, &plan);
                    item.attempts = 1;
                    draft.fail(item, &message, expired())?;
                    transaction = draft.transaction;
                }
                Ok(Some(message)) => {
                    let serving = self.lanes[&queue].queue.serving(&item, &message);
                    if serving == queue {
                        self.claim(&mut item, Arc::new(message));
                    } else {
                        item.queue = serving;
                        item.set_aside(State::Ready, item.at);
                    }
                    transaction.update(from, item);
                }
                unreadable => {
                    let why = unreadable
                        .err()
                        .map_or_else(|| "its message is missing".into(), |error| error.to_string());
                    let mut draft = Draft::new(&shared, &plan);
                    draft.suspend_damaged(item, &why)?;
                    transaction = draft.transaction;
                }
            }
            self.batch.push(transaction.into());
        }
        Ok(())
    }

    pub(super) fn set_timer(&mut self, queue: QueueId, due: waybill_core::Time) {
        if let Some(lane) =
            self.lanes.get_mut(&queue).filter(|lane| lane.next_due.is_none_or(|next| due < next))
        {
            lane.next_due = Some(due);
            self.timers.push(Reverse((due, queue)));
        }
    }
}

fn expired() -> Failure {
    Failure::new(
        Class::Unplayable,
        code::EXPIRED,
        Stage::Play,
        "its `max_time_to_receive` passed before it was played",
    )
}

/// What one turn may still read into memory for a lane.
struct Budget {
    items: usize,
    bytes: u64,
}

impl Budget {
    fn is_spent(&self) -> bool {
        self.items == 0 || self.bytes == 0
    }

    fn spend(&mut self, item: &Item) -> bool {
        if self.is_spent() {
            return false;
        }
        self.items -= 1;
        self.bytes = self.bytes.saturating_sub(item.size);
        true
    }
}

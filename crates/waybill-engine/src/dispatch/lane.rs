use foldhash::HashSet;
use waybill_core::{ItemId, Place, Time};

use super::leases::Leases;
use super::order::Turns;
use super::outage::Throttle;
use crate::plan::{Pace, Queue};

/// All that the hub remembers of one queue. It does not grow with what is queued, waiting or parked.
pub(super) struct Lane {
    pub queue: Queue,
    pub bands: [Band; Place::BANDS],
    /// Some waiting item may be due.
    pub has_due: bool,
    /// Some item set aside may be ready: resumed, interrupted, or to be tried again at once.
    pub has_ready_aside: bool,
    pub next_due: Option<Time>,
    /// Attempts that the batch is about to record.
    pub claiming: usize,
    pub running: HashSet<ItemId>,
    pub leases: Leases,
    pub turns: Turns,
    pub solo: Solo,
    pub throttle: Throttle,
    /// A port of a higher priority has a backlog.
    pub yields: bool,
    /// Items set aside and the line share the room. This says whose turn an odd slot is.
    pub odd_slot_to_line: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Band {
    /// Nothing at or before this position is ready.
    pub cursor: u64,
    pub has_backlog: bool,
}

/// An item that was under way when the broker died is tried with nothing else in its queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Solo {
    No,
    Wanted,
    Running,
}

impl Lane {
    pub fn new(queue: Queue) -> Self {
        Lane {
            queue,
            bands: Lane::unread_bands(false),
            has_due: false,
            has_ready_aside: false,
            next_due: None,
            claiming: 0,
            running: HashSet::default(),
            leases: Leases::default(),
            turns: Turns::default(),
            solo: Solo::No,
            throttle: Throttle::Open,
            yields: false,
            odd_slot_to_line: false,
        }
    }

    fn unread_bands(has_backlog: bool) -> [Band; Place::BANDS] {
        std::array::from_fn(|band| Band { cursor: Place::band_start(band), has_backlog })
    }

    /// Forgets where the work is, so that the store is asked again.
    pub fn reread(&mut self) {
        self.bands = Lane::unread_bands(true);
        self.turns.forget_followers();
        self.has_due = true;
        self.has_ready_aside = true;
    }

    pub fn has_backlog(&self) -> bool {
        self.bands.iter().any(|band| band.has_backlog)
    }

    pub fn has_work(&self) -> bool {
        (self.has_backlog() && !self.turns.is_full())
            || self.has_due
            || self.has_ready_aside
            || self.turns.has_work()
    }

    pub fn is_open(&self) -> bool {
        (self.queue.switch.is_started() || self.queue.answers_callers()) && self.queue.is_in_hours()
    }

    pub fn is_pulled(&self) -> bool {
        self.queue.pace == Pace::Pull
    }

    /// Pushed attempts under way or about to be.
    pub fn busy(&self) -> usize {
        if self.is_pulled() { 0 } else { self.running.len() + self.claiming }
    }

    /// How many more attempts may begin. `expected` is what a pull consumer that is between requests will want.
    pub fn room(&self, expected: usize) -> usize {
        match self.queue.pace {
            _ if !self.is_open() => 0,
            Pace::Push(concurrency) => {
                let most = if self.yields { 1 } else { concurrency };
                most.min(self.throttle.limit()).saturating_sub(self.busy())
            }
            Pace::Pull => self
                .leases
                .room(expected, self.queue.max_leases)
                .saturating_sub(self.claiming + self.running.len()),
        }
    }
}

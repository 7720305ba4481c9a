//! A bulk resume checks itself: it has only so many items out at once, and more as they get through.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use waybill_core::store::Result;
use waybill_core::{Cause, Failure, Happening, Item, ItemId, State};

use crate::operate::act::Bookmark;
use crate::plan::{Pace, Plan};
use crate::shared::Shared;

const FIRST_FEW: usize = 5;
/// Each item that gets through makes room for this many more, besides its own.
const GROWTH: usize = 3;
const MOST_OUT: usize = 8192;
/// How many items of a batch are followed, and how many of the latest outcomes are judged together.
const SAMPLE: usize = 16;
/// How long pull consumers may say nothing before the job goes on without their word.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Check {
    allowed: usize,
    out: VecDeque<Wave>,
    /// The latest outcomes: the failure, for an item that failed as before.
    recent: VecDeque<Option<Failure>>,
    heard: Instant,
    /// Pull consumers have already been waited for in vain.
    unattended: bool,
}

struct Wave {
    size: usize,
    sampled: usize,
    pending: Vec<ItemId>,
    returned: usize,
    since: Instant,
}

enum Outcome {
    /// It was delivered, or at least did not fail as before.
    Through,
    Returned(Failure),
    /// The broker is trying it, or soon will.
    Coming,
    AwaitsConsumer,
    /// Its port is stopped, closed or down.
    Held,
}

impl Default for Check {
    fn default() -> Self {
        let (out, recent) = Default::default();
        Check { allowed: FIRST_FEW, out, recent, heard: Instant::now(), unattended: false }
    }
}

impl Check {
    pub fn watch(&mut self, batch: &[Bookmark]) {
        let sample = batch.iter().step_by(batch.len().div_ceil(SAMPLE).max(1));
        let pending: Vec<_> = sample.map(|bookmark| bookmark.0).collect();
        let (size, sampled) = (batch.len(), pending.len());
        self.out.push_back(Wave { size, sampled, pending, returned: 0, since: Instant::now() });
    }

    /// How many more may be resumed now, or the failure that has come back for most of the latest.
    pub fn room(&mut self, shared: &Shared) -> Result<std::result::Result<usize, Failure>> {
        while let Some(mut wave) = self.out.pop_front() {
            let is_over = self.follow(shared, &mut wave)?;
            if let Some(failure) = self.relapse() {
                return Ok(Err(failure.clone()));
            }
            if !is_over {
                self.out.push_front(wave);
                break;
            }
            let through = wave.size * (wave.sampled - wave.returned) / wave.sampled;
            self.allowed = MOST_OUT.min(self.allowed + GROWTH * through);
        }
        Ok(Ok(self.allowed.saturating_sub(self.out_now())))
    }

    fn out_now(&self) -> usize {
        self.out.iter().map(|wave| wave.size).sum()
    }

    /// True when there is nothing more to wait for.
    fn follow(&mut self, shared: &Shared, wave: &mut Wave) -> Result<bool> {
        let (plan, mut coming, mut pulled) = (shared.plan(), false, false);
        for id in std::mem::take(&mut wave.pending) {
            match shared.scanner.item(id)?.map_or(Outcome::Through, |item| outcome(&plan, &item)) {
                Outcome::Through => self.hear(None),
                Outcome::Returned(failure) => {
                    wave.returned += 1;
                    self.hear(Some(failure));
                }
                open => {
                    coming |= matches!(open, Outcome::Coming);
                    pulled |= matches!(open, Outcome::AwaitsConsumer);
                    wave.pending.push(id);
                }
            }
        }
        if coming || !pulled {
            return Ok(!coming);
        }
        let is_late = wave.since.max(self.heard).elapsed() >= PATIENCE;
        self.unattended |= is_late;
        Ok(is_late || (self.unattended && self.out_now() + wave.size >= self.allowed))
    }

    fn hear(&mut self, returned: Option<Failure>) {
        (self.heard, self.unattended) = (Instant::now(), false);
        if self.recent.len() == SAMPLE {
            self.recent.pop_front();
        }
        self.recent.push_back(returned);
    }

    fn relapse(&self) -> Option<&Failure> {
        let mut returned = self.recent.iter().flatten();
        let is_most = returned.clone().count() * 2 > self.recent.len().max(FIRST_FEW);
        returned.next_back().filter(|_| is_most)
    }
}

fn outcome(plan: &Plan, item: &Item) -> Outcome {
    match item.state {
        State::Ready | State::Active => match plan.queues.get(&item.queue) {
            _ if plan.shown_state(item.queue, item.state) != item.state => Outcome::Held,
            Some(queue) if queue.pace == Pace::Pull => Outcome::AwaitsConsumer,
            _ => Outcome::Coming,
        },
        State::Delivered | State::Handled | State::Terminated => Outcome::Through,
        _ => repeated_failure(item).cloned().map_or(Outcome::Through, Outcome::Returned),
    }
}

/// A failure since the item was resumed that it had also met before.
fn repeated_failure(item: &Item) -> Option<&Failure> {
    let mut runs =
        item.trail.entries().rsplit(|entry| matches!(entry.what, Happening::Resumed { .. }));
    let (since, before) = (runs.next()?, runs.next()?);
    let cause = |failure: &Failure| Cause::of(item.queue, failure);
    let known: Vec<Cause> = before.iter().filter_map(|entry| entry.failure()).map(cause).collect();
    since.iter().filter_map(|entry| entry.failure()).find(|failure| known.contains(&cause(failure)))
}

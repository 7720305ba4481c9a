//! A job's thread. It has one batch at the hub at a time, so live traffic commits between any two.

use std::sync::Arc;
use std::time::{Duration, Instant};

use waybill_core::store::{StoreError, Transaction};

use super::check::Check;
use super::{ENDED, Job, JobState, PAGES, RUNNING};
use crate::Error;
use crate::commit::BULK;
use crate::operate::Action;
use crate::operate::act::{Bookmark, act_on_batch, batch_size};
use crate::shared::Shared;

const KEEP_ENDED: Duration = Duration::from_hours(24);
/// How often a resume that has no room looks at what has become of its items.
const LOOK_EVERY: Duration = Duration::from_millis(5);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

/// Why a job goes no further.
enum Halt {
    Closing,
    Ended(JobState, Option<String>),
    /// It tries again from what it last recorded.
    StoreUnavailable,
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        match error.into() {
            Error::Store(StoreError::Unavailable(_) | StoreError::Unknown(_)) => {
                Halt::StoreUnavailable
            }
            other => Halt::Ended(JobState::Stopped, Some(other.to_string())),
        }
    }
}

pub(super) fn run(shared: &Arc<Shared>, mut job: Job) {
    loop {
        match work(shared, &mut job).err().unwrap_or(Halt::Ended(JobState::Done, None)) {
            Halt::Closing => return,
            Halt::Ended(state, reason) => {
                if end(shared, &job, state, reason).is_ok() {
                    return;
                }
            }
            Halt::StoreUnavailable => {}
        }
        if shared.is_closing() {
            return;
        }
        std::thread::sleep(PAUSE_AFTER_FAULT);
    }
}

fn work(shared: &Arc<Shared>, job: &mut Job) -> Result<(), Halt> {
    let checks = matches!(job.action, Action::Resume) && !job.unchecked;
    let (mut check, mut due) = (checks.then(Check::default), Instant::now());
    let mut page: Vec<Bookmark> = Vec::new();
    while job.position() < job.view.total {
        pause(shared, job, due)?;
        let room = match &mut check {
            Some(check) => check.room(shared)?.map_err(|failure| {
                Halt::Ended(
                    JobState::Stopped,
                    Some(format!("the same failure came back: {failure}")),
                )
            })?,
            None => BULK,
        };
        let began = Instant::now();
        if room == 0 {
            due = began + LOOK_EVERY;
            continue;
        }
        if page.is_empty() {
            let stored: Option<Vec<_>> =
                PAGES.get(&*shared.scanner, job.pages[job.position() / BULK])?;
            let stored =
                stored.ok_or_else(|| StoreError::Damaged("a job's items are missing".into()))?;
            page = stored.into_iter().skip(job.position() % BULK).collect();
        }
        let batch: Vec<_> =
            page.drain(..page.len().min(room).min(batch_size(job.view.rate))).collect();
        let before = job.clone();
        let (action, by) = (&before.action, &before.view.by);
        let mut recorded = 0;
        let done = act_on_batch(shared, action, &batch, by, |expected| {
            recorded = expected;
            Some(before.after(batch.len(), expected).saving())
        })?;
        *job = before.after(batch.len(), done);
        if done != recorded {
            shared.commit_unguarded(job.saving())?;
        }
        check.iter_mut().for_each(|check| check.watch(&batch));
        // Time that was lost is not made up for by a burst.
        let share = job.view.rate.map_or(0.0, |rate| batch.len() as f64 / rate);
        due = (due + Duration::from_secs_f64(share))
            .max(began + Duration::from_secs_f64(share * 0.9));
    }
    Ok(())
}

fn pause(shared: &Shared, job: &Job, until: Instant) -> Result<(), Halt> {
    let mut running = shared.jobs.running.lock();
    loop {
        if let Some(by) = running.get(&job.number).and_then(|own| own.cancelled_by.as_ref()) {
            return Err(Halt::Ended(JobState::Cancelled, Some(format!("{by} cancelled it"))));
        }
        if shared.is_closing() {
            return Err(Halt::Closing);
        }
        if Instant::now() >= until {
            return Ok(());
        }
        shared.jobs.changed.wait_until(&mut running, until);
    }
}

fn end(
    shared: &Shared,
    job: &Job,
    state: JobState,
    reason: Option<String>,
) -> Result<(), StoreError> {
    let view = super::JobView { state, reason, ended: Some(shared.now()), ..job.view.clone() };
    let mut changes: Vec<_> = job.pages.iter().map(|page| PAGES.remove(*page)).collect();
    changes.push(RUNNING.remove(job.number));
    changes.push(ENDED.put(job.number, &view, Some(shared.uptime() + KEEP_ENDED)));
    shared.commit_unguarded(Transaction { guards: Vec::new(), changes })?;
    view.shortfall().into_iter().for_each(|shortfall| tracing::warn!("{shortfall}"));
    Ok(())
}

impl Job {
    fn position(&self) -> usize {
        self.view.count + self.view.skipped
    }

    fn after(&self, taken: usize, done: usize) -> Job {
        let mut job = self.clone();
        job.view.count += done;
        job.view.skipped += taken - done;
        job
    }

    fn saving(&self) -> Transaction {
        Transaction { guards: Vec::new(), changes: vec![RUNNING.put(self.number, self, None)] }
    }
}

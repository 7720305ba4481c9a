//! A verb on a selection is a job: its items are written down first, and its progress commits with each batch.

mod check;
mod run;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, ToSmolStr};
use waybill_core::Time;
use waybill_core::store::{Space, StoreError, Transaction};

use super::act::{Bookmark, check_rate};
use super::{Action, Selection};
use crate::commit::{BULK, stopped};
use crate::records::Records;
use crate::shared::Shared;
use crate::{Engine, Error};

const RUNNING: Records = Records { space: Space::Jobs, part: 0 };
const ENDED: Records = Records { space: Space::Jobs, part: 1 };
/// Each holds up to [`BULK`] of a job's items.
const PAGES: Records = Records { space: Space::Jobs, part: 2 };
const MAX_RUNNING: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub struct JobOptions {
    /// Items a second.
    pub rate: Option<f64>,
    /// A resume goes on even if its items fail as before.
    pub unchecked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobView {
    pub id: SmolStr,
    pub verb: SmolStr,
    pub selection: Selection,
    pub state: JobState,
    /// How many items were selected.
    pub total: usize,
    /// How many it has acted on.
    pub count: usize,
    /// How many had changed by their turn, so that the verb no longer applied.
    pub skipped: usize,
    pub rate: Option<f64>,
    pub by: SmolStr,
    pub started: Time,
    pub ended: Option<Time>,
    /// Why it stopped or was cancelled.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Done,
    /// It stopped by itself.
    Stopped,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize)]
struct Job {
    number: u64,
    action: Action,
    unchecked: bool,
    /// The numbers of its pages.
    pages: Arc<[u64]>,
    view: JobView,
}

/// The jobs that have a thread.
#[derive(Default)]
pub(crate) struct Jobs {
    running: Mutex<BTreeMap<u64, Running>>,
    /// Signalled when one is to be cancelled, when one ends, and at shutdown.
    changed: Condvar,
}

struct Running {
    cancelled_by: Option<SmolStr>,
    thread: Option<JoinHandle<()>>,
}

impl JobView {
    /// How far a job got that did not finish, and why.
    pub fn shortfall(&self) -> Option<String> {
        let JobView { id, verb, count, total, skipped, .. } = self;
        let (why, left) = (self.reason.as_ref()?, total - count - skipped);
        Some(format!(
            "{verb} stopped after {count} of {total} items (job {id}), and the other {left} are untouched: {why}"
        ))
    }
}

impl Engine {
    /// Writes down the selected items that the action applies to, and begins on them.
    pub fn start_job(
        &self,
        action: &Action,
        selection: &Selection,
        JobOptions { rate, unchecked }: JobOptions,
        by: &str,
    ) -> Result<JobView, Error> {
        check_rate(rate)?;
        let shared = &self.shared;
        if shared.jobs.running.lock().len() >= MAX_RUNNING {
            return Err(Error::Conflict(format!(
                "{MAX_RUNNING} jobs are already under way; see `waybill jobs`"
            )));
        }
        let mut bookmarks = Vec::new();
        self.select(action, selection, |item| bookmarks.push(Bookmark::of(&item)))?;
        let (number, mut transaction, mut pages) =
            (shared.ids.number()?, Transaction::default(), Vec::new());
        for page in bookmarks.chunks(BULK) {
            let page_number = shared.ids.number()?;
            transaction.changes.push(PAGES.put(page_number, &page, None));
            pages.push(page_number);
        }
        let view = JobView {
            id: number.to_smolstr(),
            verb: action.verb().into(),
            selection: selection.clone(),
            state: JobState::Running,
            total: bookmarks.len(),
            count: 0,
            skipped: 0,
            rate,
            by: by.into(),
            started: shared.now(),
            ended: None,
            reason: None,
        };
        let job = Job {
            number,
            action: action.clone(),
            unchecked,
            pages: pages.into(),
            view: view.clone(),
        };
        transaction.changes.push(RUNNING.put(number, &job, None));
        shared.commit_unguarded(transaction)?;
        spawn(shared, job)?;
        Ok(view)
    }

    /// Those under way, oldest first; with `all`, then also those that ended within a day.
    pub fn jobs(&self, all: bool) -> Result<Vec<JobView>, Error> {
        let store = &*self.shared.scanner;
        let mut views: Vec<_> = RUNNING.all(store)?.into_iter().map(|job: Job| job.view).collect();
        if all {
            let ended: Vec<JobView> = ENDED.all(store)?;
            views.retain(|view| ended.iter().all(|other| other.id != view.id));
            views.extend(ended);
        }
        Ok(views)
    }

    pub fn job(&self, id: &str) -> Result<JobView, Error> {
        let (store, number) = (&*self.shared.scanner, job_number(id)?);
        match RUNNING.get::<Job>(store, number)? {
            Some(job) => Ok(job.view),
            None => ENDED.get(store, number)?.ok_or_else(|| no_job(id)),
        }
    }

    /// Blocks until the job has ended.
    pub fn await_job(&self, id: &str) -> Result<JobView, Error> {
        let (jobs, number) = (&self.shared.jobs, job_number(id)?);
        jobs.changed.wait_while(&mut jobs.running.lock(), |running| running.contains_key(&number));
        match self.job(id)? {
            JobView { state: JobState::Running, .. } => Err(Error::Conflict(format!(
                "the broker is shutting down, and job {id} goes on at its next start"
            ))),
            ended => Ok(ended),
        }
    }

    /// What the job has done stays done.
    pub fn cancel_job(&self, id: &str, by: &str) -> Result<JobView, Error> {
        let (jobs, number) = (&self.shared.jobs, job_number(id)?);
        let found =
            jobs.running.lock().get_mut(&number).map(|job| job.cancelled_by = Some(by.into()));
        jobs.changed.notify_all();
        let view = self.await_job(id)?;
        found.map(|()| view).ok_or_else(|| Error::Conflict(format!("job {id} has already ended")))
    }

    /// Takes up the jobs that the last run left unfinished.
    pub(crate) fn continue_jobs(&self) -> Result<(), StoreError> {
        RUNNING.all(&*self.shared.scanner)?.into_iter().try_for_each(|job| spawn(&self.shared, job))
    }

    /// The broker is closing. Waits for each job to put down its work.
    pub(crate) fn interrupt_jobs(&self) {
        let jobs = &self.shared.jobs;
        let threads: Vec<_> =
            jobs.running.lock().values_mut().filter_map(|job| job.thread.take()).collect();
        jobs.changed.notify_all();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

fn spawn(shared: &Arc<Shared>, job: Job) -> Result<(), StoreError> {
    let (number, owned) = (job.number, shared.clone());
    let mut running = shared.jobs.running.lock();
    if shared.is_closing() {
        return Err(stopped());
    }
    let thread = crate::engine::spawn("job", move || {
        run::run(&owned, job);
        owned.jobs.running.lock().remove(&number);
        owned.jobs.changed.notify_all();
    })?;
    running.insert(number, Running { cancelled_by: None, thread: Some(thread) });
    Ok(())
}

fn job_number(id: &str) -> Result<u64, Error> {
    id.parse().map_err(|_| no_job(id))
}

fn no_job(id: &str) -> Error {
    Error::NotFound(format!("there is no job {id:?}; `waybill jobs --all` lists them"))
}

//! What `resume`, `move` and `terminate` share: choosing items, and changing each in a transaction of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::store::{self, Reader, Transaction};
use waybill_core::{Item, ItemId, Place, QueueId, Time};

use super::show::items_named;
use super::{Edit, ItemView, JobOptions, Selection, instance, move_to, resume, terminate};
use crate::commit::{BULK, NotCommitted};
use crate::plan::Plan;
use crate::publish::Draft;
use crate::shared::Shared;
use crate::targets::rehearse_upgrade;
use crate::{Engine, Error};

const SAMPLE: usize = 10;
/// An item that keeps changing under a verb is given up on.
const TRIES: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Resume,
    Move {
        to: String,
        edit: Edit,
    },
    Terminate {
        purge: bool,
    },
    /// Resumes an orchestration's instance on the current script, unless its replay would differ.
    Upgrade,
}

/// What a verb would do to a selection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub count: usize,
    pub sample: Vec<ItemView>,
    /// Put this in the selection to act on no more than was previewed.
    pub before: Time,
}

/// Enough to find an item again, so that a selection of millions fits in memory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Bookmark(pub ItemId, QueueId, Place);

impl Action {
    pub(super) fn verb(&self) -> &'static str {
        match self {
            Action::Resume | Action::Upgrade => "resume",
            Action::Move { .. } => "move",
            Action::Terminate { .. } => "terminate",
        }
    }

    /// Why it does not apply to the item, if it does not.
    fn objection(&self, plan: &Plan, item: &Item) -> Option<&'static str> {
        match self {
            Action::Resume => resume::objection(item),
            Action::Upgrade => instance::objection_to_upgrade(item),
            Action::Move { .. } => move_to::objection(plan, item),
            Action::Terminate { .. } => terminate::objection(item),
        }
    }

    /// An objection that takes work to find.
    fn refusal(
        &self,
        shared: &Arc<Shared>,
        plan: &Arc<Plan>,
        item: &Item,
    ) -> store::Result<Option<String>> {
        if matches!(self, Action::Upgrade) {
            rehearse_upgrade(shared, plan, item)
        } else {
            Ok(None)
        }
    }

    fn check(&self, plan: &Plan) -> Result<(), Error> {
        if let Action::Move { to, edit } = self { move_to::check(plan, to, edit) } else { Ok(()) }
    }

    fn apply(&self, draft: &mut Draft, item: Item, by: SmolStr) -> store::Result<()> {
        match self {
            Action::Resume => draft.resume(item, by),
            Action::Upgrade => draft.upgrade(item, by),
            Action::Move { to, edit } => draft.move_to(item, to, edit, by),
            Action::Terminate { purge } => draft.terminate(item, by, *purge),
        }
    }
}

impl Engine {
    pub fn preview(&self, action: &Action, selection: &Selection) -> Result<Report, Error> {
        // Whatever fails from the next millisecond on is left out, so let this one end.
        std::thread::sleep(Duration::from_millis(1));
        let (plan, before) =
            (self.shared.plan(), selection.before.unwrap_or_else(|| self.shared.now()));
        let mut report = Report { count: 0, sample: Vec::new(), before };
        self.select(action, &Selection { before: Some(before), ..selection.clone() }, |item| {
            report.count += 1;
            report
                .sample
                .extend((report.count <= SAMPLE).then(|| ItemView::new(&plan, &item, false)));
        })?;
        Ok(report)
    }

    /// Runs a job to its end, and says on how many items it acted.
    pub fn act_on_selection(
        &self,
        action: &Action,
        selection: &Selection,
        options: JobOptions,
        by: &str,
    ) -> Result<usize, Error> {
        let job = self.await_job(&self.start_job(action, selection, options, by)?.id)?;
        job.shortfall().map_or(Ok(job.count), |why| Err(Error::Conflict(why)))
    }

    /// Acts on none unless it applies to each id. A message's id stands for those of its items that it applies to.
    pub fn act_on_ids(
        &self,
        action: &Action,
        ids: &[String],
        rate: Option<f64>,
        by: &str,
    ) -> Result<usize, Error> {
        self.settle()?;
        let plan = self.shared.plan();
        action.check(&plan)?;
        let mut bookmarks = Vec::new();
        let mut seen = foldhash::HashSet::default();
        for id in ids {
            let items = items_named(&*self.shared.scanner, id)?;
            let objections: Option<Vec<_>> =
                items.iter().map(|item| action.objection(&plan, item)).collect();
            if let Some(why) = objections {
                let state = plan.shown_state(items[0].queue, items[0].state);
                return Err(Error::Conflict(format!("{id} is {}: {}", state.as_str(), why[0])));
            }
            let applicable = items.iter().filter(|item| action.objection(&plan, item).is_none());
            for item in applicable.clone() {
                if let Some(why) = action.refusal(&self.shared, &plan, item)? {
                    return Err(Error::Conflict(format!("{id} cannot be upgraded: {why}")));
                }
            }
            bookmarks.extend(applicable.filter(|item| seen.insert(item.id)).map(Bookmark::of));
        }
        match act(&self.shared, action, &bookmarks, rate, by)? {
            done if done == bookmarks.len() => Ok(done),
            done => Err(Error::Conflict(format!(
                "only {done} of {} were done: the others changed meanwhile",
                bookmarks.len()
            ))),
        }
    }

    pub(super) fn select(
        &self,
        action: &Action,
        selection: &Selection,
        visit: impl FnMut(Item),
    ) -> Result<(), Error> {
        self.settle()?;
        let plan = self.shared.plan();
        action.check(&plan)?;
        selection.each(
            &plan,
            &*self.shared.scanner,
            |item| action.objection(&plan, item).is_none(),
            visit,
        )
    }
}

fn act(
    shared: &Arc<Shared>,
    action: &Action,
    bookmarks: &[Bookmark],
    rate: Option<f64>,
    by: &str,
) -> Result<usize, Error> {
    check_rate(rate)?;
    let batch = batch_size(rate);
    let (began, mut done) = (Instant::now(), 0);
    for (index, chunk) in bookmarks.chunks(batch).enumerate() {
        if let Some(rate) = rate {
            std::thread::sleep(
                Duration::from_secs_f64((index * batch) as f64 / rate)
                    .saturating_sub(began.elapsed()),
            );
        }
        done += act_on_batch(shared, action, chunk, by, |_| None)?;
    }
    Ok(done)
}

pub(super) fn check_rate(rate: Option<f64>) -> Result<(), Error> {
    if rate.is_some_and(|rate| rate.is_nan() || rate < 0.001) {
        return Err(Error::Invalid("the rate is in items a second, and at least 0.001".into()));
    }
    Ok(())
}

pub(super) fn batch_size(rate: Option<f64>) -> usize {
    rate.map_or(BULK, |rate| ((rate / 20.0) as usize).clamp(1, BULK))
}

/// Says on how many it acted. `rider` is told how many that should be, and what it gives commits with them.
pub(super) fn act_on_batch(
    shared: &Arc<Shared>,
    action: &Action,
    batch: &[Bookmark],
    by: &str,
    rider: impl FnOnce(usize) -> Option<Transaction>,
) -> Result<usize, Error> {
    let mut left = batch.to_vec();
    let mut done = act_once(shared, action, &mut left, by, rider)?;
    for _ in 1..TRIES {
        done += act_once(shared, action, &mut left, by, |_| None)?;
    }
    Ok(done)
}

/// Leaves in `bookmarks` those that met a conflict.
fn act_once(
    shared: &Arc<Shared>,
    action: &Action,
    bookmarks: &mut Vec<Bookmark>,
    by: &str,
    rider: impl FnOnce(usize) -> Option<Transaction>,
) -> Result<usize, Error> {
    if bookmarks.is_empty() {
        return Ok(0);
    }
    let plan = shared.plan();
    action.check(&plan)?;
    let mut draft = Draft::new(shared, &plan);
    let (mut tried, mut submissions) = (Vec::new(), Vec::new());
    for bookmark in bookmarks.drain(..) {
        if let Some(item) =
            bookmark.find(&*shared.scanner)?.filter(|item| action.objection(&plan, item).is_none())
            && action.refusal(shared, &plan, &item)?.is_none()
        {
            action.apply(&mut draft, item, by.into())?;
            submissions.push(draft.take());
            tried.push(bookmark);
        }
    }
    submissions.extend(rider(tried.len()).map(Into::into));
    let mut done = 0;
    for (bookmark, verdict) in tried.into_iter().zip(shared.commit_all(submissions)) {
        match verdict {
            Ok(()) => done += 1,
            Err(NotCommitted::Conflict) => bookmarks.push(bookmark),
            Err(NotCommitted::Store(error)) => return Err(error.into()),
        }
    }
    Ok(done)
}

impl Bookmark {
    pub fn of(item: &Item) -> Self {
        Bookmark(item.id, item.queue, item.place)
    }

    fn find(self, store: &dyn Reader) -> store::Result<Option<Item>> {
        let Bookmark(id, queue, place) = self;
        if let Place::Line(position) = place
            && let Some(item) =
                store.line(queue, position - 1, 1)?.pop().filter(|item| item.id == id)
        {
            return Ok(Some(item));
        }
        store.item(id)
    }
}

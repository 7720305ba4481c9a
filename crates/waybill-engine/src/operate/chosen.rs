//! Choosing items for the verbs that work on their messages.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use waybill_core::{Item, ItemId, Message, Time};

use super::show::items_named;
use super::{FailureView, Selection, Sight};
use crate::commit::{NotCommitted, Submission};
use crate::{Engine, Error};

/// How many items a preview or an answer tells of one by one.
pub(super) const SAMPLE: usize = 10;
/// Each may have two bodies in memory.
const BATCH: usize = 64;

#[derive(Clone, Debug)]
pub enum Choice {
    Ids(Vec<String>),
    Selection(Selection),
}

/// An item that was left as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub id: ItemId,
    pub reason: String,
}

/// Items as they were when they were chosen.
pub(super) struct Chosen<'a> {
    engine: &'a Engine,
    sight: &'a Sight,
    /// Each was asked for by its id, so none may be passed over in silence.
    pub is_named: bool,
    pub before: Time,
    versions: Vec<(ItemId, u32)>,
}

impl Skipped {
    pub(super) fn failing(id: ItemId, failure: &FailureView) -> Self {
        let detail = failure.detail.as_ref().map(|detail| format!(": {detail}"));
        Skipped { id, reason: format!("{}{}", failure.description, detail.unwrap_or_default()) }
    }
}

impl Engine {
    /// `objection` must refuse every item that is still in its line.
    pub(super) fn choose_messages<'a>(
        &'a self,
        choice: &Choice,
        sight: &'a Sight,
        objection: impl Fn(&Item) -> Option<&'static str>,
    ) -> Result<Chosen<'a>, Error> {
        // Whatever changes from the next millisecond on is left out, so let this one end.
        std::thread::sleep(Duration::from_millis(1));
        self.settle()?;
        let (plan, store) = (self.shared.plan(), &*self.shared.scanner);
        let (mut versions, mut before) = (Vec::new(), self.shared.now());
        match choice {
            Choice::Selection(selection) => {
                before = selection.before.unwrap_or(before);
                Selection { before: Some(before), ..selection.clone() }.each(
                    &plan,
                    store,
                    |item| objection(item).is_none(),
                    |item| versions.push((item.id, item.version)),
                )?;
            }
            Choice::Ids(ids) => {
                for id in ids {
                    let items = items_named(store, id)?;
                    if let Some(why) = items.iter().map(&objection).collect::<Option<Vec<_>>>() {
                        let state = plan.shown_state(items[0].queue, items[0].state).as_str();
                        return Err(Error::Conflict(format!("{id} is {state}: {}", why[0])));
                    }
                    let applicable = items.iter().filter(|item| objection(item).is_none());
                    versions.extend(applicable.map(|item| (item.id, item.version)));
                }
                versions.sort_unstable();
                versions.dedup();
            }
        }
        let is_named = matches!(choice, Choice::Ids(_));
        Ok(Chosen { engine: self, sight, is_named, before, versions })
    }
}

impl Chosen<'_> {
    pub fn count(&self) -> usize {
        self.versions.len()
    }

    /// Visits each item that has not changed since, and whose body may be read. Gives the others.
    pub fn each(
        &self,
        mut visit: impl FnMut(Item, Message) -> Result<(), Error>,
    ) -> Result<Vec<Skipped>, Error> {
        let store = &*self.engine.shared.scanner;
        let mut skipped = Vec::new();
        for &(id, version) in &self.versions {
            let found = store.item(id)?.filter(|item| item.version == version);
            let opened = found.ok_or_else(|| changed(id)).and_then(|item| {
                let message = store.message(item.message.key())?.ok_or_else(|| changed(id))?;
                self.sight.require(&message.identity)?;
                Ok((item, message))
            });
            match opened {
                Ok((item, message)) => visit(item, message)?,
                Err(error) if self.is_named => return Err(error),
                Err(error) => skipped.push(Skipped { id, reason: error.to_string() }),
            }
        }
        Ok(skipped)
    }

    /// Commits what `decide` makes of each, at most `rate` a second. Gives the items that were changed, and the others.
    pub fn commit(
        &self,
        rate: Option<f64>,
        mut decide: impl FnMut(Item, Message) -> Result<Option<Submission>, Error>,
    ) -> Result<(Vec<ItemId>, Vec<Skipped>), Error> {
        if rate.is_some_and(|rate| rate.is_nan() || rate < 0.001) {
            return Err(Error::Invalid("the rate is in items a second, and at least 0.001".into()));
        }
        let size = rate.map_or(BATCH, |rate| ((rate / 20.0) as usize).clamp(1, BATCH));
        let (began, mut done, mut skipped) = (Instant::now(), Vec::new(), Vec::new());
        for (index, versions) in self.versions.chunks(size).enumerate() {
            let due =
                Duration::from_secs_f64(rate.map_or(0.0, |rate| (index * size) as f64 / rate));
            std::thread::sleep(due.saturating_sub(began.elapsed()));
            let (mut ids, mut submissions) = (Vec::new(), Vec::new());
            skipped.extend(Chosen { versions: versions.to_vec(), ..*self }.each(
                |item, message| {
                    let id = item.id;
                    if let Some(submission) = decide(item, message)? {
                        ids.push(id);
                        submissions.push(submission);
                    }
                    Ok(())
                },
            )?);
            for (id, verdict) in ids.into_iter().zip(self.engine.shared.commit_all(submissions)) {
                match verdict {
                    Ok(()) => done.push(id),
                    Err(NotCommitted::Store(error)) => return Err(error.into()),
                    Err(NotCommitted::Conflict) if self.is_named && self.count() == 1 => {
                        return Err(changed(id));
                    }
                    Err(NotCommitted::Conflict) => {
                        skipped.push(Skipped { id, reason: changed(id).to_string() });
                    }
                }
            }
        }
        Ok((done, skipped))
    }
}

fn changed(id: ItemId) -> Error {
    Error::Conflict(format!("{id} was changed meanwhile; look at it again"))
}

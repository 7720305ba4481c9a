use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, ToSmolStr};
use waybill_core::store::{Reader, Result, Tally};
use waybill_core::{Cause, Item, Stage, State, Time};

use super::{ItemView, Pages, Sight};
use crate::dispatch::{INCIDENTS, Incident};
use crate::plan::Plan;
use crate::{Engine, Error};

/// How far a queue is searched for another sample, once the item that failed last has been dealt with.
const SAMPLE_SEARCH: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IncidentView {
    /// For a selection's `incident`.
    pub id: SmolStr,
    /// Whether its items are held because their destination is down, and not parked.
    pub outage: bool,
    pub queue: SmolStr,
    pub code: SmolStr,
    pub stage: Stage,
    /// Of its first failure. The others differ only in places and numbers.
    pub description: String,
    pub count: u64,
    pub first: Time,
    pub last: Time,
    pub sample: Option<ItemView>,
}

impl Plan {
    /// The incident that items of this sort belong to.
    pub(super) fn incident_of(&self, tally: &Tally) -> Option<Cause> {
        if tally.state.is_parked() {
            return tally.cause;
        }
        (tally.state.is_open() && self.is_down(tally.queue)).then(|| Cause::outage(tally.queue))
    }
}

impl Engine {
    /// The largest first.
    pub fn incidents(&self, sight: &Sight) -> std::result::Result<Vec<IncidentView>, Error> {
        self.settle()?;
        let (plan, store) = (self.shared.plan(), &*self.shared.scanner);
        let mut counts: HashMap<Cause, (Tally, u64)> = HashMap::default();
        for (tally, count) in store.tallies()? {
            if let Some(cause) = plan.incident_of(&tally) {
                counts.entry(cause).or_insert((tally, 0)).1 += count;
            }
        }
        let mut views = Vec::new();
        for incident in INCIDENTS.all::<Incident>(store)? {
            let Some((tally, count)) = counts.remove(&incident.cause) else { continue };
            let sample = sample(&plan, store, &incident, tally.state)?;
            views.push(IncidentView {
                id: incident.cause.to_smolstr(),
                outage: incident.cause == Cause::outage(incident.queue),
                queue: plan.queue_name(tally.queue, &tally.label),
                code: incident.code,
                stage: incident.stage,
                description: incident.description,
                count,
                first: incident.first,
                last: incident.last,
                sample: sample
                    .map(|item| ItemView::new(&plan, &item, sight.opens_any(item.sealed))),
            });
        }
        views.sort_by_key(|view| (Reverse(view.count), view.first));
        Ok(views)
    }
}

fn sample(
    plan: &Plan,
    store: &dyn Reader,
    incident: &Incident,
    state: State,
) -> Result<Option<Item>> {
    let belongs = |item: &Item| plan.incident_of(&item.tally()) == Some(incident.cause);
    let latest = store.item(incident.sample)?;
    if latest.as_ref().is_some_and(belongs) {
        return Ok(latest);
    }
    let mut oldest = Pages::aside(store, incident.queue, state).take(SAMPLE_SEARCH);
    Ok(oldest.find(|item| item.as_ref().map_or(true, belongs)).transpose()?.or(latest))
}

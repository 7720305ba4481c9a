use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use waybill_core::store::{Reader, Tally};
use waybill_core::{Cause, Filter, Item, Kind, QueueId, State, Time};

use super::sieve::sieve;
use super::{ItemView, Pages, Sight};
use crate::plan::{Owner, Plan};
use crate::{Engine, Error};

/// Every condition given must hold. With no `state`, it takes the open items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    pub state: Option<State>,
    /// A port, or one of an application's queues.
    pub queue: Option<String>,
    /// Messages and instances, unless this names one kind.
    pub kind: Option<Kind>,
    pub code: Option<String>,
    pub incident: Option<String>,
    /// What was received, or last failed, at or after this time.
    pub since: Option<Time>,
    /// What was received and last failed before this time. It keeps a confirmed selection to what was previewed.
    pub before: Option<Time>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub limit: Option<usize>,
}

impl Engine {
    pub fn list(&self, selection: &Selection, sight: &Sight) -> Result<Vec<ItemView>, Error> {
        self.settle()?;
        let plan = self.shared.plan();
        let filter = selection.parsed_filter(&plan)?;
        // Enough such questions would spell out the value.
        if let Some(name) = filter
            .iter()
            .flat_map(Filter::properties)
            .find(|name| *sight == Sight::Outline && plan.catalog.reveals_body(name))
        {
            return Err(Error::Denied(format!(
                "{name} is sensitive, so a viewer cannot select by it"
            )));
        }
        let mut items = Vec::new();
        selection.each(
            &plan,
            &*self.shared.scanner,
            |_| true,
            |item| items.push(ItemView::new(&plan, &item, sight.opens_any(item.sealed))),
        )?;
        Ok(items)
    }
}

impl Selection {
    /// Visits the selected items that `applies` to, queue by queue, oldest first.
    pub(crate) fn each(
        &self,
        plan: &Plan,
        store: &dyn Reader,
        applies: impl Fn(&Item) -> bool,
        mut visit: impl FnMut(Item),
    ) -> Result<(), Error> {
        let filter = self.parsed_filter(plan)?;
        self.check_queue(plan)?;
        let incident = self.incident.as_deref().map(str::parse::<Cause>).transpose();
        let incident = incident.map_err(|error| Error::NotFound(error.to_string()))?;
        let sorts: BTreeSet<Tally> = store
            .tallies()?
            .into_iter()
            .map(|(tally, _)| tally)
            .filter(|tally| self.takes(plan, tally))
            .filter(|tally| incident.is_none() || plan.incident_of(tally) == incident)
            .collect();
        let places: BTreeSet<(QueueId, State)> =
            sorts.iter().map(|tally| (tally.queue, tally.state)).collect();
        let lines: BTreeSet<QueueId> = places
            .iter()
            .filter(|(_, state)| *state <= State::Active)
            .map(|(queue, _)| *queue)
            .collect();
        let in_history =
            places.iter().any(|(_, state)| matches!(state, State::Delivered | State::Terminated));
        let candidates = (places.iter().map(|&(queue, state)| Pages::aside(store, queue, state)))
            .chain(lines.iter().map(|&queue| Pages::line(store, queue)))
            .chain(in_history.then(|| Pages::history(store)))
            .flatten();
        let wanted =
            |item: &Item| sorts.contains(&item.tally()) && self.takes_item(item) && applies(item);
        let limit = self.limit.unwrap_or(usize::MAX);
        match &filter {
            Some(filter) => sieve(candidates, store, filter, wanted, limit, visit)?,
            None => candidates
                .filter(|item| item.as_ref().map_or(true, wanted))
                .take(limit)
                .try_for_each(|item| item.map(&mut visit))?,
        }
        Ok(())
    }

    pub(super) fn parsed_filter(&self, plan: &Plan) -> Result<Option<Filter>, Error> {
        let filter =
            self.filter.as_deref().map(|text| Filter::parse(text, &plan.catalog)).transpose();
        filter.map_err(|error| {
            Error::Invalid(format!(
                "in the filter, at {}: {error}; {}",
                error.offset + 1,
                error.help
            ))
        })
    }

    fn check_queue(&self, plan: &Plan) -> Result<(), Error> {
        let Some(name) = &self.queue else { return Ok(()) };
        if plan.named(name).is_none() && plan.application_queue(name).is_none() {
            return Err(Error::NotFound(format!(
                "there is no port or queue named {name:?}; `waybill status` lists them"
            )));
        }
        Ok(())
    }

    fn takes(&self, plan: &Plan, tally: &Tally) -> bool {
        let state = plan.shown_state(tally.queue, tally.state);
        let label = if state.is_open() { tally.label.as_str() } else { "" };
        self.kind.map_or(tally.kind != Kind::Report, |kind| kind == tally.kind)
            && self.state.map_or(state.is_open(), |wanted| wanted == state)
            && self
                .queue
                .as_ref()
                .is_none_or(|wanted| *wanted == plan.queue_name(tally.queue, label))
    }

    fn takes_item(&self, item: &Item) -> bool {
        let changed = item.trail.entries().last().map_or(item.received, |entry| entry.time);
        self.code.as_ref().is_none_or(|code| {
            item.failure.as_ref().is_some_and(|failure| failure.code.eq_ignore_ascii_case(code))
        }) && self.since.is_none_or(|since| changed >= since)
            && self.before.is_none_or(|before| changed < before)
    }
}

impl Plan {
    /// The application and label that a name such as `Bank_2` stands for.
    pub(crate) fn application_queue<'a>(
        &self,
        name: &'a str,
    ) -> Option<(&crate::plan::Application, &'a str)> {
        [Some((name, "")), name.rsplit_once('_')].into_iter().flatten().find_map(
            |(owner, label)| match &self.named(owner)?.owner {
                Owner::Application(application)
                    if application.labels().any(|known| known == label) =>
                {
                    Some((&**application, label))
                }
                _ => None,
            },
        )
    }
}

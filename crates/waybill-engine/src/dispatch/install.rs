//! Changing from one plan to the next, between two commits.

use std::collections::BTreeMap;
use std::sync::Arc;

use waybill_config::Problem;
use waybill_core::store::{Result, Tally};
use waybill_core::{Kind, State};

use super::Hub;
use super::gates::Gates;
use super::incidents::Incidents;
use super::lane::Lane;
use crate::Error;
use crate::plan::{Owner, Plan, Registry};
use crate::shared::Shared;

impl Hub {
    pub fn install(
        &mut self,
        mut plan: Plan,
        previous: &Registry,
    ) -> std::result::Result<(), Error> {
        self.settle();
        let locations =
            self.plan.locations().filter(|old| plan.location(old.queue, &old.name).is_none());
        let removes = locations.count() > 0
            || self.plan.queues.keys().any(|queue| !plan.queues.contains_key(queue));
        plan.registry.epoch += u64::from(removes);
        adopt(&self.shared, &plan, previous)?;
        self.plan = Arc::new(plan);
        *self.shared.plan.write() = self.plan.clone();
        Ok(self.lay_lanes()?)
    }

    /// Gives each of the plan's queues a lane, and has those with open items read again.
    pub(super) fn lay_lanes(&mut self) -> Result<()> {
        self.lanes.retain(|queue, _| self.plan.queues.contains_key(queue));
        self.gates = Gates::new(&self.plan);
        self.lanes.values_mut().for_each(|lane| lane.yields = false);
        self.look_at_windows(self.shared.now());
        self.exclusive.take_if(|queue| !self.lanes.contains_key(queue));
        for queue in self.plan.queues.values() {
            self.lanes
                .entry(queue.id)
                .and_modify(|lane| lane.queue = queue.clone())
                .or_insert_with(|| Lane::new(queue.clone()));
        }
        let tallies = self.shared.store.tallies()?;
        self.incidents = Incidents::load(&*self.shared.store, &tallies)?;
        self.carry_outages_over();
        for (tally, _) in tallies {
            if let Some(lane) = self
                .lanes
                .get_mut(&tally.queue)
                .filter(|_| matches!(tally.state, State::Ready | State::Waiting))
            {
                lane.reread();
                lane.turns.check_blocked_keys();
                self.dirty.insert(tally.queue);
            }
        }
        Ok(())
    }
}

/// Records the plan's queues in the store, unless it would strand open items.
pub(crate) fn adopt(
    shared: &Shared,
    plan: &Plan,
    previous: &Registry,
) -> std::result::Result<(), Error> {
    let problems = stranded(plan, previous, shared.store.tallies()?);
    if !problems.is_empty() {
        return Err(Error::Configuration(problems));
    }
    if plan.registry != *previous {
        shared.store.commit(&mut [plan.registry.saving(shared.ids.number()?)])?;
    }
    Ok(())
}

fn stranded(plan: &Plan, previous: &Registry, tallies: Vec<(Tally, u64)>) -> Vec<Problem> {
    let mut open: BTreeMap<(&str, &str, Option<&str>), u64> = BTreeMap::new();
    for (tally, count) in
        tallies.iter().filter(|(tally, _)| tally.state.is_open() && tally.kind != Kind::Report)
    {
        let location = match plan.owner(tally.queue) {
            None => None,
            Some(Owner::Receive(port))
                if !tally.label.is_empty() && port.location(&tally.label).is_none() =>
            {
                Some(tally.label.as_str())
            }
            Some(_) => continue,
        };
        if let Some((name, entry)) = previous
            .entries
            .iter()
            .find(|(_, entry)| entry.queues().any(|queue| queue == tally.queue))
        {
            *open.entry((&entry.section, name, location)).or_default() += count;
        }
    }
    let problem = |((section, name, location), count): ((&str, &str, Option<&str>), u64)| {
        let what = location
            .map_or_else(|| name.to_owned(), |location| format!("{name}'s location {location}"));
        Problem::error(format!("this configuration removes {what}, which has {count} open items"))
            .help(format!(
                "if it has a new name, give that entry `renamed_from: {}`; otherwise keep it until `waybill list --queue {name}` is empty",
                location.unwrap_or(name)
            ))
            .at([section, name])
    };
    open.into_iter().map(problem).collect()
}

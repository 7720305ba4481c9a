//! The parked messages, run through a candidate configuration with no effects.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_config::Config;
use waybill_core::{Item, ItemId, Kind, Message, Origin};

use super::check::{Check, Prospect, dry_run, is_delivery, route};
use super::chosen::Choice;
use super::{FailureView, Selection, Sight};
use crate::intake::{DryRun, on_script_stack};
use crate::plan::Plan;
use crate::{Engine, Error};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rehearsal {
    /// `passing`, `failing` and `untried` divide it.
    pub total: usize,
    pub passing: usize,
    pub failing: usize,
    /// They failed at their destinations, and would reach them again; or they are suspended instances.
    pub untried: usize,
    /// They have subscribers under the running configuration, and would have others.
    pub rerouted: usize,
    /// Left out of the total: changed meanwhile, damaged, or not for this reader.
    pub skipped: usize,
    /// How many of the passing ones each subscriber would get.
    pub subscribers: BTreeMap<SmolStr, usize>,
    /// The largest first.
    pub failures: Vec<FailureGroup>,
    pub routes: Vec<RouteChange>,
}

/// Items of one queue that would fail with one code at one stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailureGroup {
    pub queue: SmolStr,
    pub count: usize,
    pub sample: ItemId,
    /// The sample's.
    pub failure: FailureView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RouteChange {
    pub from: Vec<SmolStr>,
    pub to: Vec<SmolStr>,
    pub count: usize,
    pub sample: ItemId,
}

impl Engine {
    pub fn rehearse(
        &self,
        config: &Config,
        selection: &Selection,
        sight: &Sight,
    ) -> Result<Rehearsal, Error> {
        let registry = self.control.lock().registry.clone();
        let built = Plan::build(config, &*self.parts, &registry).map_err(Error::Configuration)?;
        let (running, candidate) = (self.shared.plan(), Arc::new(built.0));
        on_script_stack(|| {
            let (mut rehearsal, choice) =
                (Rehearsal::default(), Choice::Selection(selection.clone()));
            let parked = self.choose_messages(&choice, sight, objection)?;
            let skipped = parked.each(|item, message| {
                let run = dry_run(&self.shared, &candidate, &item, &message)?;
                let queue = running.queue_name(item.queue, &item.label);
                rehearsal.count(item.id, queue, Check::new(&candidate, &item, &run, true));
                let (was, would_be) = if !is_delivery(&item) {
                    (dry_run(&self.shared, &running, &item, &message)?, run)
                } else if was_routed(&item, &message) {
                    (route(&running, &message), route(&candidate, &message))
                } else {
                    return Ok(());
                };
                if !was.subscribers.is_empty() && was.subscribers != would_be.subscribers {
                    rehearsal.reroute(item.id, names(&running, &was), names(&candidate, &would_be));
                }
                Ok(())
            })?;
            rehearsal.skipped = skipped.len();
            rehearsal.failures.sort_by_key(|group| Reverse(group.count));
            rehearsal.routes.sort_by_key(|change| Reverse(change.count));
            Ok(rehearsal)
        })
    }
}

fn objection(item: &Item) -> Option<&'static str> {
    (!item.state.is_parked() || item.kind == Kind::Report).then_some("it is not parked")
}

/// Recorded calls are addressed, and events and acknowledgements reach only some filters.
fn was_routed(item: &Item, message: &Message) -> bool {
    item.kind == Kind::Message
        && item.state != waybill_core::State::Dead
        && matches!(message.origin, Origin::Ordinary | Origin::ErrorReport)
}

fn names(plan: &Plan, run: &DryRun) -> Vec<SmolStr> {
    run.subscribers.iter().map(|&queue| plan.queue_name(queue, "")).collect()
}

impl Rehearsal {
    fn count(&mut self, sample: ItemId, queue: SmolStr, check: Check) {
        self.total += 1;
        match (check.failure, check.outcome) {
            (Some(failure), _) => {
                self.failing += 1;
                let is_alike = |group: &&mut FailureGroup| {
                    (&group.queue, &group.failure.code, group.failure.stage)
                        == (&queue, &failure.code, failure.stage)
                };
                match self.failures.iter_mut().find(is_alike) {
                    Some(group) => group.count += 1,
                    None => self.failures.push(FailureGroup { queue, count: 1, sample, failure }),
                }
            }
            (None, Prospect::Untried) => self.untried += 1,
            (None, _) => {
                self.passing += 1;
                for name in check.subscribers {
                    *self.subscribers.entry(name).or_default() += 1;
                }
            }
        }
    }

    fn reroute(&mut self, sample: ItemId, from: Vec<SmolStr>, to: Vec<SmolStr>) {
        self.rerouted += 1;
        match self.routes.iter_mut().find(|change| change.from == from && change.to == to) {
            Some(change) => change.count += 1,
            None => self.routes.push(RouteChange { from, to, count: 1, sample }),
        }
    }
}

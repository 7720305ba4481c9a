//! What would befall a parked item if it went on now. `why`, `repair` and `rehearse` all ask.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::store::Result;
use waybill_core::{Failure, Item, Message, ResumePoint, Stage, code};

use super::FailureView;
use crate::intake::DryRun;
use crate::plan::{Inlet, Owner, Plan};
use crate::publish::no_subscribers;
use crate::shared::Shared;
use crate::targets::{Effects, try_steps};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub outcome: Prospect,
    /// Who would get it.
    pub subscribers: Vec<SmolStr>,
    pub failure: Option<FailureView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prospect {
    Passes,
    Fails,
    /// It failed at its destination, so only sending it would tell.
    Untried,
}

impl Check {
    pub(super) fn new(plan: &Plan, item: &Item, run: &DryRun, is_open: bool) -> Check {
        let at_destination = is_delivery(item)
            && (item.failure.as_ref())
                .is_none_or(|failure| matches!(failure.stage, Stage::Transmit | Stage::Play));
        Check {
            outcome: match run.failure {
                Some(_) => Prospect::Fails,
                None if at_destination => Prospect::Untried,
                None => Prospect::Passes,
            },
            subscribers: run.subscribers.iter().map(|&queue| plan.queue_name(queue, "")).collect(),
            failure: run.failure.as_ref().map(|why| FailureView::from(why).as_seen(is_open)),
        }
    }
}

/// Whether it has a subscriber. One that cannot be resumed shows that by its lack of a location.
pub(super) fn is_delivery(item: &Item) -> bool {
    item.resume.map_or(item.label.is_empty(), |point| point == ResumePoint::Delivery)
}

/// The way in that the item failed on.
pub(super) fn inlet_of<'a>(plan: &'a Plan, item: &Item) -> Option<&'a Arc<Inlet>> {
    plan.queues.get(&item.queue).filter(|_| !is_delivery(item))?.inlet(&item.label)
}

/// Call it within `on_script_stack`.
pub(super) fn dry_run(
    shared: &Shared,
    plan: &Arc<Plan>,
    item: &Item,
    message: &Message,
) -> Result<DryRun> {
    if let Some(inlet) = inlet_of(plan, item) {
        let point = item.resume.or(message.reached).unwrap_or(ResumePoint::Pipeline);
        return DryRun::of(shared, plan, inlet, message, point);
    }
    let failure = match plan.owner(item.queue) {
        None => {
            let why = "the configuration no longer has its port or application";
            Some(Failure::permanent(code::NO_SUBSCRIBERS, Stage::Route, why))
        }
        _ if !is_delivery(item) => return Ok(route(plan, message)),
        Some(Owner::Send(port)) => {
            let (store, owner) = (Some(shared.scanner.clone()), item.id.first_queue());
            let effects = Effects::new(plan.clone(), store, owner, Arc::default());
            try_steps(&port.outlet.steps, message, effects, Some(shared.store.blobs())).err()
        }
        Some(Owner::Application(application)) => application.unplayable(message),
        Some(_) => None,
    };
    let subscribers = failure.is_none().then_some(item.queue).into_iter().collect();
    Ok(DryRun { subscribers, failure, unrouted: None })
}

/// Where its context, as it stands, would send it.
pub(super) fn route(plan: &Plan, message: &Message) -> DryRun {
    let mut context = message.context.clone();
    if let Err(failure) = plan.catalog.retype(&mut context) {
        return DryRun { failure: Some(failure), ..DryRun::default() };
    }
    let audience = plan.audience(&context, &message.identity);
    if audience.handles {
        let subscribers = audience.subscribers.iter().map(|one| one.queue).collect();
        return DryRun { subscribers, ..DryRun::default() };
    }
    DryRun {
        failure: Some(no_subscribers(&context, &audience)),
        unrouted: Some((context, message.identity.clone())),
        ..DryRun::default()
    }
}

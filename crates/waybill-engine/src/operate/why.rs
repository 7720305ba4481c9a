use serde::{Deserialize, Serialize};
use waybill_core::{Failure, Item, Kind, Message, ResumePoint, State, code};

use super::check::{Check, dry_run, inlet_of, is_delivery, route};
use super::excerpt::{Excerpt, MAX_TEXT, Position};
use super::near_miss::{NearMiss, nearest};
use super::{ItemView, Sight};
use crate::intake::on_script_stack;
use crate::plan::Plan;
use crate::{Engine, Error};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Why {
    /// With the failure as it was recorded.
    pub item: ItemView,
    /// What would befall it under the configuration as it is now.
    pub now: Option<Check>,
    /// In the stored body.
    pub place: Option<Position>,
    pub excerpt: Option<Excerpt>,
    /// For a routing failure, nearest first.
    pub near_misses: Vec<NearMiss>,
}

impl Engine {
    pub fn why(&self, id: &str, sight: &Sight) -> Result<Why, Error> {
        let (item, message) = self.item_and_message(id)?;
        let (plan, message) = (self.shared.plan(), message.ok().flatten());
        let is_open = (message.as_ref())
            .map_or_else(|| sight.opens_any(item.sealed), |message| sight.opens(&message.identity));
        // An instance's errors may quote later messages than its first.
        let is_open = is_open && (item.kind != Kind::Orchestration || sight.opens_any(item.sealed));
        let mut why = Why {
            item: ItemView::new(&plan, &item, is_open),
            now: None,
            place: None,
            excerpt: None,
            near_misses: Vec::new(),
        };
        let Some((message, recorded)) = message.zip(item.failure.as_deref()) else {
            return Ok(why);
        };
        let run = match item.kind {
            Kind::Report => Some(route(&plan, &message)),
            Kind::Orchestration => None,
            _ if message.body.size() > MAX_TEXT => None,
            _ if matches!(item.state, State::Delivered | State::Handled) => None,
            _ => Some(on_script_stack(|| Ok(dry_run(&self.shared, &plan, &item, &message)?))?),
        };
        // What a decoder gave is not kept, and a recorded line is one of the whole interchange.
        let is_whole = message.reached == Some(ResumePoint::Pipeline) && message.revision == 0;
        let placed: Option<&Failure> =
            run.as_ref().and_then(|run| run.failure.as_ref()).or(is_whole.then_some(recorded));
        why.place = placed.filter(|_| !is_encoded(&plan, &item, &message)).and_then(Position::of);
        why.excerpt = why.place.filter(|_| is_open).and_then(|at| Excerpt::new(&message.body, at));
        why.now = (run.as_ref().filter(|_| item.kind != Kind::Report))
            .map(|run| Check::new(&plan, &item, run, is_open));
        let unrouted = match run {
            Some(run) => run.unrouted,
            None if recorded.code == code::NO_SUBSCRIBERS && !is_delivery(&item) => {
                Some((message.context, message.identity))
            }
            None => None,
        };
        if let Some((context, identity)) = unrouted {
            why.near_misses = nearest(&plan, &context, &identity, sight.opens(&identity));
        }
        Ok(why)
    }
}

fn is_encoded(plan: &Plan, item: &Item, message: &Message) -> bool {
    message.reached == Some(ResumePoint::Pipeline)
        && inlet_of(plan, item).is_some_and(|inlet| inlet.pipeline.has_decoder)
}

use serde::{Deserialize, Serialize};

use super::{find_location, groups, instance};
use crate::plan::{Owner, Plan, Switch};
use crate::{Engine, Error, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SwitchVerb {
    Start,
    Stop,
    Enlist,
    Unenlist,
}

struct Found<'a> {
    owner: &'a str,
    location: &'a str,
    switch: &'a Switch,
    subscribes: bool,
}

impl Engine {
    /// `name` is a port, an application, `port/location`, or a location whose name only one port uses.
    pub fn switch(&self, name: &str, verb: SwitchVerb) -> Result<Position, Error> {
        let mut control = self.control.lock();
        let plan = self.shared.plan();
        let Found { owner, location, switch, subscribes } = find(&plan, name)?;
        let position = match (verb, switch.get()) {
            (SwitchVerb::Enlist | SwitchVerb::Unenlist, _) if !subscribes => {
                return Err(Error::Conflict(format!(
                    "{name} has no subscription; it can only be started and stopped"
                )));
            }
            (SwitchVerb::Stop, Position::Unenlisted) => {
                return Err(Error::Conflict(format!(
                    "{name} is unenlisted; enlist it to have it hold messages"
                )));
            }
            (SwitchVerb::Start, _) | (SwitchVerb::Enlist, Position::Started) => Position::Started,
            (SwitchVerb::Stop | SwitchVerb::Enlist, _) => Position::Stopped,
            (SwitchVerb::Unenlist, _) => Position::Unenlisted,
        };
        if let Some(why) =
            plan.named(name).and_then(|queue| groups::objection(&plan, queue, position))
        {
            return Err(Error::Conflict(why));
        }
        if let Some(queue) = plan.named(name)
            && let Some(why) =
                instance::objection_to_switch(&*self.shared.scanner, queue, position)?
        {
            return Err(Error::Conflict(why));
        }
        let mut registry = control.registry.clone();
        registry.choose(owner, location, switch, position);
        self.shared.commit_unguarded(registry.saving(self.shared.ids.number()?))?;
        control.registry = registry;
        switch.set(position);
        control.sources.follow(&self.shared);
        let queues: Vec<_> = plan.registry.entries[owner].queues().collect();
        self.on_hub(|hub| hub.wake(queues))?;
        groups::release_held(&self.shared)?;
        Ok(position)
    }
}

fn find<'a>(plan: &'a Plan, name: &str) -> Result<Found<'a>, Error> {
    if let Some(queue) = plan.named(name) {
        return Ok(Found {
            owner: &queue.name,
            location: "",
            switch: &queue.switch,
            subscribes: matches!(
                queue.owner,
                Owner::Send(_) | Owner::Group(_) | Owner::Orchestration(_)
            ),
        });
    }
    let location = match (
        name.split_once('/'),
        plan.locations().filter(|location| location.name == name).collect::<Vec<_>>().as_slice(),
    ) {
        (Some((port, location)), _) => find_location(plan, port, Some(location))?,
        (None, [only]) => only,
        (None, []) => {
            return Err(Error::NotFound(format!(
                "there is no port, location, application or orchestration named {name:?}"
            )));
        }
        (None, [first, ..]) => {
            return Err(Error::Conflict(format!(
                "several ports have a location {name}; name one as in {}/{name}",
                first.port
            )));
        }
    };
    Ok(Found {
        owner: &location.port,
        location: &location.name,
        switch: &location.switch,
        subscribes: false,
    })
}

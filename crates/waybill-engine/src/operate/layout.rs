//! How the running configuration is wired, for those who draw it.

use std::collections::BTreeMap;

use serde::Serialize;
use smol_str::SmolStr;
use waybill_config::format_duration;
use waybill_core::{Ladder, Leg};

use crate::Engine;
use crate::plan::Owner;

/// What `status` does not say of a send port, group or application.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SubscriberLayout {
    pub filter: Option<String>,
    pub address: Option<String>,
    pub members: Vec<SmolStr>,
    pub components: Vec<SmolStr>,
    pub retry: Option<RetryLayout>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RetryLayout {
    pub first_tries: u32,
    pub tries: u32,
    /// One for each rung.
    pub delays: Vec<String>,
}

impl From<&Ladder> for RetryLayout {
    fn from(&Ladder { first_tries, tries, ref rungs }: &Ladder) -> Self {
        let delays = rungs.iter().map(|rung| format_duration(rung.delay)).collect();
        RetryLayout { first_tries, tries, delays }
    }
}

impl Engine {
    pub fn layout(&self) -> BTreeMap<SmolStr, SubscriberLayout> {
        let plan = self.shared.plan();
        let mut subscribers = BTreeMap::new();
        for (name, id) in &plan.by_name {
            let filter = plan.filter_texts.get(id).cloned();
            let mut layout = SubscriberLayout { filter, ..SubscriberLayout::default() };
            match plan.owner(*id) {
                Some(Owner::Send(port)) => {
                    layout.address = Some(port.site(Leg::default()).address.into());
                    layout.retry = Some((&port.policy.ladder).into());
                }
                Some(Owner::Group(members)) => {
                    layout.members = members.iter().map(|&id| plan.queue_name(id, "")).collect();
                }
                Some(Owner::Application(application)) => {
                    layout.components = application.components.keys().cloned().collect();
                    layout.components.sort();
                    layout.retry = Some(application.ladder().into());
                }
                _ if layout.filter.is_none() => continue,
                _ => {}
            }
            subscribers.insert(name.clone(), layout);
        }
        subscribers
    }
}

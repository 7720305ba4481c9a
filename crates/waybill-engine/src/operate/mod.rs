//! The operator's verbs, one to a file. All of them block.

mod act;
mod actions;
mod audit;
mod check;
mod chosen;
mod difference;
mod events;
mod excerpt;
mod find;
mod groups;
mod incidents;
mod instance;
mod jobs;
mod layout;
mod list;
mod move_to;
mod near_miss;
mod pages;
mod rehearse;
mod repair;
mod resubmit;
mod resume;
mod show;
mod sieve;
mod sight;
mod status;
mod switch;
mod terminate;
mod view;
mod why;

use std::sync::Arc;

pub use act::{Action, Report};
pub(crate) use groups::release_held;
pub use incidents::IncidentView;
pub use instance::{InstanceView, ScriptView, StepView};
pub(crate) use jobs::Jobs;
pub use jobs::{JobOptions, JobState, JobView};
pub use layout::{RetryLayout, SubscriberLayout};
pub use list::Selection;
pub use move_to::Edit;
pub(crate) use move_to::leave_removed_queues;
pub(crate) use pages::Pages;
pub use sight::Sight;
pub use status::{LocationView, PortView, StatusView};
pub use switch::SwitchVerb;
pub use view::{FailureView, HistoryEntry, ItemDetail, ItemView};

/// The questions and answers of the verbs that explain, mend and account for messages.
pub mod diagnosis {
    pub use super::actions::{ActionRecord, Begun};
    pub use super::audit::Audit;
    pub use super::check::{Check, Prospect};
    pub use super::chosen::{Choice, Skipped};
    pub use super::difference::{Difference, PropertyChange};
    pub use super::excerpt::{Excerpt, ExcerptLine, Position};
    pub use super::find::{Found, Search};
    pub use super::near_miss::{Clause, NearMiss};
    pub use super::rehearse::{FailureGroup, Rehearsal, RouteChange};
    pub use super::repair::{Repair, RepairPreview, Repaired, Revision};
    pub use super::resubmit::{Resubmission, Resubmitted};
    pub use super::why::Why;
}

use crate::Error;
use crate::plan::{Location, Owner, Plan};

/// With no name given, the port's first location.
pub(crate) fn find_location<'a>(
    plan: &'a Plan,
    port: &str,
    name: Option<&str>,
) -> Result<&'a Arc<Location>, Error> {
    let Some(Owner::Receive(found)) = plan.named(port).map(|queue| &queue.owner) else {
        let mut ports: Vec<&str> =
            plan.locations().map(|location| location.port.as_str()).collect();
        ports.sort_unstable();
        ports.dedup();
        return Err(Error::NotFound(format!(
            "there is no receive port named {port:?}; there are: {}",
            ports.join(", ")
        )));
    };
    name.map_or(found.locations.first(), |name| found.location(name)).ok_or_else(|| {
        let names: Vec<&str> =
            found.locations.iter().map(|location| location.name.as_str()).collect();
        Error::NotFound(format!("{port} has no such location; it has: {}", names.join(", ")))
    })
}

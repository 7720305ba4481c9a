//! The operator's verbs, one to a file. All of them block.

mod act;
mod events;
mod groups;
mod instance;
mod list;
mod move_to;
mod pages;
mod resume;
mod show;
mod sight;
mod status;
mod switch;
mod terminate;
mod view;

use std::sync::Arc;

pub use act::{Action, Report};
pub(crate) use groups::release_held;
pub use instance::{InstanceView, ScriptView, StepView};
pub use list::Selection;
pub use move_to::Edit;
pub(crate) use move_to::leave_removed_queues;
pub(crate) use pages::Pages;
pub use sight::Sight;
pub use status::{LocationView, PortView, StatusView};
pub use switch::SwitchVerb;
pub use view::{FailureView, HistoryEntry, ItemDetail, ItemView};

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

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};
use waybill_core::{Kind, State};

use crate::plan::Owner;
use crate::{Engine, Error, Position};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StatusView {
    /// Open items by state, zeros included, and the totals of the closed states that have any.
    pub queues: BTreeMap<SmolStr, BTreeMap<State, u64>>,
    pub ports: BTreeMap<SmolStr, PortView>,
    /// By `port/location`.
    pub locations: BTreeMap<SmolStr, LocationView>,
    /// Open routing failure reports.
    pub reports: u64,
    /// Why intake is refused, if it is.
    pub refusing: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PortView {
    /// `receive_port`, `send_port`, `send_port_group`, `application` or `orchestration`.
    pub kind: SmolStr,
    pub state: Position,
    /// Its names under `queues`, in the order that a message meets them.
    pub queues: Vec<SmolStr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocationView {
    pub state: Position,
    pub address: SmolStr,
    /// Like `refused`, since the configuration was loaded.
    pub accepted: u64,
    pub refused: u64,
}

impl Engine {
    pub fn status(&self) -> Result<StatusView, Error> {
        self.settle()?;
        let plan = self.shared.plan();
        let mut status = StatusView { refusing: self.refusing(), ..StatusView::default() };
        for queue in plan.by_name.values().map(|id| &plan.queues[id]) {
            let (kind, queues) = match &queue.owner {
                Owner::Receive(_) => ("receive_port", vec![queue.name.clone()]),
                Owner::Send(_) => ("send_port", vec![queue.name.clone()]),
                Owner::Orchestration(_) => ("orchestration", vec![queue.name.clone()]),
                Owner::Group(_) => ("send_port_group", Vec::new()),
                Owner::Application(application) => (
                    "application",
                    application.labels().map(|label| application.queue_name(&label)).collect(),
                ),
            };
            let zeros =
                State::ALL.into_iter().filter(|state| state.is_open()).map(|state| (state, 0));
            status.queues.extend(queues.iter().map(|name| (name.clone(), zeros.clone().collect())));
            status.ports.insert(
                queue.name.clone(),
                PortView { kind: kind.into(), state: queue.switch.get(), queues },
            );
        }
        for (tally, count) in self.shared.scanner.tallies()? {
            let Some(queue) = plan.queues.get(&tally.queue) else { continue };
            match tally.kind {
                Kind::Report => status.reports += if tally.state.is_open() { count } else { 0 },
                Kind::Message | Kind::Orchestration => {
                    // Only open items are on a retry queue or the dead queue: the closed ones count for their application.
                    let name = if tally.state.is_open() {
                        queue.labelled_name(&tally.label)
                    } else {
                        queue.name.clone()
                    };
                    *status
                        .queues
                        .entry(name)
                        .or_default()
                        .entry(plan.shown_state(tally.queue, tally.state))
                        .or_default() += count;
                }
            }
        }
        for location in plan.locations() {
            let view = LocationView {
                state: if location.is_started() { Position::Started } else { Position::Stopped },
                address: location.address.clone(),
                accepted: location.accepted.load(Ordering::Relaxed),
                refused: location.refusals.load(Ordering::Relaxed),
            };
            status.locations.insert(format_smolstr!("{}/{}", location.port, location.name), view);
        }
        Ok(status)
    }

    /// Why intake is refused, if it is.
    pub fn refusing(&self) -> Option<String> {
        self.shared.admit(&self.shared.plan(), 0).err().map(|why| why.to_string())
    }
}

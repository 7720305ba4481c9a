//! What operators see of an orchestration's instances, and `resume --upgrade`.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::store::{Reader, Result};
use waybill_core::{Item, Kind, State, Time};

use crate::plan::{Owner, Plan, Position, Queue};
use crate::publish::Draft;
use crate::targets::Record;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstanceView {
    pub script: ScriptView,
    pub steps: Vec<StepView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptView {
    /// Where it waits, or failed.
    pub file: Option<String>,
    pub line: Option<u64>,
    /// False if the configuration's script has changed since the instance started.
    pub current: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepView {
    pub time: Time,
    pub action: SmolStr,
    #[serde(default, skip_serializing_if = "SmolStr::is_empty")]
    pub subject: SmolStr,
}

impl InstanceView {
    pub(super) fn new(plan: &Plan, item: &Item, record: Record) -> Self {
        let current = matches!(plan.owner(item.queue), Some(Owner::Orchestration(home)) if home.scripts.is_current(record.script));
        let (file, line) = record.place.unzip();
        let steps = record.journal.into_iter().map(|entry| StepView {
            time: entry.time,
            action: entry.step.action,
            subject: entry.step.subject,
        });
        InstanceView { script: ScriptView { file, line, current }, steps: steps.collect() }
    }
}

pub(super) fn objection_to_upgrade(item: &Item) -> Option<&'static str> {
    let applies =
        item.kind == Kind::Orchestration && matches!(item.state, State::Suspended | State::Waiting);
    (!applies).then_some("only a suspended or waiting instance of an orchestration can be upgraded")
}

/// Its instances could hear of nothing more.
pub(super) fn objection_to_switch(
    store: &dyn Reader,
    queue: &Queue,
    position: Position,
) -> Result<Option<String>> {
    if position != Position::Unenlisted || !matches!(queue.owner, Owner::Orchestration(_)) {
        return Ok(None);
    }
    let tallies = store.tallies()?.into_iter();
    let open = tallies.filter(|(tally, _)| {
        tally.queue == queue.id && tally.kind == Kind::Orchestration && tally.state.is_open()
    });
    let open: u64 = open.map(|(_, count)| count).sum();
    Ok((open > 0).then(|| {
        format!("{} has {open} open instances; let them end, or terminate them, first", queue.name)
    }))
}

impl Draft<'_> {
    pub(super) fn upgrade(&mut self, item: Item, by: SmolStr) -> Result<()> {
        self.move_to_current_script(&item)?;
        self.resume(item, by)
    }
}

//! Incidents: the hub marks each item that is parked with its cause, and the store's tallies count them.
//!
//! A cause's record commits with its first item. Its events follow from comparing records with counts, and each
//! commits with the change of record that it reports, so a crash can delay one but neither lose nor repeat it.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, ToSmolStr};
use waybill_core::store::{Change, Reader, Result, Space, Tally, Transaction};
use waybill_core::{Cause, Event, EventKind, Failure, Item, ItemId, Kind, QueueId, Stage, Time};

use super::Hub;
use crate::publish::{Draft, is_event};
use crate::records::Records;

pub(crate) const INCIDENTS: Records = Records { space: Space::Incidents, part: 0 };
/// A queue's further causes share one incident.
const CAUSES_PER_QUEUE: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Incident {
    pub cause: Cause,
    pub queue: QueueId,
    pub code: SmolStr,
    pub stage: Stage,
    pub description: String,
    pub first: Time,
    pub last: Time,
    /// The item that failed last.
    pub sample: ItemId,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// Its first item may yet meet a conflict, or be staged and never published.
    Expected,
    Announced,
    /// It began with an event's own message, and what befalls an event raises no other.
    Quiet,
}

#[derive(Default)]
pub(super) struct Incidents {
    known: HashMap<Cause, Incident>,
    per_queue: HashMap<QueueId, usize>,
    /// The open items that bear each cause. An outage counts as one.
    counts: HashMap<Cause, u64>,
    unsaved: HashSet<Cause>,
    /// Those that may have to open or close.
    unreviewed: HashSet<Cause>,
}

impl Incidents {
    /// Takes the store's word, in place of what was remembered.
    pub fn load(store: &dyn Reader, tallies: &[(Tally, u64)]) -> Result<Incidents> {
        let mut incidents = Incidents::default();
        for incident in INCIDENTS.all::<Incident>(store)? {
            *incidents.per_queue.entry(incident.queue).or_default() += 1;
            incidents.unreviewed.insert(incident.cause);
            incidents.known.insert(incident.cause, incident);
        }
        for (cause, count) in
            tallies.iter().filter_map(|(tally, count)| Some((tally.cause?, count)))
        {
            *incidents.counts.entry(cause).or_default() += count;
        }
        Ok(incidents)
    }

    pub fn is_unreviewed(&self) -> bool {
        !self.unreviewed.is_empty()
    }

    pub fn is_known(&self, cause: Cause) -> bool {
        self.known.contains_key(&cause)
    }

    /// A resumed item keeps its cause until it closes, so that trying again in vain does not end the incident.
    pub fn mark(&mut self, changes: &mut [Change]) {
        for change in changes {
            match change {
                Change::Item { to: Some(item), .. } if !item.state.is_open() => item.cause = None,
                Change::Item { to: Some(item), .. } if item.state.is_parked() => {
                    item.cause = self.cause_of(item);
                }
                Change::Stage { changes, .. } => self.mark(changes),
                _ => {}
            }
        }
    }

    fn cause_of(&mut self, item: &Item) -> Option<Cause> {
        let failure = item.failure.as_deref().filter(|_| item.kind != Kind::Report)?;
        let own = Cause::of(item.queue, failure);
        let has_room = self.per_queue.get(&item.queue).is_none_or(|n| *n < CAUSES_PER_QUEUE);
        let cause = if has_room || self.is_known(own) { own } else { Cause::others(item.queue) };
        self.note(cause, item.queue, item.id, failure, item.at);
        Some(cause)
    }

    pub fn note(
        &mut self,
        cause: Cause,
        queue: QueueId,
        item: ItemId,
        failure: &Failure,
        at: Time,
    ) {
        let incident = self.known.entry(cause).or_insert_with(|| {
            *self.per_queue.entry(queue).or_default() += 1;
            Incident {
                cause,
                queue,
                code: failure.code.clone(),
                stage: failure.stage,
                description: if cause == Cause::others(queue) {
                    format!(
                        "various causes, beyond the {CAUSES_PER_QUEUE} that a queue tells apart"
                    )
                } else {
                    failure.description.clone()
                },
                first: at,
                last: at,
                sample: item,
                phase: Phase::Expected,
            }
        });
        if at >= incident.last {
            (incident.last, incident.sample) = (at, item);
        }
        self.unsaved.insert(cause);
    }

    /// For the same commit as the items that were marked, and after all else in it.
    pub fn saving(&mut self) -> Option<Transaction> {
        let save = |cause: Cause| Some(INCIDENTS.put(cause.0, self.known.get(&cause)?, None));
        let changes: Vec<Change> = self.unsaved.drain().filter_map(save).collect();
        (!changes.is_empty()).then_some(Transaction { guards: Vec::new(), changes })
    }

    /// An item that bore `from` now bears `to`.
    pub fn count(&mut self, from: Option<Cause>, to: Option<Cause>) {
        if from == to {
            return;
        }
        for (cause, step) in [(from, -1), (to, 1)] {
            let Some(cause) = cause else { continue };
            let count = self.counts.entry(cause).or_default();
            *count = count.saturating_add_signed(step);
            self.unreviewed.extend((*count <= 1).then_some(cause));
        }
    }

    fn forget(&mut self, cause: Cause) {
        self.counts.remove(&cause);
        if let Some(incident) = self.known.remove(&cause) {
            self.per_queue.entry(incident.queue).and_modify(|count| *count -= 1);
        }
    }
}

impl Hub {
    /// Opens and closes incidents.
    pub(super) fn review_incidents(&mut self) -> Result<()> {
        let (shared, plan) = (self.shared.clone(), self.plan.clone());
        let mut draft = Draft::new(&shared, &plan);
        for cause in std::mem::take(&mut self.incidents.unreviewed) {
            let has_items = self.incidents.counts.get(&cause).is_some_and(|count| *count > 0);
            let Some(incident) = self.incidents.known.get_mut(&cause) else { continue };
            match (incident.phase, has_items) {
                (Phase::Expected, true) => {
                    let message =
                        shared.store.message(incident.sample.message_key()).ok().flatten();
                    let is_quiet = message.as_ref().is_some_and(is_event);
                    incident.phase = if is_quiet { Phase::Quiet } else { Phase::Announced };
                    let event = draft.incident_event(EventKind::IncidentOpened, incident);
                    draft.raise(&event, message.as_ref())?;
                    draft.transaction.changes.push(INCIDENTS.put(cause.0, incident, None));
                }
                (Phase::Announced | Phase::Quiet, false) => {
                    if incident.phase == Phase::Announced {
                        let event = draft.incident_event(EventKind::IncidentClosed, incident);
                        draft.raise(&event, None)?;
                    }
                    draft.transaction.changes.push(INCIDENTS.remove(cause.0));
                    self.incidents.forget(cause);
                }
                _ => {}
            }
        }
        if !draft.transaction.changes.is_empty() {
            self.batch.push(draft.take());
        }
        Ok(())
    }

    /// At the start nothing is staged, so a cause that has no items yet will get none.
    pub(super) fn drop_expected_incidents(&mut self) {
        let Incidents { known, counts, .. } = &self.incidents;
        let is_void = |incident: &&Incident| {
            incident.phase == Phase::Expected && !counts.contains_key(&incident.cause)
        };
        let void: Vec<Cause> = known.values().filter(is_void).map(|void| void.cause).collect();
        for cause in void {
            self.incidents.forget(cause);
            let changes = vec![INCIDENTS.remove(cause.0)];
            self.batch.push(Transaction { guards: Vec::new(), changes }.into());
        }
    }
}

impl Draft<'_> {
    fn incident_event(&self, kind: EventKind, incident: &Incident) -> Event {
        let queue = self.plan.queue_name(incident.queue, "");
        Event {
            incident: Some(incident.cause.to_smolstr()),
            application: self.plan.application(&queue).map(|found| found.name.clone()),
            code: Some(incident.code.clone()),
            stage: Some(incident.stage),
            description: Some(incident.description.clone()),
            ..Event::new(kind, self.now, queue)
        }
    }
}

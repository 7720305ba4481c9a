//! What holds a lane back besides its own state: its service window, and ports of a higher priority.

use waybill_core::{QueueId, Time};

use super::Hub;
use crate::plan::{Owner, Pace, Plan};

#[derive(Default)]
pub(super) struct Gates {
    with_hours: Vec<QueueId>,
    /// The second in which the windows were last looked at.
    looked: Option<i64>,
    /// The pushing send ports that outrank some other, highest first.
    ranked: Vec<(u8, QueueId)>,
    /// The highest priority that has a backlog.
    pressing: Option<u8>,
}

impl Gates {
    pub fn new(plan: &Plan) -> Self {
        let ports = plan
            .queues
            .values()
            .filter(|queue| matches!((&queue.owner, queue.pace), (Owner::Send(_), Pace::Push(_))));
        let mut ranked: Vec<_> = ports.map(|queue| (queue.priority, queue.id)).collect();
        ranked.sort_unstable();
        let lowest = ranked.last().map(|(priority, _)| *priority);
        ranked.retain(|(priority, _)| Some(*priority) != lowest);
        let with_hours = plan
            .queues
            .values()
            .filter(|queue| queue.hours.is_some())
            .map(|queue| queue.id)
            .collect();
        Gates { with_hours, ranked, ..Gates::default() }
    }
}

impl Hub {
    pub(super) fn look_at_windows(&mut self, now: Time) {
        if self.gates.looked.replace(now.0 / 1000) == Some(now.0 / 1000) {
            return;
        }
        let has_changed = |queue: &&QueueId| {
            self.plan.queues[queue].hours.as_ref().is_some_and(|hours| hours.look(now))
        };
        self.dirty.extend(self.gates.with_hours.iter().filter(has_changed));
    }

    /// While a port has a backlog, those of a lower priority make one attempt at a time. So none starves.
    pub(super) fn weigh_priorities(&mut self) {
        let is_pressing = |queue: &QueueId| {
            self.lanes.get(queue).is_some_and(|lane| lane.is_open() && lane.has_backlog())
        };
        let pressing = self
            .gates
            .ranked
            .iter()
            .find(|(_, queue)| is_pressing(queue))
            .map(|(priority, _)| *priority);
        if std::mem::replace(&mut self.gates.pressing, pressing) == pressing {
            return;
        }
        for lane in
            self.lanes.values_mut().filter(|lane| matches!(lane.queue.owner, Owner::Send(_)))
        {
            lane.yields = pressing.is_some_and(|priority| priority < lane.queue.priority);
            self.dirty.extend(lane.has_work().then_some(lane.queue.id));
        }
    }
}

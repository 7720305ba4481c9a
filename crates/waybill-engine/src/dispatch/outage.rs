//! While a destination is down its lane makes one attempt at a time, ever more rarely. Then it speeds up gently.

use std::time::{Duration, Instant};

use waybill_core::{Cause, QueueId};

use super::Hub;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After an outage, the attempts at once start from one and double this often.
const DOUBLING: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(super) enum Throttle {
    Open,
    Probing { next: Instant, pause: Duration },
    Draining { since: Instant },
}

impl Throttle {
    /// How many attempts may be under way.
    pub fn limit(self) -> usize {
        match self {
            Throttle::Open => usize::MAX,
            Throttle::Probing { next, .. } => usize::from(next <= Instant::now()),
            Throttle::Draining { since } => {
                2usize.saturating_pow(since.elapsed().div_duration_f32(DOUBLING) as u32)
            }
        }
    }
}

impl Hub {
    /// One of the queue's attempts has ended.
    pub(super) fn follow_outage(&mut self, queue: QueueId) {
        let Some(lane) = self.lanes.get_mut(&queue) else { return };
        let Some(watch) = &lane.queue.watch else { return };
        let (now, cause) = (Instant::now(), Cause::outage(queue));
        if !watch.is_down() {
            if self.probing.remove(&queue) {
                lane.throttle = Throttle::Draining { since: now };
                self.incidents.count(Some(cause), None);
            }
            return;
        }
        let Some(witness) = watch.witness() else { return };
        let pause = match lane.throttle {
            Throttle::Probing { next, .. } if now < next => return,
            Throttle::Probing { pause, .. } => LONGEST_PAUSE.min(pause * 2),
            _ => FIRST_PAUSE,
        };
        let asked = witness.failure.retry_after.unwrap_or_default();
        lane.throttle = Throttle::Probing { next: now + pause.max(asked), pause };
        self.incidents.note(cause, queue, witness.item, &witness.failure, witness.at);
        if self.probing.insert(queue) {
            self.incidents.count(None, Some(cause));
        }
    }

    pub(super) fn ring_probes(&mut self) {
        let is_due = |queue: &&QueueId| self.lanes.get(queue).is_some_and(|lane| lane.room(0) > 0);
        self.dirty.extend(self.probing.iter().filter(is_due));
    }

    /// An outage's incident outlasts a reload and a restart, so the outage does too. It is probed at once.
    pub(super) fn carry_outages_over(&mut self) {
        self.probing.clear();
        for (&queue, lane) in &mut self.lanes {
            let cause = Cause::outage(queue);
            match &lane.queue.watch {
                Some(watch) if self.incidents.is_known(cause) => {
                    watch.carry_over();
                    lane.throttle = Throttle::Probing { next: Instant::now(), pause: FIRST_PAUSE };
                    self.probing.insert(queue);
                    self.incidents.count(None, Some(cause));
                }
                Some(_) if matches!(lane.throttle, Throttle::Draining { .. }) => {}
                _ => lane.throttle = Throttle::Open,
            }
        }
    }
}

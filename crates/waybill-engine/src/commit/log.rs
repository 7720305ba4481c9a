use std::time::{Duration, Instant};

use waybill_core::{Event, EventKind};

const WINDOW: Duration = Duration::from_secs(1);
const LINES_PER_WINDOW: u64 = 50;

/// Writes committed events to the process's log, but not so many that a storm of failures drowns it.
pub(crate) struct EventLog {
    window: Instant,
    seen: u64,
}

impl Default for EventLog {
    fn default() -> Self {
        EventLog { window: Instant::now(), seen: 0 }
    }
}

impl EventLog {
    pub fn write(&mut self, entry: &[u8]) {
        self.seen += 1;
        if self.seen > LINES_PER_WINDOW {
            return;
        }
        let Ok(event) = serde_json::from_slice::<Event>(entry) else { return };
        let (kind, queue, location) =
            (event.kind.as_str(), event.queue.as_str(), event.location.as_deref());
        let item = event.item_id.map(tracing::field::display);
        match (event.kind, event.description) {
            (
                EventKind::Moved
                | EventKind::Handled
                | EventKind::LocationUp
                | EventKind::IncidentClosed,
                _,
            )
            | (_, None) => {
                tracing::info!(queue, location, item, from = event.from.as_deref(), "{kind}");
            }
            (_, Some(why)) => {
                tracing::warn!(queue, location, item, code = event.code.as_deref(), "{kind}: {why}")
            }
        }
    }

    pub fn tick(&mut self, now: Instant) {
        if now < self.window + WINDOW {
            return;
        }
        if self.seen > LINES_PER_WINDOW {
            tracing::warn!(
                "{} more events are not logged here: see `waybill events`",
                self.seen - LINES_PER_WINDOW
            );
        }
        *self = EventLog { window: now, seen: 0 };
    }
}

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use parking_lot::RwLock;
use tokio::sync::watch;
use waybill_core::store::{Reader, Store};
use waybill_core::{Refusal, Time, Uptime};

use crate::Clock;
use crate::dispatch::Command;
use crate::ids::Ids;
use crate::intake::Callers;
use crate::operate::Jobs;
use crate::plan::Plan;

/// What every part of a running engine can reach.
pub(crate) struct Shared {
    pub store: Arc<dyn Store>,
    pub scanner: Arc<dyn Reader>,
    pub ids: Ids,
    pub clock: Arc<dyn Clock>,
    pub uptime_at_start: Uptime,
    pub plan: RwLock<Arc<Plan>>,
    pub hub: mpsc::Sender<Command>,
    pub runtime: tokio::runtime::Handle,
    pub callers: Arc<Callers>,
    pub jobs: Jobs,
    pub free_bytes: AtomicU64,
    pub closing: AtomicBool,
    /// Fetched messages hold this shared on their way in, and one that may have killed the broker holds it alone.
    pub intake_turn: tokio::sync::RwLock<()>,
    /// Changes when events have been committed.
    pub events: watch::Sender<()>,
    /// Set when the store has failed in a way that only a restart can settle.
    pub fatal: watch::Sender<Option<String>>,
}

impl Shared {
    pub fn plan(&self) -> Arc<Plan> {
        self.plan.read().clone()
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(Ordering::Relaxed)
    }

    pub fn uptime(&self) -> Uptime {
        self.uptime_at_start + self.clock.elapsed()
    }

    /// Intake stops while a reserve of disk remains, so that deliveries and operators can still commit.
    pub fn admit(&self, plan: &Plan, size: u64) -> Result<(), Refusal> {
        if self.is_closing() {
            return Err(Refusal::Unavailable("the broker is shutting down".into()));
        }
        if self.free_bytes.load(Ordering::Relaxed) < plan.disk_reserve.saturating_add(size) {
            return Err(Refusal::Unavailable(
                "the disk is down to its reserve (see `disk_reserve`)".into(),
            ));
        }
        Ok(())
    }
}

use std::time::{Duration, Instant};

use waybill_core::Time;

pub trait Clock: Send + Sync {
    /// For timers, which must outlast a restart.
    fn now(&self) -> Time;
    /// Time since the clock was made, which never jumps. For retention.
    fn elapsed(&self) -> Duration;
}

pub struct SystemClock(Instant);

impl Default for SystemClock {
    fn default() -> Self {
        SystemClock(Instant::now())
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Time {
        jiff::Timestamp::now().into()
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

//! The closed loop that drives every system: a message is in flight until it is both confirmed
//! to its publisher and delivered to a consumer.

mod bodies;
mod ledger;
mod run;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use tokio::sync::Notify;

pub use bodies::{BODY_SIZE, Bodies};
pub use ledger::Ledger;
pub use run::{Client, Run, wait_for};

/// What a run's publishers and consumers share.
pub struct Load {
    pub bodies: Bodies,
    state: Mutex<State>,
    room: Notify,
}

struct State {
    ledger: Ledger,
    /// The most messages in flight.
    window: u64,
}

impl State {
    fn room(&self) -> u64 {
        self.window.saturating_sub(self.ledger.in_flight())
    }
}

impl Load {
    pub fn new(window: u64, bodies: Bodies) -> Arc<Self> {
        let state = Mutex::new(State { ledger: Ledger::default(), window });
        Arc::new(Self { bodies, state, room: Notify::new() })
    }

    /// Waits for room in the window, and takes up to `most` of it.
    pub async fn claim(&self, most: u64) -> Range<u64> {
        loop {
            let sequences = self.change(|state| state.ledger.issue(state.room().min(most)));
            if !sequences.is_empty() {
                return sequences;
            }
            self.room.notified().await;
        }
    }

    pub fn confirm(&self, sequences: Range<u64>) -> Result<()> {
        self.change(|state| state.ledger.confirm(sequences))
    }

    pub fn deliver(&self, body: &[u8]) -> Result<()> {
        self.deliver_number(self.bodies.identify(body)?)
    }

    /// For work whose bodies the load generator never sees again.
    pub fn deliver_number(&self, sequence: u64) -> Result<()> {
        self.change(|state| state.ledger.deliver(sequence))
    }

    /// Lets nothing more be published.
    pub fn close(&self) {
        self.state().window = 0;
    }

    pub fn read<T>(&self, read: impl FnOnce(&Ledger) -> T) -> T {
        read(&self.state().ledger)
    }

    /// Wakes one publisher if room is left; that one wakes the next, so that batches stay large.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        if state.room() > 0 {
            self.room.notify_one();
        }
        result
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no client panics while it holds the ledger")
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn publishers_get_the_free_window_and_no_more() {
        let load = Load::new(4, Bodies::plain());
        assert_eq!(load.claim(3).now_or_never(), Some(0..3));
        assert_eq!(load.claim(3).now_or_never(), Some(3..4));
        load.confirm(0..4).unwrap();
        assert_eq!(load.claim(3).now_or_never(), None);
        load.deliver(&load.bodies.make(1)).unwrap();
        assert_eq!(load.claim(3).now_or_never(), Some(4..5));
        load.close();
        load.deliver(&load.bodies.make(2)).unwrap();
        assert_eq!(load.claim(3).now_or_never(), None);
    }
}

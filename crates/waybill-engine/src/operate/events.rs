use bytes::Bytes;
use tokio::sync::watch;

use crate::{Engine, Error};

impl Engine {
    /// Retained events from just after a number, each with its own number, as one JSON object.
    pub fn events(&self, after: u64, limit: usize) -> Result<Vec<(u64, Bytes)>, Error> {
        Ok(self.shared.scanner.log(after, limit)?)
    }

    /// Changes when there are new events, and when the broker begins to shut down.
    pub fn watch_events(&self) -> watch::Receiver<()> {
        self.shared.events.subscribe()
    }
}

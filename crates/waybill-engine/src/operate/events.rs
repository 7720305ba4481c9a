use bytes::Bytes;
use tokio::sync::watch;

use crate::{Engine, Error};

impl Engine {
    /// Retained events from just after a number, each with its own number, as one JSON object.
    pub fn events(&self, after: u64, limit: usize) -> Result<Vec<(u64, Bytes)>, Error> {
        Ok(self.shared.scanner.log(after, limit)?)
    }

    /// The number of the latest retained event, or 0. It is found by halving, since the log reads only forwards.
    pub fn newest_event(&self) -> Result<u64, Error> {
        let (mut least, mut most) = (0, u64::MAX >> 1);
        while least < most {
            let middle = least.midpoint(most);
            match self.events(middle, 1)?.first() {
                Some((number, _)) => least = *number,
                None => most = middle,
            }
        }
        Ok(least)
    }

    /// Changes when there are new events, and when the broker begins to shut down.
    pub fn watch_events(&self) -> watch::Receiver<()> {
        self.shared.events.subscribe()
    }
}

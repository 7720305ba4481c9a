//! The files of an ordered location that are not yet stored. Only the oldest can have a turn.

use std::collections::BTreeMap;
use std::ffi::OsString;

use tokio::time::Instant;

use super::candidate::Candidate;

#[derive(Default)]
pub(super) struct Line {
    files: BTreeMap<((i64, i64), OsString), (Instant, Candidate)>,
    /// How many listings have succeeded.
    pub listings: u64,
}

impl Line {
    pub fn join(&mut self, due: Instant, file: Candidate) {
        self.files.insert((file.age, file.name.clone()), (due, file));
    }

    /// A listing can miss a file that arrives during it and yet see a later one, so a file waits for the next listing.
    pub fn next_turn(&self) -> Option<Instant> {
        let (due, file) = self.files.values().next()?;
        (file.listing < self.listings).then_some(*due)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<Candidate> {
        self.next_turn().filter(|due| *due <= now)?;
        self.files.pop_first().map(|(_, (_, file))| file)
    }
}

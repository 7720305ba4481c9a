use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Failure, Time};

const KEPT_FIRST: usize = 10;
const KEPT_LAST: usize = 30;
const DETAILED: usize = 3;

/// What has happened to an item: the first entries, the last ones, and a count of those between.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    entries: Vec<Entry>,
    omitted: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub time: Time,
    pub what: Happening,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Happening {
    Failed { attempt: u32, failure: Failure },
    Interrupted { attempt: u32 },
    TurnedToBackup,
    TurnedToExceptionClass,
    Moved { from: SmolStr, to: SmolStr, by: Option<SmolStr> },
    Edited { revision: u32, by: SmolStr },
    Suspended,
    RoutedAsError { error_message: crate::MessageId },
    Resumed { by: SmolStr },
    Terminated { by: SmolStr },
    Resubmitted { message: crate::MessageId, by: SmolStr },
}

impl Entry {
    pub fn failure(&self) -> Option<&Failure> {
        if let Happening::Failed { failure, .. } = &self.what { Some(failure) } else { None }
    }
}

impl Trail {
    pub fn push(&mut self, time: Time, what: Happening) {
        if self.entries.len() == KEPT_FIRST + KEPT_LAST {
            self.entries.remove(KEPT_FIRST);
            self.omitted += 1;
        }
        self.entries.push(Entry { time, what });
        // The record is rewritten at every attempt, so only the first and the latest few keep their long text.
        let later: Vec<_> = self.failures().skip(1).collect();
        later.into_iter().rev().skip(DETAILED).for_each(|failure| failure.detail = None);
    }

    pub fn forget_details(&mut self) {
        self.failures().for_each(|failure| failure.detail = None);
    }

    fn failures(&mut self) -> impl Iterator<Item = &mut Failure> {
        self.entries.iter_mut().filter_map(|entry| match &mut entry.what {
            Happening::Failed { failure, .. } => Some(failure),
            _ => None,
        })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// How many entries were dropped, and the index before which they stood.
    pub fn omitted(&self) -> Option<(u64, usize)> {
        (self.omitted > 0).then_some((self.omitted, KEPT_FIRST))
    }
}

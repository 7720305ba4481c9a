use std::time::{Duration, Instant};

use waybill_core::store::{StoreError, Transaction};

use super::{NotCommitted, Submission, Verdict};

/// How long a lazy transaction waits for a commit to ride.
const PATIENCE: Duration = Duration::from_millis(2);
/// Past this many changes, a larger batch only adds latency.
const FULL: usize = 8192;

type Then = Option<Box<dyn FnOnce(Verdict) + Send>>;

/// The transactions of the next commit.
#[derive(Default)]
pub(crate) struct Batch {
    pub transactions: Vec<Transaction>,
    thens: Vec<Then>,
    changes: usize,
    urgent: bool,
    since: Option<Instant>,
}

/// A batch that has been to the store.
pub(crate) struct Committed {
    pub transactions: Vec<Transaction>,
    pub outcome: Result<Vec<bool>, StoreError>,
    thens: Vec<Then>,
}

impl Batch {
    pub fn push(&mut self, submission: Submission) {
        self.since.get_or_insert_with(Instant::now);
        self.urgent |= !submission.lazy;
        self.changes += submission.transaction.changes.len();
        self.transactions.push(submission.transaction);
        self.thens.push(submission.then);
    }

    pub fn hurry(&mut self) {
        self.urgent = true;
    }

    pub fn is_empty(&self) -> bool {
        self.transactions.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.changes >= FULL
    }

    /// When it must be committed. None while it is empty.
    pub fn due(&self) -> Option<Instant> {
        self.since.map(|since| if self.urgent || self.is_full() { since } else { since + PATIENCE })
    }

    pub fn commit(
        &mut self,
        commit: impl FnOnce(&mut [Transaction]) -> Result<Vec<bool>, StoreError>,
    ) -> Committed {
        let Batch { mut transactions, thens, .. } = std::mem::take(self);
        let outcome = commit(&mut transactions);
        Committed { transactions, outcome, thens }
    }
}

impl Committed {
    /// Tells each submitter its verdict.
    pub fn announce(&mut self) {
        for (index, then) in self.thens.drain(..).enumerate() {
            let Some(then) = then else { continue };
            then(match &self.outcome {
                Ok(held) if held[index] => Ok(()),
                Ok(_) => Err(NotCommitted::Conflict),
                Err(error) => Err(NotCommitted::Store(error.clone())),
            });
        }
    }
}

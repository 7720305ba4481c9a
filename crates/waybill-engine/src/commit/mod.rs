//! Group commit. Any thread submits; the hub commits all that has gathered with one sync.

mod batch;
mod log;

use std::sync::mpsc;

use tokio::sync::oneshot;
use waybill_core::store::{Change, StoreError, Transaction};
use waybill_core::{Item, Refusal};

use crate::dispatch::Command;
use crate::shared::Shared;

pub(crate) use batch::Batch;
pub(crate) use log::EventLog;

/// Items to a batch in bulk work. Live traffic commits between batches.
pub(crate) const BULK: usize = 1024;

pub(crate) type Verdict = Result<(), NotCommitted>;

#[derive(Clone, Debug)]
pub(crate) enum NotCommitted {
    /// A guard failed, or the plan has changed. Read and decide again.
    Conflict,
    Store(StoreError),
}

pub(crate) struct Submission {
    pub transaction: Transaction,
    /// The epoch of the plan that it was decided under, if that matters.
    pub epoch: Option<u64>,
    /// Nobody waits for it, so it may ride the next commit.
    pub lazy: bool,
    /// Runs on the hub's thread, once the verdict is on disk.
    pub then: Option<Box<dyn FnOnce(Verdict) + Send>>,
}

impl From<Transaction> for Submission {
    fn from(transaction: Transaction) -> Self {
        Submission { transaction, epoch: None, lazy: false, then: None }
    }
}

impl Submission {
    pub fn lazily(self) -> Self {
        Submission { lazy: true, ..self }
    }

    /// A plain acknowledgement wakes nobody, and holds under any plan.
    pub fn lazy_if_it_only_closes(self) -> Self {
        let closes = |change: &Change| match change {
            Change::Item { to, .. } => to.as_ref().is_none_or(|item| !item.state.is_open()),
            other => !matches!(other, Change::PublishStage(_)),
        };
        if self.transaction.changes.iter().all(closes) {
            Submission { lazy: true, epoch: None, ..self }
        } else {
            self
        }
    }

    pub fn then(self, next: impl FnOnce(Verdict) + Send + 'static) -> Self {
        let then: Box<dyn FnOnce(Verdict) + Send> = match self.then {
            Some(first) => Box::new(move |verdict: Verdict| {
                first(verdict.clone());
                next(verdict);
            }),
            None => Box::new(next),
        };
        Submission { then: Some(then), ..self }
    }
}

pub(crate) fn stopped() -> StoreError {
    StoreError::Unavailable("the broker is shutting down".into())
}

impl Shared {
    /// After shutdown the submission is dropped, and its `then` with it.
    pub fn submit(&self, submission: Submission) {
        self.tell(Command::Submit(submission));
    }

    pub fn tell(&self, command: Command) {
        self.hub.send(command).ok();
    }

    pub async fn commit(&self, submission: Submission) -> Verdict {
        let (sender, verdict) = oneshot::channel();
        self.submit(submission.then(move |verdict| drop(sender.send(verdict))));
        verdict.await.unwrap_or_else(|_| Err(NotCommitted::Store(stopped())))
    }

    /// Blocks until each has its verdict. They share syncs, and stand or fall one by one.
    pub fn commit_all(&self, submissions: Vec<Submission>) -> Vec<Verdict> {
        let (sender, receiver) = mpsc::channel();
        let mut verdicts = vec![Err(NotCommitted::Store(stopped())); submissions.len()];
        let numbered = submissions.into_iter().enumerate().map(|(index, submission)| {
            let sender = sender.clone();
            submission.then(move |verdict| drop(sender.send((index, verdict))))
        });
        self.tell(Command::All(numbered.map(Command::Submit).collect()));
        drop(sender);
        receiver.into_iter().for_each(|(index, verdict)| verdicts[index] = verdict);
        verdicts
    }

    /// Commits what `decide` makes of each item, in bounded batches. One that conflicts is left as it is.
    pub fn commit_each(
        &self,
        items: impl Iterator<Item = Result<Item, StoreError>>,
        mut decide: impl FnMut(Item) -> Result<Option<Submission>, StoreError>,
    ) -> Result<(), StoreError> {
        let mut submissions =
            items.filter_map(|item| item.and_then(&mut decide).transpose()).peekable();
        while submissions.peek().is_some() {
            for verdict in
                self.commit_all(submissions.by_ref().take(BULK).collect::<Result<_, _>>()?)
            {
                if let Err(NotCommitted::Store(error)) = verdict {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Blocks for a transaction that has no guards.
    pub fn commit_unguarded(&self, transaction: Transaction) -> Result<(), StoreError> {
        match self.commit_all(vec![transaction.into()]).remove(0) {
            Err(NotCommitted::Store(error)) => Err(error),
            Ok(()) | Err(NotCommitted::Conflict) => Ok(()),
        }
    }
}

pub(crate) fn refusal(error: StoreError) -> Refusal {
    match error {
        StoreError::Unknown(why) => Refusal::Unknown(why),
        nothing_stored => Refusal::Unavailable(nothing_stored.to_string()),
    }
}

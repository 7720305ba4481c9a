//! A large interchange goes to the store in bounded, unseen commits, and is published by one.

use std::sync::{Arc, mpsc};

use waybill_core::store::{Change, Result, Transaction};

use crate::commit::{NotCommitted, Submission, Verdict, stopped};
use crate::dispatch::Command;
use crate::publish::Draft;
use crate::shared::Shared;

const MAX_BYTES: u64 = 4 << 20;
const MAX_CHANGES: usize = 8192;

pub(crate) struct Staging {
    /// None on a thread that must not wait for a commit, which is given only small interchanges.
    shared: Option<Arc<Shared>>,
    stage: Option<Stage>,
    bytes: u64,
    /// The pipeline goes on while one chunk commits.
    committing: Option<mpsc::Receiver<Verdict>>,
}

/// Discards its chunks when dropped unpublished.
struct Stage {
    number: u64,
    hub: Option<mpsc::Sender<Command>>,
}

impl Stage {
    fn settle(mut self, published: bool) {
        self.hub.take_if(|_| published);
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(hub) = self.hub.take() {
            let transaction = Transaction {
                guards: Vec::new(),
                changes: vec![Change::DiscardStage(self.number)],
            };
            hub.send(Command::Submit(transaction.into())).ok();
        }
    }
}

impl Staging {
    pub fn new(shared: Arc<Shared>) -> Self {
        Staging { shared: Some(shared), ..Staging::never() }
    }

    pub fn never() -> Self {
        Staging { shared: None, stage: None, bytes: 0, committing: None }
    }

    /// Takes what the draft holds, once that is enough for a commit.
    pub fn note(&mut self, draft: &mut Draft, size: u64) -> Result<()> {
        self.bytes += size;
        let is_full = self.bytes >= MAX_BYTES || draft.transaction.changes.len() >= MAX_CHANGES;
        let Some(shared) = self.shared.clone().filter(|_| is_full) else { return Ok(()) };
        self.await_chunk()?;
        shared
            .admit(draft.plan, self.bytes)
            .map_err(|why| waybill_core::store::StoreError::Unavailable(why.to_string()))?;
        let stage = match &self.stage {
            Some(stage) => stage.number,
            None => {
                self.stage
                    .insert(Stage { number: shared.ids.number()?, hub: Some(shared.hub.clone()) })
                    .number
            }
        };
        let changes =
            vec![Change::Stage { stage, changes: std::mem::take(&mut draft.transaction.changes) }];
        let (sender, verdict) = mpsc::channel();
        shared.submit(
            Submission::from(Transaction { guards: Vec::new(), changes })
                .then(move |verdict| drop(sender.send(verdict))),
        );
        self.committing = Some(verdict);
        self.bytes = 0;
        Ok(())
    }

    fn await_chunk(&mut self) -> Result<()> {
        match self.committing.take().map(|verdict| verdict.recv()) {
            None | Some(Ok(Ok(()))) => Ok(()),
            Some(Ok(Err(NotCommitted::Store(error)))) => Err(error),
            Some(_) => Err(stopped()),
        }
    }

    pub fn discard(&mut self, draft: &mut Draft) {
        draft.transaction.changes.clear();
        (self.stage, self.committing) = (None, None);
    }

    /// The one commit that publishes everything.
    pub fn finish(mut self, draft: &mut Draft) -> Result<Submission> {
        self.await_chunk()?;
        let Some(stage) = self.stage else { return Ok(draft.take()) };
        // The tail is staged too, or its first attempts would pass the chunks before it.
        let tail = draft.transaction.changes.extract_if(.., |change| is_new(change)).collect();
        draft.transaction.changes.splice(
            0..0,
            [
                Change::Stage { stage: stage.number, changes: tail },
                Change::PublishStage(stage.number),
            ],
        );
        Ok(draft.take().then(move |verdict| stage.settle(verdict.is_ok())))
    }
}

fn is_new(change: &Change) -> bool {
    matches!(
        change,
        Change::PutMessage { .. } | Change::Item { from: None, .. } | Change::Log { .. }
    )
}

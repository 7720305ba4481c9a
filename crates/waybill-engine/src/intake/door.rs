//! A receive location, as sources and the HTTP listener use it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use smol_str::SmolStr;
use tokio::sync::oneshot;
use waybill_core::store::{self, Change, Transaction};
use waybill_core::{
    Accepted, Arrival, BodyWriter, BoxFuture, Event, EventKind, Failure, Intake, Message, Once,
    QueueId, Refusal, Stage, code,
};

use super::interchange::Decision;
use super::once::{Memo, Seen, receipt_key};
use super::{Interchange, Staging};
use crate::commit::{NotCommitted, Submission, refusal, stopped};
use crate::plan::{Location, Plan};
use crate::publish::Draft;
use crate::shared::Shared;

/// A body up to this size goes through its pipeline on the caller's thread, which saves two hand-offs.
const QUICK: u64 = 64 << 10;

/// A fetched message has no ladder to absorb an unlucky kill, so it is tried alone three times before it is blamed.
const MAX_INTERRUPTIONS: u8 = 4;

/// The answer, and the first failure among its documents.
pub(super) type Taken = (Accepted, Option<Failure>);

/// It follows its location through reloads.
#[derive(Clone)]
pub struct Door {
    pub(super) shared: Arc<Shared>,
    pub(super) opened_as: Arc<Location>,
    down: Arc<Mutex<bool>>,
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> store::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Refusal::Unavailable(error.to_string()))?
        .map_err(refusal)
}

impl Door {
    pub(crate) fn new(shared: Arc<Shared>, location: Arc<Location>) -> Self {
        Door { shared, opened_as: location, down: Arc::default() }
    }

    pub fn settings(&self) -> &waybill_config::Location {
        &self.opened_as.settings
    }

    /// Counts and logs a message that was turned away.
    pub fn note_refusal(&self, failure: &Failure) {
        let location = &self.opened_as;
        let count = location.refusals.fetch_add(1, Ordering::Relaxed) + 1;
        // A sender can be refused as often as it likes, and must not fill the log.
        if count <= 100 || count.is_multiple_of(1000) {
            let (queue, location) = (location.port.as_str(), location.name.as_str());
            tracing::warn!(
                queue,
                location,
                code = failure.code.as_str(),
                count,
                "refused: {}",
                failure.description
            );
        }
    }

    fn place(&self) -> (QueueId, &SmolStr) {
        (self.opened_as.queue, &self.opened_as.name)
    }

    fn open(&self, size: u64) -> Result<(Arc<Plan>, Arc<Location>), Refusal> {
        let (plan, (queue, name)) = (self.shared.plan(), self.place());
        self.shared.admit(&plan, size)?;
        let location = plan.location(queue, name).filter(|location| location.is_started()).cloned();
        let location = location
            .ok_or_else(|| Refusal::Unavailable(format!("the location {name} is stopped")))?;
        if location.window.as_ref().is_some_and(|window| !window.is_open(self.shared.now())) {
            return Err(Refusal::Unavailable(format!(
                "the location {name} is outside its service window"
            )));
        }
        Ok((plan, location))
    }

    pub(super) fn message(
        &self,
        Arrival { body, context, identity, .. }: Arrival,
    ) -> Result<Message, Refusal> {
        let (id, received) = (self.shared.ids.message().map_err(refusal)?, self.shared.now());
        Ok(Message { id, received, context, body, identity, ..Message::default() })
    }

    async fn take_one_way(&self, mut arrival: Arrival) -> Result<Accepted, Refusal> {
        let once = arrival.once.take();
        Ok(self.take(self.message(arrival)?, once).await?.0)
    }

    pub(super) async fn take(
        &self,
        message: Message,
        once: Option<Once>,
    ) -> Result<Taken, Refusal> {
        let (queue, name) = self.place();
        let mut memo = once.map(|once| Memo::new(&once, queue, name, &message.identity));
        let message = Arc::new(message);
        let _in_order = match &self.opened_as.turn {
            Some(turn) => Some(turn.lock().await),
            None => None,
        };
        loop {
            let (plan, location) = self.open(0)?;
            let counted = location.clone();
            let answer = match &mut memo {
                Some(memo) if memo.is_receipt() => {
                    self.take_fetched(plan, location, &message, memo).await?
                }
                memo => self.take_once(plan, location, &message, memo.as_mut(), None).await?,
            };
            if let Some(accepted) = answer {
                counted.accepted.fetch_add(1, Ordering::Relaxed);
                return Ok(accepted);
            }
            if let Some(memo) = &mut memo
                && let Some(first) = memo.read(&self.shared).await?
            {
                return Ok((first, None));
            }
        }
    }

    /// A source offers a message again after a crash, so the try is recorded first, in case the message was the cause.
    async fn take_fetched(
        &self,
        plan: Arc<Plan>,
        location: Arc<Location>,
        message: &Arc<Message>,
        memo: &mut Memo,
    ) -> Result<Option<Taken>, Refusal> {
        if let Some(first) = memo.read(&self.shared).await? {
            return Ok(Some((first, None)));
        }
        let interrupted = if let Some(Seen::Begun(tries)) = memo.seen { tries } else { 0 };
        let turn = &self.shared.intake_turn;
        let _among_others = if interrupted == 0 { Some(turn.read().await) } else { None };
        let _alone = if interrupted > 0 { Some(turn.write().await) } else { None };
        if interrupted >= MAX_INTERRUPTIONS {
            let why = "interrupted: the broker died again while this message was the only one being taken in";
            let failure = Failure::permanent(code::INTERRUPTED, Stage::Disassemble, why);
            return self.take_once(plan, location, message, Some(memo), Some(failure)).await;
        }
        if location.pipeline.is_empty() {
            return self.take_once(plan, location, message, Some(memo), None).await;
        }
        if !self
            .commit(Transaction::default().into(), Some((memo, Some(Seen::Begun(interrupted + 1)))))
            .await?
        {
            return Ok(None);
        }
        let answer = self.take_once(plan, location, message, Some(memo), None).await;
        if !matches!(answer, Ok(Some(_)) | Err(Refusal::Unknown(_)))
            && memo.read(&self.shared).await?.is_none()
        {
            self.commit(Transaction::default().into(), Some((memo, None))).await?;
        }
        answer
    }

    /// None after a conflict.
    async fn take_once(
        &self,
        plan: Arc<Plan>,
        location: Arc<Location>,
        message: &Arc<Message>,
        memo: Option<&mut Memo>,
        condemned: Option<Failure>,
    ) -> Result<Option<Taken>, Refusal> {
        let (has_scripts, worker) = (location.pipeline.has_scripts, location.worker.clone());
        let is_quick = message.body.size() <= QUICK && !has_scripts;
        let (shared, message) = (self.shared.clone(), message.clone());
        let decide = move || {
            let staging = if is_quick { Staging::never() } else { Staging::new(shared.clone()) };
            Interchange::arrived(
                &mut Draft::new(&shared, &plan),
                &location,
                staging,
                &message,
                condemned,
            )
        };
        let decision = if is_quick {
            decide()
        } else {
            let (sender, decided) = oneshot::channel();
            worker.run(&self.shared, has_scripts, move || drop(sender.send(decide())));
            decided.await.unwrap_or_else(|_| Err(stopped()))
        };
        match decision.map_err(refusal)? {
            Decision::Take(submission, accepted, failure) => {
                let memo = memo.map(|memo| (memo, Some(Seen::Taken(accepted))));
                Ok(self.commit(submission, memo).await?.then_some((accepted, failure)))
            }
            Decision::Refuse(failure) => {
                if let Some(memo) = memo.filter(|memo| !memo.is_receipt())
                    && let Some(first) = memo.read(&self.shared).await?
                {
                    return Ok(Some((first, None)));
                }
                self.note_refusal(&failure);
                Err(Refusal::Failed(Box::new(failure)))
            }
        }
    }

    async fn commit(
        &self,
        submission: Submission,
        memo: Option<(&mut Memo, Option<Seen>)>,
    ) -> Result<bool, Refusal> {
        commit_noting(&self.shared, submission, memo).await
    }
}

/// False after a conflict.
pub(super) async fn commit_noting(
    shared: &Shared,
    mut submission: Submission,
    memo: Option<(&mut Memo, Option<Seen>)>,
) -> Result<bool, Refusal> {
    if let Some((memo, seen)) = memo {
        memo.write(shared, &mut submission.transaction, seen)?;
    }
    match shared.commit(submission).await {
        Ok(()) => Ok(true),
        Err(NotCommitted::Conflict) => Ok(false),
        Err(NotCommitted::Store(error)) => Err(refusal(error)),
    }
}

impl Intake for Door {
    fn submit(&self, arrival: Arrival) -> BoxFuture<'_, Result<Accepted, Refusal>> {
        if !matches!(arrival.once, Some(Once::Receipt { .. })) {
            return Box::pin(self.take_one_way(arrival));
        }
        // It runs to its end even if the source is stopped, or the recorded try would look like a crash.
        let door = self.clone();
        let task = self.shared.runtime.spawn(async move { door.take_one_way(arrival).await });
        Box::pin(async {
            task.await.unwrap_or_else(|error| Err(Refusal::Unknown(error.to_string())))
        })
    }

    fn body_writer(&self, size: u64) -> Result<BodyWriter, Refusal> {
        self.open(size).map(|_| BodyWriter::new(self.shared.store.blobs()))
    }

    fn receipts(&self) -> BoxFuture<'_, Result<Vec<String>, Refusal>> {
        let (scanner, (queue, name)) = (self.shared.scanner.clone(), self.place());
        let start = receipt_key(queue, name, "");
        Box::pin(blocking(move || {
            let (mut keys, mut after) = (Vec::new(), start.clone());
            while let Some((last, _)) = {
                let mut page = scanner.rows(&after, 1024)?;
                page.retain(|(row, _)| row.key.starts_with(start.key.as_str()));
                keys.extend(page.iter().map(|(row, _)| row.key[start.key.len()..].to_owned()));
                page.pop()
            } {
                after = last;
            }
            Ok(keys)
        }))
    }

    fn release(&self, receipt: &str) {
        let (queue, name) = self.place();
        let changes = vec![Change::Row { key: receipt_key(queue, name, receipt), row: None }];
        self.shared.submit(Submission::from(Transaction { guards: Vec::new(), changes }).lazily());
    }

    fn health(&self, fault: Option<String>) {
        if std::mem::replace(&mut *self.down.lock(), fault.is_some()) == fault.is_some() {
            return;
        }
        let plan = self.shared.plan();
        let mut draft = Draft::new(&self.shared, &plan);
        let kind = if fault.is_some() { EventKind::LocationDown } else { EventKind::LocationUp };
        let event = Event {
            location: Some(self.opened_as.name.clone()),
            description: fault,
            ..Event::new(kind, draft.now, self.opened_as.port.clone())
        };
        match draft.raise(&event, None) {
            Ok(()) => self.shared.submit(draft.take()),
            Err(error) => tracing::error!("{error}"),
        }
    }
}

//! One run of an instance's script: a replay of its journal, and then as much as can be done without waiting.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use waybill_core::orchestration::{
    Begun, Instance, Operation, Ran, Start, Stop, Wait, Wake, Workflow,
};
use waybill_core::store::{self, StoreError};
use waybill_core::{Failure, Identity, ItemId, Message, Stage, Time, code};
use xxhash_rust::xxh3::xxh3_128;

use super::journal::{Journal, Step};
use super::mailbox::{Letter, Mailboxes};
use super::operations::{Address, MapCall};
use super::record::{Record, encode};
use crate::plan::{Orchestration, Plan};
use crate::shared::Shared;
use crate::targets::{Effects, panicked};

pub(super) struct Run {
    pub shared: Arc<Shared>,
    pub plan: Arc<Plan>,
    pub home: Arc<Orchestration>,
    pub id: ItemId,
    /// The message that started it, as the script may see it.
    pub first: Arc<Message>,
    /// Its journal is in `journal` for the length of the run.
    pub record: Record,
    pub journal: Journal,
    pub mailboxes: Mailboxes,
    pub effects: Rc<RefCell<Effects>>,
    /// The script's clock.
    pub clock: Time,
    pub gathered: Gathered,
    pub maps: VecDeque<MapCall>,
    /// Once set, nothing that the script does counts.
    pub halt: Option<Halt>,
    /// The earliest timer at its last wait.
    pub until: Option<Time>,
    /// It only checks that the replay fits, and halts at the journal's end.
    pub is_rehearsal: bool,
    /// It has not yet passed the wait at which its last turn ended.
    pub is_catching_up: bool,
    /// Each recorder's target, and its number in `effects` since the last step that was kept.
    pub recorders: Vec<(String, Option<usize>)>,
    /// The stored message that was read last, with its number.
    loaded: Option<(u32, Arc<Message>)>,
}

/// What the run adds to its transaction, besides its effects.
#[derive(Default)]
pub(super) struct Gathered {
    pub outgoing: Vec<(Address, Message)>,
    /// The messages that the journal has come to refer to. They are the last of the record's `held`.
    pub fresh: Vec<Arc<Message>>,
    pub read: Vec<Letter>,
    pub unwanted: Vec<(Letter, Failure)>,
}

pub(super) enum Halt {
    /// It has done enough for one transaction.
    Pause,
    Suspend(String),
    Terminate(String),
    Continue(Box<Message>),
    /// It fails as if the script had thrown.
    Fail(Failure),
    /// It fails, and nothing of this turn stands.
    Abort(Failure),
    Fault(StoreError),
}

impl Run {
    pub fn new(
        shared: &Arc<Shared>,
        plan: &Arc<Plan>,
        home: &Arc<Orchestration>,
        id: ItemId,
        first: &Arc<Message>,
        mut record: Record,
        mailboxes: Mailboxes,
    ) -> Self {
        let first = home.visible(plan, first.clone());
        let is_catching_up = record.script.is_some() && !record.halted && record.place.is_some();
        if record.script.is_none() {
            record.note(&first);
            (record.started, record.hops) = (shared.now(), first.hops);
        }
        Run {
            effects: Effects::new(
                plan.clone(),
                Some(shared.scanner.clone()),
                home.queue,
                home.worker.uncommitted.clone(),
            ),
            shared: shared.clone(),
            plan: plan.clone(),
            home: home.clone(),
            journal: Journal::new(std::mem::take(&mut record.journal)),
            clock: record.started,
            id,
            first,
            record,
            mailboxes,
            gathered: Gathered::default(),
            maps: VecDeque::new(),
            halt: None,
            until: None,
            is_rehearsal: false,
            is_catching_up,
            recorders: Vec::new(),
            loaded: None,
        }
    }

    /// Runs the script. A script that ends short of its journal's end has halted the run.
    pub fn execute(mut self, workflow: &dyn Workflow) -> (Run, Ran) {
        let Ok(message) = self.message(0) else {
            return (self, Ran { stop: Stop::Waiting, place: None });
        };
        let start = Start {
            instance: self.id,
            time: self.clock,
            seed: xxh3_128(&encode(&(message.id, self.id))),
            catalog: self.plan.catalog.clone(),
            message: (*message).clone(),
        };
        let shared = Rc::new(RefCell::new(self));
        let ran = catch_unwind(AssertUnwindSafe(|| workflow.run(start, shared.clone())))
            .unwrap_or_else(|_| Ran { stop: Stop::Exceeded(panicked(Stage::Play)), place: None });
        let mut run =
            Rc::into_inner(shared).expect("the script host has let go of it").into_inner();
        let instead = match &ran.stop {
            Stop::Returned => Some("returns"),
            Stop::Threw(_) => Some("throws"),
            _ => None,
        };
        if let Some(instead) = instead.filter(|_| run.journal.next().is_some()) {
            run.stop(Halt::Abort(run.journal.difference(instead)));
        }
        (run, ran)
    }

    /// Gives the error to throw into the script.
    pub fn stop(&mut self, halt: Halt) -> String {
        self.halt.get_or_insert(halt);
        "the instance has stopped".into()
    }

    pub fn unless_fault<T>(&mut self, result: store::Result<T>) -> Result<T, String> {
        result.map_err(|error| match error {
            StoreError::Damaged(_) => self.stop(Halt::Abort(Failure::permanent(
                code::DAMAGED,
                Stage::Play,
                error.to_string(),
            ))),
            other => self.stop(Halt::Fault(other)),
        })
    }

    /// What the journal says came of this step, or else what `live` does.
    pub fn step<T: Serialize + DeserializeOwned>(
        &mut self,
        step: Step,
        fingerprint: u64,
        live: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let replayed = self.journal.replay(&step, fingerprint);
        match replayed.map_err(|failure| self.stop(Halt::Abort(failure)))? {
            _ if self.halt.is_some() => Err(self.stop(Halt::Pause)),
            Some(result) => result,
            None if self.is_rehearsal => Err(self.stop(Halt::Pause)),
            None => {
                let result = live(self);
                self.append(step, fingerprint, &result).and(result)
            }
        }
    }

    pub fn append(
        &mut self,
        step: Step,
        fingerprint: u64,
        result: &impl Serialize,
    ) -> Result<(), String> {
        self.is_catching_up = false;
        self.journal
            .append(self.clock, step, fingerprint, result)
            .map_err(|failure| self.stop(Halt::Abort(failure)))
    }

    /// All that has been done so far stands, even if the script throws.
    pub fn keep(&mut self) {
        self.journal.keep();
        self.effects.borrow_mut().mark();
        self.recorders.iter_mut().for_each(|(_, open)| *open = None);
    }

    /// Gives the number by which the script knows the message.
    pub fn hold(&mut self, message: Arc<Message>) -> u32 {
        self.record.held.push(message.id.key());
        self.gathered.fresh.push(message);
        self.record.held.len() as u32
    }

    /// That of all that it sends.
    pub fn identity(&self) -> Identity {
        Identity { certificates: self.record.certificates.clone(), ..self.first.identity.clone() }
    }
}

impl Instance for Run {
    fn is_muted(&self) -> bool {
        self.halt.is_some()
            || self.is_rehearsal
            || self.is_catching_up
            || self.journal.next().is_some()
    }

    fn message(&mut self, number: u32) -> Result<Arc<Message>, String> {
        let index = (number as usize).checked_sub(1);
        let Some(key) =
            index.map_or(self.record.continued, |index| self.record.held.get(index).copied())
        else {
            return Ok(self.first.clone());
        };
        let stored = self.record.held.len() - self.gathered.fresh.len();
        let message = match (index.and_then(|index| index.checked_sub(stored)), &self.loaded) {
            (Some(fresh), _) => self.gathered.fresh[fresh].clone(),
            (None, Some((known, message))) if *known == number => message.clone(),
            (None, _) => {
                let missing =
                    || StoreError::Damaged("a message that the instance holds is missing".into());
                let read =
                    self.shared.scanner.message(key).and_then(|found| found.ok_or_else(missing));
                let message = Arc::new(self.unless_fault(read)?);
                self.loaded.insert((number, message)).1.clone()
            }
        };
        Ok(if number == 0 { message } else { self.home.visible(&self.plan, message) })
    }

    fn begin(&mut self, operation: Operation) -> Result<Begun, String> {
        self.operate(operation)
    }

    fn wait(&mut self, wait: Wait) -> Option<Wake> {
        self.wake(wait).ok().flatten()
    }
}

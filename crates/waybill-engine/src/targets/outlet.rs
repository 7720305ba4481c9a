//! A message's way out through maps and a send pipeline.

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use waybill_core::store::StoreError;
use waybill_core::{
    Blobs, BodyWriter, Class, Document, Failure, Happening, Message, Output, Passage, Scope, Stage,
    code,
};

use super::{Attempt, Effects, Worker, panicked};
use crate::plan::{Pipeline, PlannedStep};
use crate::shared::Shared;

pub(super) enum Prepared {
    Ready(Message),
    /// A script has taken it, and it is not to be sent.
    Consumed,
    Failed {
        failure: Failure,
        commits: bool,
    },
}

struct Outlet {
    passage: Passage,
    effects: Rc<RefCell<Effects>>,
    blobs: Option<Arc<dyn Blobs>>,
    result: Option<Document>,
    suspended: bool,
}

struct Link<'a> {
    rest: &'a [PlannedStep],
    outlet: &'a mut Outlet,
}

impl Attempt {
    /// Its failures are never retried, since the same message would meet the same steps.
    pub(super) fn prepare(
        &self,
        message: &Message,
        pipeline: &Pipeline,
        worker: &Worker,
    ) -> (Prepared, Rc<RefCell<Effects>>) {
        let Attempt { shared, item, .. } = self;
        let effects = Effects::new(
            shared.plan(),
            Some(shared.scanner.clone()),
            item.id.first_queue(),
            worker.uncommitted.clone(),
        );
        let passage = Passage {
            id: message.id,
            identity: message.identity.clone(),
            decoded: true,
            resumed: item
                .trail
                .entries()
                .iter()
                .any(|entry| matches!(entry.what, Happening::Resumed { .. })),
            attempt: item.attempts,
            repairs: None,
        };
        (pass(&pipeline.steps, message, passage, &effects, shared), effects)
    }
}

pub(super) fn pass(
    rest: &[PlannedStep],
    message: &Message,
    passage: Passage,
    effects: &Rc<RefCell<Effects>>,
    shared: &Shared,
) -> Prepared {
    let mut outlet = Outlet {
        passage,
        effects: effects.clone(),
        blobs: Some(shared.store.blobs()),
        result: None,
        suspended: false,
    };
    let document =
        Document { context: message.context.clone(), body: message.body.clone(), extracted: false };
    let ran = catch_unwind(AssertUnwindSafe(|| Link { rest, outlet: &mut outlet }.emit(document)));
    match (ran.unwrap_or_else(|_| Err(panicked(Stage::Assemble))), outlet.result) {
        (Err(failure), _) => Prepared::Failed {
            failure: Failure { class: Class::Permanent, ..failure },
            commits: outlet.suspended,
        },
        (Ok(()), Some(Document { context, body, .. })) => {
            Prepared::Ready(Message { context, body, original: None, ..message.clone() })
        }
        (Ok(()), None) => Prepared::Consumed,
    }
}

/// What the steps make of a message, or None if they consume it. Their effects are dropped.
pub(crate) fn try_steps(
    steps: &[PlannedStep],
    message: &Message,
    effects: Rc<RefCell<Effects>>,
    blobs: Option<Arc<dyn Blobs>>,
) -> Result<Option<Document>, Failure> {
    let passage = Passage {
        id: message.id,
        identity: message.identity.clone(),
        decoded: true,
        resumed: true,
        ..Passage::default()
    };
    let mut outlet = Outlet { passage, effects, blobs, result: None, suspended: false };
    let (context, body) = (message.context.clone(), message.body.clone());
    Link { rest: steps, outlet: &mut outlet }.emit(Document { context, body, extracted: false })?;
    Ok(outlet.result)
}

impl Output for Link<'_> {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        match self.rest {
            [next, rest @ ..] => next.step.run(document, &mut Link { rest, outlet: self.outlet }),
            [] if self.outlet.result.replace(document).is_none() => Ok(()),
            [] => Err(Failure::permanent(
                code::SEND_PIPELINE,
                Stage::Assemble,
                "a send pipeline gives one message, and cannot split",
            )),
        }
    }

    fn reject(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        Err(failure)
    }

    fn suspend(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        self.outlet.suspended = true;
        Err(failure)
    }

    fn consume(&mut self, _: Document) -> Result<(), Failure> {
        Ok(())
    }

    fn passage(&mut self) -> &mut Passage {
        &mut self.outlet.passage
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        self.outlet.effects.clone()
    }

    fn body_writer(&self) -> BodyWriter {
        self.outlet.blobs.clone().map(BodyWriter::new).unwrap_or_default()
    }

    fn io_failure(&mut self, error: io::Error) -> Failure {
        if error.kind() != io::ErrorKind::InvalidData {
            self.outlet.effects.borrow_mut().fault =
                Some(StoreError::Unavailable(error.to_string()));
        }
        Failure::permanent(code::DAMAGED, Stage::Assemble, error.to_string())
    }
}

//! Runs a location's steps and routes what comes out. It has no effects, so `try` and the broker share it.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smol_str::{SmolStr, ToSmolStr};
use waybill_config::{OnFailure, format_size};
use waybill_core::store::StoreError;
use waybill_core::{
    Blobs, BodyWriter, Context, Document, Failure, MessageId, Output, QueueId, ResumePoint, Stage,
    code, names,
};

use crate::plan::{Location, Plan, PlannedStep};
use crate::publish::no_subscribers;
use crate::targets::panicked;

pub(super) enum Fate {
    Published(Document, Vec<QueueId>),
    Failed(Box<Failed>),
}

pub(super) struct Failed {
    pub document: Document,
    pub failure: Failure,
    pub resume: ResumePoint,
    /// The context that found no subscriber.
    pub unrouted: Option<Context>,
}

pub(super) enum Halt {
    /// The whole interchange fails, and every fate given so far is void.
    Failed(Box<Failed>),
    Store(StoreError),
}

/// Takes each document's fate, and whether it is the interchange's only one.
pub(super) type Each<'a> = &'a mut dyn FnMut(Fate, bool) -> Result<(), StoreError>;

pub(super) struct Run<'a> {
    pub plan: &'a Plan,
    pub location: &'a Location,
    pub blobs: Option<Arc<dyn Blobs>>,
    pub interchange: MessageId,
    /// Where a resumed message starts.
    pub resumed: Option<ResumePoint>,
}

struct Collector<'a> {
    run: &'a Run<'a>,
    input: &'a Document,
    each: Each<'a>,
    /// One document is held back, since only the next shows whether it was alone.
    held: Option<(Document, Option<Rejection>)>,
    count: i64,
    halt: Option<Halt>,
}

struct Rejection {
    failure: Failure,
    recoverable: bool,
}

struct Link<'a, 'b> {
    recoverable: bool,
    rest: &'a [PlannedStep],
    collector: &'a mut Collector<'b>,
}

impl Run<'_> {
    pub fn process(&self, mut input: Document, each: Each) -> Result<(), Halt> {
        if self.resumed == Some(ResumePoint::Pipeline) {
            input.context.retain(|property| !property.promoted);
        }
        self.location.stamp(&mut input.context);
        if input.context.get(&names::INTERCHANGE_ID).is_none() {
            input.context.write(names::INTERCHANGE_ID, self.interchange.to_smolstr());
        }
        let mut collector = Collector {
            run: self,
            input: &input,
            each: &mut |fate, sole| each(fate, sole),
            held: None,
            count: 0,
            halt: None,
        };
        let ran = catch_unwind(AssertUnwindSafe(|| {
            collector.feed().and_then(|()| collector.release(true))
        }));
        match (ran.unwrap_or_else(|_| Err(panicked(Stage::Disassemble))), collector.halt) {
            (_, Some(halt)) => Err(halt),
            (Err(failure), None) => Err(Halt::Failed(self.whole(input, failure, None))),
            (Ok(()), None) => Ok(()),
        }
    }

    pub fn whole(
        &self,
        document: Document,
        failure: Failure,
        unrouted: Option<Context>,
    ) -> Box<Failed> {
        Box::new(Failed {
            document,
            failure,
            resume: self.resumed.unwrap_or(ResumePoint::Pipeline),
            unrouted,
        })
    }

    /// A refusal must publish nothing, so no document can fail alone.
    fn refuses(&self) -> bool {
        self.location.settings.on_failure == OnFailure::Refuse && self.resumed.is_none()
    }
}

impl Collector<'_> {
    fn feed(&mut self) -> Result<(), Failure> {
        let Run { location, plan, resumed, .. } = self.run;
        let mut document = self.input.clone();
        if document.body.size() > location.settings.max_size {
            let why = format!(
                "the message is over the location's `max_size` of {}",
                format_size(location.settings.max_size)
            );
            return Err(Failure::permanent(code::TOO_LARGE, Stage::Adapter, why));
        }
        plan.catalog.retype(&mut document.context)?;
        let rest =
            if *resumed == Some(ResumePoint::Route) { &[] } else { location.pipeline.as_slice() };
        Link { recoverable: false, rest, collector: self }.emit(document)?;
        if self.count == 0 {
            return Err(Failure::permanent(
                code::NO_DATA,
                Stage::Disassemble,
                "the interchange holds no documents",
            ));
        }
        Ok(())
    }

    fn hold(
        &mut self,
        mut document: Document,
        rejection: Option<Rejection>,
    ) -> Result<(), Failure> {
        self.release(false)?;
        self.count += 1;
        if self.input.context.promoted(&names::INTERCHANGE_SEQUENCE_NUMBER).is_none() {
            document.context.promote(names::INTERCHANGE_SEQUENCE_NUMBER, self.count);
        }
        self.held = Some((document, rejection));
        Ok(())
    }

    fn release(&mut self, last: bool) -> Result<(), Failure> {
        let Some((document, rejection)) = self.held.take() else { return Ok(()) };
        let sole = last && self.count == 1;
        let fate = match rejection {
            Some(Rejection { failure, recoverable }) => {
                let resume =
                    if document.extracted { ResumePoint::Document } else { ResumePoint::Pipeline };
                self.failed(Failed { document, failure, resume, unrouted: None }, recoverable, sole)
            }
            None => self.route(document, sole),
        };
        match fate.and_then(|fate| (self.each)(fate, sole).map_err(Halt::Store)) {
            Ok(()) => Ok(()),
            Err(halt) => Err(self.stop(halt)),
        }
    }

    fn route(&self, document: Document, sole: bool) -> Result<Fate, Halt> {
        let subscribers = self.run.plan.subscribers(&document.context);
        if !subscribers.is_empty() {
            return Ok(Fate::Published(document, subscribers));
        }
        let (failure, unrouted) =
            (no_subscribers(&document.context), Some(document.context.clone()));
        self.failed(
            Failed { document, failure, resume: ResumePoint::Route, unrouted },
            self.run.location.recoverable,
            sole,
        )
    }

    /// In a standard interchange, one document's failure is that of the bytes as they were received.
    fn failed(&self, failed: Failed, recoverable: bool, sole: bool) -> Result<Fate, Halt> {
        if recoverable && !self.run.refuses() {
            return Ok(Fate::Failed(Box::new(failed)));
        }
        let Failed { document, mut failure, unrouted, .. } = failed;
        let mut original = self.input.clone();
        if sole {
            original.context = document.context;
        } else {
            failure.description = format!("document {}: {}", self.count, failure.description);
            document
                .context
                .property(&names::MESSAGE_TYPE)
                .into_iter()
                .for_each(|kind| original.context.set(kind.clone()));
        }
        Err(Halt::Failed(self.run.whole(original, failure, unrouted)))
    }

    /// The failure only unwinds the steps. What counts is the halt.
    fn stop(&mut self, halt: Halt) -> Failure {
        self.halt.get_or_insert(halt);
        Failure::permanent(code::INTERNAL, Stage::Disassemble, SmolStr::default())
    }
}

impl Output for Link<'_, '_> {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        match self.rest {
            [] => self.collector.hold(document, None),
            [next, rest @ ..] => next.step.run(
                document,
                &mut Link { recoverable: next.recoverable, rest, collector: self.collector },
            ),
        }
    }

    fn reject(&mut self, document: Document, failure: Failure) -> Result<(), Failure> {
        self.collector.hold(document, Some(Rejection { failure, recoverable: self.recoverable }))
    }

    fn body_writer(&self) -> BodyWriter {
        self.collector.run.blobs.clone().map(BodyWriter::new).unwrap_or_default()
    }

    fn io_failure(&mut self, error: io::Error) -> Failure {
        if error.kind() == io::ErrorKind::InvalidData {
            return Failure::permanent(code::DAMAGED, Stage::Disassemble, error.to_string());
        }
        self.collector.stop(Halt::Store(StoreError::Unavailable(error.to_string())))
    }
}

//! Runs an inlet's steps and routes what comes out. It has no effects, so `try` and the broker share it.

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use smol_str::ToSmolStr;
use waybill_config::{OnFailure, format_size};
use waybill_core::store::StoreError;
use waybill_core::{
    Blobs, BodyWriter, Context, Document, Failure, Identity, Output, Passage, ResumePoint, Scope,
    Stage, code, names,
};

use super::fate::{Failed, Fate, Halt, Outcome};
use crate::plan::{Inlet, Plan, PlannedStep};
use crate::publish::no_subscribers;
use crate::targets::{Effects, panicked};

/// Takes each document's fate, and whether it is the interchange's only one.
pub(super) type Each<'a> = &'a mut dyn FnMut(Fate, bool) -> Result<(), StoreError>;

pub(super) struct Run<'a> {
    pub plan: &'a Plan,
    pub inlet: &'a Inlet,
    pub blobs: Option<Arc<dyn Blobs>>,
    pub effects: Rc<RefCell<Effects>>,
    /// Where a resumed message starts.
    pub resumed: Option<ResumePoint>,
    /// It answers a request, so it has somewhere to go even if no filter matches.
    pub is_awaited: bool,
}

struct Collector<'a> {
    run: &'a Run<'a>,
    input: &'a Document,
    passage: Passage,
    each: Each<'a>,
    /// One document is held back, since only the next shows whether it was alone.
    held: Option<Held>,
    count: i64,
    failures: u64,
    first_failure: Option<Failure>,
    halt: Option<Halt>,
}

struct Held {
    document: Document,
    identity: Identity,
    decoded: bool,
    exit: Exit,
}

/// How a document left the pipeline.
enum Exit {
    Passed,
    Consumed,
    Rejected { failure: Failure, recoverable: bool, on_purpose: bool },
}

struct Link<'a, 'b> {
    /// The step that holds this link. None before the first.
    from: Option<&'a PlannedStep>,
    rest: &'a [PlannedStep],
    collector: &'a mut Collector<'b>,
}

fn name_sender(context: &mut Context, identity: &Identity) {
    if let Some(sender) = identity.sender() {
        context.write(names::SOURCE_PARTY_ID, sender.clone());
    }
}

impl Run<'_> {
    pub fn process(
        &self,
        mut input: Document,
        mut passage: Passage,
        each: Each,
    ) -> Result<(), Halt> {
        passage.resumed = self.resumed.is_some();
        passage.decoded = self.resumed.is_some_and(|point| point != ResumePoint::Pipeline);
        if self.resumed == Some(ResumePoint::Pipeline) {
            input
                .context
                .retain(|property| !property.promoted || property.name == names::CORRELATION_TOKEN);
            if !self.inlet.is_response {
                // A new body may hold what was decrypted, so it stays restricted.
                let is_edited = passage.repairs.as_ref().is_some_and(|repairs| repairs.body);
                let Identity { caller, mut certificates, .. } = passage.identity;
                certificates.retain(|_| is_edited);
                passage.identity = Identity { caller, certificates, ..Identity::default() };
            }
        }
        self.stamp(&mut input.context, &passage);
        let each: Each = &mut |fate, sole| each(fate, sole);
        let mut collector = Collector {
            run: self,
            input: &input,
            passage,
            each,
            held: None,
            count: 0,
            failures: 0,
            first_failure: None,
            halt: None,
        };
        let ran = catch_unwind(AssertUnwindSafe(|| {
            collector.feed().and_then(|()| collector.release(true))
        }));
        match (ran.unwrap_or_else(|_| Err(panicked(Stage::Disassemble))), collector.halt) {
            (_, Some(halt)) => Err(halt),
            (Err(failure), None) => {
                Err(self.fail_whole(input.clone(), &collector.passage, failure))
            }
            (Ok(()), None) => Ok(()),
        }
    }

    pub fn stamp(&self, context: &mut Context, passage: &Passage) {
        self.inlet.stamp.iter().for_each(|property| context.set(property.clone()));
        if context.get(&names::INTERCHANGE_ID).is_none() {
            context.write(names::INTERCHANGE_ID, passage.id.to_smolstr());
        }
        name_sender(context, &passage.identity);
        passage.repairs.iter().for_each(|repairs| repairs.apply(context));
    }

    pub fn fail_whole(&self, document: Document, passage: &Passage, failure: Failure) -> Halt {
        let failed =
            Failed::new(failure, self.resumed.unwrap_or(ResumePoint::Pipeline), passage.decoded);
        Halt::Failed(Box::new(self.failure(document, passage.identity.clone(), failed)))
    }

    /// What fails before it is decrypted is guarded as if it had been.
    fn failure(&self, mut document: Document, mut identity: Identity, mut failed: Failed) -> Fate {
        // An interchange fails with the context that it came with, but its party may have been resolved since.
        name_sender(&mut document.context, &identity);
        failed.undecrypted &= !self.inlet.decrypts.is_empty();
        if failed.undecrypted {
            let missing: Vec<_> = self
                .inlet
                .decrypts
                .iter()
                .filter(|name| !identity.certificates.contains(name))
                .cloned()
                .collect();
            identity.certificates.extend(missing);
        }
        Fate { document, identity, outcome: Outcome::Failed(Box::new(failed)) }
    }

    /// A refusal must publish nothing, so no document can fail alone.
    fn refuses(&self) -> bool {
        self.inlet.on_failure == OnFailure::Refuse && self.resumed.is_none()
    }
}

impl Collector<'_> {
    fn feed(&mut self) -> Result<(), Failure> {
        let Run { inlet, plan, resumed, .. } = self.run;
        let mut document = self.input.clone();
        if document.body.size() > inlet.max_size {
            let why = format!(
                "the message is over the location's `max_size` of {}",
                format_size(inlet.max_size)
            );
            return Err(Failure::permanent(code::TOO_LARGE, Stage::Adapter, why));
        }
        if resumed.is_some() {
            plan.catalog.retype(&mut document.context)?;
        }
        let rest = if *resumed == Some(ResumePoint::Route) {
            &[]
        } else {
            inlet.pipeline.steps.as_slice()
        };
        Link { from: None, rest, collector: self }.emit(document)?;
        if self.count == 0 {
            return Err(Failure::permanent(
                code::NO_DATA,
                Stage::Disassemble,
                "the interchange holds no documents",
            ));
        }
        Ok(())
    }

    fn hold(&mut self, mut document: Document, exit: Exit) -> Result<(), Failure> {
        self.release(false)?;
        self.count += 1;
        if self.input.context.promoted(&names::INTERCHANGE_SEQUENCE_NUMBER).is_none() {
            document.context.promote(names::INTERCHANGE_SEQUENCE_NUMBER, self.count);
        }
        if let Some(repairs) = &self.passage.repairs {
            repairs.apply(&mut document.context);
            self.run.plan.catalog.retype(&mut document.context)?;
        }
        self.held = Some(Held {
            document,
            identity: self.passage.identity.clone(),
            decoded: self.passage.decoded,
            exit,
        });
        Ok(())
    }

    fn release(&mut self, last: bool) -> Result<(), Failure> {
        let Some(held) = self.held.take() else { return Ok(()) };
        let sole = last && self.count == 1;
        let fate = self.decide(held, sole).and_then(|fate| self.tally(fate));
        match fate.and_then(|fate| (self.each)(fate, sole).map_err(Halt::Store)) {
            Ok(()) => Ok(()),
            Err(halt) => Err(self.stop(halt)),
        }
    }

    /// Past `max_failures`, the interchange fails once in place of its documents.
    fn tally(&mut self, fate: Fate) -> Result<Fate, Halt> {
        let (Some(most), Outcome::Failed(failed)) =
            (self.run.inlet.pipeline.max_failures, &fate.outcome)
        else {
            return Ok(fate);
        };
        let first = self.first_failure.get_or_insert_with(|| failed.failure.clone());
        self.failures += 1;
        if self.failures <= most {
            return Ok(fate);
        }
        let why = format!(
            "more than {most} documents failed (`max_failures`); the first: {}",
            first.description
        );
        let failure = Failure {
            line: first.line,
            detail: first.detail.take(),
            ..Failure::permanent(code::TOO_MANY_FAILURES, first.stage, why)
        };
        Err(self.run.fail_whole(self.input.clone(), &self.passage, failure))
    }

    fn decide(
        &self,
        Held { document, identity, decoded, exit }: Held,
        sole: bool,
    ) -> Result<Fate, Halt> {
        let (failed, recoverable) = match exit {
            Exit::Consumed => return Ok(Fate { document, identity, outcome: Outcome::Consumed }),
            Exit::Passed => {
                let audience = self.run.plan.audience(&document.context, &identity);
                if audience.handles || self.run.is_awaited {
                    return Ok(Fate { document, identity, outcome: Outcome::Published(audience) });
                }
                let (failure, unrouted) =
                    (no_subscribers(&document.context, &audience), Some(document.context.clone()));
                (
                    Failed { unrouted, ..Failed::new(failure, ResumePoint::Route, true) },
                    self.run.inlet.pipeline.recoverable,
                )
            }
            Exit::Rejected { failure, recoverable, on_purpose } => {
                let resume = match (document.extracted, decoded) {
                    (true, _) => ResumePoint::Document,
                    (false, true) => ResumePoint::Decoded,
                    (false, false) => ResumePoint::Pipeline,
                };
                // Alone in its interchange, a message that a step suspends is kept as that step got it.
                (
                    Failed { commits: on_purpose, ..Failed::new(failure, resume, decoded) },
                    recoverable || (on_purpose && sole),
                )
            }
        };
        if recoverable && !self.run.refuses() {
            return Ok(self.run.failure(document, identity, failed));
        }
        Err(self.fail_original(document, identity, failed, sole))
    }

    /// In a standard interchange, one document's failure is that of the bytes as they were received.
    fn fail_original(
        &self,
        document: Document,
        identity: Identity,
        mut failed: Failed,
        sole: bool,
    ) -> Halt {
        let mut original = self.input.clone();
        let content_type = original.context.property(&names::HTTP_CONTENT_TYPE).cloned();
        if sole {
            original.context = document.context;
            original.context.retain(|property| property.name != names::HTTP_CONTENT_TYPE);
            content_type.into_iter().for_each(|received| original.context.set(received));
        } else {
            // A step that gives a line has already said where.
            if failed.failure.line.is_none() {
                failed.failure.description =
                    format!("document {}: {}", self.count, failed.failure.description);
            }
            document
                .context
                .property(&names::MESSAGE_TYPE)
                .into_iter()
                .for_each(|kind| original.context.set(kind.clone()));
        }
        failed.resume = self.run.resumed.unwrap_or(ResumePoint::Pipeline);
        Halt::Failed(Box::new(self.run.failure(original, identity, failed)))
    }

    /// The failure only unwinds the steps. What counts is the halt.
    fn stop(&mut self, halt: Halt) -> Failure {
        self.halt.get_or_insert(halt);
        Failure::permanent(code::INTERNAL, Stage::Disassemble, "")
    }
}

impl Link<'_, '_> {
    /// Each document of an interchange starts with what the steps before the disassembler did.
    fn mark_new_document(&self) {
        if self.from.is_some_and(|step| step.disassembles)
            && self.collector.run.inlet.pipeline.has_scripts
        {
            self.collector.run.effects.borrow_mut().mark();
        }
    }

    fn fail(
        &mut self,
        document: Document,
        failure: Failure,
        on_purpose: bool,
    ) -> Result<(), Failure> {
        self.mark_new_document();
        if !on_purpose {
            self.collector.run.effects.borrow_mut().roll_back();
        }
        let recoverable = self.from.is_some_and(|step| step.recoverable);
        self.collector.hold(document, Exit::Rejected { failure, recoverable, on_purpose })
    }
}

impl Output for Link<'_, '_> {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        self.mark_new_document();
        match self.rest {
            [] => self.collector.hold(document, Exit::Passed),
            [next, rest @ ..] => next
                .step
                .run(document, &mut Link { from: Some(next), rest, collector: self.collector }),
        }?;
        // What a script did for one of several documents that it split stands, whatever befalls the next.
        if self.collector.run.inlet.pipeline.has_scripts {
            self.collector.run.effects.borrow_mut().mark();
        }
        Ok(())
    }

    fn reject(&mut self, document: Document, failure: Failure) -> Result<(), Failure> {
        self.fail(document, failure, false)
    }

    fn suspend(&mut self, document: Document, failure: Failure) -> Result<(), Failure> {
        self.fail(document, failure, true)
    }

    fn consume(&mut self, document: Document) -> Result<(), Failure> {
        self.collector.hold(document, Exit::Consumed)
    }

    fn passage(&mut self) -> &mut Passage {
        &mut self.collector.passage
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        self.collector.run.effects.clone()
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

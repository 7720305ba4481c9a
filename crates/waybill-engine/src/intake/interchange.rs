//! Turns the fates of one arrival's documents into its transaction.

use std::sync::Arc;

use waybill_config::OnFailure;
use waybill_core::store::{Result, StoreError};
use waybill_core::{
    Accepted, Context, Document, Failure, Identity, Item, Message, Passage, ReplyTo, ResumePoint,
    State, Status,
};

use super::Staging;
use super::fate::{Failed, Fate, Halt, Outcome};
use super::pipeline::Run;
use crate::commit::Submission;
use crate::plan::Inlet;
use crate::publish::{Draft, Keep, Parking};
use crate::targets::Effects;

pub(crate) struct Interchange<'a, 'b> {
    draft: &'a mut Draft<'b>,
    inlet: &'a Inlet,
    staging: Staging,
    /// The message as it came, or as it was stored. Its only document, or its failure as a whole, keeps its id.
    arrival: &'a Message,
    /// The item being resumed, until a fate has used it.
    resumed: Option<Item>,
    /// Who waits for it, if it is a response.
    awaited_by: Option<ReplyTo>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    published: u64,
    suspended: u64,
    routed: u64,
    first_failure: Option<Failure>,
}

pub(super) enum Decision {
    Take(Submission, Accepted, Option<Failure>),
    Refuse(Failure),
}

impl<'a, 'b> Interchange<'a, 'b> {
    fn new(
        draft: &'a mut Draft<'b>,
        inlet: &'a Inlet,
        staging: Staging,
        arrival: &'a Message,
    ) -> Self {
        Interchange {
            draft,
            inlet,
            staging,
            arrival,
            resumed: None,
            awaited_by: None,
            tally: Tally::default(),
        }
    }

    /// `condemned` fails the message without letting the pipeline near it.
    pub(super) fn arrived(
        draft: &'a mut Draft<'b>,
        inlet: &'a Inlet,
        staging: Staging,
        arrival: &'a Message,
        condemned: Option<Failure>,
    ) -> Result<Decision> {
        let mut this = Interchange::new(draft, inlet, staging, arrival);
        if let Some(refused) = this.run(condemned)? {
            return Ok(Decision::Refuse(refused));
        }
        let Tally { published, suspended, routed, first_failure } = this.tally;
        let status = match (published, suspended, routed) {
            (_, 0, 0) => Status::Published,
            (0, 0, _) => Status::RoutedAsError,
            (0, ..) => Status::Suspended,
            _ => Status::Partial,
        };
        let accepted =
            Accepted { id: arrival.id, status, documents: published + suspended + routed };
        Ok(Decision::Take(this.staging.finish(this.draft)?, accepted, first_failure))
    }

    /// A stored message comes in as a new one, from the point that it has `reached`.
    pub fn resubmitted(
        draft: &'a mut Draft<'b>,
        inlet: &'a Inlet,
        staging: Staging,
        message: &'a Message,
    ) -> Result<Submission> {
        let mut this = Interchange::new(draft, inlet, staging, message);
        this.run(None)?;
        this.staging.finish(this.draft)
    }

    /// The caller adds the request's own end, and finishes the staging.
    pub fn responded(
        draft: &'a mut Draft<'b>,
        inlet: &'a Inlet,
        staging: Staging,
        response: &'a Message,
        awaited_by: Option<ReplyTo>,
    ) -> Result<Staging> {
        let mut this =
            Interchange { awaited_by, ..Interchange::new(draft, inlet, staging, response) };
        this.run(None)?;
        Ok(this.staging)
    }

    pub fn resumed(
        draft: &'a mut Draft<'b>,
        inlet: &'a Inlet,
        staging: Staging,
        stored: &'a Message,
        mut item: Item,
    ) -> Result<Submission> {
        // Staging takes all that the draft holds, and this must wait for the last commit.
        draft.drop_report(&mut item)?;
        let report = std::mem::take(&mut draft.transaction.changes);
        let mut this =
            Interchange { resumed: Some(item), ..Interchange::new(draft, inlet, staging, stored) };
        this.run(None)?;
        this.draft.transaction.changes.extend(report);
        if let Some(item) = this.resumed.take() {
            this.draft.succeed(item, None, Context::default)?;
        }
        this.staging.finish(this.draft)
    }

    /// Gives the failure if the inlet refuses it.
    fn run(&mut self, condemned: Option<Failure>) -> Result<Option<Failure>> {
        let (inlet, arrival, shared, plan) =
            (self.inlet, self.arrival, self.draft.shared, self.draft.plan);
        let effects = Effects::new(
            plan.clone(),
            Some(shared.scanner.clone()),
            inlet.queue,
            inlet.worker.uncommitted.clone(),
        );
        let resumed = self.resumed.as_ref().and_then(|item| item.resume).or(arrival.reached);
        let run = Run {
            plan,
            inlet,
            blobs: Some(shared.store.blobs()),
            effects,
            resumed,
            is_awaited: self.awaited_by.is_some(),
        };
        let extracted = matches!(resumed, Some(ResumePoint::Document | ResumePoint::Route));
        let mut input =
            Document { context: arrival.context.clone(), body: arrival.body.clone(), extracted };
        let attempt = self.resumed.as_ref().map_or(1, |item| item.attempts);
        let passage = Passage {
            id: arrival.id,
            identity: arrival.identity.clone(),
            attempt,
            repairs: arrival.repairs.clone(),
            ..Passage::default()
        };
        let mut identity = passage.identity.clone();
        let ran = match condemned {
            Some(failure) => {
                run.stamp(&mut input.context, &passage);
                Err(run.fail_whole(input, &passage, failure))
            }
            None => run.process(input, passage, &mut |fate, sole| {
                if inlet.pipeline.has_scripts {
                    identity.clone_from(&fate.identity);
                }
                self.record(fate, sole)
            }),
        };
        let commits = match ran {
            Ok(()) => true,
            Err(Halt::Store(error)) => return Err(error),
            Err(Halt::Failed(fate)) => {
                self.staging.discard(self.draft);
                self.tally = Tally::default();
                if inlet.on_failure == OnFailure::Refuse && resumed.is_none() {
                    return Ok(fate.failed().map(|failed| failed.failure.clone()));
                }
                let commits = fate.failed().is_some_and(|failed| failed.commits);
                identity.clone_from(&fate.identity);
                self.record(*fate, true)?;
                commits
            }
        };
        if inlet.pipeline.has_scripts {
            run.effects.borrow_mut().add_to(
                self.draft,
                &Message { identity, ..arrival.clone() },
                commits,
            )?;
        }
        Ok(None)
    }

    fn record(&mut self, Fate { document, identity, outcome }: Fate, sole: bool) -> Result<()> {
        let has_failed = self.resumed.is_some() || matches!(outcome, Outcome::Failed(_));
        let mut message = self.message(document, identity, sole, has_failed)?;
        message.reached = Some(match &outcome {
            Outcome::Failed(failed) => failed.resume,
            _ => ResumePoint::Route,
        });
        let size = message.body.size();
        match outcome {
            Outcome::Published(audience) => {
                if let Some(to) = self.awaited_by {
                    self.draft.respond(to, &message, self.inlet.queue)?;
                }
                self.draft.publish(message, &audience)?;
                self.tally.published += 1;
            }
            Outcome::Consumed => {
                let item = Item::new(&message, self.inlet.queue, self.draft.now);
                let why = "a script in its pipeline consumed it";
                let waiting = self.awaited_by.or(message.reply_to).filter(|_| sole);
                self.draft.abandon(waiting, &item, &message, why)?;
                self.consume(message, sole)
            }
            Outcome::Failed(failed) => self.park(message, *failed, sole)?,
        }
        if sole { Ok(()) } else { self.staging.note(self.draft, size) }
    }

    fn consume(&mut self, message: Message, sole: bool) {
        self.tally.published += 1;
        if let Some(resumed) = self.resumed.take_if(|_| sole) {
            return self.draft.consume(resumed);
        }
        let mut item = Item {
            label: self.inlet.name.clone(),
            attempts: 1,
            ..Item::new(&message, self.inlet.queue, self.draft.now)
        };
        self.draft.close(&mut item, State::Handled, Context::default);
        self.draft.transaction.insert(Arc::new(message), [item].into_iter());
    }

    fn park(
        &mut self,
        message: Message,
        Failed { failure, resume, unrouted, undecrypted, .. }: Failed,
        sole: bool,
    ) -> Result<()> {
        let inlet = self.inlet;
        self.tally.first_failure.get_or_insert_with(|| failure.clone());
        let resumable =
            inlet.on_failure != OnFailure::SuspendNonResumable && self.awaited_by.is_none();
        let parking = Parking {
            queue: inlet.queue,
            label: inlet.name.clone(),
            ending: inlet.ending,
            site: Some(inlet.site()),
            failure,
            resume: resumable.then_some(resume),
            unrouted,
            keep: if undecrypted { Keep::IfAnyoneIsRefused } else { Keep::Never },
            awaited_by: self.awaited_by,
        };
        match self.draft.park(message, parking, self.resumed.take_if(|_| sole))? {
            State::Suspended => self.tally.suspended += 1,
            _ => self.tally.routed += 1,
        }
        Ok(())
    }

    /// A message that has failed keeps the bytes as received beside its own.
    fn message(
        &self,
        Document { context, body, .. }: Document,
        identity: Identity,
        sole: bool,
        has_failed: bool,
    ) -> Result<Message> {
        let arrival = self.arrival;
        let changed = sole && has_failed && body != arrival.body;
        let original = arrival
            .original
            .clone()
            .filter(|_| sole)
            .or_else(|| changed.then(|| arrival.body.clone()));
        for kept in original.iter().chain([&body]) {
            kept.sync().map_err(|error| StoreError::Unavailable(error.to_string()))?;
        }
        let id = if sole { arrival.id } else { self.draft.new_id()? };
        let repairs = arrival.repairs.clone();
        Ok(Message { id, context, body, original, identity, repairs, ..*arrival })
    }
}

//! Turns the fates of one arrival's documents into its transaction.

use waybill_config::OnFailure;
use waybill_core::store::{Result, StoreError};
use waybill_core::{
    Accepted, Context, Document, Failure, Item, Message, ResumePoint, State, Status,
};

use super::Staging;
use super::pipeline::{Failed, Fate, Halt, Run};
use crate::commit::Submission;
use crate::plan::Location;
use crate::publish::{Draft, Parking};

pub(crate) struct Interchange<'a, 'b> {
    draft: &'a mut Draft<'b>,
    location: &'a Location,
    staging: Staging,
    /// The message as it came, or as it was stored. Its only document, or its failure as a whole, keeps its id.
    arrival: &'a Message,
    /// The item being resumed, until a fate has used it.
    resumed: Option<Item>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    published: u64,
    suspended: u64,
    routed: u64,
}

pub(super) enum Decision {
    Take(Submission, Accepted),
    Refuse(Failure),
}

impl<'a, 'b> Interchange<'a, 'b> {
    /// `condemned` fails the message without letting the pipeline near it.
    pub(super) fn arrived(
        draft: &'a mut Draft<'b>,
        location: &'a Location,
        staging: Staging,
        arrival: &'a Message,
        condemned: Option<Failure>,
    ) -> Result<Decision> {
        let mut this = Interchange {
            draft,
            location,
            staging,
            arrival,
            resumed: None,
            counts: Counts::default(),
        };
        if let Some(failed) = this.run(None, condemned)? {
            if location.settings.on_failure == OnFailure::Refuse {
                return Ok(Decision::Refuse(failed.failure));
            }
            this.record(Fate::Failed(failed), true)?;
        }
        let accepted = this.accepted();
        Ok(Decision::Take(this.staging.finish(this.draft)?, accepted))
    }

    pub fn resumed(
        draft: &'a mut Draft<'b>,
        location: &'a Location,
        staging: Staging,
        stored: &'a Message,
        item: Item,
    ) -> Result<Submission> {
        let from = item.resume;
        let mut this = Interchange {
            draft,
            location,
            staging,
            arrival: stored,
            resumed: Some(item),
            counts: Counts::default(),
        };
        // Staging takes all that the draft holds, and what it holds so far must wait for the last commit.
        let earlier = std::mem::take(&mut this.draft.transaction.changes);
        if let Some(failed) = this.run(from, None)? {
            this.record(Fate::Failed(failed), true)?;
        }
        this.draft.transaction.changes.extend(earlier);
        if let Some(item) = this.resumed.take() {
            this.draft.succeed(item, None, Context::default)?;
        }
        this.staging.finish(this.draft)
    }

    /// Gives the failure of the whole interchange, if it fails, with all else undone.
    fn run(
        &mut self,
        resumed: Option<ResumePoint>,
        condemned: Option<Failure>,
    ) -> Result<Option<Box<Failed>>> {
        let blobs = Some(self.draft.shared.store.blobs());
        let run = Run {
            plan: self.draft.plan,
            location: self.location,
            blobs,
            interchange: self.arrival.id,
            resumed,
        };
        let extracted = resumed.is_some_and(|point| point != ResumePoint::Pipeline);
        let mut input = Document {
            context: self.arrival.context.clone(),
            body: self.arrival.body.clone(),
            extracted,
        };
        if let Some(failure) = condemned {
            self.location.stamp(&mut input.context);
            return Ok(Some(run.whole(input, failure, None)));
        }
        match run.process(input, &mut |fate, sole| self.record(fate, sole)) {
            Ok(()) => Ok(None),
            Err(Halt::Store(error)) => Err(error),
            Err(Halt::Failed(failed)) => {
                self.staging.discard(self.draft);
                self.counts = Counts::default();
                Ok(Some(failed))
            }
        }
    }

    fn record(&mut self, fate: Fate, sole: bool) -> Result<()> {
        let size = match fate {
            Fate::Published(document, subscribers) => {
                let message = self.message(document, sole, self.resumed.is_some())?;
                let size = message.body.size();
                self.draft.publish(message, &subscribers)?;
                self.counts.published += 1;
                size
            }
            Fate::Failed(failed) => self.park(*failed, sole)?,
        };
        if sole { Ok(()) } else { self.staging.note(self.draft, size) }
    }

    fn park(
        &mut self,
        Failed { document, failure, resume, unrouted }: Failed,
        sole: bool,
    ) -> Result<u64> {
        let location = self.location;
        let message = self.message(document, sole, true)?;
        let size = message.body.size();
        let parking = Parking {
            queue: location.queue,
            label: location.name.clone(),
            ending: location.ending,
            site: Some(location.site()),
            failure,
            resume: (location.settings.on_failure != OnFailure::SuspendNonResumable)
                .then_some(resume),
            unrouted,
        };
        match self.draft.park(message, parking, self.resumed.take_if(|_| sole))? {
            State::Suspended => self.counts.suspended += 1,
            _ => self.counts.routed += 1,
        }
        Ok(size)
    }

    /// A message that has failed keeps the bytes as received beside its own.
    fn message(
        &self,
        Document { context, body, .. }: Document,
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
        Ok(Message {
            id: if sole { arrival.id } else { self.draft.new_id()? },
            context,
            body,
            original,
            identity: arrival.identity.clone(),
            ..*arrival
        })
    }

    fn accepted(&self) -> Accepted {
        let Counts { published, suspended, routed } = self.counts;
        let status = match (published, suspended, routed) {
            (_, 0, 0) => Status::Published,
            (0, 0, _) => Status::RoutedAsError,
            (0, ..) => Status::Suspended,
            _ => Status::Partial,
        };
        Accepted { id: self.arrival.id, status, documents: published + suspended + routed }
    }
}

//! A kept body comes in again as a new message.

use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};
use waybill_core::{
    Happening, Item, ItemId, Kind, Message, MessageId, Name, Place, ResumePoint, State, names,
};

use super::chosen::{Choice, Chosen, SAMPLE, Skipped};
use super::{ItemView, Report, Sight};
use crate::commit::{Submission, stopped};
use crate::intake::{Interchange, Staging};
use crate::plan::{Inlet, Plan};
use crate::publish::Draft;
use crate::{Engine, Error};

const RESUBMITTED_FROM: &str = "BTS.ResubmittedFrom";
const NO_WAY_IN: &str = "it did not come through any of today's receive locations";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resubmitted {
    pub count: usize,
    /// The first few.
    pub messages: Vec<Resubmission>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resubmission {
    pub id: ItemId,
    /// The new message; where the pipeline made several documents, their interchange.
    pub message_id: MessageId,
}

/// A selection never sends one twice, nor one that got through in the end.
fn objection(item: &Item, is_named: bool) -> Option<&'static str> {
    let mut trail = item.trail.entries().iter();
    let is_done = matches!(item.state, State::Delivered | State::Handled)
        || trail.any(|entry| matches!(entry.what, Happening::Resubmitted { .. }));
    match item.state {
        _ if item.place == Place::History => Some("its body is no longer kept"),
        _ if item.kind == Kind::Report => Some("only a message can be resubmitted"),
        state if item.kind == Kind::Orchestration && state != State::Terminated => Some(
            "an instance's first message can be resubmitted only if the instance was terminated",
        ),
        State::Ready | State::Active | State::Waiting | State::Held => {
            Some("it is still on its way")
        }
        _ => (is_done && !is_named).then_some("it has been dealt with"),
    }
}

impl Engine {
    pub fn preview_resubmit(&self, choice: &Choice, sight: &Sight) -> Result<Report, Error> {
        let (chosen, plan) = (self.resubmittable(choice, sight)?, self.shared.plan());
        let mut report = Report { count: 0, sample: Vec::new(), before: chosen.before };
        let mut seen = foldhash::HashSet::default();
        chosen.each(|item, message| {
            if way_in(&plan, &message).is_some() && seen.insert(message.id) {
                report.count += 1;
                let view = (report.count <= SAMPLE).then(|| ItemView::new(&plan, &item, false));
                report.sample.extend(view);
            }
            Ok(())
        })?;
        Ok(report)
    }

    /// An open item is terminated by the commit that takes its new message in.
    pub fn resubmit(
        &self,
        choice: &Choice,
        rate: Option<f64>,
        sight: &Sight,
        by: &str,
    ) -> Result<Resubmitted, Error> {
        let chosen = self.resubmittable(choice, sight)?;
        let (mut messages, mut skipped) = (Vec::new(), Vec::new());
        let mut successors = foldhash::HashMap::default();
        let (done, others) = chosen.commit(rate, |item, old| {
            let (plan, id) = (self.shared.plan(), item.id);
            let Some(inlet) = way_in(&plan, &old).cloned() else {
                skipped.push(Skipped { id, reason: NO_WAY_IN.into() });
                return Ok(None);
            };
            let mut draft = Draft::new(&self.shared, &plan);
            // Every subscriber gets the new message, so one is enough for all the old one's items.
            if let Some(&message_id) = successors.get(&old.id) {
                draft.link(item, message_id, by)?;
                return Ok(Some(draft.take()));
            }
            (self.shared.admit(&plan, old.body.size()))
                .map_err(|why| Error::Conflict(why.to_string()))?;
            let message_id = *successors.entry(old.id).or_insert(draft.new_id()?);
            messages.extend((messages.len() < SAMPLE).then_some(Resubmission { id, message_id }));
            let message = Message { id: message_id, received: draft.now, ..successor(&inlet, old) };
            let mut submission = self.take_in(plan.clone(), inlet, message)?;
            draft.link(item, message_id, by)?;
            let Submission { transaction, then, .. } = draft.take();
            submission.transaction.guards.extend(transaction.guards);
            submission.transaction.changes.extend(transaction.changes);
            Ok(Some(then.into_iter().fold(submission, Submission::then)))
        })?;
        skipped.extend(others);
        messages.retain(|message: &Resubmission| done.contains(&message.id));
        Ok(Resubmitted { count: done.len(), messages, skipped })
    }

    fn resubmittable<'a>(&'a self, choice: &Choice, sight: &'a Sight) -> Result<Chosen<'a>, Error> {
        let is_named = matches!(choice, Choice::Ids(_));
        let chosen = self.choose_messages(choice, sight, |item| objection(item, is_named))?;
        if is_named {
            chosen.each(|item, message| match way_in(&self.shared.plan(), &message) {
                Some(_) => Ok(()),
                None => Err(Error::Conflict(format!("{}: {NO_WAY_IN}", item.id))),
            })?;
        }
        Ok(chosen)
    }

    fn take_in(
        &self,
        plan: Arc<Plan>,
        inlet: Arc<Inlet>,
        message: Message,
    ) -> Result<Submission, Error> {
        let (shared, worker, (sender, decided)) =
            (self.shared.clone(), inlet.worker.clone(), mpsc::channel());
        worker.run(&self.shared, inlet.pipeline.has_scripts, move || {
            let (mut draft, staging) = (Draft::new(&shared, &plan), Staging::new(shared.clone()));
            sender.send(Interchange::resubmitted(&mut draft, &inlet, staging, &message)).ok();
        });
        Ok(decided.recv().map_err(|_| stopped())??)
    }
}

/// The receive location that the message came through.
fn way_in<'a>(plan: &'a Plan, message: &Message) -> Option<&'a Arc<Inlet>> {
    let text = |name| message.context.text(&name).filter(|_| message.reached.is_some());
    let port = text(names::RECEIVE_PORT_ID).and_then(|id| id.parse().ok());
    let location = (port.map(waybill_core::QueueId).zip(text(names::RECEIVE_LOCATION_NAME)))
        .and_then(|(port, name)| plan.location(port, name));
    location.map(|location| &location.inlet)
}

/// The repaired bytes, or else those received, or else the one document that is kept of its interchange.
fn successor(inlet: &Inlet, old: Message) -> Message {
    let Message { id, mut context, body, original, reached, repairs, identity, hops, .. } = old;
    let is_edited = repairs.as_ref().is_some_and(|repairs| repairs.body);
    let (body, point) = match original.filter(|_| !is_edited) {
        Some(received) => (received, ResumePoint::Pipeline),
        None => (body, inlet.way_back_in(reached.unwrap_or(ResumePoint::Pipeline), is_edited)),
    };
    let of_its_own = [names::INTERCHANGE_ID, names::CORRELATION_TOKEN];
    context.retain(|property| !of_its_own.contains(&property.name));
    context.write(Name::new(RESUBMITTED_FROM), id.to_string());
    Message { context, body, reached: Some(point), repairs, identity, hops, ..Message::default() }
}

impl Draft<'_> {
    fn link(&mut self, mut item: Item, message: MessageId, by: &str) -> Result<(), Error> {
        item.trail.push(self.now, Happening::Resubmitted { message, by: by.into() });
        if item.state.is_open() {
            return Ok(self.terminate(item, by.into(), false)?);
        }
        self.transaction.update(item.slot(), item);
        Ok(())
    }
}

//! The message mover.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::recovery::{self, Recovery};
use waybill_core::store::{Change, Result, StoreError};
use waybill_core::{
    Calls, Context, Happening, Item, Kind, Message, Name, Progress, ResumePoint, State, names,
};

use super::Pages;
use crate::Error;
use crate::plan::{Application, DEAD_QUEUE, Owner, Plan};
use crate::publish::Draft;
use crate::shared::Shared;

/// Changes to make to each message as it moves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edit {
    /// A new call list.
    pub body: Option<Bytes>,
    /// Properties, with their values as text. `QC.Component` sends it to another component.
    pub set: Vec<(String, String)>,
}

pub(super) fn objection(plan: &Plan, item: &Item) -> Option<&'static str> {
    let queued = matches!(
        plan.queues.get(&item.queue).map(|queue| &queue.owner),
        Some(Owner::Application(_))
    );
    match item.state {
        _ if !queued
            || item.kind != Kind::Message
            || item.resume != Some(ResumePoint::Delivery) =>
        {
            Some("only an application's recorded calls can be moved")
        }
        State::Active => Some("it is being played"),
        state => (!state.is_open()).then_some("only an open item can be moved"),
    }
}

pub(super) fn check(plan: &Plan, to: &str, edit: &Edit) -> std::result::Result<(), Error> {
    if plan.application_queue(to).is_none() {
        return Err(Error::NotFound(format!(
            "no application has a queue named {to:?}; `waybill status` lists them"
        )));
    }
    edit.body.iter().try_for_each(|body| Calls::parse(body).map(drop)).map_err(Error::Invalid)?;
    edit.set_in(plan, &mut Context::default()).map_err(Error::Invalid)
}

impl Edit {
    pub(super) fn set_in(
        &self,
        plan: &Plan,
        context: &mut Context,
    ) -> std::result::Result<(), String> {
        self.set.iter().try_for_each(|(name, text)| match Name::new(name) {
            name if name.is_reserved() => {
                Err(format!("{name} is one of Waybill's own properties, and cannot be set"))
            }
            name => {
                plan.catalog.promote(context, &name, text).map_err(|failure| failure.description)
            }
        })
    }
}

impl Draft<'_> {
    /// The same id, history and caller, and a fresh budget. `to` and `edit` have passed [`check`].
    pub(super) fn move_to(
        &mut self,
        mut item: Item,
        to: &str,
        edit: &Edit,
        by: SmolStr,
    ) -> Result<()> {
        let plan = self.plan;
        let Some((application, label)) = plan.application_queue(to) else { return Ok(()) };
        let (from, leaving) = (item.slot(), plan.queue_name(item.queue, &item.label));
        let mut message = self.stored_message(&item)?;
        let stored = message.clone();
        message.context.promote(names::QC_APPLICATION, application.name.clone());
        message.deadline = None;
        if edit.body.is_some() || !edit.set.is_empty() {
            edit.set_in(plan, &mut message.context).map_err(StoreError::Unavailable)?;
            if let Some(body) = edit.body.clone() {
                let replaced = std::mem::replace(&mut message.body, body.into());
                message.original.get_or_insert(replaced);
            }
            message.revision += 1;
            item.size = message.body.size();
            item.trail
                .push(self.now, Happening::Edited { revision: message.revision, by: by.clone() });
        }
        item.in_doubt = false;
        if label == DEAD_QUEUE {
            self.bury(application, &mut item, &message, leaving, Some(by))?;
        } else {
            let rung = label.parse().ok().and_then(|number| application.ladder().rung(number));
            let progress = Progress { rung: rung.map(|rung| rung.number), ..Progress::default() };
            self.wait(&mut item, progress, rung.map(|rung| rung.delay).unwrap_or_default());
            item.queue = application.queue_for(&item, &message);
            self.relabel(application, &mut item, &message, label.into(), leaving, Some(by))?;
        }
        self.transaction.update(from, item);
        if message != stored {
            self.transaction
                .changes
                .push(Change::PutMessage { message: Arc::new(message), holders: 0 });
        }
        Ok(())
    }

    fn stored_message(&self, item: &Item) -> Result<Message> {
        let message = self.shared.scanner.message(item.message.key())?;
        message.ok_or_else(|| {
            StoreError::Damaged(format!("the message of item {} is missing", item.id))
        })
    }

    /// It has been through all that its own queue had to offer.
    fn leave_removed_queue(&mut self, application: &Application, mut item: Item) -> Result<()> {
        let (from, message) = (item.slot(), self.stored_message(&item)?);
        let policy = application.policy(&message);
        let next = policy
            .ladder
            .after_failure(item.progress)
            .map(|(progress, after)| Recovery::Retry { progress, after });
        self.follow(
            application,
            &mut item,
            &message,
            next.unwrap_or_else(|| recovery::end(policy.ending, message.origin)),
        )?;
        self.transaction.update(from, item);
        Ok(())
    }
}

/// Sends the messages on retry queues that the configuration no longer has on to the next queue.
pub(crate) fn leave_removed_queues(shared: &Shared) -> Result<()> {
    let plan = shared.plan();
    let mut draft = Draft::new(shared, &plan);
    for (tally, _) in shared.scanner.tallies()? {
        let Some(Owner::Application(application)) =
            plan.queues.get(&tally.queue).map(|queue| &queue.owner)
        else {
            continue;
        };
        if tally.state != State::Waiting || application.labels().any(|label| label == tally.label) {
            continue;
        }
        // One that is missed here makes its attempt when due, and goes on from there.
        shared.commit_each(
            Pages::aside(&*shared.scanner, tally.queue, State::Waiting),
            |item| {
                (item.label == tally.label)
                    .then(|| draft.leave_removed_queue(application, item).map(|()| draft.take()))
                    .transpose()
            },
        )?;
    }
    Ok(())
}

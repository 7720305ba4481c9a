//! `waybill try`: what would happen to a message, with no store and no effects.

use std::sync::Arc;

use smol_str::SmolStr;
use waybill_config::{Config, OnFailure};
use waybill_core::error_report::error_message;
use waybill_core::recovery::Ending;
use waybill_core::{Arrival, Body, Context, Document, Item, Message, MessageId, Passage, Time};

use super::fate::{Fate, Halt, Outcome};
use super::pipeline::Run;
use crate::operate::{FailureView, find_location};
use crate::plan::{Audience, Inlet, Owner, Plan, Registry};
use crate::targets::{Effects, try_steps};
use crate::{Error, Parts};

#[derive(Debug)]
pub struct Trial {
    pub documents: Vec<TrialDocument>,
}

#[derive(Debug)]
pub struct TrialDocument {
    pub context: Context,
    pub body: Body,
    pub subscribers: Vec<SmolStr>,
    pub failure: Option<FailureView>,
    /// `published`, `handled`, `suspended`, `routed_as_error` or `refused`.
    pub outcome: &'static str,
    /// Who would get its error message.
    pub error_subscribers: Vec<SmolStr>,
}

pub fn trial(
    config: &Config,
    parts: &dyn Parts,
    port: &str,
    location: Option<&str>,
    arrival: Arrival,
    now: Time,
) -> Result<Trial, Error> {
    Sandbox::new(config, parts)?.trial(port, location, arrival, now)
}

/// A configuration that is loaded once, to try many messages on.
pub struct Sandbox(Arc<Plan>);

impl Sandbox {
    pub fn new(config: &Config, parts: &dyn Parts) -> Result<Self, Error> {
        let built = Plan::build(config, parts, &Registry::default());
        Ok(Sandbox(Arc::new(built.map_err(Error::Configuration)?.0)))
    }

    /// What a send port's maps and pipeline make of the document: None if they consume it.
    pub fn output(
        &self,
        port: &str,
        document: &TrialDocument,
    ) -> Result<Result<Option<Body>, FailureView>, Error> {
        let Some((queue, Owner::Send(sender))) = self.0.named(port).map(|one| (one.id, &one.owner))
        else {
            return Err(Error::NotFound(format!("there is no send port named {port:?}")));
        };
        let (context, body) = (document.context.clone(), document.body.clone());
        let message = Message { context, body, ..Message::default() };
        super::on_script_stack(|| {
            let effects = Effects::new(self.0.clone(), None, queue, Arc::default());
            let made = try_steps(&sender.outlet.steps, &message, effects, None);
            Ok(made.map(|made| made.map(|made| made.body)).map_err(|failure| (&failure).into()))
        })
    }

    pub fn trial(
        &self,
        port: &str,
        location: Option<&str>,
        arrival: Arrival,
        now: Time,
    ) -> Result<Trial, Error> {
        let plan = self.0.clone();
        let inlet = &find_location(&plan, port, location)?.inlet;
        let run = || {
            let effects = Effects::new(plan.clone(), None, inlet.queue, Arc::default());
            let run =
                Run { plan: &plan, inlet, blobs: None, effects, resumed: None, is_awaited: false };
            let passage = Passage {
                id: MessageId::new(0, 0),
                identity: arrival.identity,
                attempt: 1,
                ..Passage::default()
            };
            let mut documents = Vec::new();
            let ran = run.process(
                Document { context: arrival.context, body: arrival.body, extracted: false },
                passage,
                &mut |fate, _| {
                    documents.push(describe(&plan, inlet, fate, now));
                    Ok(())
                },
            );
            match ran {
                Ok(()) => Ok(Trial { documents }),
                Err(Halt::Failed(whole)) => {
                    Ok(Trial { documents: vec![describe(&plan, inlet, *whole, now)] })
                }
                Err(Halt::Store(error)) => Err(error.into()),
            }
        };
        super::on_script_stack(run)
    }
}

fn describe(
    plan: &Plan,
    inlet: &Inlet,
    Fate { document, identity, outcome }: Fate,
    now: Time,
) -> TrialDocument {
    let names = |audience: &Audience| {
        audience
            .subscribers
            .iter()
            .map(|subscriber| plan.queue_name(subscriber.queue, ""))
            .collect()
    };
    let message =
        Message { context: document.context, body: document.body, identity, ..Message::default() };
    let (mut subscribers, mut failure, mut error_subscribers) = (Vec::new(), None, Vec::new());
    let outcome = match outcome {
        Outcome::Published(audience) => {
            subscribers = names(&audience);
            "published"
        }
        Outcome::Consumed => "handled",
        Outcome::Failed(failed) => {
            failure = Some((&failed.failure).into());
            let item = Item { attempts: 1, ..Item::new(&message, inlet.queue, now) };
            let error =
                error_message(&message, &item, &failed.failure, inlet.site(), message.id, now);
            let audience = plan.audience(&error.context, &error.identity);
            match (inlet.on_failure, inlet.ending) {
                (OnFailure::Refuse, _) => "refused",
                (_, Ending::ErrorMessage) => {
                    error_subscribers = names(&audience);
                    if audience.handles && !(failed.undecrypted && audience.refused) {
                        "routed_as_error"
                    } else {
                        "suspended"
                    }
                }
                _ => "suspended",
            }
        }
    };
    TrialDocument {
        context: message.context,
        body: message.body,
        subscribers,
        failure,
        outcome,
        error_subscribers,
    }
}

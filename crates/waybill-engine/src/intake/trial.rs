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
use crate::plan::{Audience, Inlet, Plan, Registry};
use crate::targets::Effects;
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
    let plan =
        Arc::new(Plan::build(config, parts, &Registry::default()).map_err(Error::Configuration)?.0);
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

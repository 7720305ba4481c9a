//! `waybill try`: what would happen to a message, with no store and no effects.

use smol_str::SmolStr;
use waybill_config::{Config, OnFailure};
use waybill_core::error_report::error_message;
use waybill_core::recovery::Ending;
use waybill_core::{Arrival, Body, Context, Document, Item, Message, MessageId, QueueId, Time};

use super::pipeline::{Fate, Halt, Run};
use crate::operate::{FailureView, find_location};
use crate::plan::{Plan, Registry};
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
    /// `published`, `suspended`, `routed_as_error` or `refused`.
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
    let (plan, _) =
        Plan::build(config, parts, &Registry::default()).map_err(Error::Configuration)?;
    let location = find_location(&plan, port, location)?;
    let names = |queues: Vec<QueueId>| {
        queues.into_iter().map(|queue| plan.queue_name(queue, "")).collect::<Vec<_>>()
    };
    let id = MessageId::new(0, 0);
    let describe = |fate| match fate {
        Fate::Published(Document { context, body, .. }, subscribers) => TrialDocument {
            context,
            body,
            subscribers: names(subscribers),
            failure: None,
            outcome: "published",
            error_subscribers: Vec::new(),
        },
        Fate::Failed(failed) => {
            let message = Message {
                id,
                context: failed.document.context,
                body: failed.document.body,
                ..Message::default()
            };
            let item = Item { attempts: 1, ..Item::new(&message, location.queue, now) };
            let refused = location.settings.on_failure == OnFailure::Refuse;
            let mut error_subscribers = Vec::new();
            if location.ending == Ending::ErrorMessage && !refused {
                error_subscribers = names(
                    plan.subscribers(
                        &error_message(&message, &item, &failed.failure, location.site(), id, now)
                            .context,
                    ),
                );
            }
            let outcome = match (refused, error_subscribers.is_empty()) {
                (true, _) => "refused",
                (false, true) => "suspended",
                (false, false) => "routed_as_error",
            };
            let failure = Some((&failed.failure).into());
            TrialDocument {
                context: message.context,
                body: message.body,
                subscribers: Vec::new(),
                failure,
                outcome,
                error_subscribers,
            }
        }
    };
    let mut documents = Vec::new();
    let run = Run { plan: &plan, location, blobs: None, interchange: id, resumed: None };
    let ran = run.process(
        Document { context: arrival.context, body: arrival.body, extracted: false },
        &mut |fate, _| {
            documents.push(describe(fate));
            Ok(())
        },
    );
    match ran {
        Ok(()) => Ok(Trial { documents }),
        Err(Halt::Failed(whole)) => Ok(Trial { documents: vec![describe(Fate::Failed(whole))] }),
        Err(Halt::Store(error)) => Err(error.into()),
    }
}

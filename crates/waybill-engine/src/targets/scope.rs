//! What a script does during one playback. None of it happens unless the playback commits.

use std::sync::Arc;

use bytes::Bytes;
use smol_str::SmolStr;
use waybill_core::store::{self, StoreError};
use waybill_core::{
    Body, Call, Calls, Context, Item, Kind, MAX_CALLS, Message, Name, Publication, QueueId, Scope,
    names,
};

use super::playback::MAX_CALL_LIST;
use super::state::{ScriptState, Uncommitted};
use crate::commit::Submission;
use crate::operate::ItemDetail;
use crate::plan::{Application, Owner, Plan};
use crate::publish::Draft;
use crate::shared::Shared;

const MAX_STATE_KEY: usize = 1024;
/// Effects wait outside the script's own heap, so they need a limit of their own.
const MAX_EFFECT_BYTES: usize = 64 << 20;
/// What one effect is taken to cost beyond its data.
const EFFECT_OVERHEAD: usize = 512;

pub(super) struct Effects {
    shared: Arc<Shared>,
    plan: Arc<Plan>,
    application: QueueId,
    state: ScriptState,
    publications: Vec<(Context, Body)>,
    recorders: Vec<Recording>,
    terminated: Vec<Item>,
    bytes: usize,
    /// The store failed under the script, so its outcome says nothing about the message.
    fault: Option<StoreError>,
}

struct Recording {
    application: SmolStr,
    component: SmolStr,
    calls: Vec<Call>,
    bytes: usize,
}

fn application<'a>(plan: &'a Plan, name: &str) -> Option<&'a Application> {
    match &plan.named(name)?.owner {
        Owner::Application(application) => Some(application),
        _ => None,
    }
}

impl Effects {
    pub fn new(shared: &Arc<Shared>, application: QueueId, uncommitted: Arc<Uncommitted>) -> Self {
        Effects {
            shared: shared.clone(),
            plan: shared.plan(),
            application,
            state: ScriptState::new(application, uncommitted),
            publications: Vec::new(),
            recorders: Vec::new(),
            terminated: Vec::new(),
            bytes: 0,
            fault: None,
        }
    }

    pub fn submit(
        &mut self,
        draft: &mut Draft,
        cause: &Message,
        committing: bool,
    ) -> store::Result<Submission> {
        self.fault.take().map_or(Ok(()), Err)?;
        if committing {
            self.apply(draft, cause)?;
        }
        // Its recorders were checked against the plan that it began under.
        let submission = Submission { epoch: Some(self.plan.registry.epoch), ..draft.take() };
        self.state.add_to(submission, &self.shared, committing)
    }

    fn apply(&mut self, draft: &mut Draft, cause: &Message) -> store::Result<()> {
        for (context, body) in self.publications.drain(..) {
            draft
                .route(cause.derive(draft.new_id()?, draft.now, context, body), self.application)?;
        }
        for Recording { application: name, component, calls, .. } in self.recorders.drain(..) {
            if let Some(application) = application(&self.plan, &name).filter(|_| !calls.is_empty())
            {
                let calls = Calls { calls, ..Calls::default() };
                let body = serde_json::to_vec(&calls).expect("calls are plain data").into();
                draft.record(
                    application,
                    &component,
                    &calls,
                    cause.derive(draft.new_id()?, draft.now, Context::default(), body),
                )?;
            }
        }
        let by = self.plan.queue_name(self.application, "");
        self.terminated.drain(..).try_for_each(|report| draft.terminate(report, by.clone(), false))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes + EFFECT_OVERHEAD;
        if self.bytes > MAX_EFFECT_BYTES {
            return Err(format!(
                "one playback's state, publications and recorded calls are limited to {} MiB",
                MAX_EFFECT_BYTES >> 20
            ));
        }
        Ok(())
    }

    fn unless_fault<T>(&mut self, result: store::Result<T>) -> Result<T, String> {
        result.map_err(|error| {
            // Damage will not mend by waiting, so it fails the message like any other error.
            self.fault = (!matches!(error, StoreError::Damaged(_))).then(|| error.clone());
            error.to_string()
        })
    }

    fn key(&mut self, key: &str, value_bytes: usize) -> Result<SmolStr, String> {
        if key.len() > MAX_STATE_KEY {
            return Err(format!("a state key is limited to {MAX_STATE_KEY} bytes"));
        }
        self.spend(key.len() + value_bytes)?;
        Ok(key.into())
    }

    fn open_report(&mut self, id: &str) -> Result<Option<Item>, String> {
        let found = id.parse().map_or(Ok(None), |id| self.shared.scanner.item(id));
        let is_open = |item: &Item| item.kind == Kind::Report && item.state.is_open();
        Ok(self
            .unless_fault(found)?
            .filter(|item| is_open(item) && self.terminated.iter().all(|done| done.id != item.id)))
    }
}

impl Scope for Effects {
    fn state(&mut self, key: &str) -> Result<Option<Bytes>, String> {
        let key = self.key(key, 0)?;
        let value = self.state.get(&*self.shared.scanner, key);
        self.unless_fault(value)
    }

    fn set_state(&mut self, key: &str, value: Option<Bytes>) -> Result<(), String> {
        let key = self.key(key, value.as_ref().map_or(0, Bytes::len))?;
        self.state.set(key, value);
        Ok(())
    }

    fn publish(&mut self, publication: Publication) -> Result<(), String> {
        self.spend(
            publication.body.len()
                + publication
                    .promote
                    .iter()
                    .map(|(name, text)| name.len() + text.len())
                    .sum::<usize>(),
        )?;
        let mut context = Context::default();
        context.write(names::HTTP_CONTENT_TYPE, publication.content_type);
        let mut promote = |name: &Name, text: &str| {
            self.plan
                .catalog
                .promote(&mut context, name, text)
                .map_err(|failure| failure.description)
        };
        publication.message_type.map_or(Ok(()), |text| promote(&names::MESSAGE_TYPE, &text))?;
        for (name, text) in publication.promote {
            let name = Name::new(&name);
            if name.is_reserved() {
                return Err(format!(
                    "{name} is one of Waybill's own properties, which a script cannot promote"
                ));
            }
            promote(&name, &text)?;
        }
        self.publications.push((context, publication.body.into()));
        Ok(())
    }

    fn recorder(&mut self, target: &str) -> Result<usize, String> {
        self.spend(target.len())?;
        let (name, component) =
            target.split_once('.').ok_or("name the component as \"Application.Component\"")?;
        application(&self.plan, name)
            .ok_or_else(|| format!("there is no application named {name:?}"))?;
        self.recorders.push(Recording {
            application: name.into(),
            component: component.into(),
            calls: Vec::new(),
            bytes: 0,
        });
        Ok(self.recorders.len() - 1)
    }

    fn record(&mut self, recorder: usize, call: Call) -> Result<(), String> {
        let bytes = serde_json::to_vec(&call).map_err(|error| error.to_string())?.len() + 1;
        self.spend(bytes)?;
        let recording =
            self.recorders.get_mut(recorder).ok_or("this recorder belongs to another message")?;
        if recording.calls.len() == MAX_CALLS
            || (recording.bytes + bytes + EFFECT_OVERHEAD) as u64 > MAX_CALL_LIST
        {
            return Err(format!(
                "one recorder takes {MAX_CALLS} calls and {} MiB at most",
                MAX_CALL_LIST >> 20
            ));
        }
        recording.bytes += bytes;
        recording.calls.push(call);
        Ok(())
    }

    fn report(&mut self, id: &str) -> Result<Option<serde_json::Value>, String> {
        let Some(report) = self.open_report(id)? else { return Ok(None) };
        let message = self.shared.scanner.message(report.message.key());
        let message = self.unless_fault(message)?;
        Ok(Some(serde_json::json!(ItemDetail::new(&self.plan, &report, message.as_ref()))))
    }

    fn terminate_report(&mut self, id: &str) -> Result<bool, String> {
        let report = self.open_report(id)?;
        let found = report.is_some();
        self.terminated.extend(report);
        Ok(found)
    }
}

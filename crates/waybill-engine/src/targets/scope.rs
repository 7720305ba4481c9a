//! What a script does during one transaction. None of it happens unless that commits.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use smol_str::SmolStr;
use waybill_core::store::{self, Reader, StoreError};
use waybill_core::{
    Body, Call, Calls, Context, Item, Kind, MAX_CALLS, Message, Name, Publication, QueueId, Scope,
    names,
};

use super::playback::MAX_CALL_LIST;
use super::state::{ScriptState, Uncommitted};

use crate::operate::{ItemDetail, Sight};
use crate::plan::Plan;
use crate::publish::Draft;

const MAX_STATE_KEY: usize = 1024;
/// Effects wait outside the script's own heap, so they need a limit of their own.
const MAX_EFFECT_BYTES: usize = 64 << 20;
/// What one effect is taken to cost beyond its data.
const EFFECT_OVERHEAD: usize = 512;

pub(crate) struct Effects {
    /// None in a trial, where all state is absent.
    store: Option<Arc<dyn Reader>>,
    plan: Arc<Plan>,
    /// The port or application whose state it uses.
    owner: QueueId,
    state: ScriptState,
    publications: Vec<(Context, Body)>,
    recorders: Vec<Recording>,
    terminated: Vec<Item>,
    bytes: usize,
    /// The store failed under the script, so its outcome says nothing about the message.
    pub(super) fault: Option<StoreError>,
    /// How many publications, recorders and terminated reports there were at the mark.
    marked: [usize; 3],
}

struct Recording {
    application: SmolStr,
    component: SmolStr,
    calls: Vec<Call>,
    bytes: usize,
}

impl Effects {
    pub fn new(
        plan: Arc<Plan>,
        store: Option<Arc<dyn Reader>>,
        owner: QueueId,
        uncommitted: Arc<Uncommitted>,
    ) -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Effects {
            store,
            plan,
            owner,
            state: ScriptState::new(owner, uncommitted),
            publications: Vec::new(),
            recorders: Vec::new(),
            terminated: Vec::new(),
            bytes: 0,
            fault: None,
            marked: [0; 3],
        }))
    }

    fn counts(&self) -> [usize; 3] {
        [self.publications.len(), self.recorders.len(), self.terminated.len()]
    }

    pub fn is_empty(&self) -> bool {
        self.counts() == [0; 3] && !self.state.has_writes() && self.fault.is_none()
    }

    /// What has been done so far stands, whatever befalls the next document.
    pub fn mark(&mut self) {
        self.marked = self.counts();
        self.state.mark();
    }

    pub fn roll_back(&mut self) {
        let [publications, recorders, terminated] = self.marked;
        self.publications.truncate(publications);
        self.recorders.truncate(recorders);
        self.terminated.truncate(terminated);
        self.state.roll_back();
    }

    /// `cause` is the message that the script was given.
    pub fn add_to(
        &mut self,
        draft: &mut Draft,
        cause: &Message,
        committing: bool,
    ) -> store::Result<()> {
        self.fault.take().map_or(Ok(()), Err)?;
        // Its recorders were checked against the plan that it began under.
        draft.epoch = draft.epoch.min(self.plan.registry.epoch);
        if committing {
            self.apply(draft, cause)?;
        }
        self.state.add_to(draft, committing)
    }

    fn apply(&mut self, draft: &mut Draft, cause: &Message) -> store::Result<()> {
        for (context, body) in self.publications.drain(..) {
            draft.route(cause.derive(draft.new_id()?, draft.now, context, body), self.owner)?;
        }
        for Recording { application: name, component, calls, .. } in self.recorders.drain(..) {
            if let Some(application) = self.plan.application(&name).filter(|_| !calls.is_empty()) {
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
        let by = self.plan.queue_name(self.owner, "");
        self.terminated.drain(..).try_for_each(|report| draft.terminate(report, by.clone(), false))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes + EFFECT_OVERHEAD;
        self.within_limit()
    }

    fn within_limit(&self) -> Result<(), String> {
        if self.bytes > MAX_EFFECT_BYTES {
            return Err(format!(
                "one transaction's state, publications and recorded calls are limited to {} MiB",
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

    fn key(&mut self, key: &str) -> Result<SmolStr, String> {
        if key.len() > MAX_STATE_KEY {
            return Err(format!("a state key is limited to {MAX_STATE_KEY} bytes"));
        }
        if !self.state.is_known(key) {
            self.spend(key.len())?;
        }
        Ok(key.into())
    }

    /// A script sees of a report what its own port or orchestration could be sent.
    fn sight(&self) -> Sight {
        match self.plan.queues.get(&self.owner).map(|queue| &queue.grants) {
            Some(grants) if grants.body => {
                Sight::Bodies { certificates: grants.certificates.clone() }
            }
            _ => Sight::Outline,
        }
    }

    fn open_report(&mut self, id: &str) -> Result<Option<Item>, String> {
        let found =
            id.parse().ok().zip(self.store.as_ref()).map_or(Ok(None), |(id, store)| store.item(id));
        let is_open = |item: &Item| item.kind == Kind::Report && item.state.is_open();
        Ok(self
            .unless_fault(found)?
            .filter(|item| is_open(item) && self.terminated.iter().all(|done| done.id != item.id)))
    }
}

impl Scope for Effects {
    fn state(&mut self, key: &str) -> Result<Option<Bytes>, String> {
        let key = self.key(key)?;
        let value = self.state.get(self.store.as_deref(), key);
        self.unless_fault(value)
    }

    fn set_state(&mut self, key: &str, value: Option<Bytes>) -> Result<(), String> {
        let (key, size) = (self.key(key)?, value.as_ref().map_or(0, Bytes::len));
        self.bytes = (self.bytes + size).saturating_sub(self.state.set(key, value));
        self.within_limit()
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
        self.plan
            .application(name)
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
        let message =
            self.store.as_ref().map_or(Ok(None), |store| store.message(report.message.key()));
        let message = self.unless_fault(message)?;
        Ok(Some(serde_json::json!(ItemDetail::new(
            &self.plan,
            &report,
            message.as_ref(),
            &self.sight()
        ))))
    }

    fn terminate_report(&mut self, id: &str) -> Result<bool, String> {
        let report = self.open_report(id)?;
        let found = report.is_some();
        self.terminated.extend(report);
        Ok(found)
    }
}

//! A new revision of one item's message. Other subscribers' items keep the one that they had.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use waybill_core::store::{Change, StoreError};
use waybill_core::{
    Body, BodyWriter, Calls, Context, Document, Failure, Happening, Item, ItemId, Kind, Message,
    Name, PropertyRepair, Stage, Time, code, names,
};

use super::check::{Check, Prospect, dry_run, inlet_of, is_delivery};
use super::chosen::{Choice, Chosen, SAMPLE, Skipped};
use super::difference::Difference;
use super::{Edit, Sight};
use crate::intake::on_script_stack;
use crate::plan::{Owner, Plan, PlannedStep};
use crate::publish::Draft;
use crate::shared::Shared;
use crate::targets::{Effects, try_steps};
use crate::{Engine, Error};

/// The body is replaced first, then the patch runs, then the properties are set.
#[derive(Clone, Debug, Default)]
pub struct Repair {
    pub body: Option<Bytes>,
    /// A script's source.
    pub patch: Option<String>,
    pub set: Vec<(String, String)>,
    /// The revision that the operator looked at.
    pub revision: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RepairPreview {
    /// How many items would change. `passing`, `failing` and `untried` divide them.
    pub count: usize,
    pub passing: usize,
    pub failing: usize,
    pub untried: usize,
    pub unchanged: usize,
    pub skipped: Vec<Skipped>,
    /// The first few, and the first few that would still fail.
    pub sample: Vec<Revision>,
    /// Put this in the selection to repair no more than was previewed.
    pub before: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    pub id: ItemId,
    /// The revision that it has now.
    pub revision: u32,
    pub difference: Difference,
    pub check: Check,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repaired {
    pub count: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

struct Bench<'a> {
    shared: &'a Shared,
    plan: Arc<Plan>,
    body: Option<Body>,
    patch: Option<PlannedStep>,
    set: Context,
    revision: Option<u32>,
    by: &'a str,
}

struct Revised {
    item: Item,
    message: Message,
    properties: Vec<PropertyRepair>,
}

pub(super) fn objection(item: &Item) -> Option<&'static str> {
    match item.kind {
        Kind::Message if item.state.is_parked() => None,
        Kind::Orchestration => Some(
            "an instance cannot be repaired, since it replays on the messages that it has read; mend its script and use `resume --upgrade`, or terminate it",
        ),
        _ => Some("only a suspended or dead message can be repaired"),
    }
}

impl Engine {
    pub fn preview_repair(
        &self,
        repair: &Repair,
        choice: &Choice,
        sight: &Sight,
        by: &str,
    ) -> Result<RepairPreview, Error> {
        on_script_stack(|| {
            let chosen = self.choose_messages(choice, sight, objection)?;
            let bench = self.bench(repair, &chosen, by)?;
            let mut preview = RepairPreview { before: chosen.before, ..RepairPreview::default() };
            let unread = chosen.each(|item, old| {
                let Some(Revised { item, message, properties }) =
                    bench.revise(&chosen, item, &old, &mut preview.skipped)?
                else {
                    return Ok(());
                };
                let run = dry_run(&self.shared, &bench.plan, &item, &message)?;
                let check = Check::new(&bench.plan, &item, &run, true);
                preview.count += 1;
                *match check.outcome {
                    Prospect::Passes => &mut preview.passing,
                    Prospect::Fails => &mut preview.failing,
                    Prospect::Untried => &mut preview.untried,
                } += 1;
                if preview.count <= SAMPLE || check.failure.is_some() && preview.failing <= SAMPLE {
                    let difference = Difference::new(&old.body, &message.body, &properties);
                    let (id, revision) = (item.id, old.revision);
                    preview.sample.push(Revision { id, revision, difference, check });
                }
                Ok(())
            })?;
            preview.skipped.extend(unread);
            preview.unchanged = chosen.count() - preview.count - preview.skipped.len();
            Ok(preview)
        })
    }

    pub fn repair(
        &self,
        repair: &Repair,
        choice: &Choice,
        rate: Option<f64>,
        sight: &Sight,
        by: &str,
    ) -> Result<Repaired, Error> {
        on_script_stack(|| {
            let chosen = self.choose_messages(choice, sight, objection)?;
            let (bench, mut skipped) = (self.bench(repair, &chosen, by)?, Vec::new());
            if chosen.is_named && chosen.count() > 1 {
                chosen
                    .each(|item, old| bench.revise(&chosen, item, &old, &mut skipped).map(drop))?;
            }
            let (done, others) = chosen.commit(rate, |item, old| {
                let Some(revised) = bench.revise(&chosen, item, &old, &mut skipped)? else {
                    return Ok(None);
                };
                let mut draft = Draft::new(&self.shared, &bench.plan);
                draft.keep_revision(revised, by)?;
                Ok(Some(draft.take()))
            })?;
            skipped.extend(others);
            Ok(Repaired { count: done.len(), skipped })
        })
    }

    fn bench<'a>(
        &'a self,
        repair: &Repair,
        chosen: &Chosen,
        by: &'a str,
    ) -> Result<Bench<'a>, Error> {
        let Repair { body, patch, set, revision } = repair.clone();
        if body.is_none() && patch.is_none() && set.is_empty() {
            return Err(Error::Invalid("say what to change, with `body`, `set` or `patch`".into()));
        }
        if (body.is_some() || revision.is_some()) && !(chosen.is_named && chosen.count() == 1) {
            let why = "a new body or a `revision` is for one item: name it by its own id";
            return Err(Error::Invalid(why.into()));
        }
        let (plan, mut properties) = (self.shared.plan(), Context::default());
        Edit { body: None, set }.set_in(&plan, &mut properties).map_err(Error::Invalid)?;
        let patch = patch.map(|source| self.parts.patch(&source, &plan.scripts, &plan.catalog));
        let patch = patch.transpose().map_err(|problem| Error::Invalid(problem.message))?;
        let patch = patch.map(|step| PlannedStep { step, recoverable: false, disassembles: false });
        let (shared, body) = (&*self.shared, body.map(Body::from));
        Ok(Bench { shared, plan, body, patch, set: properties, revision, by })
    }
}

impl Bench<'_> {
    /// None where nothing would change, or where the item is added to `skipped`.
    fn revise(
        &self,
        chosen: &Chosen,
        item: Item,
        old: &Message,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Option<Revised>, Error> {
        if let Some(seen) = self.revision.filter(|seen| *seen != old.revision) {
            return Err(Error::Conflict(format!(
                "{} is at revision {}, not {seen}: someone has edited it since; look at it again",
                item.id, old.revision
            )));
        }
        match self.edit(&item, old) {
            Ok(edited) => Ok(self.compare(item, old, edited)),
            Err(failure) => {
                let refusal = Skipped::failing(item.id, &(&failure).into());
                if chosen.is_named {
                    return Err(Error::Invalid(format!("{}: {}", item.id, refusal.reason)));
                }
                skipped.push(refusal);
                Ok(None)
            }
        }
    }

    fn edit(&self, item: &Item, old: &Message) -> Result<Document, Failure> {
        let refuse = |why: &str| Failure::permanent(code::CONVERSION, Stage::Map, why);
        let body = self.body.clone().unwrap_or_else(|| old.body.clone());
        // No store: a patch sees the message, and nobody's state.
        let effects = Effects::new(self.plan.clone(), None, item.queue, Arc::default());
        let (message, blobs) = (Message { body, ..old.clone() }, self.shared.store.blobs());
        let mut edited = try_steps(self.patch.as_slice(), &message, effects, Some(blobs))?
            .ok_or_else(|| refuse("the patch must return the message"))?;
        self.set.iter().for_each(|property| edited.context.set(property.clone()));
        if self.is_call_list(item) && edited.body != old.body {
            let text = edited.body.load(crate::Recorder::MAX_SIZE);
            Calls::parse(&text.map_err(|error| refuse(&error.to_string()))?)
                .map_err(|why| refuse(&why))?;
        }
        Ok(edited)
    }

    fn is_call_list(&self, item: &Item) -> bool {
        is_delivery(item) && matches!(self.plan.owner(item.queue), Some(Owner::Application(_)))
    }

    fn compare(&self, mut item: Item, old: &Message, edited: Document) -> Option<Revised> {
        let Document { mut context, body, .. } = edited;
        let has_new_body = body != old.body;
        let mut touched: Vec<&Name> =
            old.context.iter().chain(context.iter()).map(|property| &property.name).collect();
        touched.sort_unstable_by_key(|name| name.as_str());
        touched.dedup();
        // The content type follows the body, whatever a pipeline later makes of it.
        touched.retain(|name| **name != names::HTTP_CONTENT_TYPE || self.set.get(name).is_some());
        let properties: Vec<PropertyRepair> = (touched.into_iter())
            .map(|name| PropertyRepair {
                name: name.clone(),
                was: old.context.property(name).cloned(),
                is: context.property(name).cloned(),
            })
            .filter(|repair| repair.was != repair.is)
            .collect();
        if !has_new_body && properties.is_empty() {
            return None;
        }
        let mut message = Message { revision: old.revision + 1, ..old.clone() };
        let repairs = message.repairs.get_or_insert_default();
        properties.iter().for_each(|repair| repairs.note(repair.clone()));
        if has_new_body {
            repairs.note_body(&old.context);
            message.original.get_or_insert(std::mem::replace(&mut message.body, body));
            // Recorded calls keep their caller, as they do when they are moved.
            if !self.is_call_list(&item) {
                let vouching = [names::SIGNATURE_CERTIFICATE, names::SOURCE_PARTY_ID];
                context.retain(|property| !vouching.contains(&property.name));
                let identity = &mut message.identity;
                (identity.signer, identity.party) = (None, None);
                identity.caller = identity.caller.take().map(|_| self.by.into());
            }
            if let Some(inlet) = inlet_of(&self.plan, &item) {
                message.reached = message.reached.map(|point| inlet.way_back_in(point, true));
                item.resume = item.resume.map(|point| inlet.way_back_in(point, true));
            }
        }
        message.context = context;
        item.size = message.body.size();
        Some(Revised { item, message, properties })
    }
}

impl Draft<'_> {
    fn keep_revision(&mut self, revised: Revised, by: &str) -> Result<(), StoreError> {
        let Revised { mut item, mut message, .. } = revised;
        let (from, replaced) = (item.slot(), item.message.key());
        if let Body::Inline(bytes) = &message.body {
            let mut writer = BodyWriter::new(self.shared.store.blobs());
            let stored =
                std::io::Write::write_all(&mut writer, bytes).and_then(|()| writer.finish());
            message.body = stored.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        }
        message.id = message.id.copied_to(self.shared.ids.number()?);
        item.message = message.id;
        item.trail.push(self.now, Happening::Edited { revision: message.revision, by: by.into() });
        self.transaction.update(from, item);
        self.transaction.changes.extend([
            Change::PutMessage { message: Arc::new(message), holders: 1 },
            Change::ReleaseMessage(replaced),
        ]);
        Ok(())
    }
}

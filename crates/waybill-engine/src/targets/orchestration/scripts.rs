//! An orchestration's script, and the earlier ones that its instances keep to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use foldhash::HashMap;
use parking_lot::Mutex;
use waybill_core::orchestration::{Stop, Workflow};
use waybill_core::store::{Reader, Result, StoreError};
use waybill_core::{Failure, Item, QueueId, Stage, code};
use xxhash_rust::xxh3::xxh3_128;

use super::first_message;
use super::mailbox::Mailboxes;
use super::record::{Record, script_key};
use super::run::{Halt, Run};
use crate::commit::stopped;
use crate::plan::{Orchestration, Owner, Plan};
use crate::publish::Draft;
use crate::shared::Shared;

/// Each earlier script in use costs a runtime, so past this many they are all loaded afresh.
const MAX_REVIVED: usize = 16;

pub(crate) struct Scripts {
    queue: QueueId,
    current: Arc<dyn Workflow>,
    hash: u128,
    is_stored: Arc<AtomicBool>,
    revived: Mutex<HashMap<u128, Arc<dyn Workflow>>>,
}

impl Scripts {
    pub fn new(queue: QueueId, current: Arc<dyn Workflow>) -> Self {
        Scripts {
            queue,
            hash: xxh3_128(current.source()),
            current,
            is_stored: Arc::default(),
            revived: Mutex::default(),
        }
    }

    pub fn is_current(&self, hash: Option<u128>) -> bool {
        hash.is_none_or(|hash| hash == self.hash)
    }

    pub(super) fn pinned(
        &self,
        store: &dyn Reader,
        hash: Option<u128>,
    ) -> Result<std::result::Result<Arc<dyn Workflow>, Failure>> {
        let Some(hash) = hash.filter(|hash| *hash != self.hash) else {
            return Ok(Ok(self.current.clone()));
        };
        let mut revived = self.revived.lock();
        if let Some(known) = revived.get(&hash) {
            return Ok(Ok(known.clone()));
        }
        if revived.len() >= MAX_REVIVED {
            revived.clear();
        }
        let source = match store.row(&script_key(self.queue, hash)) {
            Ok(Some(row)) => row.value,
            Ok(None) | Err(StoreError::Damaged(_)) => {
                return Ok(Err(Failure::permanent(
                    code::DAMAGED,
                    Stage::Play,
                    "the script that it started with cannot be read",
                )));
            }
            Err(error) => return Err(error),
        };
        Ok(self
            .current
            .revive(&source)
            .inspect(|workflow| drop(revived.insert(hash, workflow.clone()))))
    }

    /// Makes sure that the store has the current script, and gives its hash.
    pub(super) fn pin(&self, draft: &mut Draft) -> Result<u128> {
        if !self.is_stored.load(Ordering::Acquire) {
            draft.put_row(script_key(self.queue, self.hash), self.current.source().into())?;
            let is_stored = self.is_stored.clone();
            draft.after_commit(move || is_stored.store(true, Ordering::Release));
        }
        Ok(self.hash)
    }
}

fn home_of<'a>(plan: &'a Plan, instance: &Item) -> Result<&'a Arc<Orchestration>> {
    match plan.owner(instance.queue) {
        Some(Owner::Orchestration(home)) => Ok(home),
        _ => Err(StoreError::Damaged("an instance has no orchestration".into())),
    }
}

/// Replays an instance's journal on the current script, with no effects, and says how it differs, if it does.
pub(crate) fn rehearse_upgrade(
    shared: &Arc<Shared>,
    plan: &Arc<Plan>,
    instance: &Item,
) -> Result<Option<String>> {
    let (home, id) = (home_of(plan, instance)?, instance.id);
    let (record, first) = (Record::read(&*shared.scanner, id)?, first_message(shared, instance)?);
    let ((sender, verdict), owned) =
        (mpsc::channel(), (shared.clone(), plan.clone(), home.clone()));
    home.worker.run(shared, true, move || {
        let (shared, plan, home) = owned;
        let mut run = Run::new(
            &shared,
            &plan,
            &home,
            id,
            &first,
            record,
            Mailboxes::new(id, None, false, None),
        );
        run.is_rehearsal = true;
        let (run, ran) = run.execute(&*home.scripts.current);
        let verdict = match (run.halt, ran.stop) {
            (Some(Halt::Fault(error)), _) => Err(error),
            (_, Stop::Unreadable(error)) => Err(StoreError::Unavailable(error.to_string())),
            (Some(Halt::Abort(failure)), _) | (None, Stop::Exceeded(failure)) => {
                Ok(Some(failure.description))
            }
            _ => Ok(None),
        };
        sender.send(verdict).ok();
    });
    verdict.recv().map_err(|_| stopped())?
}

impl Draft<'_> {
    /// The caller has rehearsed this under the draft's plan, and changes the instance's item.
    pub(crate) fn move_to_current_script(&mut self, instance: &Item) -> Result<()> {
        let mut record = Record::read(&*self.shared.scanner, instance.id)?;
        if record.script.is_some() {
            record.script = Some(home_of(self.plan, instance)?.scripts.pin(self)?);
        }
        self.save_record(instance.id, &record)
    }
}

//! Orchestrations. An instance is an item and a few rows, and each of its turns is one transaction.
//!
//! A message's own attempt runs the turn of the instance that it reaches. That changes the instance's item too,
//! so of two turns that overlap only the first commits, and the other is made again if anything is left of it.

mod effects;
mod ending;
mod journal;
mod mailbox;
mod operations;
mod record;
mod run;
mod scripts;
mod turn;
mod wake;

use std::sync::Arc;
use std::time::Duration;

use waybill_core::store::{Guard, Result, StoreError};
use waybill_core::{Item, ItemId, Kind, Message, State};

use super::Attempt;
use crate::plan::Orchestration;
use crate::publish::Draft;
use crate::shared::Shared;
use ending::unconsumed;
use mailbox::{Letter, Mailboxes};
use record::{correlation_key, decode};
use turn::Turn;

pub(crate) use record::Record;
pub(crate) use scripts::{Scripts, rehearse_upgrade};

/// How long an instance's own turn stands back for a message that lost to its last one.
const GIVE_WAY: Duration = Duration::from_millis(100);

impl Attempt {
    /// An instance whose timer is always due would otherwise keep its messages out for ever.
    pub(super) fn orchestrate(self, home: Arc<Orchestration>) {
        if !home.contended.lock().remove(&self.item.id) {
            return self.queue_turn(home);
        }
        self.shared.runtime.clone().spawn(async move {
            tokio::time::sleep(GIVE_WAY).await;
            self.queue_turn(home);
        });
    }

    fn queue_turn(self, home: Arc<Orchestration>) {
        let (shared, message) = (self.shared.clone(), self.message.clone());
        home.clone().worker.run(&shared.clone(), true, move || {
            self.conclude(|draft, item, _| {
                let attempted = Letter { item, message };
                if attempted.item.kind == Kind::Orchestration {
                    advance(draft, &shared, &home, attempted.item, Some(attempted.message), None)?;
                    return Ok(draft.take());
                }
                let Some(instance) = arrive(draft, &shared, &home, attempted)? else {
                    return Ok(draft.take());
                };
                Ok(draft.take().then(move |verdict| {
                    let mut contended = home.contended.lock();
                    if verdict.is_ok() {
                        contended.remove(&instance)
                    } else {
                        contended.insert(instance)
                    };
                }))
            });
        });
    }
}

/// Gives the id of the instance that the message reached, unless it started one.
fn arrive(
    draft: &mut Draft,
    shared: &Arc<Shared>,
    home: &Arc<Orchestration>,
    letter: Letter,
) -> Result<Option<ItemId>> {
    let key = home.correlation(&letter.message.context).filter(|_| letter.answers().is_none());
    match instance_for(draft, home, &letter, key)? {
        Some(instance) => {
            let id = instance.id;
            return advance(draft, shared, home, instance, None, Some(letter)).map(|()| Some(id));
        }
        None if letter.answers().is_some() => draft.set_unwanted_aside(letter, unconsumed())?,
        None => {
            let (Letter { item, message: first }, record) =
                (letter, Record { key, ..Record::default() });
            Turn { draft, shared, home, item, first, record, arrival: None }.take()?;
        }
    }
    Ok(None)
}

/// Runs a stored instance's turn, unless all that is to be done is to put `arrival` in its mailbox.
fn advance(
    draft: &mut Draft,
    shared: &Arc<Shared>,
    home: &Arc<Orchestration>,
    item: Item,
    first: Option<Arc<Message>>,
    arrival: Option<Letter>,
) -> Result<()> {
    let is_asleep = |record: &Record| {
        let is_answer = arrival.as_ref().and_then(Letter::answers).is_some();
        item.state == State::Suspended
            || (item.state == State::Waiting
                && item.at > draft.now
                && !is_answer
                && !record.takes_message)
    };
    let loaded = Record::read(&*shared.scanner, item.id).and_then(|record| {
        let first = match first {
            _ if is_asleep(&record) => None,
            None => Some(first_message(shared, &item)?),
            given => given,
        };
        Ok((record, first))
    });
    match loaded {
        Ok((record, Some(first))) => {
            Turn { draft, shared, home, item, first, record, arrival }.take()
        }
        Ok((record, None)) => {
            Mailboxes::new(item.id, record.key, true, arrival).save(draft)?;
            draft.transaction.update(item.slot(), item);
            Ok(())
        }
        // Its rows may be missing only because it has just ended, which the guard on its item will show.
        Err(StoreError::Damaged(why)) => {
            arrival.into_iter().try_for_each(|letter| draft.suspend_damaged(letter.item, &why))?;
            draft.suspend_damaged(item, &why)
        }
        Err(error) => Err(error),
    }
}

fn first_message(shared: &Shared, instance: &Item) -> Result<Arc<Message>> {
    let message = shared.scanner.message(instance.message.key())?;
    message
        .map(Arc::new)
        .ok_or_else(|| StoreError::Damaged("an instance's first message is missing".into()))
}

/// The open instance that a message answers, or that has its correlation values.
fn instance_for(
    draft: &mut Draft,
    home: &Orchestration,
    letter: &Letter,
    key: Option<u128>,
) -> Result<Option<Item>> {
    let store = &*draft.shared.scanner;
    let mut id = letter.answers().map(|(instance, _)| instance);
    if let Some(key) = key.map(|key| correlation_key(home.queue, key)) {
        let row = store.row(&key)?;
        id = row.as_ref().map(|row| decode(&row.value)).transpose()?;
        draft.transaction.guards.push(Guard { key, version: row.map(|row| row.version) });
    }
    Ok(id.map(|id| store.item(id)).transpose()?.flatten().filter(|item| item.state.is_open()))
}

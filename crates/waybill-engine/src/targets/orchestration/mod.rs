//! Orchestrations. An instance is an item and a few rows, and each of its turns is one transaction.
//!
//! A message's own attempt runs the turn of the instance that it reaches. That changes the instance's item too,
//! so of two turns that overlap only the first commits, and the other is made again if anything is left of it.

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

use waybill_core::store::{Guard, Result, StoreError};
use waybill_core::{Item, Kind, Message, State};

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

impl Attempt {
    pub(super) fn orchestrate(self, home: Arc<Orchestration>) {
        let (shared, message) = (self.shared.clone(), self.message.clone());
        home.clone().worker.run(&shared.clone(), true, move || {
            self.conclude(|draft, item, _| {
                advance(draft, &shared, &home, Letter { item, message })?;
                Ok(draft.take())
            });
        });
    }
}

fn advance(
    draft: &mut Draft,
    shared: &Arc<Shared>,
    home: &Arc<Orchestration>,
    attempted: Letter,
) -> Result<()> {
    let store = &*shared.scanner;
    let (item, first, arrival) = if attempted.item.kind == Kind::Orchestration {
        (attempted.item, Some(attempted.message), None)
    } else {
        let key =
            home.correlation(&attempted.message.context).filter(|_| attempted.answers().is_none());
        match instance_for(draft, home, &attempted, key)? {
            Some(instance) => (instance, None, Some(attempted)),
            None if attempted.answers().is_some() => {
                return draft.set_unwanted_aside(attempted, unconsumed());
            }
            None => {
                let record = Record { key, ..Record::default() };
                let Letter { item, message } = attempted;
                return Turn { draft, shared, home, item, first: message, record, arrival: None }
                    .take();
            }
        }
    };
    let is_asleep = |record: &Record| {
        let is_answer = arrival.as_ref().and_then(Letter::answers).is_some();
        item.state == State::Suspended
            || (item.state == State::Waiting && !is_answer && !record.takes_message)
    };
    let loaded = Record::read(store, item.id).and_then(|record| {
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

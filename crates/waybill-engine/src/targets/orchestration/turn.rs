//! Turns a run of the script into its transaction.

use std::sync::Arc;

use waybill_core::orchestration::{Cause, Ran, Stop, Wake};
use waybill_core::store::{Change, Result, StoreError};
use waybill_core::{Failure, Happening, Item, Kind, Message, Stage, State, Time, code};

use super::mailbox::{Letter, Mailboxes};
use super::operations::Address;
use super::record::{Record, correlation_key, encode};
use super::run::{Gathered, Halt, Run};
use crate::plan::{Audience, Orchestration, Subscriber};
use crate::publish::{Draft, promoted_only};
use crate::shared::Shared;

/// An instance that continues this often in a row without hearing of anything is taken to be spinning.
const MAX_RESTLESS_ROUNDS: u32 = 1000;

pub(super) struct Turn<'a, 'b> {
    pub draft: &'a mut Draft<'b>,
    pub shared: &'a Arc<Shared>,
    pub home: &'a Arc<Orchestration>,
    /// The instance, or the message that is to become one.
    pub item: Item,
    pub first: Arc<Message>,
    pub record: Record,
    pub arrival: Option<Letter>,
}

enum End {
    Wait(Time),
    Again,
    Continue(Box<Message>),
    Suspend(Failure),
    Fail(Failure),
    Complete,
    Terminate(String),
}

impl Turn<'_, '_> {
    fn is_stored(&self) -> bool {
        self.item.kind == Kind::Orchestration
    }

    fn new_run(&self) -> Run {
        let mailboxes =
            Mailboxes::new(self.item.id, self.record.key, self.is_stored(), self.arrival.clone());
        Run::new(
            self.shared,
            self.draft.plan,
            self.home,
            self.item.id,
            &self.first,
            self.record.clone(),
            mailboxes,
        )
    }

    pub fn take(mut self) -> Result<()> {
        let (mut run, Ran { stop, place }) =
            match self.home.scripts.pinned(&*self.shared.scanner, self.record.script)? {
                Ok(workflow) => self.new_run().execute(&*workflow),
                Err(failure) => {
                    (self.new_run(), Ran { stop: Stop::Exceeded(failure), place: None })
                }
            };
        let line = place.as_ref().map(|(_, line)| *line);
        let located = |failure: Failure| Failure { line: failure.line.or(line), ..failure };
        let mut end = match (run.halt.take(), stop) {
            (Some(Halt::Fault(error)), _) => return Err(error),
            (_, Stop::Unreadable(error)) if error.kind() != std::io::ErrorKind::InvalidData => {
                return Err(StoreError::Unavailable(error.to_string()));
            }
            (_, Stop::Unreadable(error)) => self.abort(
                &mut run,
                Failure::permanent(code::DAMAGED, Stage::Play, error.to_string()),
            )?,
            (Some(Halt::Abort(failure)), _) | (None, Stop::Exceeded(failure)) => {
                self.abort(&mut run, located(failure))?
            }
            (Some(Halt::Fail(failure)), _) | (None, Stop::Threw(failure)) => {
                run.effects.borrow_mut().roll_back();
                End::Fail(located(failure))
            }
            (Some(Halt::Pause), _) => {
                run.keep();
                End::Again
            }
            (Some(Halt::Suspend(reason)), _) => End::Suspend(located(Failure::permanent(
                code::SUSPENDED_BY_SCRIPT,
                Stage::Play,
                reason,
            ))),
            (Some(Halt::Terminate(reason)), _) => End::Terminate(reason),
            (Some(Halt::Continue(_)), _) if run.record.restless_rounds >= MAX_RESTLESS_ROUNDS => {
                let why = format!(
                    "the orchestration continued {MAX_RESTLESS_ROUNDS} times in a row without waiting for anything"
                );
                let end = self.abort(
                    &mut run,
                    located(Failure::permanent(code::SCRIPT_LIMIT, Stage::Play, why)),
                )?;
                run.record.restless_rounds = 0;
                end
            }
            (Some(Halt::Continue(message)), _) => End::Continue(message),
            (None, Stop::Waiting) => End::Wait(run.until.unwrap_or(Time::NEVER)),
            (None, Stop::Returned) => {
                run.record.callers = run.callers_with_nobody_else(&self.first)?;
                End::Complete
            }
        };
        run.record.journal = run.journal.take_kept();
        run.record.place = place;
        if matches!(end, End::Fail(_)) && self.retry_delivery(&mut run.record)? {
            end = End::Again;
        }
        self.commit(run, end)
    }

    /// Puts in place of `run` one in which nothing has happened.
    fn abort(&mut self, run: &mut Run, failure: Failure) -> Result<End> {
        run.effects.borrow_mut().add_to(self.draft, &self.first, false)?;
        *run = self.new_run();
        Ok(End::Fail(failure))
    }

    /// A resumed instance that fails again on the same NACK has the port try again, and waits for that.
    fn retry_delivery(&mut self, record: &mut Record) -> Result<bool> {
        let is_unchanged = self.record.halted && record.journal.len() == self.record.journal.len();
        let last = record.journal.last().filter(|entry| is_unchanged && entry.is_wake());
        let Some(Ok(Wake {
            cause: Cause::Answer { operation, setback: Some(setback), .. }, ..
        })) = last.map(|entry| entry.result())
        else {
            return Ok(false);
        };
        match setback.item.map(|id| self.shared.scanner.item(id)).transpose()?.flatten() {
            Some(item) if item.resume.is_none() => return Ok(false),
            Some(item) if item.state == State::Suspended => {
                self.draft.resume(item, self.home.name.clone())?
            }
            Some(item) if item.state.is_open() || item.state == State::Delivered => {}
            // A map that failed, which the next turn runs again.
            None if last.is_some_and(|entry| entry.step.action == "mapped") => {
                return Ok(record.journal.pop().is_some());
            }
            _ => return Ok(false),
        }
        record.journal.pop();
        record.asked.push(operation);
        Ok(true)
    }

    fn commit(mut self, run: Run, end: End) -> Result<()> {
        let cause =
            Message { identity: run.identity(), hops: run.record.hops, ..Message::default() };
        let Run {
            mut record,
            mailboxes,
            effects,
            gathered: Gathered { outgoing, fresh, read, unwanted },
            ..
        } = run;
        let (from, is_stored, id) = (self.item.slot(), self.is_stored(), self.item.id);
        let draft = &mut *self.draft;
        if matches!(end, End::Complete | End::Terminate(_) | End::Continue(_)) {
            record.held.truncate(record.held.len() - fresh.len());
        } else {
            // These come before the changes that close their items, which would release them for good.
            draft.transaction.changes.extend(
                fresh.into_iter().map(|message| Change::PutMessage { message, holders: 1 }),
            );
        }
        for Letter { item, message } in read {
            draft.succeed(item, None, || promoted_only(&message.context))?;
        }
        unwanted
            .into_iter()
            .try_for_each(|(letter, failure)| draft.set_unwanted_aside(letter, failure))?;
        for (address, message) in outgoing {
            match address {
                Address::Caller(to) => draft.respond(to, &message, self.home.queue)?,
                Address::Queue(queue) => {
                    let subscribers = vec![Subscriber { queue, held_by: None }];
                    draft.publish(message, &Audience { subscribers, ..Audience::default() })?;
                }
            }
        }
        effects.borrow_mut().add_to(draft, &cause, true)?;

        self.item.kind = Kind::Orchestration;
        self.item.sealed |= !record.certificates.is_empty();
        (self.item.failure, self.item.interruptions) = (None, 0);
        record.halted = matches!(end, End::Suspend(_) | End::Fail(_));
        self.conclude(&mut record, end)?;
        let Turn { draft, home, item, .. } = self;
        if !item.state.is_open() {
            draft.transaction.update(from, item);
            return if is_stored { draft.end_instance(id, &record, mailboxes) } else { Ok(()) };
        }
        if record.script.is_none() {
            record.script = Some(home.scripts.pin(draft)?);
        }
        if let Some(key) = record.key.filter(|_| !is_stored) {
            draft.put_row(correlation_key(home.queue, key), encode(&id))?;
        }
        draft.transaction.update(from, item);
        draft.save_record(id, &record)?;
        mailboxes.save(draft)
    }

    /// Brings the item, and the record, to the state that the turn ends in.
    fn conclude(&mut self, record: &mut Record, end: End) -> Result<()> {
        let Turn { draft, item, first, home, .. } = self;
        match end {
            End::Wait(until) => item.set_aside(State::Waiting, until),
            End::Again => item.set_aside(State::Ready, draft.now),
            End::Continue(message) => {
                draft.transaction.changes.extend(record.releases());
                let last = record.journal.last().map_or(record.started, |entry| entry.time);
                let has_waited =
                    record.journal.iter().any(|entry| entry.is_wake()) && last > record.started;
                *record = Record {
                    started: draft.now.max(last),
                    continued: Some(message.id.key()),
                    restless_rounds: if has_waited { 0 } else { record.restless_rounds + 1 },
                    journal: Vec::new(),
                    held: Vec::new(),
                    asked: Vec::new(),
                    place: None,
                    ..std::mem::take(record)
                };
                draft
                    .transaction
                    .changes
                    .push(Change::PutMessage { message: message.into(), holders: 1 });
                item.set_aside(State::Ready, draft.now);
            }
            End::Suspend(failure) => {
                draft.note_failure(item, failure);
                draft.suspend(item, Some(first))?;
            }
            End::Fail(failure) => {
                draft.disappoint_callers(item, record, &failure)?;
                return self.conclude(record, End::Suspend(failure));
            }
            End::Complete => {
                if !record.callers.is_empty() {
                    draft.disappoint_callers(item, record, &super::ending::no_reply())?;
                }
                draft.close(item, State::Delivered, || promoted_only(&first.context));
            }
            End::Terminate(reason) => {
                let failure = super::ending::terminated(&reason);
                draft.disappoint_callers(item, record, &failure)?;
                item.failure = Some(Box::new(failure));
                item.trail.push(draft.now, Happening::Terminated { by: home.name.clone() });
                draft.close(item, State::Terminated, Default::default);
            }
        }
        Ok(())
    }
}

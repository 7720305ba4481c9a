//! What an instance leaves behind: unread messages, late answers, and callers with no reply.

use std::sync::Arc;

use waybill_core::acknowledgement::acknowledgement;
use waybill_core::error_report::Site;
use waybill_core::store::{Change, Result, StoreError};
use waybill_core::{
    Failure, Item, ItemId, Kind, Message, Origin, QueueId, ReplyTo, ResumePoint, Stage, State, code,
};

use super::mailbox::{Letter, Mailboxes};
use super::record::{Record, correlation_key, encode};
use super::run::Run;
use crate::intake::Answer;
use crate::plan::Owner;
use crate::publish::{Draft, promoted_only};

pub(super) fn unconsumed() -> Failure {
    let why = "no instance waits for this response: the one that asked has ended, or already has its answer";
    Failure::permanent(code::UNCONSUMED, Stage::Route, why)
}

pub(super) fn terminated(reason: &str) -> Failure {
    let gap = if reason.is_empty() { "" } else { ": " };
    Failure::permanent(
        code::TERMINATED,
        Stage::Play,
        format!("the instance was terminated{gap}{reason}"),
    )
}

pub(super) fn no_reply() -> Failure {
    Failure::permanent(code::DELIVERY_ABANDONED, Stage::Play, "the instance ended without a reply")
}

impl Run {
    /// Leaves out the callers whom another subscriber, or an instance for another of the request's documents, may answer.
    pub(super) fn callers_with_nobody_else(&self, first: &Arc<Message>) -> Result<Vec<ReplyTo>> {
        let can_answer = |queue: &QueueId| match self.plan.owner(*queue) {
            Some(Owner::Send(port)) => port.inlet.is_some(),
            owner => matches!(owner, Some(Owner::Orchestration(_))),
        };
        let mut callers = Vec::new();
        for &caller in &self.record.callers {
            let ReplyTo::Caller { request, .. } = caller else { continue };
            let at_hand = self.gathered.fresh.iter().chain([first]).find(|one| one.id == request);
            let request = match at_hand {
                None => self
                    .shared
                    .scanner
                    .messages(&[request.key()])?
                    .pop()
                    .and_then(|read| read.ok()?)
                    .map(Arc::new),
                found => found.cloned(),
            };
            let Some(request) = request else { continue };
            let audience = self.plan.audience(&request.context, &request.identity);
            let answerers = audience.subscribers.iter().map(|one| one.queue).filter(can_answer);
            callers.extend(answerers.eq([self.home.queue]).then_some(caller));
        }
        Ok(callers)
    }
}

impl Draft<'_> {
    /// For an operator's `terminate`, which closes the item itself.
    pub(crate) fn terminate_instance(&mut self, item: &Item) -> Result<()> {
        let record = match Record::read(&*self.shared.scanner, item.id) {
            Err(StoreError::Damaged(_)) => Record::default(),
            read => read?,
        };
        self.disappoint_callers(item, &record, &terminated(""))?;
        self.end_instance(item.id, &record, Mailboxes::new(item.id, record.key, true, None))
    }

    /// The first unread message becomes the next instance, and the rest stay in order in what is now its mailbox.
    pub(super) fn end_instance(
        &mut self,
        id: ItemId,
        record: &Record,
        mut mailboxes: Mailboxes,
    ) -> Result<()> {
        let store = &*self.shared.scanner;
        self.remove_record(id, record);
        while let Some(late) = mailboxes.answers.take(store)? {
            self.set_unwanted_aside(late, unconsumed())?;
        }
        let Some(key) = record.key else { return mailboxes.save(self) };
        match mailboxes.correlated.take(store)? {
            None => self.remove_row(correlation_key(id.first_queue(), key)),
            Some(Letter { mut item, .. }) => {
                let from = item.slot();
                (item.kind, item.resume) = (Kind::Orchestration, Some(ResumePoint::Delivery));
                item.set_aside(State::Ready, self.now);
                self.save_record(item.id, &Record { key: Some(key), ..Record::default() })?;
                self.put_row(correlation_key(id.first_queue(), key), encode(&item.id))?;
                self.transaction.update(from, item);
            }
        }
        mailboxes.save(self)
    }

    /// A response is suspended, and is routed like any other message if it is resumed. An ACK or NACK is just closed.
    pub(super) fn set_unwanted_aside(
        &mut self,
        Letter { mut item, message }: Letter,
        failure: Failure,
    ) -> Result<()> {
        if message.origin == Origin::Acknowledgement {
            return self.succeed(item, None, || promoted_only(&message.context));
        }
        let (from, message) =
            (item.slot(), Arc::new(Message { reply_to: None, ..(*message).clone() }));
        item.resume = Some(ResumePoint::Route);
        self.note_failure(&mut item, failure);
        self.suspend(&mut item, Some(&message))?;
        self.transaction.changes.push(Change::PutMessage { message, holders: 0 });
        self.transaction.update(from, item);
        Ok(())
    }

    pub(super) fn disappoint_callers(
        &mut self,
        item: &Item,
        record: &Record,
        failure: &Failure,
    ) -> Result<()> {
        let name = self.plan.queue_name(item.queue, "");
        let site = Site { inbound: false, port: &name, address: &name, adapter: "ORCHESTRATION" };
        for &caller in &record.callers {
            let nack = acknowledgement(
                &Message::default(),
                item,
                Some(failure),
                site,
                self.new_id()?,
                self.now,
            );
            self.hand_to_caller(caller, Answer::nack(&nack))?;
        }
        Ok(())
    }
}

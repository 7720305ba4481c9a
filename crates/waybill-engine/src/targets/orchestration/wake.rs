//! What a script that has nothing to do hears of next.

use std::time::Duration;

use smol_str::ToSmolStr;
use waybill_core::orchestration::{Cause, Setback, Wait, Wake};
use waybill_core::{Failure, Message, Origin, Stage, State, Time, code, names, store};

use super::ending::unconsumed;
use super::journal::{Entry, Step};
use super::mailbox::Letter;
use super::run::{Halt, Run};
use crate::dispatch::head_of;

/// One transaction takes in no more messages, nor bytes of them, than this.
const MAX_MESSAGES: usize = 256;
const MAX_BYTES: u64 = 32 << 20;
/// A timer that must let the queue catch up is put off by as much as it is overdue, within these bounds.
const MIN_PUT_OFF: Duration = Duration::from_millis(20);
const MAX_PUT_OFF: Duration = Duration::from_secs(1);

impl Run {
    /// An error means that the run has halted.
    pub(super) fn wake(&mut self, wait: Wait) -> Result<Option<Wake>, String> {
        if self.halt.is_some() {
            return Ok(None);
        }
        if self.journal.next().is_some() {
            return self
                .replay_wake(wait)
                .map(Some)
                .map_err(|failure| self.stop(Halt::Abort(failure)));
        }
        let fresh = &self.gathered.fresh;
        if self.is_rehearsal
            || fresh.len() >= MAX_MESSAGES
            || fresh.iter().map(|message| message.body.size()).sum::<u64>() > MAX_BYTES
        {
            return Err(self.stop(Halt::Pause));
        }
        let now = self.shared.now().max(self.clock);
        let Some((step, cause)) = self.next_cause(wait, now)? else {
            let put_off = |due: Time| now + due.until(now).clamp(MIN_PUT_OFF, MAX_PUT_OFF);
            let until = wait.until.map(|due| if due <= now { put_off(due) } else { due });
            return self.park(Wait { until, ..wait }).map(|()| None);
        };
        self.clock = now;
        let wake = Wake { time: now, cause };
        self.append(step, Entry::WAKE, &wake)?;
        self.keep();
        Ok(Some(wake))
    }

    fn replay_wake(&mut self, wait: Wait) -> Result<Wake, Failure> {
        let recorded = self
            .journal
            .next()
            .filter(|entry| entry.is_wake())
            .map(Entry::result::<Wake>)
            .transpose()?;
        let fits = |wake: &Wake| match wake.cause {
            Cause::Timer => wait.until.is_some_and(|due| due <= wake.time),
            Cause::Message(_) => wait.message,
            Cause::Answer { .. } => true,
        };
        let wake = recorded
            .filter(fits)
            .ok_or_else(|| self.journal.difference("waits for something else"))?;
        if let Cause::Answer { operation, .. } = wake.cause {
            self.maps.retain(|map| map.operation != operation);
        }
        self.journal.advance();
        self.clock = wake.time;
        Ok(wake)
    }

    fn park(&mut self, wait: Wait) -> Result<(), String> {
        (self.until, self.record.takes_message) = (wait.until, wait.message);
        if wait.until.is_some()
            || !self.record.asked.is_empty()
            || (wait.message && self.record.key.is_some())
        {
            self.keep();
            return Ok(());
        }
        let why = match (wait.message, self.home.correlate.is_empty()) {
            (false, _) => "a promise that can never settle",
            (true, true) => "a message that can never come, since it has no `correlate`",
            (true, false) => {
                "a message that can never come, since its first lacked a `correlate` property"
            }
        };
        Err(self.stop(Halt::Fail(Failure::permanent(
            code::SCRIPT_ERROR,
            Stage::Play,
            format!("the orchestration waits for {why}"),
        ))))
    }

    /// Of the things that are there to be heard of, the one that happened first.
    fn next_cause(&mut self, wait: Wait, now: Time) -> Result<Option<(Step, Cause)>, String> {
        if let Some(map) = self.maps.pop_front() {
            return Ok(Some((Step::new("mapped", ""), self.run_map(map)?)));
        }
        let store = self.shared.scanner.clone();
        let answered = self.next_answer_time()?;
        let received =
            if wait.message { self.mailboxes.correlated.peek(&*store) } else { Ok(None) };
        let received = received.map(|letter| letter.map(|letter| letter.message.received));
        let received = self.unless_fault(received)?;
        let Some(first) =
            [answered, received, wait.until.filter(|due| *due <= now)].into_iter().flatten().min()
        else {
            return Ok(None);
        };
        let mailbox = match Some(first) {
            time if time == answered => &mut self.mailboxes.answers,
            time if time == received => &mut self.mailboxes.correlated,
            _ => {
                let is_early = self.may_yet_hear_from_before(first, wait);
                let fires = !self.unless_fault(is_early)?;
                return Ok(fires.then(|| (Step::new("timer", ""), Cause::Timer)));
            }
        };
        let letter = mailbox.take(&*store);
        self.record.restless_rounds = 0;
        Ok(self.unless_fault(letter)?.map(|letter| self.open(letter)))
    }

    /// Whether a message or answer that came in time may still be on its way through the queue.
    fn may_yet_hear_from_before(&self, due: Time, wait: Wait) -> store::Result<bool> {
        let correlated = self.record.key.filter(|_| wait.message).map(|key| key as u64);
        let answers = (!self.record.asked.is_empty()).then_some(self.id.0);
        if correlated.or(answers).is_none() {
            return Ok(false);
        }
        // The line is read first, since items leave it to wait behind their keys.
        let (store, queue) = (&*self.shared.scanner, self.home.queue);
        let mut heads = store.line(queue, 0, 1)?;
        for key in correlated.into_iter().chain(answers) {
            heads.extend(
                head_of(store, queue, key)?.map(|id| store.item(id)).transpose()?.flatten(),
            );
        }
        // One that is suspended may never come.
        Ok(heads.iter().any(|head| head.received <= due && head.state <= State::Waiting))
    }

    /// Passes over answers that nothing asks for: a request has one, and the first counts.
    fn next_answer_time(&mut self) -> Result<Option<Time>, String> {
        let (store, answers) = (&*self.shared.scanner, &mut self.mailboxes.answers);
        let mut search = || {
            while let Some(letter) = answers.peek(store)? {
                if letter
                    .answers()
                    .is_some_and(|(_, operation)| self.record.asked.contains(&operation))
                {
                    return Ok(Some(letter.message.received));
                }
                self.gathered
                    .unwanted
                    .extend(answers.take(store)?.map(|letter| (letter, unconsumed())));
            }
            Ok(None)
        };
        let found = search();
        self.unless_fault(found)
    }

    fn open(&mut self, letter: Letter) -> (Step, Cause) {
        let (message, id) = (letter.message.clone(), letter.message.id.to_smolstr());
        let Some((_, operation)) = letter.answers() else {
            self.record.note(&self.home.visible(&self.plan, message.clone()));
            self.record.hops = message.hops;
            self.gathered.read.push(letter);
            return (Step::new("received", &id), Cause::Message(self.hold(message)));
        };
        self.record.asked.retain(|asked| *asked != operation);
        if !self.home.grants.allow(&message.identity) {
            let why = format!(
                "{} is not granted the certificate that this response arrived under",
                self.home.name
            );
            let failure = Failure::permanent(code::NO_SUBSCRIBERS, Stage::Route, why);
            self.gathered.unwanted.push((letter, failure.clone()));
            return (
                Step::new("nack", &failure.code),
                Cause::Answer { operation, message: None, setback: Some(failure.into()) },
            );
        }
        self.record.note(&self.home.visible(&self.plan, message.clone()));
        self.gathered.read.push(letter);
        let (step, setback) = match (message.origin, setback(&message)) {
            (Origin::Acknowledgement, Some(setback)) => {
                (Step::new("nack", &setback.code), Some(setback))
            }
            (Origin::Acknowledgement, None) => {
                return (
                    Step::new("ack", ""),
                    Cause::Answer { operation, message: None, setback: None },
                );
            }
            _ => (Step::new("response", &id), None),
        };
        (step, Cause::Answer { operation, message: Some(self.hold(message)), setback })
    }
}

fn setback(nack: &Message) -> Option<Setback> {
    let text = |name| nack.context.promoted(&name)?.as_str();
    Some(Setback {
        code: text(names::ACK_FAILURE_CODE)?.into(),
        description: nack.context.text(&names::ACK_DESCRIPTION)?.into(),
        item: text(names::ACK_OWNER_ID).and_then(|id| id.parse().ok()),
    })
}

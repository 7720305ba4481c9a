//! Carries out what recovery decides after a failed attempt.

use std::time::Duration;

use waybill_core::recovery::{Attempt, Recovery, end, recover};
use waybill_core::store::Result;
use waybill_core::{
    EventKind, Failure, Happening, Item, Leg, Message, Progress, ResumePoint, State, code,
};

use super::{Draft, Keep};
use crate::plan::{Application, Blame, Owner, SendPort};

/// How long a message waits for another to show whether the destination is down.
const AWAIT_WITNESS: Duration = Duration::from_secs(3);

impl Draft<'_> {
    pub fn fail(&mut self, mut item: Item, message: &Message, failure: Failure) -> Result<()> {
        let from = item.slot();
        let plan = self.plan;
        match plan.owner(item.queue).filter(|_| item.resume == Some(ResumePoint::Delivery)) {
            Some(Owner::Send(port)) => self.fail_sending(port, &mut item, message, failure)?,
            Some(Owner::Application(application)) => {
                self.fail_playing(application, &mut item, message, failure)?
            }
            Some(Owner::Receive(port)) => {
                // A response on its way to a caller, who has been told or has gone.
                item.resume = None;
                self.note_failure(&mut item, failure.clone());
                let location = port.locations.first();
                if let Some(site) = location
                    .map(|location| location.site())
                    .filter(|_| failure.code != code::CALLER_GONE)
                {
                    self.tell_outcome(message.reply_to, site, &item, message, Some(&failure))?;
                }
                let routed = location.filter(|location| {
                    end(location.ending, message.origin) == Recovery::PublishErrorMessage
                });
                self.give_up(
                    &mut item,
                    message,
                    routed.map(|location| location.site()),
                    Keep::Never,
                )?;
            }
            _ => {
                self.note_failure(&mut item, failure);
                self.suspend(&mut item, Some(message))?;
            }
        }
        self.transaction.update(from, item);
        Ok(())
    }

    fn fail_sending(
        &mut self,
        port: &SendPort,
        item: &mut Item,
        message: &Message,
        failure: Failure,
    ) -> Result<()> {
        let deadline = message.deadline.filter(|_| port.inlet.is_some());
        let watch = self.plan.watch(item.queue).filter(|_| item.progress.leg == Leg::Primary);
        let blame = watch.map_or(Blame::Message, |watch| watch.blame(item, &failure, self.now));
        // A caller who is waiting is better served by a NACK.
        if blame != Blame::Message && deadline.is_none() {
            let delay = if blame == Blame::Undecided { AWAIT_WITNESS } else { Duration::ZERO };
            self.note_failure(item, failure);
            self.wait(item, item.progress, delay);
            return Ok(());
        }
        let time_left = deadline.map(|deadline| self.now.until(deadline));
        let recovery =
            recover(&port.policy, &failure, Attempt { time_left, ..attempt(item, message) });
        self.note_failure(item, failure.clone());
        match recovery {
            Recovery::Retry { progress, after } => self.wait(item, progress, after),
            Recovery::UseBackup => {
                item.trail.push(self.now, Happening::TurnedToBackup);
                self.wait(
                    item,
                    Progress { leg: Leg::Backup, ..Progress::default() },
                    Duration::ZERO,
                );
            }
            ending => {
                let stops = port.ordering.as_ref().map(|ordering| ordering.stops_on_failure);
                // Sent late, it would pass others in their order, or answer a caller who has gone.
                item.resume.take_if(|_| stops == Some(false) || deadline.is_some());
                let keep = if stops == Some(true) && item.resume.is_some() {
                    Keep::Always
                } else {
                    Keep::Never
                };
                self.acknowledge(port, item, message, Some(&failure))?;
                let site =
                    (ending == Recovery::PublishErrorMessage).then(|| port.site(item.progress.leg));
                return self.give_up(item, message, site, keep);
            }
        }
        item.queue = port.queue_for(item.progress.leg);
        self.raise(&self.event_about(EventKind::Retrying, item), Some(message))
    }

    fn fail_playing(
        &mut self,
        application: &Application,
        item: &mut Item,
        message: &Message,
        failure: Failure,
    ) -> Result<()> {
        let recovery = recover(application.policy(message), &failure, attempt(item, message));
        let first = item.failure.take().filter(|_| item.progress.leg == Leg::ExceptionClass);
        self.note_failure(item, failure.clone());
        match first {
            Some(first) => item.failure = Some(Box::new(failure.after(&first))),
            None => self.raise(&self.event_about(EventKind::Aborted, item), Some(message))?,
        }
        self.follow(application, item, message, recovery)
    }

    /// Takes a queued message to where `recovery` says.
    pub fn follow(
        &mut self,
        application: &Application,
        item: &mut Item,
        message: &Message,
        recovery: Recovery,
    ) -> Result<()> {
        match recovery {
            Recovery::Retry { progress, after } => {
                let from = application.queue_name(&item.label);
                let moves = progress.rung != item.progress.rung;
                self.wait(item, progress, after);
                if moves {
                    self.relabel(
                        application,
                        item,
                        message,
                        Application::label(progress.rung),
                        from,
                        None,
                    )?;
                }
            }
            Recovery::RunExceptionClass => {
                item.trail.push(self.now, Happening::TurnedToExceptionClass);
                self.wait(
                    item,
                    Progress { leg: Leg::ExceptionClass, ..item.progress },
                    Duration::ZERO,
                );
            }
            _ => {
                return self.bury(
                    application,
                    item,
                    message,
                    application.queue_name(&item.label),
                    None,
                );
            }
        }
        item.queue = application.queue_for(item, message);
        Ok(())
    }

    pub fn wait(&self, item: &mut Item, progress: Progress, delay: Duration) {
        item.progress = progress;
        item.set_aside(
            if delay.is_zero() { State::Ready } else { State::Waiting },
            self.now + delay,
        );
    }
}

fn attempt(item: &Item, message: &Message) -> Attempt {
    Attempt {
        progress: item.progress,
        origin: message.origin,
        doubted: item.in_doubt,
        time_left: None,
    }
}

//! What a script begins: sends, requests, starts, replies and maps, and its own ends.

use std::sync::Arc;

use waybill_core::orchestration::{Begun, Cause, Instance, Operation, Setback};
use waybill_core::{Document, Message, Passage, QueueId, ReplyTo, Sketch, code, names};

use super::journal::{Entry, Step};
use super::run::{Halt, Run};
use crate::plan::{Owner, Position, Queue};
use crate::targets::outlet::{Prepared, pass};

pub(super) enum Address {
    Queue(QueueId),
    Caller(ReplyTo),
}

/// It is run at the script's next wait, so that one script never runs inside another.
pub(super) struct MapCall {
    pub operation: u64,
    name: Option<String>,
    message: Sketch,
}

fn step_of(operation: &Operation) -> Step {
    match operation {
        Operation::Send { port, .. } => Step::new("send", port),
        Operation::Request { port, .. } => Step::new("request", port),
        Operation::Start { orchestration, .. } => Step::new("start", orchestration),
        Operation::Reply { .. } => Step::new("reply", ""),
        Operation::Map { name, .. } => Step::new("map", name.as_deref().unwrap_or_default()),
        Operation::Suspend { .. } => Step::new("suspend", ""),
        Operation::Terminate { .. } => Step::new("terminate", ""),
        Operation::ContinueAs { .. } => Step::new("continueAs", ""),
        Operation::Compensated => Step::new("compensated", ""),
    }
}

impl Run {
    pub(super) fn operate(&mut self, operation: Operation) -> Result<Begun, String> {
        let (step, fingerprint) = (step_of(&operation), Entry::fingerprint(&operation));
        let (mut operation, mut halt, mut is_live) = (Some(operation), None, false);
        let begun = self.step(step, fingerprint, |run| {
            is_live = true;
            halt = Some(match operation.take().expect("a step is taken once") {
                Operation::Send { port, message, notify } => {
                    return run.send(&port, message, notify, false);
                }
                Operation::Request { port, message } => {
                    return run.send(&port, message, true, true);
                }
                Operation::Start { orchestration, message } => {
                    return run.start(&orchestration, message);
                }
                Operation::Reply { request, message } => return run.reply(request, message),
                map @ Operation::Map { .. } => {
                    operation = Some(map);
                    return run.number().map(Begun::Pending);
                }
                Operation::Compensated => return Ok(Begun::Done),
                Operation::Suspend { reason } => Halt::Suspend(reason),
                Operation::Terminate { reason } => Halt::Terminate(reason),
                Operation::ContinueAs { message } => Halt::Continue(Box::new(run.make(message)?)),
            });
            Ok(Begun::Done)
        })?;
        // A refusal is not kept, so that a resumed instance tries again.
        if is_live && !matches!(begun, Begun::Refused(_)) {
            self.keep();
        }
        if let (Some(Operation::Map { name, message }), &Begun::Pending(operation)) =
            (operation, &begun)
        {
            self.maps.push_back(MapCall { operation, name, message });
        }
        halt.map_or(Ok(begun), |halt| Err(self.stop(halt)))
    }

    fn number(&mut self) -> Result<u64, String> {
        self.unless_fault(self.shared.ids.number())
    }

    /// A bare body gets the instance's correlation properties and trace context, and nothing else of its context.
    fn make(&mut self, sketch: Sketch) -> Result<Message, String> {
        let mut document = Document::default();
        if let Some(number) = sketch.source {
            let source = self.message(number)?;
            (document.context, document.body) = (source.context.clone(), source.body.clone());
        } else {
            let trace = [names::HTTP_TRACE_PARENT, names::HTTP_TRACE_STATE];
            let values = self.first.context.iter().filter(|each| {
                self.home.correlate.contains(&each.name) || trace.contains(&each.name)
            });
            document.context = values.cloned().collect();
        }
        sketch.apply(&mut document, &self.plan.catalog)?;
        Ok(Message {
            id: self.unless_fault(self.shared.ids.message())?,
            received: self.shared.now(),
            context: document.context,
            body: document.body,
            identity: self.identity(),
            hops: self.record.hops.saturating_add(1),
            ..Message::default()
        })
    }

    fn send(
        &mut self,
        name: &str,
        message: Sketch,
        is_answered: bool,
        needs_response: bool,
    ) -> Result<Begun, String> {
        let plan = self.plan.clone();
        match plan.named(name) {
            Some(Queue { owner: Owner::Send(port), .. })
                if needs_response && port.inlet.is_none() =>
            {
                Err(format!("{name} gives no response: give it `two_way`, or use ctx.send"))
            }
            Some(queue @ Queue { owner: Owner::Send(_), .. }) => {
                self.enqueue(queue, message, is_answered)
            }
            _ => Err(format!("there is no send port named {name:?}")),
        }
    }

    fn start(&mut self, name: &str, message: Sketch) -> Result<Begun, String> {
        match self.plan.clone().named(name) {
            Some(queue @ Queue { owner: Owner::Orchestration(_), .. }) => {
                self.enqueue(queue, message, false)
            }
            _ => Err(format!("there is no orchestration named {name:?}")),
        }
    }

    fn enqueue(
        &mut self,
        queue: &Queue,
        message: Sketch,
        is_answered: bool,
    ) -> Result<Begun, String> {
        let mut message = self.make(message)?;
        let refusal = if queue.switch.get() == Position::Unenlisted {
            Some("is unenlisted")
        } else {
            (!queue.grants.allow(&message.identity)).then_some(
                "is not granted a certificate that this instance's messages arrived under",
            )
        };
        if let Some(why) = refusal {
            let description = format!("{} {why}", queue.name);
            return Ok(Begun::Refused(Setback {
                code: code::NO_SUBSCRIBERS.into(),
                description,
                item: None,
            }));
        }
        let operation = is_answered.then(|| self.number()).transpose()?;
        message.reply_to =
            operation.map(|operation| ReplyTo::Instance { instance: self.id, operation });
        self.record.asked.extend(operation);
        self.gathered.outgoing.push((Address::Queue(queue.id), message));
        Ok(operation.map_or(Begun::Done, Begun::Pending))
    }

    fn reply(&mut self, request: Option<u32>, message: Sketch) -> Result<Begun, String> {
        let named = request.map(|number| self.message(number)).transpose()?;
        let is_meant = |caller: &ReplyTo| {
            named.as_ref().is_none_or(|request| request.reply_to == Some(*caller))
        };
        let index = self
            .record
            .callers
            .iter()
            .position(is_meant)
            .ok_or("no request from a two-way port waits for this reply")?;
        let message = self.make(message)?;
        self.gathered.outgoing.push((Address::Caller(self.record.callers.remove(index)), message));
        Ok(Begun::Done)
    }

    pub(super) fn run_map(
        &mut self,
        MapCall { operation, name, message }: MapCall,
    ) -> Result<Cause, String> {
        let (message, home) = (self.make(message)?, self.home.clone());
        let passage = Passage {
            id: message.id,
            identity: message.identity.clone(),
            decoded: true,
            ..Passage::default()
        };
        self.keep();
        let mapped = home.map(name.as_deref(), &message.context).and_then(|map| {
            match pass(std::slice::from_ref(map), &message, passage, &self.effects, &self.shared) {
                Prepared::Ready(mapped) => Ok(mapped),
                Prepared::Consumed => Ok(message),
                Prepared::Failed { failure, .. } => Err(failure),
            }
        });
        Ok(match mapped {
            Ok(mapped) => Cause::Answer {
                operation,
                message: Some(self.hold(Arc::new(mapped))),
                setback: None,
            },
            Err(failure) => {
                self.effects.borrow_mut().roll_back();
                Cause::Answer { operation, message: None, setback: Some(failure.into()) }
            }
        })
    }
}

//! What passes between an orchestration's script and the engine, which keeps its journal.
//!
//! Each turn runs the script from its start. The engine answers from the journal until that is used up,
//! so the script host needs no memory of its own, and need only be deterministic.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Catalog, Failure, ItemId, Message, Scope, Sketch, Time};

/// A loaded orchestration script.
pub trait Workflow: Send + Sync {
    /// The script and its imports, for an instance to keep.
    fn source(&self) -> &[u8];
    /// The workflow that an earlier [`Workflow::source`] came from, under this one's limits.
    fn revive(&self, source: &[u8]) -> Result<Arc<dyn Workflow>, Failure>;
    /// Runs until the script ends or must wait. It needs a long-lived thread with 8 MiB of stack.
    fn run(&self, start: Start, instance: Rc<RefCell<dyn Instance>>) -> Ran;
}

/// The same in every turn of an instance.
pub struct Start {
    pub instance: ItemId,
    /// Its number is 0.
    pub message: Message,
    pub time: Time,
    pub seed: u128,
    pub catalog: Arc<Catalog>,
}

pub struct Ran {
    pub stop: Stop,
    /// The file and line at which it waits, or failed.
    pub place: Option<(String, u64)>,
}

pub enum Stop {
    Returned,
    /// [`Instance::wait`] had nothing to give.
    Waiting,
    Threw(Failure),
    Exceeded(Failure),
    /// The store could not give a body.
    Unreadable(io::Error),
}

/// One turn of an instance. An error is thrown into the script.
pub trait Instance: Scope {
    /// Whether what the script does now has no effect, and so should not be logged.
    fn is_muted(&self) -> bool;
    /// A message, by the number that a [`Wake`] gave it.
    fn message(&mut self, number: u32) -> Result<Arc<Message>, String>;
    fn begin(&mut self, operation: Operation) -> Result<Begun, String>;
    /// The script has nothing to do until one of these, or an answer, comes. None ends the turn.
    fn wait(&mut self, wait: Wait) -> Option<Wake>;
}

#[derive(Serialize)]
pub enum Operation {
    /// With `notify`, it is answered once the port has transmitted the message.
    Send {
        port: String,
        message: Sketch,
        notify: bool,
    },
    Request {
        port: String,
        message: Sketch,
    },
    Start {
        orchestration: String,
        message: Sketch,
    },
    /// With no request named, to the one that has waited longest.
    Reply {
        request: Option<u32>,
        message: Sketch,
    },
    /// With no map named, the one that takes the message's type.
    Map {
        name: Option<String>,
        message: Sketch,
    },
    /// Ends the turn, and is done when it is replayed.
    Suspend {
        reason: String,
    },
    Terminate {
        reason: String,
    },
    ContinueAs {
        message: Sketch,
    },
    /// A scope's `compensate` has completed, so what it did stands even if the scope's error is never caught.
    Compensated,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Begun {
    Done,
    /// An answer with this number will come.
    Pending(u64),
    Refused(Setback),
}

/// Why an operation failed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setback {
    pub code: SmolStr,
    pub description: String,
    /// The port's item that failed.
    pub item: Option<ItemId>,
}

#[derive(Clone, Copy)]
pub struct Wait {
    /// The earliest timer.
    pub until: Option<Time>,
    /// Whether it would take a correlated message.
    pub message: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Wake {
    /// The script's clock from now on.
    pub time: Time,
    pub cause: Cause,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Cause {
    Timer,
    Message(u32),
    /// The message is a response, a map's result or a NACK.
    Answer {
        operation: u64,
        message: Option<u32>,
        setback: Option<Setback>,
    },
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Setback { code: failure.code, description: failure.description, item: None }
    }
}

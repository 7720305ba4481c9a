use std::sync::atomic::{AtomicU8, Ordering};

use serde::{Deserialize, Serialize};
use waybill_config::{SendPortState, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    Started,
    /// It still subscribes, and holds what it gets.
    Stopped,
    Unenlisted,
}

/// The one part of a plan that changes while it runs. Stopping closes a gate and rewrites no item.
#[derive(Debug)]
pub(crate) struct Switch {
    pub configured: Position,
    current: AtomicU8,
}

impl Switch {
    pub fn new(configured: Position, current: Position) -> Self {
        Switch { configured, current: AtomicU8::new(current as u8) }
    }

    pub fn get(&self) -> Position {
        [Position::Started, Position::Stopped, Position::Unenlisted]
            [usize::from(self.current.load(Ordering::Acquire))]
    }

    pub fn set(&self, position: Position) {
        self.current.store(position as u8, Ordering::Release);
    }

    pub fn is_started(&self) -> bool {
        self.get() == Position::Started
    }
}

impl From<State> for Position {
    fn from(state: State) -> Self {
        match state {
            State::Started => Position::Started,
            State::Stopped => Position::Stopped,
        }
    }
}

impl From<SendPortState> for Position {
    fn from(state: SendPortState) -> Self {
        match state {
            SendPortState::Started => Position::Started,
            SendPortState::Stopped => Position::Stopped,
            SendPortState::Unenlisted => Position::Unenlisted,
        }
    }
}

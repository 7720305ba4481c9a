use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{
    Cause, Context, Failure, ItemId, Message, MessageId, Progress, QueueId, Time, Trail, Uptime,
};

/// One message's delivery to one subscriber, or its failure on the way in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: ItemId,
    pub message: MessageId,
    pub kind: Kind,
    pub queue: QueueId,
    /// The part of the queue: a receive port's location, or an application's retry or dead queue.
    pub label: SmolStr,
    pub state: State,
    /// The store knows this from where it keeps the item.
    #[serde(skip)]
    pub place: Place,
    /// Goes up with every change, and guards the next one.
    pub version: u32,
    pub received: Time,
    /// When it reached this state; for a waiting item, when it is due.
    pub at: Time,
    /// The body's size.
    pub size: u64,
    /// Every attempt ever begun, across resumes.
    pub attempts: u32,
    pub progress: Progress,
    /// An attempt since it was last resumed may have arrived.
    pub in_doubt: bool,
    /// How many times the broker died during its attempts since one last ended.
    pub interruptions: u8,
    /// None where it cannot be resumed.
    pub resume: Option<ResumePoint>,
    pub failure: Option<Box<Failure>>,
    /// Why it was last parked, until it closes.
    pub cause: Option<Cause>,
    pub trail: Trail,
    /// Its message is only for those who are granted certain certificates.
    pub sealed: bool,
    /// Set on an ordered port.
    pub order: Option<Order>,
    /// The key of what its send pipeline made, where that had effects, which a retry must not repeat.
    pub prepared: Option<u64>,
    /// The routing failure report that goes away with this item.
    pub report: Option<ItemId>,
    /// When its retention period began.
    pub retired: Option<Uptime>,
    /// The promoted properties, for an item in history, which no longer holds its message.
    pub context: Option<Context>,
}

/// Items with one key are delivered one at a time, in the order of their line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub key: u64,
    /// Its turn among its key's items that have left the line. Until they close, they hold up those still in it.
    pub ticket: Option<u64>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Message,
    Report,
    /// An instance. Its message is the one that started it.
    Orchestration,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Ready,
    Active,
    Waiting,
    /// Stored for an item that came through a stopped group. A ready item also shows so while its queue is stopped.
    Held,
    Suspended,
    Dead,
    Delivered,
    RoutedAsError,
    Handled,
    Terminated,
}

/// Where the store keeps an item. One that leaves the line never returns to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// In its queue's line, at a position that the store gives in commit order.
    /// A new item asks for one with the start of a band, which is 0 unless it has a priority.
    Line(u64),
    /// Off the happy path, ordered by queue, state and `at`. It holds its message, even when closed.
    #[default]
    Aside,
    /// Closed, with its message released.
    History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResumePoint {
    /// The bytes as received go through the whole pipeline.
    Pipeline,
    /// It was suspended after its decoder, and before its disassembler.
    Decoded,
    /// One document that a disassembler took out of its interchange.
    Document,
    /// It has passed the pipeline, and only needs a subscriber.
    Route,
    /// It has a subscriber, and only needs delivering.
    Delivery,
}

impl Place {
    /// A line has this many bands, and a lower one is served first.
    pub const BANDS: usize = 8;
    const BAND_SHIFT: u32 = 44;

    /// The position before the band's first.
    pub fn band_start(band: usize) -> u64 {
        (band as u64) << Self::BAND_SHIFT
    }

    pub fn band_of(position: u64) -> usize {
        (position >> Self::BAND_SHIFT) as usize
    }
}

impl State {
    /// A state's position here is its stored form.
    pub const ALL: [State; 10] = [
        State::Ready,
        State::Active,
        State::Waiting,
        State::Held,
        State::Suspended,
        State::Dead,
        State::Delivered,
        State::RoutedAsError,
        State::Handled,
        State::Terminated,
    ];

    pub fn is_open(self) -> bool {
        self < State::Delivered
    }

    pub fn is_parked(self) -> bool {
        matches!(self, State::Suspended | State::Dead)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            State::Ready => "ready",
            State::Active => "active",
            State::Waiting => "waiting",
            State::Held => "held",
            State::Suspended => "suspended",
            State::Dead => "dead",
            State::Delivered => "delivered",
            State::RoutedAsError => "routed_as_error",
            State::Handled => "handled",
            State::Terminated => "terminated",
        }
    }
}

impl Item {
    /// A ready item at the end of `queue`'s line.
    pub fn new(message: &Message, queue: QueueId, now: Time) -> Self {
        Item {
            id: ItemId::new(message.id, queue),
            message: message.id,
            queue,
            place: Place::Line(0),
            received: message.received,
            at: now,
            size: message.body.size(),
            sealed: !message.identity.certificates.is_empty(),
            resume: Some(ResumePoint::Delivery),
            ..Item::default()
        }
    }

    /// Takes it off the line into `state`.
    pub fn set_aside(&mut self, state: State, at: Time) {
        self.place = Place::Aside;
        self.state = state;
        self.at = at;
    }

    /// Whether it waits for its turn in an order, and not for a time.
    pub fn awaits_turn(&self) -> bool {
        self.state == State::Waiting && self.at == Time::NEVER
    }

    /// Whether later items with its order's key must wait for it.
    pub fn holds_up_its_key(&self) -> bool {
        self.kind == Kind::Message
            && self.resume != Some(ResumePoint::Route)
            && self.state.is_open()
            && self.state != State::Held
            && self.resume.is_some()
    }

    pub fn holds_message(&self) -> bool {
        self.place != Place::History
    }
}

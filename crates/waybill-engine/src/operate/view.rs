//! Items as users see them.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use smol_str::SmolStr;
use waybill_core::{
    Class, Context, Failure, Happening, Item, ItemId, Kind, Message, MessageId, QueueId, Stage,
    State, Time,
};

use super::{InstanceView, Sight};
use crate::plan::Plan;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemView {
    pub id: ItemId,
    pub message_id: MessageId,
    pub kind: Kind,
    pub queue: SmolStr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<SmolStr>,
    pub state: State,
    pub resumable: bool,
    pub attempts: u32,
    pub in_doubt: bool,
    pub failure: Option<FailureView>,
    pub received: Time,
    /// When a waiting item's next attempt is due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<Time>,
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_id: Option<ItemId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailureView {
    pub code: SmolStr,
    pub stage: Stage,
    pub description: String,
    /// The destination's or script's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    pub permanent: bool,
    pub in_doubt: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ItemDetail {
    #[serde(flatten)]
    pub item: ItemView,
    pub caller: Option<SmolStr>,
    /// The grants that reading its body takes.
    pub certificates: Vec<SmolStr>,
    pub revision: u32,
    /// Whether `show --body` has anything to show.
    pub has_body: bool,
    pub context: Box<RawValue>,
    pub history: Vec<HistoryEntry>,
    /// For an open instance of an orchestration.
    #[serde(flatten)]
    pub instance: Option<InstanceView>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub time: Time,
    /// `received`, `failed`, `interrupted`, `backup`, `exception_class`, `moved`, `edited`, `resumed`, `omitted`, or a state.
    pub event: SmolStr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message_id: Option<MessageId>,
    /// The new message of a `resubmitted` entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<MessageId>,
    /// How many entries an `omitted` one stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
}

impl Plan {
    /// A ready item is held while its queue is stopped or its destination down, and waits while its service window is closed.
    pub(crate) fn shown_state(&self, queue: QueueId, state: State) -> State {
        if matches!(state, State::Ready | State::Waiting) && self.is_down(queue) {
            return State::Held;
        }
        match self.queues.get(&queue).filter(|_| state == State::Ready) {
            Some(queue) if !queue.switch.is_started() => State::Held,
            Some(queue) if !queue.is_in_hours() => State::Waiting,
            _ => state,
        }
    }
}

impl ItemView {
    /// `is_open` says that the reader may see what could quote the body.
    pub(crate) fn new(plan: &Plan, item: &Item, is_open: bool) -> Self {
        ItemView {
            id: item.id,
            message_id: item.message,
            kind: item.kind,
            queue: plan.queue_name(item.queue, &item.label),
            location: plan
                .queues
                .get(&item.queue)
                .and_then(|queue| queue.inlet(&item.label))
                .map(|inlet| inlet.name.clone()),
            state: plan.shown_state(item.queue, item.state),
            resumable: super::resume::is_resumable(item),
            attempts: item.attempts,
            in_doubt: item.in_doubt,
            failure: item
                .failure
                .as_deref()
                .map(|failure| FailureView::from(failure).as_seen(is_open)),
            received: item.received,
            due: (item.state == State::Waiting && !item.awaits_turn()).then_some(item.at),
            size: item.size,
            report_id: item.report,
        }
    }
}

impl FailureView {
    pub(super) fn as_seen(&self, is_open: bool) -> Self {
        FailureView { detail: self.detail.clone().filter(|_| is_open), ..self.clone() }
    }
}

impl From<&Failure> for FailureView {
    fn from(failure: &Failure) -> Self {
        FailureView {
            code: failure.code.clone(),
            stage: failure.stage,
            description: failure.description.clone(),
            detail: failure.detail.clone(),
            line: failure.line,
            permanent: matches!(failure.class, Class::Permanent | Class::Unplayable),
            in_doubt: failure.class == Class::InDoubt,
        }
    }
}

impl ItemDetail {
    pub(crate) fn new(plan: &Plan, item: &Item, message: Option<&Message>, sight: &Sight) -> Self {
        let is_open = message
            .map_or_else(|| sight.opens_any(item.sealed), |message| sight.opens(&message.identity));
        let mut context: Context = message
            .map(|message| &message.context)
            .or(item.context.as_ref())
            .cloned()
            .unwrap_or_default();
        context.retain(|property| is_open || !plan.catalog.reveals_body(&property.name));
        let mut history = HistoryEntry::of(item);
        history
            .iter_mut()
            .flat_map(|entry| &mut entry.failure)
            .for_each(|failure| *failure = failure.as_seen(is_open));
        ItemDetail {
            item: ItemView::new(plan, item, is_open),
            caller: message.and_then(|message| message.identity.sender().cloned()),
            certificates: message
                .map(|message| message.identity.certificates.clone())
                .unwrap_or_default(),
            revision: message.map_or(0, |message| message.revision),
            has_body: message.is_some(),
            context: to_raw_value(&context.view()).expect("a context is plain data"),
            history,
            instance: None,
        }
    }
}

impl HistoryEntry {
    fn new(time: Time, event: &str) -> Self {
        HistoryEntry { time, event: event.into(), ..HistoryEntry::default() }
    }

    pub(crate) fn of(item: &Item) -> Vec<HistoryEntry> {
        let entries = item.trail.entries();
        let mut history: Vec<_> = entries
            .iter()
            .map(|entry| HistoryEntry::telling(entry.time, entry.what.clone()))
            .collect();
        if let Some((count, before)) = item.trail.omitted() {
            history.insert(
                before,
                HistoryEntry {
                    count: Some(count),
                    ..HistoryEntry::new(entries[before].time, "omitted")
                },
            );
        }
        history.insert(0, HistoryEntry::new(item.received, "received"));
        if matches!(item.state, State::Delivered | State::Handled) {
            history.push(HistoryEntry {
                attempt: Some(item.attempts),
                ..HistoryEntry::new(item.at, item.state.as_str())
            });
        }
        history
    }

    fn telling(time: Time, what: Happening) -> Self {
        let entry = |event| HistoryEntry::new(time, event);
        match what {
            Happening::Failed { attempt, failure } => HistoryEntry {
                attempt: Some(attempt),
                failure: Some((&failure).into()),
                ..entry("failed")
            },
            Happening::Interrupted { attempt } => {
                HistoryEntry { attempt: Some(attempt), ..entry("interrupted") }
            }
            Happening::TurnedToBackup => entry("backup"),
            Happening::TurnedToExceptionClass => entry("exception_class"),
            Happening::Moved { from, to, by } => {
                HistoryEntry { from: Some(from), to: Some(to), by, ..entry("moved") }
            }
            Happening::Edited { revision, by } => {
                HistoryEntry { revision: Some(revision), by: Some(by), ..entry("edited") }
            }
            Happening::Resubmitted { message, by } => {
                HistoryEntry { message_id: Some(message), by: Some(by), ..entry("resubmitted") }
            }
            Happening::Suspended => entry("suspended"),
            Happening::RoutedAsError { error_message } => {
                HistoryEntry { error_message_id: Some(error_message), ..entry("routed_as_error") }
            }
            Happening::Resumed { by } => HistoryEntry { by: Some(by), ..entry("resumed") },
            Happening::Terminated { by } => HistoryEntry { by: Some(by), ..entry("terminated") },
        }
    }
}

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Context, ItemId, MessageId, Stage, Time, names};

/// Something that an operator may want to hear of. It never holds a body or a destination's own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub time: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<MessageId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_id: Option<ItemId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incident: Option<SmolStr>,
    pub queue: SmolStr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Aborted,
    Moved,
    Dead,
    Handled,
    Retrying,
    Suspended,
    RoutedAsError,
    LocationDown,
    LocationUp,
    IncidentOpened,
    IncidentClosed,
}

impl EventKind {
    pub fn as_str(self) -> &'static str {
        match self {
            EventKind::Aborted => "aborted",
            EventKind::Moved => "moved",
            EventKind::Dead => "dead",
            EventKind::Handled => "handled",
            EventKind::Retrying => "retrying",
            EventKind::Suspended => "suspended",
            EventKind::RoutedAsError => "routed_as_error",
            EventKind::LocationDown => "location_down",
            EventKind::LocationUp => "location_up",
            EventKind::IncidentOpened => "incident_opened",
            EventKind::IncidentClosed => "incident_closed",
        }
    }
}

impl Event {
    pub fn new(kind: EventKind, time: Time, queue: SmolStr) -> Self {
        Event {
            kind,
            time,
            message_id: None,
            item_id: None,
            incident: None,
            queue,
            application: None,
            location: None,
            from: None,
            to: None,
            attempt: None,
            code: None,
            stage: None,
            description: None,
        }
    }

    /// The context of the message that carries this event to its subscribers.
    pub fn context(&self) -> Context {
        let mut context = Context::default();
        context.promote(names::EVENT_TYPE, self.kind.as_str());
        context.promote(names::EVENT_TIME, self.time.timestamp());
        context.promote(names::EVENT_QUEUE, self.queue.clone());
        let optional = [
            (names::EVENT_MESSAGE_ID, self.message_id.map(|id| id.to_string().into())),
            (names::EVENT_ITEM_ID, self.item_id.map(|id| id.to_string().into())),
            (names::EVENT_INCIDENT, self.incident.clone()),
            (names::EVENT_APPLICATION, self.application.clone()),
            (names::EVENT_FROM, self.from.clone()),
            (names::EVENT_TO, self.to.clone()),
            (names::EVENT_CODE, self.code.clone()),
            (names::EVENT_STAGE, self.stage.map(|stage| stage.as_str().into())),
        ];
        for (name, value) in optional {
            if let Some(value) = value {
                context.promote(name, value);
            }
        }
        context.write(names::HTTP_CONTENT_TYPE, "application/json");
        context
    }
}

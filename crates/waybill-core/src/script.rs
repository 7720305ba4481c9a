use std::cell::RefCell;
use std::rc::Rc;

use bytes::Bytes;
use serde::Serialize;

use crate::{Call, Failure, Message};

/// A loaded component or exception class.
pub trait Script: Send + Sync {
    /// A player stays on the thread that made it.
    fn player(&self) -> Result<Box<dyn Player>, Failure>;
}

pub trait Player {
    /// Plays the calls in order on a new instance. Nothing in the script survives to the next playback.
    fn play(&mut self, playback: &Playback, scope: Rc<RefCell<dyn Scope>>) -> Result<(), Failure>;
}

/// One attempt at a queued message. Components behind other transports get this as JSON.
#[derive(Serialize)]
pub struct Playback<'a> {
    #[serde(rename = "id", serialize_with = "id_alone")]
    pub message: &'a Message,
    pub component: &'a str,
    pub caller: Option<&'a str>,
    pub attempt: u32,
    pub calls: &'a [Call],
    /// Set when an exception class is to play it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_server_retry: Option<FinalRetry>,
}

/// Both as `waybill show --json` gives them.
#[derive(Serialize)]
pub struct FinalRetry {
    pub failure: serde_json::Value,
    pub history: serde_json::Value,
}

fn id_alone<S: serde::Serializer>(message: &&Message, serializer: S) -> Result<S::Ok, S::Error> {
    message.id.serialize(serializer)
}

pub struct Publication {
    pub body: Bytes,
    pub content_type: &'static str,
    pub message_type: Option<String>,
    /// Names, and values as text, to be read as each property's type.
    pub promote: Vec<(String, String)>,
}

/// The transaction around a playback. Its effects commit with the dequeue or not at all.
/// An error is thrown into the script, and may be shown to operators.
pub trait Scope {
    /// Values are JSON text.
    fn state(&mut self, key: &str) -> Result<Option<Bytes>, String>;
    fn set_state(&mut self, key: &str, value: Option<Bytes>) -> Result<(), String>;
    fn publish(&mut self, publication: Publication) -> Result<(), String>;
    /// Opens a recorder for `Application.Component`. All of its calls become one message.
    fn recorder(&mut self, target: &str) -> Result<usize, String>;
    fn record(&mut self, recorder: usize, call: Call) -> Result<(), String>;
    /// A routing failure report, as `waybill show --json` gives it.
    fn report(&mut self, id: &str) -> Result<Option<serde_json::Value>, String>;
    /// False if there is no such open report.
    fn terminate_report(&mut self, id: &str) -> Result<bool, String>;
}

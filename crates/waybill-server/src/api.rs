//! The admin API's requests and answers, for the server and its clients alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub use waybill_core::Accepted;
use waybill_core::{MessageId, Stage};
pub use waybill_engine::{
    IncidentView, ItemView, JobState, JobView, Position, Report, Selection, StatusView, SwitchVerb,
};

/// Where the admin API's paths begin.
pub const PREFIX: &str = "/api/v1";

/// `POST resume`, `move` and `terminate`. It has either `ids` or `selection`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an object with `ids` or `selection`")]
pub struct ActRequest {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
    pub selection: Option<Selection>,
    /// Changes nothing, and answers with a [`Report`] on the selection in place of a [`Count`].
    pub preview: bool,
    /// Items a second.
    pub rate: Option<f64>,
    /// Answers at once with the selection's job, a [`JobView`], and not with a [`Count`] at its end.
    pub detach: bool,
    /// For `resume`: goes on through a selection even if its items fail as before.
    pub unchecked: bool,
    /// For `move`: the queue.
    pub to: Option<String>,
    /// For `move`: a new call list, as JSON or as a string that holds it.
    pub body: Option<Box<RawValue>>,
    /// For `move`: properties, with their values as text.
    pub set: BTreeMap<String, String>,
    /// For `terminate`: removes the body at once.
    pub purge: bool,
    /// For `resume`: moves an orchestration's instances to the current script.
    pub upgrade: bool,
}

/// `POST repair`. It has either `ids` or `selection`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an object with `ids` or `selection`")]
pub struct RepairRequest {
    pub ids: Vec<String>,
    pub selection: Option<Selection>,
    /// Changes nothing, and answers with a `RepairPreview` in place of a `Repaired`.
    pub preview: bool,
    /// Items a second.
    pub rate: Option<f64>,
    /// With one id: the revision that was looked at. Any other is a conflict.
    pub revision: Option<u32>,
    /// A new body, as text.
    pub body: Option<String>,
    pub body_base64: Option<String>,
    /// Properties to promote, with their values as text.
    pub set: BTreeMap<String, String>,
    /// The source of a script, written like a pipeline step.
    pub patch: Option<String>,
}

/// `POST rehearse`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `file`")]
pub struct RehearseRequest {
    /// The candidate configuration, on the broker's machine.
    pub file: std::path::PathBuf,
    #[serde(default)]
    pub selection: Selection,
}

/// The query of `GET actions`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionsQuery {
    pub limit: Option<usize>,
}

/// `POST resubmit`. It has either `ids` or `selection`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an object with `ids` or `selection`")]
pub struct ResubmitRequest {
    pub ids: Vec<String>,
    pub selection: Option<Selection>,
    /// Changes nothing, and answers with a [`Report`] in place of a `Resubmitted`.
    pub preview: bool,
    /// Items a second.
    pub rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Count {
    pub count: usize,
}

/// `POST start`, `stop`, `enlist` and `unenlist`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name`")]
pub struct SwitchRequest {
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switched {
    pub name: String,
    pub state: Position,
}

/// The answer to `POST reload`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reloaded {
    /// As `check --json` gives them.
    pub warnings: Vec<serde_json::Value>,
    /// The warnings, for people.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub report: String,
}

/// The answer to `POST sign-in-codes`.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignInCode {
    pub code: String,
    /// Seconds.
    pub expires_in: u64,
}

impl SignInCode {
    /// The code goes in the fragment, which a browser sends to no server.
    pub fn link(&self, admin: &str) -> String {
        format!("{}/#code={}", admin.trim_end_matches('/'), self.code)
    }
}

/// The answer to a recorded call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub id: MessageId,
}

/// The query of `POST ports/{port}/messages`, whose answer is an [`Accepted`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SendQuery {
    pub location: Option<String>,
    pub file_name: Option<String>,
}

/// The query of `GET items/{id}/body`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BodyQuery {
    pub original: bool,
}

/// The query of `GET jobs`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct JobsQuery {
    /// Also those that have ended.
    pub all: bool,
}

/// The query of `GET events`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct EventsQuery {
    /// The `seq` of the last event already seen.
    pub after: u64,
    /// Passes over all but this many of the retained events.
    pub last: Option<u64>,
    pub follow: bool,
}

/// Every error's body, as RFC 9457 has it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProblemDocument {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub detail: String,
    /// With `stage` and `description`, the failure of a refused message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The faults of a refused configuration, as `check --json` gives them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<serde_json::Value>,
    /// The same, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

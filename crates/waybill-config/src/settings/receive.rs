//! Receive ports, their locations and where those take messages from.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::forms::switch;
use super::map::maps;
use super::{MapFile, ReceiveStep, SendStep, State, Window, default_max_size};
use crate::units::{DurationText, SizeText};

/// A named group of locations whose failures are handled alike.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ReceivePort {
    /// Publishes a failed message as an error message, with `ErrorReport` properties, in place of suspending it.
    pub route_failed_messages: bool,
    /// The port's locations, by name.
    pub locations: IndexMap<String, Location>,
    /// Maps for incoming documents, chosen by message type.
    #[serde(deserialize_with = "maps")]
    pub maps: Vec<MapFile>,
    /// Makes each caller wait for a response. The port's locations must be `http`. `true` takes the defaults.
    #[serde(deserialize_with = "switch")]
    pub two_way: Option<RequestResponse>,
    /// A stopped port takes nothing in at any location.
    pub state: State,
    /// The port's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

/// How a two-way receive port answers its callers.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RequestResponse {
    /// How long a caller waits for the response.
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub timeout: Duration,
    /// The send steps that the response passes through.
    pub pipeline: Vec<SendStep>,
    /// Maps for the response, chosen by message type.
    #[serde(deserialize_with = "maps")]
    pub maps: Vec<MapFile>,
}

impl Default for RequestResponse {
    fn default() -> Self {
        Self { timeout: Duration::from_mins(20), pipeline: Vec::new(), maps: Vec::new() }
    }
}

/// One source of messages, and the pipeline that they pass through.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// Where messages come from.
    pub from: Source,
    /// In order: `smime`, at most one disassembler (`xml`, `json` or `lines`), `validate`, `resolve_party`. A `script`
    /// can stand anywhere. With no steps the bytes pass through.
    #[serde(default)]
    pub pipeline: Vec<ReceiveStep>,
    /// What happens to a message that fails on the way in. `suspend` keeps it, or publishes the error message where
    /// the port routes failures; `suspend_non_resumable` keeps it but bars `resume`; `refuse` tells the sender and
    /// stores nothing. The default is `suspend`, but `refuse` on a two-way port that does not route failures.
    pub on_failure: Option<OnFailure>,
    /// Publishes messages in order of arrival. Files are taken one at a time, oldest first.
    #[serde(default)]
    pub ordered: bool,
    /// The location takes messages in only during this window.
    pub window: Option<Window>,
    /// The parties and users who may post to an HTTP location. `admin` is the local admin.
    #[serde(default)]
    pub allow: Vec<String>,
    /// Lets anyone post to an HTTP location. It or `allow` is required when `listen` is not a loopback address.
    #[serde(default)]
    pub anonymous: bool,
    /// The largest message accepted.
    #[serde(default = "default_max_size")]
    #[serde(deserialize_with = "SizeText::read", serialize_with = "SizeText::write")]
    #[schemars(with = "SizeText")]
    pub max_size: u64,
    /// A stopped location takes nothing in.
    #[serde(default)]
    pub state: State,
    /// The location's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

impl Location {
    /// A location with every other setting at its default.
    pub fn new(from: Source) -> Self {
        Self {
            from,
            pipeline: Vec::new(),
            on_failure: None,
            ordered: false,
            window: None,
            allow: Vec::new(),
            anonymous: false,
            max_size: default_max_size(),
            state: State::default(),
            renamed_from: None,
        }
    }

    /// What happens to a message that fails here, where this is a location of `port`.
    pub fn on_failure(&self, port: &ReceivePort) -> OnFailure {
        let only_the_caller_cares = port.two_way.is_some() && !port.route_failed_messages;
        self.on_failure.unwrap_or(if only_the_caller_cares {
            OnFailure::Refuse
        } else {
            OnFailure::Suspend
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Suspend,
    SuspendNonResumable,
    Refuse,
}

/// Where a location takes messages from.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Files in a folder.
    File(FileSource),
    /// Requests to a path on `listen`.
    Http(HttpSource),
}

/// Takes each file in a folder as a message, and removes it once the message is on disk.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileSource {
    /// The folder to watch. It is created at start.
    pub folder: PathBuf,
    /// The names to take, with `*` and `?` as wildcards. Temporary names and context files are never taken.
    #[serde(default = "FileSource::default_mask")]
    pub mask: String,
    /// How long a file must stay unchanged before it is taken.
    #[serde(default = "FileSource::default_settle")]
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub settle: Duration,
    /// How often the folder is listed, besides when the system reports a change.
    #[serde(default = "FileSource::default_poll")]
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub poll: Duration,
    /// A suffix such as `.done`: `NAME` is taken only once `NAME.done` exists.
    pub marker: Option<String>,
}

impl FileSource {
    /// A source with every other setting at its default.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            mask: Self::default_mask(),
            settle: Self::default_settle(),
            poll: Self::default_poll(),
            marker: None,
        }
    }

    fn default_mask() -> String {
        "*".into()
    }

    fn default_settle() -> Duration {
        Duration::from_millis(250)
    }

    fn default_poll() -> Duration {
        Duration::from_secs(1)
    }
}

/// Takes the body of each POST as a message, and answers once it is on disk.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpSource {
    /// The path on `listen`, such as `/orders`. Paths under `/pull/` and `/apps/` are reserved.
    pub path: String,
    /// Also takes GET requests, whose decoded query string is the message.
    #[serde(default)]
    pub get: bool,
}

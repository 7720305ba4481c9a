//! Receive ports, their locations and where those take messages from.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ReceiveStep, State};
use crate::units::{DurationText, SizeText};

/// A named group of locations whose failures are handled alike.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ReceivePort {
    /// Publishes a failed message as an error message, with `ErrorReport` properties, in place of suspending it.
    pub route_failed_messages: bool,
    /// The port's locations, by name.
    pub locations: IndexMap<String, Location>,
    /// A stopped port takes nothing in at any location.
    pub state: State,
    /// The port's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

/// One source of messages, and the pipeline that they pass through.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// Where messages come from.
    pub from: Source,
    /// At most one disassembler (`xml`, `json` or `lines`), then `validate`. With no steps the bytes pass through.
    #[serde(default)]
    pub pipeline: Vec<ReceiveStep>,
    /// What happens to a message that fails on the way in. `suspend` keeps it, or publishes the error message where
    /// the port routes failures; `suspend_non_resumable` keeps it but bars `resume`; `refuse` tells the sender and
    /// stores nothing.
    #[serde(default)]
    pub on_failure: OnFailure,
    /// Lets anyone post to an HTTP location. Required when `listen` is not a loopback address.
    #[serde(default)]
    pub anonymous: bool,
    /// The largest message accepted.
    #[serde(default = "Location::default_max_size")]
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
            on_failure: OnFailure::default(),
            anonymous: false,
            max_size: Self::default_max_size(),
            state: State::default(),
            renamed_from: None,
        }
    }

    fn default_max_size() -> u64 {
        2 << 30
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

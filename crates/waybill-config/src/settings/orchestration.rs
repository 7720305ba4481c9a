//! Orchestrations: scripts that outlive a message.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::map::maps;
use super::{MapFile, SendPortState, yes};

/// A script that is started by a message, and survives restarts at every `await`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Orchestration {
    /// Which messages it takes, by their promoted properties. With no filter it subscribes to nothing.
    pub filter: Option<String>,
    /// The filter compares strings ignoring case.
    #[serde(default)]
    pub ignore_case: bool,
    /// The JavaScript file whose default export is run.
    pub script: PathBuf,
    /// Up to three promoted properties. Messages with the same values go to the same instance.
    #[serde(default)]
    pub correlate: Vec<String>,
    /// The maps that the script may call.
    #[serde(default, deserialize_with = "maps")]
    pub maps: Vec<MapFile>,
    /// The certificates whose decrypted messages it may take.
    #[serde(default)]
    pub certificates: Vec<String>,
    /// With `false` it gets the context alone, less sensitive properties, and never counts as handling a failure.
    #[serde(default = "yes")]
    pub body: bool,
    /// A stopped orchestration queues its messages and runs none. An unenlisted one does not subscribe.
    #[serde(default)]
    pub state: SendPortState,
    /// The orchestration's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

impl Orchestration {
    /// An orchestration with every other setting at its default.
    pub fn new(script: impl Into<PathBuf>) -> Self {
        Self {
            filter: None,
            ignore_case: false,
            script: script.into(),
            correlate: Vec::new(),
            maps: Vec::new(),
            certificates: Vec::new(),
            body: true,
            state: SendPortState::default(),
            renamed_from: None,
        }
    }
}

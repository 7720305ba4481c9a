//! Destinations, for send ports, components and exception classes alike.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::units::DurationText;

/// Where a send port, a component or an exception class delivers.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    /// Writes a file. Send ports only.
    File(FileTransport),
    /// Makes an HTTP request.
    Http(HttpTransport),
    /// Holds messages for consumers that fetch them from `listen`. It has no settings, and cannot be a backup.
    Pull,
    /// Runs a program. `command: [PROGRAM, ARG…]` is short for `command: { run: [PROGRAM, ARG…] }`.
    #[serde(deserialize_with = "short_or_long_command")]
    Command(CommandTransport),
    /// Plays the calls on the class that this JavaScript file exports. Components and exception classes only.
    Script(PathBuf),
    /// Delivers to the address in each message's `BTS.OutboundTransportLocation`. Send ports only, and never with or
    /// as a backup.
    Dynamic(DynamicTransport),
}

impl Transport {
    /// The transport's key in the configuration.
    pub fn key(&self) -> &'static str {
        match self {
            Self::File(_) => "file",
            Self::Http(_) => "http",
            Self::Pull => "pull",
            Self::Command(_) => "command",
            Self::Script(_) => "script",
            Self::Dynamic(_) => "dynamic",
        }
    }
}

/// Writes each message to a file.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileTransport {
    /// The folder to write to. It is created at start.
    pub folder: PathBuf,
    /// The file's name: a template, which also takes macros such as `%MessageID%` and `%SourceFileName%`.
    #[serde(default = "FileTransport::default_name")]
    pub name: String,
    /// What to do when the name is taken: `create` fails the attempt, `overwrite` replaces the file and `append` adds
    /// to it.
    #[serde(default)]
    pub mode: FileMode,
    /// First writes the message's context, less sensitive properties, to `NAME.context.json`.
    #[serde(default)]
    pub context: bool,
}

impl FileTransport {
    /// A transport with every other setting at its default.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            name: Self::default_name(),
            mode: FileMode::default(),
            context: false,
        }
    }

    fn default_name() -> String {
        "%MessageID%".into()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileMode {
    #[default]
    Create,
    Overwrite,
    Append,
}

/// Sends each message as the body of a request.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpTransport {
    /// The URL: a template.
    pub url: String,
    /// The request's method.
    #[serde(default = "HttpTransport::default_method")]
    pub method: String,
    /// Further request headers. Each value is a template.
    #[serde(default)]
    pub headers: IndexMap<String, String>,
    /// The `Content-Type` header, in place of the message's own.
    pub content_type: Option<String>,
    /// What a status code means, in place of its usual meaning. `response` makes the answer a two-way port's response.
    #[serde(default, deserialize_with = "statuses")]
    pub statuses: IndexMap<u16, StatusMeaning>,
    /// How long one attempt may take.
    #[serde(default = "default_timeout")]
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub timeout: Duration,
}

impl HttpTransport {
    /// A transport with every other setting at its default.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            method: Self::default_method(),
            headers: IndexMap::new(),
            content_type: None,
            statuses: IndexMap::new(),
            timeout: default_timeout(),
        }
    }

    fn default_method() -> String {
        "POST".into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StatusMeaning {
    Response,
    Success,
    Permanent,
    Retry,
}

/// Posts to the URL, or writes the file, that each message names.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DynamicTransport {
    /// The URL prefixes and folders that messages may name. Any other address is a permanent failure.
    #[schemars(length(min = 1))]
    pub allow: Vec<String>,
    /// How long one HTTP attempt may take.
    #[serde(default = "default_timeout")]
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub timeout: Duration,
    /// What a message's relative path is relative to. Loading sets it, and makes the folders in `allow` absolute.
    #[serde(skip)]
    pub directory: PathBuf,
}

impl DynamicTransport {
    /// A transport with the default time-out.
    pub fn new(allow: Vec<String>, directory: impl Into<PathBuf>) -> Self {
        Self { allow, timeout: default_timeout(), directory: directory.into() }
    }
}

/// Runs a program for each message, with the body on standard input. Exit status 65 is a permanent failure.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandTransport {
    /// The program and its arguments. It runs without a shell, in the folder of the configuration file that names it.
    /// A program with a slash in its name is relative to that folder; any other is looked up in `PATH`.
    #[schemars(length(min = 1))]
    pub run: Vec<String>,
    /// How long one attempt may take.
    #[serde(default = "default_timeout")]
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub timeout: Duration,
    /// The working directory. Loading sets it, and makes a program with a slash in its name absolute.
    #[serde(skip)]
    pub directory: PathBuf,
}

impl CommandTransport {
    /// A transport with the default time-out.
    pub fn new(run: Vec<String>, directory: impl Into<PathBuf>) -> Self {
        Self { run, timeout: default_timeout(), directory: directory.into() }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Status(u16);

impl<'de> Deserialize<'de> for Status {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match String::deserialize(from)?.parse() {
            Ok(code @ 200..=599) => Ok(Self(code)),
            _ => Err(D::Error::custom(
                "this is not an HTTP status code\nwrite a number from 200 to 599",
            )),
        }
    }
}

fn statuses<'de, D: Deserializer<'de>>(from: D) -> Result<IndexMap<u16, StatusMeaning>, D::Error> {
    let statuses = IndexMap::<Status, StatusMeaning>::deserialize(from)?;
    Ok(statuses.into_iter().map(|(status, meaning)| (status.0, meaning)).collect())
}

fn default_timeout() -> Duration {
    Duration::from_secs(30)
}

/// An untagged enum would do, but it loses the place and the cause of an error.
fn short_or_long_command<'de, D: Deserializer<'de>>(from: D) -> Result<CommandTransport, D::Error> {
    struct Forms;

    impl<'de> Visitor<'de> for Forms {
        type Value = CommandTransport;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list such as [PROGRAM, ARG…]")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            Ok(CommandTransport::new(
                Vec::deserialize(SeqAccessDeserializer::new(list))?,
                PathBuf::new(),
            ))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            CommandTransport::deserialize(MapAccessDeserializer::new(map))
        }
    }

    from.deserialize_any(Forms)
}

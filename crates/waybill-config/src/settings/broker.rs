//! The top of the file: settings of the broker as a whole.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Application, Certificate, Orchestration, Party, ReceivePort, SendPort, SendPortGroup, Tls, User,
};
use crate::units::{DurationText, SizeText};

/// The top level of `waybill.yaml`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    /// The file that was loaded.
    #[serde(skip)]
    pub file: PathBuf,
    /// Other configuration files to merge into this one.
    pub include: Vec<PathBuf>,
    /// The folder that holds the MessageBox and `token`, the local admin's token.
    pub data: PathBuf,
    /// The IP address and port for incoming messages, pull consumers and recorded calls. Port 0 takes a free one.
    pub listen: SocketAddr,
    /// The IP address and port of the admin API. Port 0 takes a free one.
    pub admin: SocketAddr,
    /// Serves `listen` and `admin` over TLS.
    pub tls: Option<Tls>,
    /// The certificates that decrypt, sign and encrypt messages, by name.
    pub certificates: IndexMap<String, Certificate>,
    /// The partners and systems that send or fetch messages, by name.
    pub parties: IndexMap<String, Party>,
    /// The people who use the admin API, by name.
    pub users: IndexMap<String, User>,
    /// How much is kept of closed items.
    pub history: History,
    /// Intake stops while the disk of `data` has less free space than this, so that deliveries and operators can
    /// still commit.
    #[serde(deserialize_with = "SizeText::read", serialize_with = "SizeText::write")]
    #[schemars(with = "SizeText")]
    pub disk_reserve: u64,
    /// Schema files, or folders of them.
    pub schemas: Vec<PathBuf>,
    /// The namespace that each property prefix stands for. A property schema not named here takes its file's stem.
    pub prefixes: IndexMap<String, String>,
    /// The properties that this configuration promotes, by `Prefix.Name`. An undeclared one is a string.
    pub properties: IndexMap<String, Property>,
    /// Where messages come in, by name.
    pub receive_ports: IndexMap<String, ReceivePort>,
    /// Where messages go out, by name.
    pub send_ports: IndexMap<String, SendPort>,
    /// Subscriptions that several send ports share, by name.
    pub send_port_groups: IndexMap<String, SendPortGroup>,
    /// Queued applications, by name.
    pub applications: IndexMap<String, Application>,
    /// Scripts that span several messages, by name.
    pub orchestrations: IndexMap<String, Orchestration>,
    /// Limits on JavaScript.
    pub scripts: Scripts,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            file: PathBuf::new(),
            include: Vec::new(),
            data: "data".into(),
            listen: (Ipv4Addr::LOCALHOST, 8740).into(),
            admin: (Ipv4Addr::LOCALHOST, 8741).into(),
            tls: None,
            certificates: IndexMap::new(),
            parties: IndexMap::new(),
            users: IndexMap::new(),
            history: History::default(),
            disk_reserve: 256 << 20,
            schemas: Vec::new(),
            prefixes: IndexMap::new(),
            properties: IndexMap::new(),
            receive_ports: IndexMap::new(),
            send_ports: IndexMap::new(),
            send_port_groups: IndexMap::new(),
            applications: IndexMap::new(),
            orchestrations: IndexMap::new(),
            scripts: Scripts::default(),
        }
    }
}

/// The settings that a command needs to find a running broker.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeConfig {
    pub file: PathBuf,
    pub data: PathBuf,
    pub listen: SocketAddr,
    pub admin: SocketAddr,
    pub tls: Option<Tls>,
}

/// Retention of closed records, and of the bodies of messages that ever failed. Open items are never removed.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct History {
    /// How long a record is kept after it closes.
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub keep: Duration,
    /// Past this size the oldest records are removed early.
    #[serde(deserialize_with = "SizeText::read", serialize_with = "SizeText::write")]
    #[schemars(with = "SizeText")]
    pub max_size: u64,
}

impl Default for History {
    fn default() -> Self {
        Self { keep: Duration::from_hours(7 * 24), max_size: 1 << 30 }
    }
}

/// Limits on scripts. A script that passes one fails its own message.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Scripts {
    /// How long a script may run for one message.
    #[serde(deserialize_with = "DurationText::read", serialize_with = "DurationText::write")]
    #[schemars(with = "DurationText")]
    pub timeout: Duration,
    /// How much memory a script may hold.
    #[serde(deserialize_with = "SizeText::read", serialize_with = "SizeText::write")]
    #[schemars(with = "SizeText")]
    pub memory: u64,
}

impl Default for Scripts {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(5), memory: 64 << 20 }
    }
}

/// A declared context property.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Property {
    /// How values are read, and how filters compare them.
    pub r#type: PropertyType,
    /// Keeps the value out of context files, and from subscribers with `body: false`.
    pub sensitive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PropertyType {
    #[default]
    String,
    Integer,
    Decimal,
    Boolean,
    DateTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Started,
    Stopped,
}

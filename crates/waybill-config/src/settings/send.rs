//! Subscribers: send ports, their groups and queued applications.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::forms::switch;
use super::map::maps;
use super::{
    MapFile, ReceiveStep, Retry, SendStep, State, Transport, Window, default_max_size, yes,
};
use crate::units::SizeText;

/// A subscription, a queue and a destination.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendPort {
    /// Which messages the port takes, by their promoted properties. With no filter it subscribes to nothing.
    pub filter: Option<String>,
    /// The filter compares strings ignoring case.
    #[serde(default)]
    pub ignore_case: bool,
    /// Where messages go: `file`, `http`, `pull`, `command` or `dynamic`.
    pub to: Transport,
    /// Maps for outgoing messages, chosen by message type.
    #[serde(default, deserialize_with = "maps")]
    pub maps: Vec<MapFile>,
    /// In order: at most one assembler (`xml`), then `smime`. A `script` can stand anywhere.
    #[serde(default)]
    pub pipeline: Vec<SendStep>,
    /// Publishes the destination's answer as a response. It needs `http`, `command` or `dynamic`. `true` takes the
    /// defaults.
    #[serde(default, deserialize_with = "switch")]
    pub two_way: Option<SolicitResponse>,
    /// Delivers in order of publication, one at a time. It rules out `backup`. `true` takes the defaults.
    #[serde(default, deserialize_with = "switch")]
    pub ordered: Option<Ordered>,
    /// Outside this window messages wait.
    pub window: Option<Window>,
    /// From 1, the most urgent, to 10.
    #[serde(default = "SendPort::default_priority")]
    #[schemars(range(min = 1, max = 10))]
    pub priority: u8,
    /// With `false` the port gets the context alone, less sensitive properties. It then needs no certificate, and
    /// never counts as handling a failure.
    #[serde(default = "yes")]
    pub body: bool,
    /// The certificates whose decrypted messages the port may take.
    #[serde(default)]
    pub certificates: Vec<String>,
    /// The parties and users who may fetch from a `pull` port. With none, only admins may.
    #[serde(default)]
    pub allow: Vec<String>,
    /// How a failed delivery is tried again.
    #[serde(default)]
    pub retry: Retry,
    /// A second destination, used once the retries on the first are spent.
    pub backup: Option<Backup>,
    /// What follows the last retry when a delivery may have arrived, as after a time-out. Only `backup` lets it go
    /// to the backup, at the risk that both destinations get it.
    #[serde(default)]
    pub in_doubt: InDoubt,
    /// With `hold`, a destination that is down spends no retries: the port holds its messages, probes with one at a
    /// time, and speeds up gently afterwards. The signs are a refused connection, or a time-out, 502, 503 or 504 for
    /// one message after another.
    #[serde(default)]
    pub on_outage: OnOutage,
    /// Publishes a failed message as an error message, with `ErrorReport` properties, in place of suspending it.
    #[serde(default)]
    pub route_failed_messages: bool,
    /// The most deliveries in flight at once. The default is 64 for files in `create` mode, 1 for `overwrite` and
    /// `append`, 100,000 unacknowledged for `pull`, and 16 otherwise.
    #[schemars(range(min = 1))]
    pub concurrency: Option<usize>,
    /// A stopped port queues its messages and sends none. An unenlisted port does not subscribe.
    #[serde(default)]
    pub state: SendPortState,
    /// The port's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

impl SendPort {
    /// A port with every other setting at its default.
    pub fn new(to: Transport) -> Self {
        Self {
            filter: None,
            ignore_case: false,
            to,
            maps: Vec::new(),
            pipeline: Vec::new(),
            two_way: None,
            ordered: None,
            window: None,
            priority: Self::default_priority(),
            body: true,
            certificates: Vec::new(),
            allow: Vec::new(),
            retry: Retry::default(),
            backup: None,
            in_doubt: InDoubt::default(),
            on_outage: OnOutage::default(),
            route_failed_messages: false,
            concurrency: None,
            state: SendPortState::default(),
            renamed_from: None,
        }
    }

    fn default_priority() -> u8 {
        5
    }
}

/// How a two-way send port takes in its destination's answers.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SolicitResponse {
    /// The receive steps that the response passes through.
    pub pipeline: Vec<ReceiveStep>,
    /// Maps for the response, chosen by message type.
    #[serde(deserialize_with = "maps")]
    pub maps: Vec<MapFile>,
    /// The largest response accepted.
    #[serde(deserialize_with = "SizeText::read", serialize_with = "SizeText::write")]
    #[schemars(with = "SizeText")]
    pub max_size: u64,
}

impl Default for SolicitResponse {
    fn default() -> Self {
        Self { pipeline: Vec::new(), maps: Vec::new(), max_size: default_max_size() }
    }
}

/// Later messages wait while an earlier one is sent or retried.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Ordered {
    /// A property: order is kept among messages that share its value. With no key it is kept across the port.
    pub key: Option<String>,
    /// When a message fails for good, `stop` holds back those behind it and `continue` leaves a gap.
    pub on_failure: OrderFailure,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderFailure {
    #[default]
    Stop,
    Continue,
}

/// A subscription whose messages go to each of several send ports.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendPortGroup {
    /// Which messages the group takes, by their promoted properties. With no filter it subscribes to nothing.
    pub filter: Option<String>,
    /// The filter compares strings ignoring case.
    #[serde(default)]
    pub ignore_case: bool,
    /// The send ports, none of them dynamic or two-way.
    pub members: Vec<String>,
    /// A stopped group queues its messages and sends none. An unenlisted group does not subscribe.
    #[serde(default)]
    pub state: SendPortState,
    /// The group's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

/// A send port's second destination.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Backup {
    /// Where messages go: `file`, `http` or `command`.
    pub to: Transport,
    /// The backup's own retries.
    #[serde(default)]
    pub retry: Retry,
    /// Outside this window messages wait for the backup.
    pub window: Option<Window>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InDoubt {
    #[default]
    Suspend,
    Backup,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnOutage {
    #[default]
    Retry,
    Hold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SendPortState {
    #[default]
    Started,
    Stopped,
    Unenlisted,
}

/// Components whose calls are recorded now and played later. An application `Bank` has the queues `Bank`, one
/// `Bank_N` for each rung of its retry ladder, and `Bank_DeadQueue`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Application {
    /// The ladder that a failing message climbs before it is dead.
    pub retry: Retry,
    /// The application's components, by name.
    pub components: IndexMap<String, Component>,
    /// The parties and users who may record calls in another `caller`'s name.
    pub trusted: Vec<String>,
    /// The most messages played at once. The default is 256 where every component is a script, and 16 otherwise.
    /// Each pulled component has this limit to itself, and by default 100,000.
    #[schemars(range(min = 1))]
    pub concurrency: Option<usize>,
    /// A stopped application records calls and plays none.
    pub state: State,
    /// The application's former name, whose open items it takes over.
    pub renamed_from: Option<String>,
}

/// Something that recorded calls are played on.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Component {
    /// What plays the calls: `script`, `http`, `pull` or `command`.
    pub to: Transport,
    /// What gets a message's last chance before the dead queue: `script`, `http`, `pull` or `command`.
    pub exception_class: Option<Transport>,
    /// The parties and users who may record calls. With none, only admins may.
    #[serde(default)]
    pub allow: Vec<String>,
}

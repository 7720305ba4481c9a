//! Subscribers: send ports and queued applications.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Retry, State, Transport};

/// A subscription, a queue and a destination.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendPort {
    /// Which messages the port takes, by their promoted properties. With no filter it subscribes to nothing.
    pub filter: Option<String>,
    /// The filter compares strings ignoring case.
    #[serde(default)]
    pub ignore_case: bool,
    /// Where messages go: `file`, `http`, `pull` or `command`.
    pub to: Transport,
    /// How a failed delivery is tried again.
    #[serde(default)]
    pub retry: Retry,
    /// A second destination, used once the retries on the first are spent.
    pub backup: Option<Backup>,
    /// What follows the last retry when a delivery may have arrived, as after a time-out. Only `backup` lets it go
    /// to the backup, at the risk that both destinations get it.
    #[serde(default)]
    pub in_doubt: InDoubt,
    /// Publishes a failed message as an error message, with `ErrorReport` properties, in place of suspending it.
    #[serde(default)]
    pub route_failed_messages: bool,
    /// The most deliveries in flight at once. The default depends on the transport.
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
            retry: Retry::default(),
            backup: None,
            in_doubt: InDoubt::default(),
            route_failed_messages: false,
            concurrency: None,
            state: SendPortState::default(),
            renamed_from: None,
        }
    }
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
    /// The most messages played at once. The default depends on the transports.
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
}

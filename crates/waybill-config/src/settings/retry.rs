//! The retry ladder, whose defaults differ between ports and applications.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::units::DurationText;

/// A delivery gets `first_tries` attempts back to back, then `tries` attempts on each rung, waiting that rung's delay
/// before each.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Retry {
    /// Attempts made back to back, before any delay. The default is 1 on a port and 3 in an application.
    #[schemars(range(min = 1))]
    pub first_tries: Option<u32>,
    /// Attempts on each rung.
    #[schemars(range(min = 1))]
    pub tries: u32,
    /// The delay of each rung; `[]` means no rungs. The default is `[5m]` on a port and `[1m, 2m, 4m, 8m, 16m]` in an
    /// application.
    #[serde(deserialize_with = "DurationText::read_list")]
    #[schemars(with = "Option<Vec<DurationText>>")]
    pub delays: Option<Vec<Duration>>,
    /// Applications only: the numbers of the retry queues, ascending. Delays go by position, so with `[0, 4]` the
    /// queue `Bank_4` waits the second delay. The default is one queue for each delay.
    pub queues: Option<Vec<u8>>,
}

impl Default for Retry {
    fn default() -> Self {
        Self { first_tries: None, tries: 3, delays: None, queues: None }
    }
}

/// A [`Retry`] with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedRetry {
    pub first_tries: u32,
    pub tries: u32,
    /// One for each rung.
    pub delays: Vec<Duration>,
    /// In an application, the queue number of each rung. Empty on a port.
    pub queues: Vec<u8>,
}

impl Retry {
    /// The ladder of a send port or of its backup.
    pub fn for_port(&self) -> ResolvedRetry {
        ResolvedRetry {
            first_tries: self.first_tries.unwrap_or(1),
            tries: self.tries,
            delays: self.delays.clone().unwrap_or_else(|| vec![Duration::from_mins(5)]),
            queues: Vec::new(),
        }
    }

    /// The ladder of an application. Delays beyond the last queue are dropped.
    pub fn for_application(&self) -> ResolvedRetry {
        let mut delays =
            self.delays.clone().unwrap_or_else(|| [1, 2, 4, 8, 16].map(Duration::from_mins).into());
        let queues =
            self.queues.clone().unwrap_or_else(|| (0..=u8::MAX).take(delays.len()).collect());
        delays.truncate(queues.len());
        ResolvedRetry {
            first_tries: self.first_tries.unwrap_or(3),
            tries: self.tries,
            delays,
            queues,
        }
    }
}

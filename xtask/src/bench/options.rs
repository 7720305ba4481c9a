//! The command line.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Options {
    /// The rows to measure [default: all]
    #[arg(value_name = "ROW")]
    pub(super) rows: Vec<Row>,
    /// Measure these systems alone
    #[arg(long, value_delimiter = ',', value_name = "SYSTEM")]
    only: Vec<System>,
    /// Seconds measured in each run, after one of warm-up
    #[arg(long, default_value = "5")]
    pub(super) seconds: NonZeroU64,
    /// Runs to take the median of
    #[arg(long, default_value = "3")]
    pub(super) runs: NonZeroUsize,
    /// Messages in flight in the rows that vary it [default: each row's own]
    #[arg(long, value_delimiter = ',', value_name = "N")]
    in_flight: Vec<NonZeroU64>,
    /// Publishing connections; RabbitMQ always has one [default: each system's own]
    #[arg(long, value_name = "N")]
    publishers: Option<NonZeroU64>,
    /// Consuming connections a queue; RabbitMQ always has one [default: each system's own]
    #[arg(long, value_name = "N")]
    consumers: Option<NonZeroU64>,
    /// Most messages published in one request [default: each system's own]
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroU64>,
    /// The size of the interchange in the large row
    #[arg(long, value_name = "MIB", default_value = "1024")]
    pub(super) size: NonZeroU64,
    /// Messages suspended in parked
    #[arg(long, value_name = "N", default_value = "1000000")]
    pub(super) parked: NonZeroU64,
    /// Measure this `waybill` instead of building one
    #[arg(long, value_name = "PATH")]
    pub(super) binary: Option<PathBuf>,
    /// Where every system keeps its data: on a real disk, and open to the `postgres` user
    #[arg(long, value_name = "DIR", default_value = "/var/tmp")]
    pub(super) data: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Row {
    /// Publish, deliver and acknowledge, beside RabbitMQ, Redis and PostgreSQL
    EndToEnd,
    /// Every message fails for good and its error message is consumed
    Storm,
    /// Memory and recovery with a million messages queued
    Backlog,
    /// Listing, searching and resuming suspended messages, and live traffic beside them
    Parked,
    /// Recorded calls played by a script that writes state
    Script,
    /// Instances that receive and send, and memory with a million waiting
    Orchestration,
    /// CPU a message with 10 and with 10,000 subscriptions
    Subscriptions,
    /// From one folder to another
    Files,
    /// Parse, validate, promote and route
    Xml,
    /// One interchange of `--size`, as an XML envelope, a flat file and CSV
    Large,
    /// A request goes to a destination, and its response back to the caller
    TwoWay,
    /// Delivery in order for each of 1,000 keys, beside the same with no order
    Ordered,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "lower")]
pub(super) enum System {
    Waybill,
    RabbitMq,
    Redis,
    PostgreSql,
    FileLoop,
    Xmllint,
}

/// How a system's clients are laid out.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub publishers: u64,
    pub consumers: u64,
    pub batch: u64,
}

impl Options {
    pub(super) fn includes(&self, system: System) -> bool {
        self.only.is_empty() || self.only.contains(&system)
    }

    pub(super) fn in_flight_or(&self, default: &[u64]) -> Vec<u64> {
        match self.in_flight.as_slice() {
            [] => default.to_vec(),
            chosen => chosen.iter().map(|count| count.get()).collect(),
        }
    }

    pub(super) fn pattern_or(&self, default: Pattern) -> Pattern {
        Pattern {
            publishers: self.publishers.map_or(default.publishers, NonZeroU64::get),
            consumers: self.consumers.map_or(default.consumers, NonZeroU64::get),
            batch: self.batch.map_or(default.batch, NonZeroU64::get),
        }
    }
}

//! `start`, `stop`, `enlist` and `unenlist`.

use anyhow::Result;
use clap::Args;
use waybill_engine::Position;
use waybill_server::api::{SwitchRequest, Switched};

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, say};

#[derive(Args)]
pub struct Switch {
    /// A port, an application, or a location as PORT/LOCATION
    name: String,
}

impl Switch {
    pub fn run(self, verb: &str, options: &Options) -> Result<()> {
        let switched: Switched =
            Client::find(options)?.post(&[verb], &SwitchRequest { name: self.name })?;
        let name = &switched.name;
        let start = options.command(&format!("start {}", output::quoted(name)));
        match switched.state {
            _ if options.json => output::json(&switched),
            Position::Started => say(format_args!("{name} is started.")),
            Position::Stopped => say(format_args!("{name} is stopped until: {start}")),
            Position::Unenlisted => {
                say(format_args!("{name} is unenlisted, and gets no new messages until: {start}"))
            }
        }
    }
}

//! The commands, one file to a command or a close family.

mod check;
mod run;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Options;

#[derive(Subcommand)]
pub enum Command {
    /// Load the configuration, its schemas and its scripts, and report their faults
    Check,
    /// Run the broker
    Run,
    /// Apply a changed configuration
    Reload,
    /// Drain and stop the broker
    Shutdown,
    /// Print the JSON Schema of the configuration
    Schema,
}

impl Command {
    pub fn run(self, options: &Options) -> Result<()> {
        match self {
            Command::Check => check::check(options),
            Command::Run => run::run(options),
            Command::Reload => run::reload(options),
            Command::Shutdown => run::shutdown(options),
            Command::Schema => check::schema(),
        }
    }
}

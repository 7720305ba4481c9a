//! The command line: the options that every command takes, and how a command's end becomes an exit status.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, CommandFactory, Parser};
use clap_complete::Shell;
use reqwest::Url;
use waybill_config::Problems;

use crate::commands::Command;
use crate::output::{note, quoted, say};

pub const DEFAULT_CONFIG: &str = "waybill.yaml";

/// A durable integration broker built around what happens when a message fails
#[derive(Parser)]
#[command(
    name = "waybill",
    version,
    after_help = "New here? Try `waybill demo`, then `waybill init`."
)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options of every command")]
pub struct Options {
    /// The configuration file
    #[arg(short, long, global = true, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    /// The broker's admin address, with its token in WAYBILL_TOKEN
    #[arg(long, global = true, value_parser = admin_url)]
    pub url: Option<Url>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

/// A fault in what was typed, which exits 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl Options {
    pub fn for_config(config: PathBuf) -> Self {
        Options { config, url: None, json: false }
    }

    pub fn config(&self) -> &Path {
        &self.config
    }

    /// The configuration file, with advice for a newcomer who has none.
    pub fn existing_config(&self) -> Result<&Path> {
        ensure!(
            self.config.try_exists().unwrap_or(true),
            "there is no {}. Name a configuration with -c FILE, or write one with `waybill init`",
            self.config.display()
        );
        Ok(&self.config)
    }

    /// A command to suggest, aimed at the same broker.
    pub fn command(&self, words: &str) -> String {
        match &self.url {
            Some(url) => format!("waybill {words} --url {}", url.origin().ascii_serialization()),
            None if self.config == Path::new(DEFAULT_CONFIG) => format!("waybill {words}"),
            None => format!("waybill {words} -c {}", quoted(&self.config)),
        }
    }
}

fn admin_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it as http://HOST:PORT")
}

pub fn completions(shell: Shell) -> Result<()> {
    // Written straight to standard output, a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "waybill", &mut script);
    say(String::from_utf8(script)?.trim_end())
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let Cli { options, command } = Cli::parse();
    let Err(error) = command.run(&options) else { return ExitCode::SUCCESS };
    match error.downcast_ref::<Problems>() {
        Some(report) => note(report),
        None => note(format_args!("error: {error:#}")),
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commands_are_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn common_options_stand_before_or_after_the_command() {
        for line in
            ["waybill -c a.yaml --json call A.B m -5", "waybill call A.B m -5 --json -c a.yaml"]
        {
            let options = Cli::parse_from(line.split(' ')).options;
            assert!(options.json);
            assert_eq!(options.command("status"), "waybill status -c a.yaml");
        }
    }
}

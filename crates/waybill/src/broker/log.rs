//! The broker's log, on standard error.

use std::env;
use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::ValueEnum;
use tracing::level_filters::LevelFilter;

use crate::cli::Usage;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    /// One object on each line
    Json,
}

pub fn start(default: LevelFilter, format: LogFormat) -> Result<()> {
    let level = match env::var("WAYBILL_LOG") {
        Ok(level) if !level.is_empty() => level.parse().map_err(|_| {
            Usage("WAYBILL_LOG must be off, error, warn, info, debug or trace".into())
        })?,
        _ => default,
    };
    let log = tracing_subscriber::fmt().with_max_level(level).with_target(false);
    // Reporting that standard error is closed, on standard error, would panic.
    let log = log.log_internal_errors(false).with_writer(io::stderr);
    match format {
        LogFormat::Json => log.json().flatten_event(true).init(),
        LogFormat::Text => {
            log.with_ansi(io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none()).init();
        }
    }
    Ok(())
}

//! What a broker needs of the process that it has to itself: a log, and the signals.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{io, thread};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::Signals;
use tracing::level_filters::LevelFilter;
use waybill_engine::SystemClock;

use super::Broker;
use super::log::{self, LogFormat};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Service(LogFormat),
    /// It tells of its failures itself, so it logs none, and it ends when its terminal closes.
    Demo,
}

/// Starts a broker that logs to standard error and obeys signals.
pub fn start(file: &Path, purpose: Purpose) -> Result<Broker> {
    let is_service = purpose != Purpose::Demo;
    match purpose {
        Purpose::Service(format) => log::start(LevelFilter::INFO, format)?,
        Purpose::Demo => log::start(LevelFilter::ERROR, LogFormat::Text)?,
    }
    // Caught first, so that a signal during the start waits for it.
    let mut signals = catch_signals().context("cannot catch signals")?;
    let broker = Broker::start(file, Arc::new(SystemClock::default()))?;
    broker.hold_admin_port()?;
    // Weak, since this thread outlives the broker and must not keep its store open.
    let control = Arc::downgrade(&broker.control());
    thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in &mut signals {
            match control.upgrade() {
                Some(control) if signal == SIGHUP && is_service => drop(control.reload()),
                Some(control) => control.shutdown(),
                None => return,
            }
        }
    })?;
    Ok(broker)
}

/// A second SIGTERM or SIGINT ends the process at once, which loses nothing that was acknowledged.
fn catch_signals() -> io::Result<Signals> {
    let stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        flag::register_conditional_shutdown(signal, 1, stopping.clone())?;
        flag::register(signal, stopping.clone())?;
    }
    Signals::new([SIGHUP, SIGTERM, SIGINT])
}

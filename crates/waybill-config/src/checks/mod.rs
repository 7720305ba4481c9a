//! The rules that types alone cannot express, as far as they need no other crate.

mod access;
mod names;
mod pipeline;
mod receive;
mod send;
mod subscribers;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::{Config, Problem, Sources, Window};

pub(crate) fn check(config: &Config, sources: &Sources) -> Vec<Problem> {
    let mut checker = Checker { config, sources, problems: Vec::new() };
    checker.broker();
    checker.names();
    checker.identities();
    checker.receive_ports();
    checker.send_ports();
    checker.groups();
    checker.applications();
    checker.orchestrations();
    checker.problems
}

struct Checker<'a> {
    config: &'a Config,
    sources: &'a Sources,
    problems: Vec<Problem>,
}

impl Checker<'_> {
    /// Reports the setting that `keys` lead to from `owner`.
    fn refuse(
        &mut self,
        owner: &[&str],
        keys: &[&str],
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.problems.push(Problem::error(message).help(help).at(keys).under(owner));
    }

    fn above_zero(&mut self, is_zero: bool, owner: &[&str], keys: &[&str]) {
        if is_zero {
            let key = keys.last().unwrap_or(&"it");
            self.refuse(
                owner,
                keys,
                format!("`{key}` cannot be 0"),
                "raise it, or leave it out to take the default",
            );
        }
    }

    fn window(&mut self, window: Option<&Window>, owner: &[&str]) {
        let Some(window) = window else { return };
        if window.days.is_empty() {
            let help = "list some days, or leave `days` out for all of them";
            self.refuse(owner, &["window", "days"], "a window needs at least one day", help);
        }
        let start = self.sources.root.nearest(&[owner, &["window", "start_date"]].concat());
        if window.stop_date.is_some() && window.stop_date < window.start_date && !start.is_unset() {
            let message = "`stop_date` is before `start_date`";
            self.refuse(owner, &["window", "stop_date"], message, "swap them");
        }
    }

    fn broker(&mut self) {
        let Config { listen, admin, scripts, .. } = self.config;
        if overlap(*listen, *admin) {
            let written = if *admin == Config::default().admin { "listen" } else { "admin" };
            self.refuse(
                &[],
                &[written],
                "`listen` and `admin` are the same address",
                "give each its own port",
            );
        }
        self.above_zero(scripts.timeout.is_zero(), &["scripts"], &["timeout"]);
        self.above_zero(scripts.memory == 0, &["scripts"], &["memory"]);
    }
}

fn overlap(a: SocketAddr, b: SocketAddr) -> bool {
    let covers =
        |a: SocketAddr, b: SocketAddr| a.ip().is_unspecified() && a.is_ipv4() == b.is_ipv4();
    a.port() != 0 && a.port() == b.port() && (a.ip() == b.ip() || covers(a, b) || covers(b, a))
}

/// Sees through links and `..` where the folder already exists.
fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.into())
}

//! The rules that types alone cannot express, as far as they need no other crate.

mod names;
mod receive;
mod send;

use std::net::SocketAddr;

use crate::{Config, Problem, Sources};

pub(crate) fn check(config: &Config, sources: &Sources) -> Vec<Problem> {
    let mut checker = Checker { config, sources, problems: Vec::new() };
    checker.broker();
    checker.names();
    checker.receive_ports();
    checker.send_ports();
    checker.applications();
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

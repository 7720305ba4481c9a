//! Rules for send ports and applications.

use super::Checker;
use crate::{InDoubt, Retry, Transport};

const MAX_DELAYS: usize = 256;
const MAX_CONCURRENCY: usize = 65_536;

impl Checker<'_> {
    pub(super) fn send_ports(&mut self) {
        for (name, port) in &self.config.send_ports {
            let at = ["send_ports", name];
            self.concurrency(port.concurrency, &at);
            self.port_destination(&port.to, &port.retry, &at);
            if let Some(backup) = &port.backup {
                self.port_destination(&backup.to, &backup.retry, &["send_ports", name, "backup"]);
                if backup.to == Transport::Pull {
                    let help = "use `file`, `http` or `command`";
                    self.refuse(&at, &["backup", "to", "pull"], "`pull` cannot be a backup", help);
                }
            } else if port.in_doubt == InDoubt::Backup {
                self.refuse(
                    &at,
                    &["in_doubt"],
                    "this port has no backup",
                    "add `backup`, or remove `in_doubt`",
                );
            }
        }
    }

    pub(super) fn applications(&mut self) {
        for (application_name, application) in &self.config.applications {
            let at = ["applications", application_name];
            self.concurrency(application.concurrency, &at);
            self.retry(&application.retry, &at);
            self.retry_queues(&application.retry, &at);
            for (name, component) in &application.components {
                for (key, transport) in [
                    ("to", Some(&component.to)),
                    ("exception_class", component.exception_class.as_ref()),
                ] {
                    let Some(transport) = transport else { continue };
                    let at = ["applications", application_name, "components", name, key];
                    self.transport(transport, &at);
                    if matches!(transport, Transport::File(_)) {
                        let help = "use `script`, `http`, `command` or `pull`";
                        self.refuse(&at, &["file"], "calls cannot be played on a file", help);
                    }
                }
            }
        }
    }

    fn port_destination(&mut self, to: &Transport, retry: &Retry, at: &[&str]) {
        self.transport(to, &[at, &["to"]].concat());
        if matches!(to, Transport::Script(_)) {
            let help = "use `file`, `http`, `command` or `pull`; a script belongs to an application's component";
            self.refuse(at, &["to", "script"], "a send port cannot deliver to a script", help);
        }
        self.retry(retry, at);
        if retry.queues.is_some() {
            self.refuse(
                at,
                &["retry", "queues"],
                "only an application has retry queues",
                "remove `queues`",
            );
        }
    }

    fn transport(&mut self, transport: &Transport, at: &[&str]) {
        match transport {
            Transport::Http(http) => {
                self.above_zero(http.timeout.is_zero(), at, &["http", "timeout"])
            }
            Transport::Command(command) => {
                self.above_zero(command.timeout.is_zero(), at, &["command", "timeout"]);
                if command.run.first().is_none_or(String::is_empty) {
                    self.refuse(
                        at,
                        &["command", "run"],
                        "this command names no program",
                        "write [PROGRAM, ARG…]",
                    );
                }
            }
            Transport::Dynamic(_) | Transport::File(_) | Transport::Pull | Transport::Script(_) => {
            }
        }
    }

    fn concurrency(&mut self, concurrency: Option<usize>, at: &[&str]) {
        self.above_zero(concurrency == Some(0), at, &["concurrency"]);
        if concurrency > Some(MAX_CONCURRENCY) {
            self.refuse(
                at,
                &["concurrency"],
                format!("`concurrency` is at most {MAX_CONCURRENCY}"),
                "lower it",
            );
        }
    }

    fn retry(&mut self, retry: &Retry, at: &[&str]) {
        self.above_zero(retry.first_tries == Some(0), at, &["retry", "first_tries"]);
        if retry.tries == 0 {
            self.refuse(
                at,
                &["retry", "tries"],
                "`tries` cannot be 0",
                "for no retries, write `delays: []`",
            );
        }
        if retry.delays.as_ref().is_some_and(|delays| delays.len() > MAX_DELAYS) {
            let message = format!("a ladder has at most {MAX_DELAYS} delays");
            self.refuse(at, &["retry", "delays"], message, "use fewer delays and more `tries`");
        }
    }

    fn retry_queues(&mut self, retry: &Retry, at: &[&str]) {
        let ladder = retry.for_application();
        if let Some(index) = ladder.queues.windows(2).position(|pair| pair[0] >= pair[1]) {
            let keys = ["retry", "queues", &(index + 1).to_string()];
            self.refuse(
                at,
                &keys,
                "`queues` must ascend",
                "list each number once, in order, such as [0, 2, 4]",
            );
        } else if ladder.queues.len() > ladder.delays.len() {
            let message = format!(
                "there are more queues ({}) than delays ({})",
                ladder.queues.len(),
                ladder.delays.len()
            );
            self.refuse(at, &["retry", "queues"], message, "give each queue a delay in `delays`");
        }
    }
}

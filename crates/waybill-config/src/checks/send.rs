//! Rules for send ports and applications.

use std::path::Path;

use super::{Checker, real};
use crate::{DynamicTransport, InDoubt, OnOutage, Retry, SendPort, StatusMeaning, Transport};

const MAX_DELAYS: usize = 256;
const MAX_CONCURRENCY: usize = 65_536;

impl Checker<'_> {
    pub(super) fn send_ports(&mut self) {
        for (name, port) in &self.config.send_ports {
            let at = ["send_ports", name];
            self.concurrency(port.concurrency, &at);
            self.port_destination(port, &port.to, &port.retry, &at);
            self.backup(port, name);
            self.outage(port, name);
            self.window(port.window.as_ref(), &at);
            self.send_pipeline(&port.pipeline, &at);
            self.grants(&port.certificates, &at);
            if let Some(two_way) = &port.two_way {
                let at = ["send_ports", name, "two_way"];
                self.above_zero(two_way.max_size == 0, &at, &["max_size"]);
                self.receive_pipeline(&two_way.pipeline, &at);
            }
            if port.to == Transport::Pull {
                self.callers(&port.allow, &at, "allow");
            } else if !port.allow.is_empty() {
                self.refuse(&at, &["allow"], "only a `pull` port takes `allow`", "remove it");
            }
            if !(1..=10).contains(&port.priority) {
                self.refuse(
                    &at,
                    &["priority"],
                    "priorities run from 1 to 10",
                    "write 1 for the most urgent",
                );
            }
        }
    }

    fn outage(&mut self, port: &SendPort, name: &str) {
        if port.on_outage == OnOutage::Hold
            && matches!(port.to, Transport::Pull | Transport::Dynamic(_))
        {
            let why = "this port has no one destination that could be down";
            self.refuse(&["send_ports", name], &["on_outage"], why, "remove `on_outage`");
        }
    }

    fn backup(&mut self, port: &SendPort, name: &str) {
        let Some(backup) = &port.backup else {
            if port.in_doubt == InDoubt::Backup {
                let help = "add `backup`, or remove `in_doubt`";
                self.refuse(&["send_ports", name], &["in_doubt"], "this port has no backup", help);
            }
            return;
        };
        let at = ["send_ports", name, "backup"];
        self.port_destination(port, &backup.to, &backup.retry, &at);
        self.window(backup.window.as_ref(), &at);
        if matches!(backup.to, Transport::Pull | Transport::Dynamic(_)) {
            let (key, help) = (backup.to.key(), "use `file`, `http` or `command`");
            self.refuse(&at, &["to", key], format!("`{key}` cannot be a backup"), help);
        }
        if port.ordered.is_some() {
            self.refuse(
                &at,
                &[],
                "an ordered port cannot have a backup",
                "remove `backup` or `ordered`",
            );
        } else if matches!(port.to, Transport::Dynamic(_)) {
            self.refuse(&at, &[], "a dynamic port cannot have a backup", "remove `backup`");
        }
    }

    pub(super) fn applications(&mut self) {
        for (application_name, application) in &self.config.applications {
            let at = ["applications", application_name];
            self.concurrency(application.concurrency, &at);
            self.retry(&application.retry, &at);
            self.retry_queues(&application.retry, &at);
            self.callers(&application.trusted, &at, "trusted");
            for (name, component) in &application.components {
                let at = ["applications", application_name, "components", name];
                self.callers(&component.allow, &at, "allow");
                for (key, transport) in [
                    ("to", Some(&component.to)),
                    ("exception_class", component.exception_class.as_ref()),
                ] {
                    let Some(transport) = transport else { continue };
                    let at = [&at[..], &[key]].concat();
                    self.transport(transport, false, &at);
                    if matches!(transport, Transport::File(_) | Transport::Dynamic(_)) {
                        let help = "use `script`, `http`, `command` or `pull`";
                        let message = format!("calls cannot be played on `{}`", transport.key());
                        self.refuse(&at, &[transport.key()], message, help);
                    }
                }
            }
        }
    }

    fn port_destination(&mut self, port: &SendPort, to: &Transport, retry: &Retry, at: &[&str]) {
        self.transport(to, port.two_way.is_some(), &[at, &["to"]].concat());
        if matches!(to, Transport::Script(_)) {
            let help = "use `file`, `http`, `command` or `pull`; a script belongs to an application's component";
            self.refuse(at, &["to", "script"], "a send port cannot deliver to a script", help);
        } else if port.two_way.is_some() && matches!(to, Transport::File(_) | Transport::Pull) {
            let help = "use `http` or `command`, or remove `two_way`";
            self.refuse(at, &["to"], format!("`{}` gives no answer", to.key()), help);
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

    fn transport(&mut self, transport: &Transport, two_way: bool, at: &[&str]) {
        match transport {
            Transport::Http(http) => {
                self.above_zero(http.timeout.is_zero(), at, &["http", "timeout"]);
                for (status, meaning) in &http.statuses {
                    if *meaning == StatusMeaning::Response && !two_way {
                        let keys = ["http", "statuses", &status.to_string()];
                        let help = "write `success`, or add `two_way` to a send port";
                        self.refuse(at, &keys, "nothing here takes a response", help);
                    }
                }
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
            Transport::Dynamic(dynamic) => self.dynamic(dynamic, &[at, &["dynamic"]].concat()),
            Transport::File(_) | Transport::Pull | Transport::Script(_) => {}
        }
    }

    fn dynamic(&mut self, dynamic: &DynamicTransport, at: &[&str]) {
        self.above_zero(dynamic.timeout.is_zero(), at, &["timeout"]);
        if dynamic.allow.is_empty() {
            let help = "list the URL prefixes and folders that messages may name";
            self.refuse(at, &["allow"], "this port can deliver nowhere", help);
        }
        let data = real(&self.config.data);
        for (index, entry) in dynamic.allow.iter().enumerate() {
            if data.starts_with(real(Path::new(entry))) {
                let message = "messages could write among Waybill's own files";
                self.refuse(
                    at,
                    &["allow", &index.to_string()],
                    message,
                    "name a folder that does not hold `data`",
                );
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

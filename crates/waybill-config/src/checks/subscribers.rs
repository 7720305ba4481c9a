//! Rules for send port groups and orchestrations.

use std::collections::HashSet;

use super::Checker;
use crate::Transport;

const MAX_CORRELATED: usize = 3;

impl Checker<'_> {
    pub(super) fn groups(&mut self) {
        let ports = &self.config.send_ports;
        for (name, group) in &self.config.send_port_groups {
            let at = ["send_port_groups", name];
            self.distinct(&group.members, &at, "members");
            for (index, member) in group.members.iter().enumerate() {
                let keys = ["members", &index.to_string()];
                let kind = match ports.get(member) {
                    Some(port) if port.two_way.is_some() => "two-way",
                    Some(port) if matches!(port.to, Transport::Dynamic(_)) => "dynamic",
                    Some(_) => continue,
                    None => {
                        self.unknown(
                            "send port",
                            member,
                            ports.keys().map(String::as_str),
                            &at,
                            &keys,
                        );
                        continue;
                    }
                };
                let message = format!("a {kind} port cannot be in a group");
                self.refuse(&at, &keys, message, "give the port a filter of its own");
            }
        }
    }

    pub(super) fn orchestrations(&mut self) {
        for (name, orchestration) in &self.config.orchestrations {
            let at = ["orchestrations", name];
            self.grants(&orchestration.certificates, &at);
            self.distinct(&orchestration.correlate, &at, "correlate");
            if orchestration.correlate.len() > MAX_CORRELATED {
                let message = format!("`correlate` takes at most {MAX_CORRELATED} properties");
                self.refuse(&at, &["correlate"], message, "keep those that tell instances apart");
            }
        }
    }

    fn distinct(&mut self, names: &[String], owner: &[&str], key: &str) {
        let mut seen = HashSet::new();
        for (index, name) in names.iter().enumerate() {
            if !seen.insert(name) {
                let message = format!("`{}` is listed twice", name.escape_debug());
                self.refuse(owner, &[key, &index.to_string()], message, "remove one");
            }
        }
    }
}

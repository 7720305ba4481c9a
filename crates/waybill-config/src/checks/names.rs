//! Names are typed in commands and URLs, so each must be plain and mean one thing.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Checker;

const MAX_NAME_LENGTH: usize = 256;

impl Checker<'_> {
    pub(super) fn names(&mut self) {
        let config = self.config;
        self.section(&["receive_ports"], &config.receive_ports, &['/'], |port| {
            port.renamed_from.as_ref()
        });
        self.section(&["send_ports"], &config.send_ports, &['/'], |port| {
            port.renamed_from.as_ref()
        });
        self.section(&["applications"], &config.applications, &['/', '.'], |each| {
            each.renamed_from.as_ref()
        });
        self.section(&["send_port_groups"], &config.send_port_groups, &['/'], |each| {
            each.renamed_from.as_ref()
        });
        self.section(&["orchestrations"], &config.orchestrations, &['/'], |each| {
            each.renamed_from.as_ref()
        });
        self.section(&["certificates"], &config.certificates, &[], |_| None);
        self.section(&["parties"], &config.parties, &[], |_| None);
        self.section(&["users"], &config.users, &[], |_| None);
        for (name, port) in &config.receive_ports {
            let at = ["receive_ports", name, "locations"];
            self.section(&at, &port.locations, &['/'], |location| location.renamed_from.as_ref());
        }
        for (name, application) in &config.applications {
            self.section(
                &["applications", name, "components"],
                &application.components,
                &['/', '.'],
                |_| None,
            );
        }
        self.queue_names();
    }

    fn section<T>(
        &mut self,
        at: &[&str],
        entries: &IndexMap<String, T>,
        barred: &[char],
        renamed_from: impl Fn(&T) -> Option<&String>,
    ) {
        let mut heirs = HashMap::new();
        for (name, entry) in entries {
            if let Some(fault) = fault_in_name(name, barred) {
                self.refuse(
                    at,
                    &[name],
                    format!("a name cannot {fault}"),
                    "use letters, digits, `-` and `_`",
                );
            }
            let Some(former) = renamed_from(entry) else { continue };
            if entries.contains_key(former) {
                let help = "remove `renamed_from`, or the entry that has the former name";
                self.refuse(at, &[name, "renamed_from"], format!("`{former}` still exists"), help);
            } else if let Some(heir) = heirs.insert(former, name) {
                let message = format!("`{heir}` is also renamed from `{former}`");
                self.refuse(
                    at,
                    &[name, "renamed_from"],
                    message,
                    "keep `renamed_from` on the one that takes its items",
                );
            }
        }
    }

    fn queue_names(&mut self) {
        let config = self.config;
        let receive =
            config.receive_ports.keys().map(|name| (name.clone(), ["receive_ports", name]));
        let send = config.send_ports.keys().map(|name| (name.clone(), ["send_ports", name]));
        let groups =
            config.send_port_groups.keys().map(|name| (name.clone(), ["send_port_groups", name]));
        let orchestrations =
            config.orchestrations.keys().map(|name| (name.clone(), ["orchestrations", name]));
        let applications = config.applications.iter().flat_map(|(name, application)| {
            let mut rungs = application.retry.for_application().queues;
            rungs.sort_unstable();
            rungs.dedup();
            let rungs = rungs.into_iter().map(move |number| format!("{name}_{number}"));
            let queues = [name.clone(), format!("{name}_DeadQueue")].into_iter().chain(rungs);
            queues.map(move |queue| (queue, ["applications", name]))
        });
        let mut owners = HashMap::new();
        for (queue, at) in
            applications.chain(receive).chain(send).chain(groups).chain(orchestrations)
        {
            if let Some(first) = owners.insert(queue.clone(), at) {
                let message = format!(
                    "the name `{queue}` is taken by `{}`, at {}",
                    first.join("."),
                    self.sources.describe(&first)
                );
                let help = "rename one: ports, groups, orchestrations, applications and an application's queues share one set of names";
                self.refuse(&at, &[], message, help);
            }
        }
    }
}

fn fault_in_name(name: &str, barred: &[char]) -> Option<String> {
    if name.trim().is_empty() {
        Some("be empty".into())
    } else if name.chars().count() > MAX_NAME_LENGTH {
        Some(format!("be longer than {MAX_NAME_LENGTH} characters"))
    } else if name == "." || name == ".." {
        Some("be `.` or `..`".into())
    } else {
        name.chars()
            .find(|c| c.is_control() || barred.contains(c))
            .map(|c| format!("hold `{}`", c.escape_debug()))
    }
}

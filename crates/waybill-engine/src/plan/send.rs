use std::sync::Arc;

use smol_str::SmolStr;
use waybill_config::{self as settings, InDoubt, Problem};
use waybill_core::error_report::Site;
use waybill_core::recovery::{Ending, Policy};
use waybill_core::{Filter, Leg, QueueId};

use super::build::{Builder, DEFAULT_CONCURRENCY, ladder};
use super::{Owner, Pace, Queue, Target};

pub(crate) struct SendPort {
    name: SmolStr,
    pub policy: Policy,
    primary: Transport,
    backup: Option<Transport>,
}

struct Transport {
    queue: QueueId,
    target: Target,
    address: String,
    adapter: &'static str,
}

impl SendPort {
    fn transport(&self, leg: Leg) -> &Transport {
        self.backup.as_ref().filter(|_| leg == Leg::Backup).unwrap_or(&self.primary)
    }

    pub fn target(&self, leg: Leg) -> &Target {
        &self.transport(leg).target
    }

    pub fn queue_for(&self, leg: Leg) -> QueueId {
        self.transport(leg).queue
    }

    pub fn site(&self, leg: Leg) -> Site<'_> {
        let Transport { address, adapter, .. } = self.transport(leg);
        Site { inbound: false, port: &self.name, address, adapter }
    }
}

impl Transport {
    fn new(port: &str, queue: QueueId, target: Target) -> Self {
        let (address, adapter) = match &target {
            Target::Push(destination) => (destination.address(), destination.adapter()),
            _ => (format!("/pull/{port}"), "PULL"),
        };
        Transport { queue, target, address, adapter }
    }
}

impl Builder<'_> {
    pub(super) fn send_port(&mut self, name: &str, port: &settings::SendPort) {
        let Some(mut entry) = self.entry("send_ports", name, port.renamed_from.as_deref()) else {
            return;
        };
        if let Some(text) = &port.filter {
            let parsed = Filter::parse(text, &self.catalog).map_err(|error| {
                Problem::error(error.message).help(error.help).offset(error.offset)
            });
            let filter = self.note(&["send_ports", name, "filter"], parsed);
            self.filters
                .extend(filter.map(|filter| (entry.queue, filter.ignoring_case(port.ignore_case))));
        }
        let backup = port
            .backup
            .as_ref()
            .and_then(|backup| self.target(&["send_ports", name, "backup", "to"], &backup.to));
        let Some(primary) = self.target(&["send_ports", name, "to"], &port.to) else { return };
        let pulled = matches!(primary, Target::Pull);
        let backup = backup.and_then(|target| {
            let queue =
                if pulled { self.side_queue(&mut entry, name, "backup")? } else { entry.queue };
            Some(Transport::new(name, queue, target))
        });
        let policy = Policy {
            ladder: ladder(port.retry.for_port()),
            backup: port.backup.as_ref().map(|backup| ladder(backup.retry.for_port())),
            backup_when_in_doubt: port.in_doubt == InDoubt::Backup,
            ending: if port.route_failed_messages { Ending::ErrorMessage } else { Ending::Suspend },
        };
        let primary = Transport::new(name, entry.queue, primary);
        let pushed = Pace::Push(port.concurrency.unwrap_or_else(|| default_concurrency(&port.to)));
        let queue = Queue {
            id: entry.queue,
            name: name.into(),
            switch: Arc::new(entry.switch("", None, port.state.into())),
            pace: if pulled { Pace::Pull } else { pushed },
            owner: Owner::Send(Arc::new(SendPort { name: name.into(), policy, primary, backup })),
        };
        self.register(entry, queue, |_| pushed);
    }
}

fn default_concurrency(transport: &settings::Transport) -> usize {
    match transport {
        // Files written together share their syncs.
        settings::Transport::File(file) if file.mode == settings::FileMode::Create => 64,
        // Where messages share a file, their order decides what it holds.
        settings::Transport::File(_) => 1,
        _ => DEFAULT_CONCURRENCY,
    }
}

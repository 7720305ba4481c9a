use std::sync::Arc;

use smol_str::SmolStr;
use waybill_config::{self as settings, InDoubt, OnFailure, OnOutage, OrderFailure};
use waybill_core::error_report::Site;
use waybill_core::recovery::Policy;
use waybill_core::{Context, Leg, Name, Order, QueueId, names};
use xxhash_rust::xxh3::xxh3_64;

use super::build::{Builder, DEFAULT_CONCURRENCY, ladder, window};
use super::inlet::{Inlet, decrypts, ending};
use super::queue::DEFAULT_MAX_LEASES;
use super::{Grants, Hours, Owner, Pace, Pipeline, Queue, Target, Watch};
use crate::targets::Worker;

const RESPONSE: &str = "response";

pub(crate) struct SendPort {
    name: SmolStr,
    pub policy: Policy,
    pub holds_in_outage: bool,
    pub outlet: Pipeline,
    /// The way in for responses, on a two-way port.
    pub inlet: Option<Arc<Inlet>>,
    pub ordering: Option<Ordering>,
    /// Who may pull, besides admins.
    pub allow: Vec<String>,
    pub worker: Arc<Worker>,
    primary: Transport,
    backup: Option<Transport>,
}

pub(crate) struct Ordering {
    key: Option<Name>,
    /// A failed message stays at the head of its key. Otherwise it is passed, and cannot be resumed.
    pub stops_on_failure: bool,
}

struct Transport {
    queue: QueueId,
    target: Target,
    address: String,
    adapter: &'static str,
}

impl Ordering {
    /// Messages that lack the property share one key.
    pub fn order(&self, context: &Context) -> Order {
        let value = self.key.as_ref().and_then(|name| context.get(name));
        Order { key: value.map_or(0, |value| xxh3_64(value.canonical().as_bytes())), ticket: None }
    }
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
        self.subscribe(&entry, name, port.filter.as_deref(), port.ignore_case);
        let outlet = self.outbound(&["send_ports", name], &port.maps, &port.pipeline);
        let backup = port
            .backup
            .as_ref()
            .and_then(|backup| self.target(&["send_ports", name, "backup", "to"], &backup.to));
        let Some(primary) = self.target(&["send_ports", name, "to"], &port.to) else { return };
        let pulled = matches!(primary, Target::Pull);
        let backup_window = port.backup.as_ref().and_then(|backup| backup.window.as_ref());
        let backup = backup.and_then(|target| {
            let apart = pulled || backup_window != port.window.as_ref();
            let queue =
                if apart { self.side_queue(&mut entry, name, "backup")? } else { entry.queue };
            Some(Transport::new(name, queue, target))
        });
        let primary = Transport::new(name, entry.queue, primary);
        let watch =
            (port.on_outage == OnOutage::Hold).then(|| Arc::new(Watch::new(&primary.address)));
        let worker = Arc::<Worker>::default();
        let planned = SendPort {
            name: name.into(),
            policy: Policy {
                ladder: ladder(port.retry.for_port()),
                backup: port.backup.as_ref().map(|backup| ladder(backup.retry.for_port())),
                backup_when_in_doubt: port.in_doubt == InDoubt::Backup,
                ending: ending(port.route_failed_messages),
            },
            holds_in_outage: watch.is_some(),
            outlet,
            inlet: self.response_inlet(name, port, &primary, &worker).map(Arc::new),
            ordering: port.ordered.as_ref().map(|ordered| Ordering {
                key: ordered.key.as_deref().map(Name::new),
                stops_on_failure: ordered.on_failure == OrderFailure::Stop,
            }),
            allow: port.allow.clone(),
            worker,
            primary,
            backup,
        };
        let pushed = Pace::Push(port.concurrency.unwrap_or_else(|| default_concurrency(port)));
        let switch = Arc::new(entry.switch("", None, port.state.into()));
        let hours = |settings: Option<&settings::Window>| {
            settings.map(|settings| Arc::new(Hours::new(window(settings))))
        };
        let queue = Queue {
            hours: hours(port.window.as_ref()),
            watch,
            max_leases: port.concurrency.unwrap_or(DEFAULT_MAX_LEASES),
            priority: port.priority,
            grants: Grants::new(port.body, &port.certificates),
            ..Queue::new(
                entry.queue,
                name,
                switch,
                if pulled { Pace::Pull } else { pushed },
                Owner::Send(Arc::new(planned)),
            )
        };
        self.register(entry, queue, |side| {
            (side.pace, side.hours, side.watch) = (pushed, hours(backup_window), None)
        });
    }

    fn response_inlet(
        &mut self,
        name: &str,
        port: &settings::SendPort,
        primary: &Transport,
        worker: &Arc<Worker>,
    ) -> Option<Inlet> {
        let two_way = port.two_way.as_ref()?;
        let path = ["send_ports", name, "two_way"];
        let maps = self.maps(&path, &two_way.maps);
        let mut stamp = Context::default();
        stamp.promote(names::SEND_PORT_NAME, name);
        stamp.promote(names::INBOUND_TRANSPORT_LOCATION, primary.address.as_str());
        stamp.promote(names::INBOUND_TRANSPORT_TYPE, primary.adapter);
        Some(Inlet {
            queue: primary.queue,
            port: name.into(),
            name: RESPONSE.into(),
            is_response: true,
            address: primary.address.as_str().into(),
            adapter: primary.adapter,
            stamp,
            max_size: two_way.max_size,
            pipeline: self.inbound(&path, &two_way.pipeline, maps),
            decrypts: decrypts(&two_way.pipeline),
            on_failure: OnFailure::Suspend,
            ending: ending(port.route_failed_messages),
            worker: worker.clone(),
        })
    }

    /// Its members have all been planned.
    pub(super) fn group(&mut self, name: &str, group: &settings::SendPortGroup) {
        let Some(mut entry) = self.entry("send_port_groups", name, group.renamed_from.as_deref())
        else {
            return;
        };
        self.subscribe(&entry, name, group.filter.as_deref(), group.ignore_case);
        let members = group.members.iter().filter_map(|member| self.main_queue(member)).collect();
        let switch = Arc::new(entry.switch("", None, group.state.into()));
        let queue = Queue::new(entry.queue, name, switch, Pace::Push(0), Owner::Group(members));
        self.register(entry, queue, |_| ());
    }
}

fn default_concurrency(port: &settings::SendPort) -> usize {
    match &port.to {
        // Files written together share their syncs.
        settings::Transport::File(file) if file.mode == settings::FileMode::Create => 64,
        // Where messages share a file, their order decides what it holds.
        settings::Transport::File(_) => 1,
        _ => DEFAULT_CONCURRENCY,
    }
}

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use smol_str::SmolStr;
use waybill_config::{self as settings, HttpSource, ReceiveStep};
use waybill_core::error_report::Site;
use waybill_core::recovery::Ending;
use waybill_core::{Context, QueueId, Source, Step, names};

use super::build::Builder;
use super::registry::Entry;
use super::{Owner, Pace, Queue, Switch};

/// Each resumed message takes a thread until it has been through its pipeline.
const RESUMED_AT_ONCE: usize = 32;

pub(crate) struct ReceivePort {
    pub locations: Vec<Arc<Location>>,
}

pub(crate) struct Location {
    pub queue: QueueId,
    pub port: SmolStr,
    pub name: SmolStr,
    pub settings: settings::Location,
    pub ending: Ending,
    pub address: SmolStr,
    pub adapter: &'static str,
    /// None for HTTP, whose messages come through the listener.
    pub source: Option<Arc<dyn Source>>,
    pub pipeline: Vec<PlannedStep>,
    /// Whether the disassembler's documents fail one by one.
    pub recoverable: bool,
    pub switch: Switch,
    pub refusals: AtomicU64,
    port_switch: Arc<Switch>,
    port_id: SmolStr,
}

pub(crate) struct PlannedStep {
    pub step: Arc<dyn Step>,
    pub recoverable: bool,
}

impl ReceivePort {
    pub fn location(&self, name: &str) -> Option<&Arc<Location>> {
        let renamed = || {
            self.locations
                .iter()
                .find(|location| location.settings.renamed_from.as_deref() == Some(name))
        };
        self.locations.iter().find(|location| location.name == name).or_else(renamed)
    }
}

impl Location {
    pub fn http(&self) -> Option<&HttpSource> {
        match &self.settings.from {
            settings::Source::Http(http) => Some(http),
            settings::Source::File(_) => None,
        }
    }

    pub fn is_started(&self) -> bool {
        self.switch.is_started() && self.port_switch.is_started()
    }

    pub fn site(&self) -> Site<'_> {
        Site { inbound: true, port: &self.port, address: &self.address, adapter: self.adapter }
    }

    /// Says in the context where the message came in.
    pub fn stamp(&self, context: &mut Context) {
        context.promote(names::RECEIVE_PORT_NAME, self.port.clone());
        context.promote(names::RECEIVE_PORT_ID, self.port_id.clone());
        context.write(names::RECEIVE_LOCATION_NAME, self.name.clone());
        context.promote(names::INBOUND_TRANSPORT_LOCATION, self.address.clone());
        context.promote(names::INBOUND_TRANSPORT_TYPE, SmolStr::new_static(self.adapter));
    }
}

impl Builder<'_> {
    pub(super) fn receive_port(&mut self, name: &str, port: &settings::ReceivePort) {
        let Some(mut entry) = self.entry("receive_ports", name, port.renamed_from.as_deref())
        else {
            return;
        };
        let switch = Arc::new(entry.switch("", None, port.state.into()));
        let locations = port
            .locations
            .keys()
            .filter_map(|key| self.location(name, port, key, &mut entry, &switch));
        let owner =
            Owner::Receive(Arc::new(ReceivePort { locations: locations.map(Arc::new).collect() }));
        let pace = Pace::Push(RESUMED_AT_ONCE);
        let queue = Queue { id: entry.queue, name: name.into(), switch, pace, owner };
        self.register(entry, queue, |_| pace);
    }

    fn location(
        &mut self,
        port_name: &str,
        port: &settings::ReceivePort,
        name: &str,
        entry: &mut Entry,
        port_switch: &Arc<Switch>,
    ) -> Option<Location> {
        let settings = &port.locations[name];
        let mut pipeline = Vec::new();
        let mut disassembler_recovers = false;
        for (index, step) in settings.pipeline.iter().enumerate() {
            let recoverable = is_recoverable(step);
            disassembler_recovers |= recoverable && !matches!(step, ReceiveStep::Validate(_));
            let path =
                ["receive_ports", port_name, "locations", name, "pipeline", &index.to_string()];
            let built = self.formats.step(step, &self.catalog);
            pipeline.extend(self.note(&path, built).map(|step| PlannedStep { step, recoverable }));
        }
        let (source, address, adapter) = match &settings.from {
            settings::Source::Http(http) => (None, http.path.clone(), "HTTP"),
            settings::Source::File(file) => {
                let path = ["receive_ports", port_name, "locations", name, "from"];
                let source = self.note(&path, self.parts.file_source(file))?;
                (Some(source.clone()), source.address(), source.adapter())
            }
        };
        Some(Location {
            queue: entry.queue,
            port: port_name.into(),
            name: name.into(),
            settings: settings.clone(),
            ending: if port.route_failed_messages { Ending::ErrorMessage } else { Ending::Suspend },
            address: address.into(),
            adapter,
            source,
            pipeline,
            recoverable: disassembler_recovers,
            switch: entry.switch(name, settings.renamed_from.as_deref(), settings.state.into()),
            refusals: AtomicU64::new(0),
            port_switch: port_switch.clone(),
            port_id: entry.queue.0.to_string().into(),
        })
    }
}

fn is_recoverable(step: &ReceiveStep) -> bool {
    match step {
        ReceiveStep::Xml(step) => step.recoverable,
        ReceiveStep::Json(step) => step.recoverable,
        ReceiveStep::Lines(step) => step.recoverable,
        ReceiveStep::Validate(step) => step.recoverable,
    }
}

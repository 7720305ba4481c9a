use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use smol_str::SmolStr;
use waybill_config::{self as settings, HttpSource, OnFailure};
use waybill_core::{Context, Source, Step, Window, names};

use super::build::{Builder, window};
use super::inlet::{Inlet, decrypts, ending};
use super::registry::Entry;
use super::{Owner, Pace, Pipeline, Queue, Switch};
use crate::targets::Worker;

/// Each resumed message takes a thread until it has been through its pipeline.
const RESUMED_AT_ONCE: usize = 32;
const REPLIES_AT_ONCE: usize = 256;

pub(crate) struct ReceivePort {
    pub locations: Vec<Arc<Location>>,
    /// The way out for responses, on a two-way port.
    pub outlet: Pipeline,
    pub worker: Arc<Worker>,
}

pub(crate) struct Location {
    pub inlet: Arc<Inlet>,
    pub settings: settings::Location,
    /// None for HTTP, whose messages come through the listener.
    pub source: Option<Arc<dyn Source>>,
    /// How long a caller waits, on a two-way port.
    pub timeout: Option<Duration>,
    pub window: Option<Window>,
    /// An ordered location takes one message at a time, first come first served.
    pub turn: Option<tokio::sync::Mutex<()>>,
    pub switch: Switch,
    pub accepted: AtomicU64,
    pub refusals: AtomicU64,
    port_switch: Arc<Switch>,
}

/// What a port's locations have in common.
struct Common<'a> {
    name: &'a str,
    settings: &'a settings::ReceivePort,
    maps: Option<Arc<dyn Step>>,
    switch: Arc<Switch>,
    worker: Arc<Worker>,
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

impl Deref for Location {
    type Target = Inlet;

    fn deref(&self) -> &Inlet {
        &self.inlet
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
}

impl Builder<'_> {
    pub(super) fn receive_port(&mut self, name: &str, settings: &settings::ReceivePort) {
        let Some(mut entry) = self.entry("receive_ports", name, settings.renamed_from.as_deref())
        else {
            return;
        };
        let port = Common {
            name,
            settings,
            maps: self.maps(&["receive_ports", name], &settings.maps),
            switch: Arc::new(entry.switch("", None, settings.state.into())),
            worker: Arc::default(),
        };
        let locations =
            settings.locations.keys().filter_map(|key| self.location(&port, key, &mut entry));
        let locations = locations.map(Arc::new).collect();
        let outlet = settings.two_way.as_ref().map(|way| {
            self.outbound(&["receive_ports", name, "two_way"], &way.maps, &way.pipeline)
        });
        let pace = Pace::Push(if outlet.is_some() { REPLIES_AT_ONCE } else { RESUMED_AT_ONCE });
        let owner = Owner::Receive(Arc::new(ReceivePort {
            locations,
            outlet: outlet.unwrap_or_default(),
            worker: port.worker,
        }));
        let queue = Queue::new(entry.queue, name, port.switch, pace, owner);
        self.register(entry, queue, |_| ());
    }

    fn location(&mut self, port: &Common, name: &str, entry: &mut Entry) -> Option<Location> {
        let settings = &port.settings.locations[name];
        let path = ["receive_ports", port.name, "locations", name];
        let pipeline = self.inbound(&path, &settings.pipeline, port.maps.clone());
        let (source, address, adapter) = match &settings.from {
            settings::Source::Http(http) => (None, SmolStr::from(&http.path), "HTTP"),
            settings::Source::File(file) => {
                let source = self.parts.file_source(file, settings.ordered);
                let source = self.note(&[&path[..], &["from"]].concat(), source)?;
                (Some(source.clone()), source.address().into(), source.adapter())
            }
        };
        let mut stamp = Context::default();
        stamp.promote(names::RECEIVE_PORT_NAME, port.name);
        stamp.promote(names::RECEIVE_PORT_ID, entry.queue.0.to_string());
        stamp.write(names::RECEIVE_LOCATION_NAME, name);
        stamp.promote(names::INBOUND_TRANSPORT_LOCATION, address.clone());
        stamp.promote(names::INBOUND_TRANSPORT_TYPE, adapter);
        let timeout = port.settings.two_way.as_ref().map(|way| way.timeout);
        let inlet = Inlet {
            queue: entry.queue,
            port: port.name.into(),
            name: name.into(),
            is_response: false,
            address,
            adapter,
            stamp,
            max_size: settings.max_size,
            pipeline,
            decrypts: decrypts(&settings.pipeline),
            on_failure: match settings.on_failure(port.settings) {
                // Its caller has been told that it failed, and would never hear that it later passed.
                OnFailure::Suspend if timeout.is_some() => OnFailure::SuspendNonResumable,
                chosen => chosen,
            },
            ending: ending(port.settings.route_failed_messages),
            worker: port.worker.clone(),
        };
        Some(Location {
            inlet: Arc::new(inlet),
            settings: settings.clone(),
            source,
            timeout,
            window: settings.window.as_ref().map(window),
            turn: settings.ordered.then(Default::default),
            switch: entry.switch(name, settings.renamed_from.as_deref(), settings.state.into()),
            accepted: AtomicU64::new(0),
            refusals: AtomicU64::new(0),
            port_switch: port.switch.clone(),
        })
    }
}

//! `/metrics`, for Prometheus. Labels hold names from the configuration, and nothing from a message.

use std::sync::atomic::AtomicU64;

use axum::extract::State;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};
use waybill_engine::{Position, StatusView};

use super::Broker;
use crate::reply::{Reply, blocking, typed};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
type Level = Gauge<u64, AtomicU64>;

pub(super) async fn metrics(State(Broker { engine, .. }): State<Broker>) -> Reply {
    let status = blocking(move || Ok(engine.status()?)).await?;
    let mut registry = Registry::with_prefix("waybill");
    of_broker(&mut registry, &status);
    of_ports(&mut registry, &status);
    of_locations(&mut registry, &status);
    let mut text = String::new();
    encode(&mut text, &registry).expect("a String takes any write");
    Ok(typed(OPEN_METRICS, text))
}

/// The metric as it is registered: its clones share one value.
fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn of_broker(registry: &mut Registry, status: &StatusView) {
    let version = Info::new(vec![("version", env!("CARGO_PKG_VERSION"))]);
    registry.register("build", "The running version", version);
    add::<Level>(registry, "intake_refusing", "1 while the broker refuses new messages")
        .set(status.refusing.is_some().into());
    add::<Level>(registry, "routing_reports", "Open routing failure reports").set(status.reports);
}

fn of_ports(registry: &mut Registry, status: &StatusView) {
    let open: Family<Labels, Level> = add(registry, "items", "Open items");
    let closed: Family<Labels, Counter> = add(registry, "items_closed", "Closed items");
    let started: Family<Labels, Level> =
        add(registry, "port_started", "1 while a port, group or application is started");
    for (name, port) in &status.ports {
        started
            .get_or_create(&vec![("port", name.to_string()), ("kind", port.kind.to_string())])
            .set((port.state == Position::Started).into());
        for queue in &port.queues {
            let Some(counts) = status.queues.get(queue) else { continue };
            for state in waybill_core::State::ALL {
                let count = counts.get(&state).copied().unwrap_or_default();
                let mut labels = vec![("port", name.to_string()), ("state", state.as_str().into())];
                if state.is_open() {
                    labels.insert(1, ("queue", queue.to_string()));
                    open.get_or_create(&labels).set(count);
                } else {
                    closed.get_or_create(&labels).inc_by(count);
                }
            }
        }
    }
}

fn of_locations(registry: &mut Registry, status: &StatusView) {
    let accepted: Family<Labels, Counter> =
        add(registry, "location_accepted", "Messages that a location took in");
    let refused: Family<Labels, Counter> =
        add(registry, "location_refused", "Messages that a location turned away");
    let started: Family<Labels, Level> =
        add(registry, "location_started", "1 while a location is started");
    for (name, location) in &status.locations {
        let (port, name) = name.split_once('/').unwrap_or_default();
        let labels = vec![("port", port.into()), ("location", name.into())];
        accepted.get_or_create(&labels).inc_by(location.accepted);
        refused.get_or_create(&labels).inc_by(location.refused);
        started.get_or_create(&labels).set((location.state == Position::Started).into());
    }
}

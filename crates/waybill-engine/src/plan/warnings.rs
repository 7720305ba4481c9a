//! Settings that load, but can hardly be what was meant.

use foldhash::HashSet;
use waybill_config::{Config, Problem, ReceiveStep};
use waybill_core::{Catalog, Context, Filter, Name, names};

use super::build::Builder;
use super::{Owner, Target};

pub(super) fn find(builder: &Builder) -> Vec<Problem> {
    let mut warnings = unpromoted_properties(builder);
    warnings.extend(failures_routed_to_nobody(builder));
    warnings
}

fn unpromoted_properties(builder: &Builder) -> Vec<Problem> {
    let promoted: HashSet<Name> = Catalog::built_in_promotions()
        .chain(builder.formats.promotions())
        .chain(step_promotions(builder.config))
        .collect();
    let scripted = builder.queues.values().any(|queue| publishes_by_script(&queue.owner));
    let mut warnings = Vec::new();
    for (queue, filter) in &builder.filters {
        // A script may promote any name but Waybill's own.
        let unknown = |name: &&Name| !promoted.contains(*name) && (name.is_reserved() || !scripted);
        for name in filter.properties().into_iter().filter(unknown) {
            let help = match promoted.iter().find(|known| known.eq_ignore_ascii_case(name)) {
                Some(known) => format!("did you mean {known}?"),
                None => {
                    "filters see only promoted properties: promote it in a step or a schema".into()
                }
            };
            let warning = Problem::warning(format!(
                "nothing promotes {name}, so it is absent from every message"
            ));
            let subscriber = builder.queues[queue].name.as_str();
            warnings.push(warning.help(help).at([
                &builder.registry.entries[subscriber].section,
                subscriber,
                "filter",
            ]));
        }
    }
    warnings
}

fn publishes_by_script(owner: &Owner) -> bool {
    match owner {
        Owner::Receive(port) => {
            port.outlet.has_scripts
                || port.locations.iter().any(|location| location.pipeline.has_scripts)
        }
        Owner::Send(port) => {
            port.outlet.has_scripts || port.inlet.iter().any(|inlet| inlet.pipeline.has_scripts)
        }
        Owner::Group(_) => false,
        Owner::Orchestration(_) => true,
        Owner::Application(application) => {
            let mut targets = application
                .components
                .values()
                .flat_map(|each| each.exception_class.iter().chain([&each.target]));
            targets.any(|target| matches!(target, Target::Script(_)))
        }
    }
}

fn step_promotions(config: &Config) -> impl Iterator<Item = Name> {
    let locations = config.receive_ports.values().flat_map(|port| port.locations.values());
    let responses = config.send_ports.values().filter_map(|port| port.two_way.as_ref());
    let steps = locations
        .flat_map(|location| &location.pipeline)
        .chain(responses.flat_map(|way| &way.pipeline));
    let promotions = steps.filter_map(|step| match step {
        ReceiveStep::Xml(xml) => Some(&xml.promote),
        ReceiveStep::Json(json) => Some(&json.promote),
        ReceiveStep::Csv(csv) => Some(&csv.promote),
        ReceiveStep::FlatFile(flat) => Some(&flat.promote),
        _ => None,
    });
    promotions.flat_map(|promote| promote.keys()).map(|name| Name::new(name))
}

fn failures_routed_to_nobody(builder: &Builder) -> Vec<Problem> {
    let is_about_errors =
        |filter: &&Filter| filter.properties().iter().any(|name| name.starts_with("ErrorReport."));
    let handlers: Vec<&Filter> =
        builder.filters.iter().map(|(_, filter)| filter).filter(is_about_errors).collect();
    let config = builder.config;
    let inbound = config.receive_ports.iter().filter(|(_, port)| port.route_failed_messages);
    let outbound = config.send_ports.iter().filter(|(_, port)| port.route_failed_messages);
    let inbound = inbound.map(|(name, _)| ("receive_ports", name, names::ERROR_RECEIVE_PORT_NAME));
    let outbound = outbound.map(|(name, _)| ("send_ports", name, names::ERROR_SEND_PORT_NAME));
    let mut warnings = Vec::new();
    for (section, port, property) in inbound.chain(outbound) {
        if !handlers.iter().any(|filter| may_take(filter, &property, port)) {
            let warning = Problem::warning(format!(
                "{port} routes its failures, but nobody subscribes to them, so they are suspended"
            ));
            let help = format!("add a send port with `filter: {property} == \"{port}\"`");
            warnings.push(warning.help(help).at([section, port, "route_failed_messages"]));
        }
    }
    warnings
}

/// A filter that also asks about the failure itself gets the benefit of the doubt.
fn may_take(filter: &Filter, port_property: &Name, port: &str) -> bool {
    let known = [names::ERROR_TYPE, names::ERROR_RECEIVE_PORT_NAME, names::ERROR_SEND_PORT_NAME];
    let mut context = Context::default();
    context.promote(names::ERROR_TYPE, "FailedMessage");
    context.promote(port_property.clone(), port);
    filter.matches(&context)
        || filter
            .properties()
            .iter()
            .any(|name| name.starts_with("ErrorReport.") && !known.contains(name))
}

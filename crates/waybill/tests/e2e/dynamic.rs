//! Ports whose messages name their own destinations.

use crate::support::*;

const ADDRESS_IS_BODY: &str = "export default (_, message) => {
    message.context['BTS.OutboundTransportLocation'] = message.text();
}";

fn start(destination: &Destination) -> Broker {
    let to = format!("dynamic: {{ allow: ['{}/orders', out] }}", destination.url);
    let config = Config::web("pipeline: [{ script: address.js }]");
    let config = config.port("out", ALL, &to, "route_failed_messages: true").errors();
    Project::new(config).with("address.js", ADDRESS_IS_BODY).start()
}

// SND-8
#[test]
fn the_addresses_prefix_picks_the_adapter_in_either_case() {
    let destination = Destination::answering(200);
    let broker = start(&destination);
    broker.post("/in", format!("{}/orders/7", destination.url.to_uppercase()));
    broker.post("/in", "file://out/acme/a.txt");
    broker.await_count("out", "delivered", 2);
    assert_eq!(destination.requests()[0].target, "/orders/7");
    assert_eq!(broker.read("out/acme/a.txt"), "file://out/acme/a.txt");
}

// BET-13
#[test]
fn an_address_that_is_not_allowed_fails_and_is_routed() {
    let destination = Destination::answering(200);
    let broker = start(&destination);
    for address in [format!("{}/other", destination.url), "file://out/../a.txt".into()] {
        broker.post("/in", address.clone());
        let error = broker.take_one("errors");
        assert_eq!(promoted(&error, "ErrorReport.FailureCode"), "0xC0C0164B");
        assert_eq!(promoted(&error, "ErrorReport.OutboundTransportLocation"), &address);
    }
    assert!(destination.requests().is_empty() && !broker.path("a.txt").exists());
}

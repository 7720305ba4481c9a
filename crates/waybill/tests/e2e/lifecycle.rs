//! Starting, crashing and stopping.

use crate::support::*;

const THROUGH: &str = "
    receive_ports: { in: { locations: { web: { from: { http: { path: /in } } } } } }
    send_ports: { out: { filter: exists BTS.ReceivePortName, to: { pull: {} } } }";

#[test]
fn an_accepted_message_survives_a_kill() {
    let mut broker = Broker::start(THROUGH);
    broker.post("/in", "hello");
    broker.restart();
    assert_eq!(broker.take_one("out")["body"], "hello");
}

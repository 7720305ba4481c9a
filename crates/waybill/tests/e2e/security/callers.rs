//! Who may record calls, and in whose name.

use super::*;

const DESK: &str = "export default class {
    constructor(ctx) { this.ctx = ctx; }
    who() { this.ctx.publish(this.ctx.caller, { type: 'Seen' }); }
}";

fn config(application: &str, allow: &str) -> String {
    let desk = format!("Desk: {{ to: {{ script: desk.js }}, allow: [{allow}] }}");
    let application =
        format!("applications: {{ App: {{ components: {{ {desk} }}, {application} }} }}");
    Config::web("").pull("seen", "exists BTS.MessageType").top(&application).to_string()
}

fn start(application: &str, allow: &str) -> Broker {
    project(config(application, allow)).with("desk.js", DESK).start()
}

fn call(broker: &Broker, sender: &str, caller: Option<&str>) -> u16 {
    let list = json!({"calls": [{"method": "who"}], "caller": caller});
    post_as(broker, sender, "/apps/App/Desk", list.to_string()).status
}

// QC-28
#[test]
fn a_component_sees_its_original_caller_and_nobody_else_may_call_it() {
    let broker = start("", "acme");
    assert_eq!([call(&broker, "bolt", None), call(&broker, "acme", None)], [403, 202]);
    assert_eq!(broker.take_one("seen")["body"], "acme");
    assert!(broker.list(&[]).is_empty());
}

// QC-29, SEC-5, AMB-22
#[test]
fn only_a_trusted_sender_may_name_another_caller_who_must_be_allowed_too() {
    let broker = start("trusted: [bolt]", "acme");
    assert_eq!(call(&broker, "acme", Some("bolt")), 403);
    assert_eq!(call(&broker, "bolt", Some("acme")), 202);
    assert_eq!(broker.take_one("seen")["body"], "acme");
    assert_eq!(call(&broker, "bolt", Some("zed")), 202);
    assert_eq!(broker.await_item("App_DeadQueue", "dead")["failure"]["code"], "0xE0B00201");
}

// AMB-22
#[test]
fn a_caller_who_is_no_longer_allowed_at_playback_goes_straight_to_the_dead_queue() {
    let broker = start("state: stopped", "acme");
    assert_eq!(call(&broker, "acme", None), 202);
    broker.reload(with_access(config("", "bolt")));
    let dead = broker.await_item("App_DeadQueue", "dead");
    assert_contains(text(&dead["failure"]["description"]), "`allow`");
    assert_eq!(dead["attempts"], 1);
}

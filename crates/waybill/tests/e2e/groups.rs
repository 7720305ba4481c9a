//! Send port groups, and enlisting.

use crate::support::*;

/// `own` takes the key 1 on its own account. The group `all` takes everything, for `own` and `plain`.
fn start() -> Broker {
    Broker::start(
        "
        receive_ports:
          in: { locations: { web: { from: { http: { path: /in } }, pipeline: [{ json: { promote: { M.Key: '' } } }] } } }
        send_ports:
          own: { filter: M.Key == '1', to: pull }
          plain: { to: pull }
        send_port_groups:
          all: { filter: exists M.Key, members: [own, plain] }",
    )
}

fn post_each(broker: &Broker, keys: &[&'static str]) {
    keys.iter().for_each(|key| assert_eq!(broker.post("/in", *key)["status"], "published"));
}

// SUB-7, BET-11
#[test]
fn every_member_gets_one_copy_even_if_its_own_filter_matches_too() {
    let broker = start();
    post_each(&broker, &["1", "2"]);
    for port in ["own", "plain"] {
        assert_eq!(bodies(&broker.take(port, 2)), ["1", "2"]);
        broker.assert_empty(port);
    }
}

// SUB-8, AMB-11
#[test]
fn a_stopped_group_holds_what_comes_through_it_but_not_what_comes_directly() {
    let mut broker = start();
    broker.ok(&["stop", "all"]);
    post_each(&broker, &["2", "1", "3"]);
    assert_eq!(bodies(&broker.take("own", 1)), ["1"]);
    broker.restart();
    assert_eq!((broker.count("own", "held"), broker.count("plain", "held")), (2, 3));
    broker.assert_empty("plain");

    broker.ok(&["stop", "own"]);
    broker.ok(&["start", "all"]);
    assert_eq!(bodies(&broker.take("plain", 3)), ["2", "1", "3"]);
    broker.assert_empty("own");
    broker.ok(&["start", "own"]);
    assert_eq!(bodies(&broker.take("own", 2)), ["2", "3"]);
}

// SUB-3, SUB-9
#[test]
fn an_enlisted_group_keeps_an_enlisted_member_and_its_state_leaves_members_alone() {
    let broker = start();
    broker.ok(&["unenlist", "plain"]);
    assert_contains(&broker.fails(&["unenlist", "own"]), "last enlisted member");
    broker.ok(&["unenlist", "all"]);
    assert_eq!(broker.post("/in", "2")["status"], "suspended");
    post_each(&broker, &["1"]);
    assert_eq!(bodies(&broker.take("own", 1)), ["1"]);

    broker.ok(&["unenlist", "own"]);
    assert_contains(&broker.fails(&["start", "all"]), "no enlisted member");
    assert_eq!(broker.json(&["enlist", "plain"])["state"], "stopped");
    assert_eq!(broker.json(&["start", "all"])["state"], "started");
    post_each(&broker, &["1"]);
    assert_eq!((broker.count("plain", "held"), broker.count("own", "held")), (1, 0));
}

// SUB-9
#[test]
fn a_member_must_be_static_and_one_way() {
    for (to, settings, fault) in [
        ("command: [cat]", "two_way: {}", "a two-way port cannot"),
        ("dynamic: { allow: [out] }", "", "a dynamic port cannot"),
    ] {
        let config = Config::web("").port("out", ALL, to, settings);
        let project = Project::new(config.top("send_port_groups: { all: { members: [out] } }"));
        assert_contains(&project.fails(&["check"]), fault);
    }
}

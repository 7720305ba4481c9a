use super::keys::signed;
use super::*;

const RESOLVING: &str = "{ smime: { allow_non_mime: true, trust: [ca.pem] } }";

// SEC-3
#[test]
fn a_location_with_allow_stores_nothing_from_anyone_else() {
    let config = Config::web("allow: [acme]").routing_failures().errors();
    let to = "file: { folder: out, name: '%SourceParty%.txt' }";
    let broker = project(config.port("out", ALL, to, "state: stopped")).start();
    Answer::to(broker.posting("/in").body("a")).expect(401);
    post_as(&broker, "nobody", "/in", "a").expect(401);
    post_as(&broker, "bolt", "/in", "a").expect(403);
    assert!(broker.list(&[]).is_empty());
    post_as(&broker, "acme", "/in", "a").expect(202);
    broker.ok(&["start", "out"]);
    assert_eq!(broker.await_files("out", 1), ["acme.txt"]);
}

#[test]
fn a_party_macro_that_nothing_sets_is_an_error() {
    let to = "file: { folder: out, name: '%DestinationParty%.txt' }";
    let project = Project::new(Config::web("").port("out", ALL, to, ""));
    assert_contains(&project.fails(&["check"]), "no macro `%DestinationParty%`");
}

#[test]
fn only_allowed_parties_and_admins_pull() {
    let config = Config::web("").port("out", ALL, "pull: {}", "allow: [acme]").pull("own", ALL);
    let broker = project(config).start();
    let pull = |name, port| post_as(&broker, name, &format!("/pull/{port}"), "{}").status;
    assert_eq!(
        ["acme", "adam", "bolt", "otto"].map(|name| pull(name, "out")),
        [200, 200, 403, 403]
    );
    assert_eq!(
        [pull("acme", "own"), pull("acme", "missing"), pull("adam", "own")],
        [403, 403, 200]
    );
}

// SEC-1, SEC-2, SEC-5
#[test]
fn a_signature_beats_the_transport_and_an_unknown_signer_is_a_guest() {
    let config = Config::web(&format!("pipeline: [{RESOLVING}, resolve_party]"));
    let broker = project(config.pull("out", ALL)).start();
    for message in [signed(&broker, "acme", b"a"), signed(&broker, "other", b"a"), b"a".to_vec()] {
        post_as(&broker, "bolt", "/in", message).expect(202);
    }
    Answer::to(broker.posting("/in").header("BTS.SourcePartyID", "acme").body("a")).expect(202);
    let messages = broker.take("out", 4);
    assert_eq!(Vec::from_iter(messages.iter().map(sender)), ["acme", "s-1-5-7", "bolt", "s-1-5-7"]);
}

// RIP-5, SEC-3
#[test]
fn an_unresolved_party_fails_even_a_recoverable_interchange_as_a_whole() {
    let steps =
        "pipeline: [{ lines: { recoverable: true } }, { resolve_party: { require: true } }]";
    let broker = project(Config::web(steps).pull("out", ALL)).start();
    broker.post("/in", "a\nb");
    let item = broker.await_item("in", "suspended");
    assert_eq!(item["failure"]["code"], "0xC0C0165C");
    assert_eq!(item["failure"]["stage"], "resolve_party");
    assert_eq!(broker.body(&item), b"a\nb");
}

// FMR-12
#[test]
fn an_error_message_has_the_initial_identity_or_the_one_that_was_resolved() {
    let config = Config::web(&format!("pipeline: [{RESOLVING}, json, resolve_party]"));
    let broker = project(config.routing_failures().errors()).start();
    // The first fails before its party is resolved, and the second finds no subscriber.
    for (body, party) in [("{", "bolt"), ("1", "acme")] {
        post_as(&broker, "bolt", "/in", signed(&broker, "acme", body.as_bytes())).expect(202);
        assert_eq!(sender(&broker.take_one("errors")), party);
    }
}

// FMR-12
#[test]
fn the_error_message_of_a_whole_interchange_has_the_resolved_identity() {
    let config = Config::web(&format!("pipeline: [{RESOLVING}, lines, resolve_party]"));
    let broker = project(config.routing_failures().errors()).start();
    post_as(&broker, "bolt", "/in", signed(&broker, "acme", b"a\nb")).expect(202);
    assert_eq!(sender(&broker.take_one("errors")), "acme");
}

use reqwest::blocking::Client;
use reqwest::{Certificate, Identity};

use super::*;

fn start() -> Broker {
    let tls = "tls: { cert: server.pem, key: server.key, client_ca: ca.pem }";
    project(Config::web("allow: [acme, bolt]").pull("out", ALL).top(tls)).start()
}

fn client(broker: &Broker, certificate: Option<&str>) -> Client {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let authority = Certificate::from_pem(broker.read("ca.pem").as_bytes()).unwrap();
    let mut builder = Client::builder().no_proxy().tls_certs_only([authority]);
    if let Some(name) = certificate {
        let pem = broker.read(&format!("{name}.key")) + &broker.read(&format!("{name}.pem"));
        builder = builder.identity(Identity::from_pem(pem.as_bytes()).unwrap());
    }
    builder.build().unwrap()
}

#[test]
fn a_client_certificate_or_a_token_names_the_party() {
    let broker = start();
    let post = |certificate| client(&broker, certificate).post(format!("{}/in", broker.listen));
    for (request, party) in
        [(post(Some("acme")), "acme"), (post(None).bearer_auth(token("bolt")), "bolt")]
    {
        let id = Answer::to(request.body("a")).expect(202)["id"].clone();
        assert_eq!(sender(&broker.json(&["show", text(&id)])), party);
    }
    Answer::to(post(None).body("a")).expect(401);
    Answer::to(post(Some("other")).body("a")).expect(401);
    for refused in ["stranger", "expired"] {
        assert!(post(Some(refused)).body("a").send().is_err(), "{refused}");
    }
    assert_eq!(broker.list(&[]).len(), 2);
}

#[test]
fn neither_listener_speaks_plain_http() {
    let broker = start();
    for url in [&broker.listen, &broker.admin] {
        let plain = request("GET", &format!("{}/healthz", url.replace("https:", "http:"))).send();
        assert!(!plain.is_ok_and(|answer| answer.status().is_success()));
    }
    Answer::to(client(&broker, None).get(format!("{}/healthz", broker.admin))).expect(200);
    let as_party = client(&broker, Some("acme")).get(format!("{}/api/v1/status", broker.admin));
    Answer::to(as_party).expect(403);
}

#[test]
fn commands_trust_the_local_broker_and_a_remote_one_by_its_authority() {
    let mut broker = start();
    broker.ok(&["send", "in", "ca.pem"]);
    assert_eq!(broker.count("out", "ready"), 1);
    let remote = |authority: &str| {
        let elsewhere = Project::empty();
        let mut command = elsewhere.command(&["status", "--url", &broker.admin]);
        command.env("WAYBILL_TOKEN", token("vera")).env("WAYBILL_CA", broker.path(authority));
        Output::of(&mut command)
    };
    assert_eq!(remote("ca.pem").code, 0);
    assert_contains(&remote("stranger.pem").all(), "certificate");
    broker.ok(&["shutdown"]);
    assert_eq!(broker.await_exit(), Some(0));
}

#[test]
fn a_reload_takes_a_new_certificate_and_check_finds_a_key_that_does_not_fit() {
    let broker = start();
    broker.write("server.pem", broker.read("other.pem"));
    assert_contains(&broker.fails(&["check"]), "`key` must be the key");
    broker.write("server.key", broker.read("other.key"));
    broker.ok(&["reload"]);
    broker.ok(&["status"]);
}

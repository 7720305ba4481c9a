use waybill_config::{Mode, Role};

use crate::checks::{locations, port};
use crate::{Project, assert_refused};

const KNOWN: &str = "
certificates: { finance: { cert: f.pem, key: f.key }, bank: { cert: b.pem } }
parties: { acme: { token: one, certificate: a.pem }, shop: { token: two } }
users: { anna: { token: three, role: viewer } }";

fn web(settings: &str) -> String {
    locations(&format!("a: {{ from: {{ http: {{ path: /x }} }}, {settings} }}")) + KNOWN
}

fn pull(settings: &str) -> String {
    port(&format!("to: pull, {settings}")) + KNOWN
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    assert_refused(&web("allow: [anna, admin, »acne]"), "did you mean `acme`?");
    assert_refused(&pull("allow: [»Anna]"), "did you mean `anna`?");
    assert_refused(&pull("certificates: [»finanse]"), "did you mean `finance`?");
    assert_refused(
        &pull("pipeline: [smime: { encrypt: [bank, acme, »acne] }]"),
        "did you mean `acme`?",
    );
    assert_refused(&pull("pipeline: [smime: { sign: »finanse }]"), "did you mean `finance`?");
    assert_refused(&web("pipeline: [smime: { decrypt: [»finanse] }]"), "did you mean `finance`?");
    assert_refused("applications: { A: { trusted: [»amdin] } }", "did you mean `admin`?");
    assert_refused(
        "applications: { A: { components: { C: { to: pull, allow: [»x] } } } }",
        "no party or user",
    );
    assert_refused(
        "users: { u: { token: t, role: admin, certificates: [»x] } }",
        "declare the certificate",
    );
    assert_refused("orchestrations: { o: { script: o.js, certificates: [»x] } }", "no certificate");
}

#[test]
fn smime_steps_have_the_keys_that_they_need() {
    assert_refused(&web("pipeline: [smime: { decrypt: [finance, »bank] }]"), "no private key");
    assert_refused(&web("pipeline: [smime: { »require: [encrypted] }]"), "cannot decrypt");
    assert_refused(&pull("pipeline: [smime: { sign: »bank }]"), "no private key");
    assert_refused(&pull("pipeline: [smime: { encrypt: [»shop] }]"), "no certificate");
    assert_refused(&pull("pipeline: [smime: { signature: »opaque }]"), "does not sign");
    let clash = port("to: pull, pipeline: [smime: { encrypt: [»a] }]")
        + "\ncertificates: { a: { cert: 1.pem } }\nparties: { a: { certificate: 2.pem } }";
    assert_refused(&clash, "both a certificate and a party");
}

#[test]
fn a_name_or_a_token_means_one_caller() {
    assert_refused("parties: { »admin: {} }", "local admin");
    assert_refused("users: { »admin: { token: t, role: admin } }", "local admin");
    assert_refused("parties: { a: {} }\nusers: { »a: { token: t, role: admin } }", "also called");
    assert_refused(
        "parties: { a: { token: t } }\nusers: { b: { token: »t, role: admin } }",
        "`a` has the same token",
    );
    assert_refused("parties: { a: { token: »'' } }", "empty");
    assert_refused("parties: { a: { token: »a b } }", "space");
}

#[test]
fn a_shared_token_is_not_shown() {
    let project = Project::new("parties: { a: { token: '${T}' }, b: { token: '${T}' } }");
    let said = project.variable("T", "hunter2").problems().to_string();
    assert!(said.contains("same token") && !said.contains("hunter2"), "{said}");
}

#[test]
fn unset_tokens_pass_a_check() {
    let project = Project::new(
        "parties: { a: { token: '${T}' } }\nusers: { b: { token: '${T}', role: '${R}' } }",
    );
    assert_eq!(project.load(Mode::Check).unwrap().config.users["b"].role, Role::Viewer);
}

#[test]
fn allow_stands_only_where_callers_are_known() {
    let exposed = Project::new(web("allow: [acme]") + "\nlisten: 0.0.0.0:8740").config();
    assert_eq!(exposed.receive_ports["r"].locations["a"].allow, ["acme"]);
    assert_refused(&web("allow: [acme], anonymous: »true"), "keep one");
    assert_refused(
        &locations("a: { from: { file: { folder: in } }, »allow: [admin] }"),
        "only an HTTP location",
    );
    assert_refused(&port("to: { file: { folder: out } }, »allow: [admin]"), "only a `pull` port");
}

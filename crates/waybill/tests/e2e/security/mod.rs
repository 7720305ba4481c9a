//! Parties, users, certificates and sensitive data.

mod callers;
mod grants;
mod keys;
mod parties;
mod roles;
mod sensitive;
mod smime;
mod tls;

use std::fmt::Display;

use crate::support::*;

const PARTIES: &str = "parties:
  acme: { token: acme-token-0123456789, certificate: acme.pem }
  bolt: { token: bolt-token-0123456789 }";
const USERS: &str = "users:
  vera: { token: vera-token-0123456789, role: viewer }
  otto: { token: otto-token-0123456789, role: operator }
  fina: { token: fina-token-0123456789, role: operator, certificates: [finance] }
  adam: { token: adam-token-0123456789, role: admin }";
const CERTIFICATES: &str = "certificates: { finance: { cert: finance.pem, key: finance.key } }";

const GRANTED: &str = "certificates: [finance]";
const ERRORS: &str = "exists ErrorReport.ErrorType";

fn with_access(config: impl Display) -> String {
    format!("{PARTIES}\n{USERS}\n{CERTIFICATES}\n{config}")
}

fn project(config: impl Display) -> Project {
    keys::add_to(Project::new(with_access(config)))
}

fn token(name: &str) -> String {
    format!("{name}-token-0123456789")
}

fn post_as(broker: &Broker, name: &str, path: &str, body: impl Into<Vec<u8>>) -> Answer {
    Answer::to(broker.posting(path).bearer_auth(token(name)).body(body.into()))
}

/// Runs a command as a user.
fn run_as(broker: &Broker, name: &str, args: &[&str]) -> Output {
    let mut command = broker.command(args);
    Output::of(command.args(["--url", &broker.admin]).env("WAYBILL_TOKEN", token(name)))
}

fn sender(message: &Value) -> &str {
    text(written(message, "BTS.SourcePartyID"))
}

//! Who is calling, and whether they may.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use rustls::pki_types::CertificateDer;
use smol_str::SmolStr;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use waybill_config::Role;
use waybill_core::Identity;
use waybill_engine::Sight;

use crate::Credentials;
use crate::reply::Rejection;
use crate::sessions::Sessions;

pub(crate) const SEC_FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// One listener's rules.
pub(crate) struct Gate {
    credentials: watch::Receiver<Credentials>,
    on_loopback: bool,
}

/// The certificate that a request's connection was made with.
#[derive(Clone)]
pub(crate) struct ClientCertificate(pub Arc<CertificateDer<'static>>);

/// Someone who has proved who they are.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub name: SmolStr,
    /// None for a party.
    pub role: Option<Role>,
    pub sight: Sight,
}

impl Caller {
    pub fn identity(self) -> Identity {
        Identity { caller: Some(self.name), ..Identity::default() }
    }

    pub fn for_engine(&self) -> waybill_engine::Caller<'_> {
        waybill_engine::Caller { name: &self.name, is_admin: self.role == Some(Role::Admin) }
    }

    pub fn require(&self, least: Role) -> Result<(), Rejection> {
        let needed = match least {
            _ if self.role >= Some(least) => return Ok(()),
            Role::Viewer => "a user",
            Role::Operator => "an operator or an admin",
            Role::Admin => "an admin",
        };
        Err(Rejection::new(
            StatusCode::FORBIDDEN,
            format!("only {needed} may do this, and {} is none", self.name),
        ))
    }
}

impl Gate {
    pub fn new(listener: &TcpListener, credentials: watch::Receiver<Credentials>) -> Self {
        let on_loopback = listener.local_addr().map_or(true, |address| is_loopback(address.ip()));
        Gate { credentials, on_loopback }
    }

    pub fn acceptor(&self) -> Option<TlsAcceptor> {
        self.credentials.borrow().acceptor()
    }

    /// A browser lets any page send requests here, but says which page it was.
    pub fn refuse_foreign_pages(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let host = headers.get(HOST);
        // A page can point its own name at 127.0.0.1, and then counts as this listener's.
        let why = if self.on_loopback && host.is_some_and(|host| !names_this_machine(host)) {
            "this listener is on loopback, so `Host` must be localhost or a loopback address"
        } else if headers.get(ORIGIN).is_some_and(|origin| !is_own_origin(origin, host))
            || headers
                .get(SEC_FETCH_SITE)
                .is_some_and(|site| site == "cross-site" || site == "same-site")
        {
            "requests from another site's web page are refused"
        } else {
            return Ok(());
        };
        Err(Rejection::new(StatusCode::FORBIDDEN, why))
    }

    /// A client certificate beats a token.
    pub fn caller(&self, request: &Request) -> Option<Caller> {
        let credentials = self.credentials.borrow();
        let certified = request
            .extensions()
            .get()
            .and_then(|ClientCertificate(shown)| credentials.by_certificate(shown));
        certified.or_else(|| credentials.by_token(bearer_token(request.headers())?)).cloned()
    }

    /// The user whom a console's session stands for.
    pub fn session_user(&self, request: &Request, sessions: &Sessions) -> Option<Caller> {
        let token = sessions.token_behind(bearer_token(request.headers())?)?;
        self.credentials.borrow().by_token(&token).cloned()
    }

    pub fn require_caller(&self, request: &Request) -> Result<Caller, Rejection> {
        self.caller(request).ok_or_else(|| {
            Rejection::unauthorized(match bearer_token(request.headers()) {
                Some(_) => "this token is not valid",
                None => "send `Authorization: Bearer TOKEN`; the admin's is in the file `token` in the data folder",
            })
        })
    }
}

/// Never empty.
pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn names_this_machine(host: &HeaderValue) -> bool {
    let host = host.to_str().unwrap_or_default();
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    };
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    name.eq_ignore_ascii_case("localhost") || address.parse().is_ok_and(is_loopback)
}

fn is_own_origin(origin: &HeaderValue, host: Option<&HeaderValue>) -> bool {
    let authority = origin
        .as_bytes()
        .strip_prefix(b"http://")
        .or_else(|| origin.as_bytes().strip_prefix(b"https://"));
    authority.zip(host).is_some_and(|(theirs, ours)| theirs.eq_ignore_ascii_case(ours.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::headers::tests::headers;

    fn gate(on_loopback: bool) -> Gate {
        Gate { on_loopback, ..gate_with_token("s3cret") }
    }

    fn gate_with_token(token: &str) -> Gate {
        let credentials = Credentials::load(&Default::default()).unwrap().with_local_admin(token);
        Gate { credentials: watch::channel(credentials).1, on_loopback: true }
    }

    fn lets_in(gate: &Gate, pairs: &[(&str, &str)]) -> bool {
        gate.refuse_foreign_pages(&headers(pairs)).is_ok()
    }

    #[test]
    fn a_loopback_listener_answers_to_loopback_names_alone() {
        for host in
            ["localhost", "LocalHost:8740", "127.0.0.1:8740", "127.9.9.9", "[::1]", "[::1]:1"]
        {
            assert!(lets_in(&gate(true), &[("host", host)]), "{host}");
        }
        for host in
            ["example.org", "localhost.example.org:8740", "127.0.0.1.example.org", "0.0.0.0"]
        {
            assert!(!lets_in(&gate(true), &[("host", host)]), "{host}");
            assert!(lets_in(&gate(false), &[("host", host)]), "{host}");
        }
    }

    #[test]
    fn only_the_listeners_own_pages_may_call() {
        for gate in [gate(true), gate(false)] {
            let with = |name, value| lets_in(&gate, &[("host", "localhost:8740"), (name, value)]);
            assert!(with("origin", "http://localhost:8740"));
            assert!(with("sec-fetch-site", "same-origin") && with("sec-fetch-site", "none"));
            for origin in
                ["null", "http://localhost:3000", "http://localhost", "http://example.org"]
            {
                assert!(!with("origin", origin), "{origin}");
            }
            assert!(!with("sec-fetch-site", "cross-site") && !with("sec-fetch-site", "same-site"));
        }
    }

    #[test]
    fn only_the_whole_token_names_the_admin() {
        let caller = |gate: Gate, value| {
            gate.require_caller(
                &Request::builder()
                    .header("authorization", value)
                    .body(Default::default())
                    .unwrap(),
            )
        };
        assert_eq!(caller(gate(true), "bearer  s3cret").unwrap().name, "admin");
        for wrong in ["Bearer s3cre", "Bearer s3crets", "Basic s3cret", "s3cret", "Bearer "] {
            assert!(caller(gate(true), wrong).is_err(), "{wrong}");
        }
        assert!(caller(gate_with_token(""), "Bearer ").is_err());
    }
}

//! The HTTP clients that all ports share, built on first use.

use std::time::Duration;

use reqwest::{Client, Url, redirect, retry};
use tokio::sync::OnceCell;
use waybill_core::{Class, Failure, code};

use super::outcome::root_cause;
use crate::{blocking, failure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Under the five seconds after which many servers close: a request that crosses a close is in doubt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Plain HTTP has a client of its own, so that it works on a machine with no root certificates.
pub(super) async fn shared(url: &Url) -> Result<&'static Client, Failure> {
    static PLAIN: OnceCell<Client> = OnceCell::const_new();
    static SECURE: OnceCell<Client> = OnceCell::const_new();
    let secure = url.scheme() == "https";
    let client = if secure { &SECURE } else { &PLAIN };
    client.get_or_try_init(|| blocking(move || build(secure))).await.map_err(|error| {
        let description = format!("cannot set up an HTTP client: {}", root_cause(&error));
        failure(Class::Down, code::UNREACHABLE, description)
    })
}

fn build(secure: bool) -> reqwest::Result<Client> {
    // This fails only when a provider is already installed.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("Waybill/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    if secure { builder } else { builder.tls_certs_only([]) }.build()
}

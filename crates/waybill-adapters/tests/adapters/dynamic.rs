use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use axum::response::Redirect;
use tempfile::TempDir;
use waybill_config::{Config, DynamicTransport, SendPort, Transport};
use waybill_core::{Body, Class, Delivery, Destination, code};

use crate::http::{echo, listen};
use crate::responses::two_way;
use crate::support::*;

const LOCATION: &str = "BTS.OutboundTransportLocation";
const TYPE: &str = "BTS.OutboundTransportType";

/// Allows the folder `out`, which has a sibling `outer`, and some URL prefixes.
struct Port {
    home: TempDir,
    destination: Arc<dyn Destination>,
}

impl Port {
    fn new(prefixes: &[String]) -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir(home.path().join("outer")).unwrap();
        let allow = [prefixes, &[home.path().join("out").display().to_string()]].concat();
        let to = Transport::Dynamic(DynamicTransport::new(allow, home.path()));
        let config = Config {
            send_ports: [("p".into(), SendPort::new(to.clone()))].into(),
            ..Config::default()
        };
        assert!(waybill_adapters::create_folders(&config).is_empty());
        Port { home, destination: destination(to) }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    async fn refuses(&self, delivery: Delivery) {
        let result = self.destination.deliver(delivery).await;
        let failure = failed(result, Class::Permanent, code::DESTINATION_NOT_ALLOWED);
        assert!(!format!("{failure:?}").contains("hush"), "{failure}");
    }
}

fn addressed(address: &str) -> Delivery {
    delivery(1, "body", &[(LOCATION, address)])
}

#[tokio::test]
async fn a_message_is_posted_to_the_url_that_it_names() {
    // SND-8
    let (url, requests) = echo().await;
    let port = Port::new(&[format!("{url}/in")]);
    let mut written = delivery(1, "body", &[(TYPE, "Http")]);
    let address = format!("{}/in/7?a=b", url.to_uppercase());
    Arc::make_mut(&mut written.message).context.write(LOCATION.into(), &*address);
    let answer = port.destination.deliver(two_way(written, 9)).await.unwrap();
    assert_eq!(answer.response, Body::from("body"));
    assert_eq!(requests.lock()[0].0.uri, "/in/7?a=b");
}

#[tokio::test]
async fn no_request_leaves_for_a_url_that_is_not_allowed() {
    // BET-13
    let ((url, requests), (other, other_requests)) = (echo().await, echo().await);
    let port = Port::new(&[format!("{url}/in")]);
    for address in [
        format!("{other}/in/hush"),
        format!("{url}/inhush"),
        format!("{url}/in/../hush"),
        format!("{url}/in/%2e%2e/hush"),
        format!("{}/in", url.replace("://", "://hush@")),
        format!("{}/in/hush", url.replace("http", "ftp")),
    ] {
        port.refuses(addressed(&address)).await;
    }
    port.refuses(delivery(1, "", &[])).await;
    port.refuses(delivery(1, "", &[(LOCATION, &format!("{url}/in")), (TYPE, "FILE")])).await;
    assert_eq!(requests.lock().len() + other_requests.lock().len(), 0);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let ((listener, url), (other, requests)) = (listen().await, echo().await);
    let app = axum::Router::new().fallback(async move || Redirect::temporary(&other));
    tokio::spawn(axum::serve(listener, app).into_future());
    let port = Port::new(std::slice::from_ref(&url));
    failed(port.destination.deliver(addressed(&url)).await, Class::Transient, code::HTTP_STATUS);
    assert!(requests.lock().is_empty());
}

#[tokio::test]
async fn a_message_is_written_to_the_file_that_it_names() {
    let port = Port::new(&[]);
    let id = addressed("").message.id;
    let absolute = format!("FILE://{}/%MessageID%.xml", port.path("out").display());
    for (sent, name) in [
        (addressed(&absolute), format!("out/{id}.xml")),
        (addressed("file://out/new/deep/"), format!("out/new/deep/{id}")),
        (delivery(1, "body", &[(LOCATION, "out/{A.b}"), (TYPE, "file")]), "out/{A.b}".into()),
    ] {
        port.destination.deliver(sent).await.unwrap();
        assert_eq!(fs::read(port.path(&name)).unwrap(), b"body");
    }
}

#[tokio::test]
async fn no_file_is_written_outside_the_allowed_folders() {
    let port = Port::new(&[]);
    symlink(port.path("outer"), port.path("out/link")).unwrap();
    symlink(port.path("outer/absent"), port.path("out/dangling")).unwrap();
    for path in [
        "outer/hush",
        "hush",
        "out",
        "out/../outer/hush",
        "out/link/hush",
        "out/link/new/hush",
        "out/dangling/hush",
        "out/.hush",
        "out/%hush%",
        "out/%MessageID%/hush",
    ] {
        port.refuses(addressed(&format!("file://{path}"))).await;
    }
    port.refuses(addressed("out/hush")).await;
    port.refuses(two_way(addressed("file://out/hush"), 9)).await;
    assert!(names(&port.path("outer")).is_empty());
    assert_eq!(names(&port.path("out")), ["dangling", "link"]);
    assert_eq!(names(port.home.path()), ["out", "outer"]);
}

#[tokio::test]
async fn a_name_that_is_a_link_is_not_written_through() {
    let port = Port::new(&[]);
    fs::create_dir(port.path("out/hush")).unwrap();
    symlink(port.path("outer/target"), port.path("out/hush/a")).unwrap();
    let result = port.destination.deliver(addressed("file://out/hush/a")).await;
    assert!(!failed(result, Class::Transient, code::FILE_EXISTS).description.contains("hush"));
    assert!(names(&port.path("outer")).is_empty());
}

#[tokio::test]
async fn an_allowed_folder_that_is_gone_is_an_outage() {
    let port = Port::new(&[]);
    fs::remove_dir(port.path("out")).unwrap();
    failed(
        port.destination.deliver(addressed("file://out/a")).await,
        Class::Down,
        code::UNREACHABLE,
    );
}

#[test]
fn an_entry_of_allow_that_is_no_prefix_is_refused() {
    for entry in
        ["ftp://a.test/", "http://a.test/?q", "http://u:p@a.test/", "http://a.test/*", "http://"]
    {
        let settings = DynamicTransport::new(vec!["/out".into(), entry.into()], "/");
        assert_eq!(refused(Transport::Dynamic(settings)), "dynamic.allow.1", "{entry}");
    }
}

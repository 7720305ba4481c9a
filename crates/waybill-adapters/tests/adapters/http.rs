use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::{StatusCode, request::Parts};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpSocket};
use waybill_config::{HttpTransport, Transport};
use waybill_core::{Class, Delivered, Delivery, Failure, MAX_RESPONSE, code};

use crate::support::*;

type Requests = Arc<Mutex<Vec<(Parts, Bytes)>>>;

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// Answers with the request's own headers and body, and the status in its `X-Status`.
async fn echo() -> (String, Requests) {
    let ((listener, url), requests) = (listen().await, Requests::default());
    let seen = requests.clone();
    let app = axum::Router::new().fallback(async move |request: Request| {
        let (parts, body) = request.into_parts();
        let body =
            axum::body::to_bytes(body, usize::MAX).await.map_err(|_| StatusCode::BAD_REQUEST)?;
        let headers = parts.headers.clone();
        let status = headers.get("x-status").map_or(&b"200"[..], |status| status.as_bytes());
        seen.lock().push((parts, body.clone()));
        Ok::<_, StatusCode>((StatusCode::from_bytes(status).unwrap(), headers, body))
    });
    tokio::spawn(axum::serve(listener, app).into_future());
    (url, requests)
}

fn to(url: &str, headers: &[(&str, &str)]) -> HttpTransport {
    let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    HttpTransport { headers, ..HttpTransport::new(url) }
}

async fn send(settings: HttpTransport, delivery: Delivery) -> Result<Delivered, Failure> {
    destination(Transport::Http(settings)).deliver(delivery).await
}

#[tokio::test]
async fn a_request_carries_its_attempt_its_key_and_escaped_values() {
    // HTP-7
    let (url, requests) = echo().await;
    let sent = again(&delivery(1, r#"{"id": 7}"#, &[("A.b", "../ä?&#\r\nX: y")]));
    let settings = to(&format!("{url}/a/{{A.b}}?q={{A.b}}"), &[("X-Order", "{body:/id} {A.b}")]);
    assert_eq!(send(settings, sent.clone()).await.unwrap().response, r#"{"id": 7}"#);
    let (request, _) = &requests.lock()[0];
    let escaped = "..%2F%C3%A4%3F%26%23%0D%0AX%3A%20y";
    assert_eq!(
        format!("{} {}", request.method, request.uri),
        format!("POST /a/{escaped}?q={escaped}")
    );
    assert_eq!(request.headers["x-order"], "7 ../ä?&#  X: y");
    assert_eq!(request.headers["waybill-attempt"], "2");
    assert_eq!(request.headers["idempotency-key"], sent.idempotency_key());
    assert_eq!(request.headers["content-type"], "application/octet-stream");
}

#[tokio::test]
async fn a_value_cannot_climb_or_drop_a_path_segment() {
    let (url, requests) = echo().await;
    for (path, value) in
        [("{A.b}", ".."), ("{A.b}/x", "."), (".{A.b}", "."), ("%2e{A.b}", "."), ("{A.b}", "")]
    {
        let result =
            send(to(&format!("{url}/a/{path}"), &[]), delivery(1, "", &[("A.b", value)])).await;
        assert!(failed(result, Class::Permanent, code::TEMPLATE).description.contains("A.b"));
    }
    assert!(requests.lock().is_empty());
}

#[test]
fn settings_that_let_a_message_choose_the_server_or_break_a_request_are_refused() {
    for url in [
        "{A.b}/x",
        "http://{A.b}/",
        "http://h{A.b}",
        "http://h:{A.b}/",
        "http:///{A.b}",
        "ftp://h/",
        "h/x",
    ] {
        assert_eq!(refused(Transport::Http(to(url, &[]))), "http.url", "{url}");
    }
    for (name, value) in [("Host", "{A.b}"), ("Content-Length", "1"), ("a b", "c"), ("X", "a\nb")] {
        let settings = to("http://h/", &[(name, value)]);
        assert_eq!(refused(Transport::Http(settings)), format!("http.headers.{name}"));
    }
}

#[tokio::test]
async fn the_content_type_is_the_settings_or_else_the_senders_as_far_as_it_is_true() {
    let (url, requests) = echo().await;
    let properties =
        [("HTTP.ContentType", "text/xml; Charset=UTF-16"), ("XMLNORM.SourceCharset", "utf-16")];
    for (setting, count, expected) in
        [(Some("a/b"), 2, "a/b"), (None, 1, properties[0].1), (None, 2, "text/xml; charset=utf-8")]
    {
        let settings = HttpTransport { content_type: setting.map(String::from), ..to(&url, &[]) };
        send(settings, delivery(1, "x", &properties[..count])).await.unwrap();
        assert_eq!(requests.lock().pop().unwrap().0.headers["content-type"], expected);
    }
}

#[tokio::test]
async fn the_status_gives_the_class_and_the_answer_stays_in_the_detail() {
    // Scenario 7
    let (url, requests) = echo().await;
    for (class, statuses) in [
        (Class::Permanent, &["400", "413", "415", "422"][..]),
        (Class::Down, &["502", "503", "504"]),
        (Class::Transient, &["302", "307", "401", "404", "429", "500"]),
    ] {
        for status in statuses {
            let settings = to(&url, &[("X-Status", status), ("Location", "/elsewhere")]);
            let failure =
                failed(send(settings, delivery(1, "secret", &[])).await, class, code::HTTP_STATUS);
            assert!(
                failure.description.contains(status) && !failure.description.contains("secret")
            );
            assert_eq!(failure.detail.as_deref(), Some("secret"));
            assert_eq!(requests.lock().drain(..).count(), 1);
        }
    }
}

#[tokio::test]
async fn retry_after_is_read_as_seconds_or_as_a_date_and_capped() {
    let (url, _) = echo().await;
    for (text, seconds) in [
        ("7", Some(7)),
        ("Mon, 04 Mar 2024 05:02:00 GMT", Some(120)),
        ("999999", Some(3600)),
        ("soon", None),
    ] {
        let headers =
            [("X-Status", "429"), ("Retry-After", text), ("Date", "Mon, 04 Mar 2024 05:00:00 GMT")];
        let failure = send(to(&url, &headers), delivery(1, "x", &[])).await.unwrap_err();
        assert_eq!(failure.retry_after, seconds.map(Duration::from_secs));
    }
}

#[tokio::test]
async fn a_blob_streams_with_its_length_and_a_damaged_one_never_arrives() {
    let (url, requests) = echo().await;
    failed(
        send(to(&url, &[]), delivery(1, damaged_blob(), &[])).await,
        Class::Permanent,
        code::DAMAGED,
    );
    assert_eq!(
        send(to(&url, &[]), delivery(1, blob(), &[])).await.unwrap().response.len(),
        MAX_RESPONSE
    );
    let [(request, body)] = &requests.lock()[..] else { panic!("not one request") };
    assert_eq!(request.headers["content-length"], "3000000");
    assert!(*body == large());
}

#[tokio::test]
async fn a_refused_connection_is_down_and_shows_no_secret() {
    let unheard = TcpSocket::new_v4().unwrap();
    unheard.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let at = unheard.local_addr().unwrap();
    let port =
        destination(Transport::Http(to(&format!("http://me:secret@{at}/{{A.b}}?key=secret"), &[])));
    assert_eq!(port.address(), format!("http://{at}/{{A.b}}"));
    let failure = failed(
        port.deliver(delivery(1, "", &[("A.b", "secret")])).await,
        Class::Down,
        code::UNREACHABLE,
    );
    assert!(!format!("{failure:?}").contains("secret"));
}

#[tokio::test]
async fn a_server_that_hangs_or_hangs_up_leaves_the_delivery_in_doubt() {
    // HTP-8, scenario 37
    let (_hangs, url) = listen().await;
    let settings = HttpTransport { timeout: Duration::from_millis(100), ..to(&url, &[]) };
    failed(send(settings, delivery(1, "x", &[])).await, Class::InDoubt, code::TIMED_OUT);

    let (hangs_up, url) = listen().await;
    tokio::spawn(async move { hangs_up.accept().await.unwrap().0.read_u8().await });
    failed(send(to(&url, &[]), delivery(1, "x", &[])).await, Class::InDoubt, code::UNREACHABLE);
}

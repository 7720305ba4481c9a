use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use waybill_config::{CommandTransport, HttpTransport, StatusMeaning, Transport};
use waybill_core::{Blob, BlobWriter, Blobs, Body, Class, Delivery, Responses, Value, code, names};

use crate::command::{run, shell};
use crate::http::{echo, listen, send, to};
use crate::support::{blob, delivery, destination, failed, large};

/// Takes exactly [`large`], and never on the thread that runs the test's tasks.
struct FakeBlobs {
    runtime: std::thread::ThreadId,
    is_full: bool,
}

struct Draft(Vec<u8>);

impl Blobs for FakeBlobs {
    fn create(&self) -> io::Result<Box<dyn BlobWriter>> {
        assert_ne!(std::thread::current().id(), self.runtime);
        if self.is_full {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(Box::new(Draft(Vec::new())))
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Write::write(&mut self.0, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl BlobWriter for Draft {
    fn finish(self: Box<Self>) -> io::Result<Arc<dyn Blob>> {
        assert!(self.0 == large());
        let Body::Blob(blob) = blob() else { unreachable!() };
        Ok(blob)
    }
}

fn with_store(delivery: Delivery, max_size: u64, is_full: bool) -> Delivery {
    let blobs = Arc::new(FakeBlobs { runtime: std::thread::current().id(), is_full });
    Delivery { responses: Some(Responses { blobs, max_size }), ..delivery }
}

pub fn two_way(delivery: Delivery, max_size: u64) -> Delivery {
    with_store(delivery, max_size, false)
}

fn solicit(body: impl Into<Body>, max_size: u64) -> Delivery {
    two_way(delivery(1, body, &[]), max_size)
}

/// Answers one request with these bytes, and closes.
async fn canned(answer: &'static str) -> HttpTransport {
    let (listener, url) = listen().await;
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            request.push(stream.read_u8().await.unwrap());
        }
        stream.write_all(answer.as_bytes()).await.unwrap();
    });
    HttpTransport::new(url)
}

#[tokio::test]
async fn a_response_comes_whole_with_its_type_and_status() {
    let (url, _) = echo().await;
    let settings = to(&url, &[("Content-Type", "text/xml"), ("X-Status", "201")]);
    let answer = send(settings.clone(), solicit(vec![7; 100_000], 100_000)).await.unwrap();
    assert_eq!(answer.response, Body::from(vec![7; 100_000]));
    assert_eq!(answer.context.text(&names::HTTP_CONTENT_TYPE), Some("text/xml"));
    assert_eq!(answer.context.get(&names::HTTP_RESPONSE_STATUS), Some(&Value::Integer(201)));
    assert_eq!(send(settings, solicit(blob(), u64::MAX)).await.unwrap().response, blob());
}

#[tokio::test]
async fn a_response_over_the_limit_is_permanent_whether_or_not_its_length_is_declared() {
    for answer in ["HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n12345"] {
        failed(send(canned(answer).await, solicit("", 4)).await, Class::Permanent, code::TOO_LARGE);
    }
}

#[tokio::test]
async fn a_response_that_is_cut_short_or_cannot_be_stored_is_in_doubt() {
    for answer in [
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n123",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n123\r\n",
    ] {
        failed(send(canned(answer).await, solicit("", 9)).await, Class::InDoubt, code::UNREACHABLE);
    }
    let unstorable = with_store(delivery(1, blob(), &[]), u64::MAX, true);
    failed(send(to(&echo().await.0, &[]), unstorable).await, Class::InDoubt, code::INTERNAL);
}

#[tokio::test]
async fn statuses_replace_the_usual_meanings() {
    use StatusMeaning::*;
    let (url, _) = echo().await;
    let statuses = [(500, Response), (409, Success), (404, Permanent), (400, Retry), (202, Retry)];
    let answering =
        |status| HttpTransport { statuses: statuses.into(), ..to(&url, &[("X-Status", status)]) };
    assert_eq!(
        send(answering("500"), solicit("fault", 9)).await.unwrap().response,
        Body::from("fault")
    );
    send(answering("409"), delivery(1, "", &[])).await.unwrap();
    for (status, class) in [
        ("404", Class::Permanent),
        ("400", Class::Transient),
        ("202", Class::Transient),
        ("503", Class::Down),
    ] {
        failed(send(answering(status), delivery(1, "", &[])).await, class, code::HTTP_STATUS);
    }
}

#[tokio::test]
async fn a_refusal_keeps_the_start_of_the_answer_and_no_credentials() {
    // ACK-6
    let headers = [
        ("X-Status", "500"),
        ("Set-Cookie", "hush"),
        ("Authorization", "hush"),
        ("X-Api-Key", "hush"),
    ];
    let result =
        send(to(&echo().await.0, &headers), solicit(format!("x{}", "€".repeat(30_000)), 9)).await;
    let answer = failed(result, Class::Transient, code::HTTP_STATUS).answer.unwrap();
    assert_eq!(answer.body, format!("x{}", "€".repeat(16_383)));
    assert!(answer.headers.contains(&("x-status".into(), "500".into())));
    assert!(answer.headers.iter().all(|(_, value)| value != "hush"));
}

#[tokio::test]
async fn all_of_a_programs_output_is_the_response() {
    assert_eq!(run("cat", solicit(blob(), u64::MAX)).await.unwrap().response, blob());
    let late = run("printf a; (sleep 0.7; printf b) &", solicit("", 2)).await;
    assert_eq!(late.unwrap().response, Body::from("ab"));
    failed(run("printf a; exit 1", solicit("", 2)).await, Class::Transient, code::COMMAND_FAILED);
}

#[tokio::test]
async fn a_program_that_never_stops_writing_is_stopped_at_the_limit() {
    failed(run("yes", solicit("", 100_000)).await, Class::Permanent, code::TOO_LARGE);
}

#[tokio::test]
async fn output_that_is_still_open_at_the_time_limit_is_in_doubt() {
    let folder = TempDir::new().unwrap();
    let settings = CommandTransport {
        timeout: Duration::from_millis(100),
        ..shell(&folder, "printf a; sleep 5 &")
    };
    let result = destination(Transport::Command(settings)).deliver(solicit("", 9)).await;
    failed(result, Class::InDoubt, code::TIMED_OUT);
}

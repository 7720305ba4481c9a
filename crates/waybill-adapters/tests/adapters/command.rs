use std::time::Duration;

use tempfile::TempDir;
use waybill_config::{CommandTransport, Transport};
use waybill_core::{Body, Class, Delivered, Delivery, Failure, MAX_RESPONSE, code};

use crate::support::*;

pub fn shell(folder: &TempDir, script: &str) -> CommandTransport {
    CommandTransport::new(["sh", "-c", script].map(String::from).into(), folder.path())
}

pub async fn run(script: &str, delivery: Delivery) -> Result<Delivered, Failure> {
    let folder = TempDir::new().unwrap();
    destination(Transport::Command(shell(&folder, script))).deliver(delivery).await
}

#[tokio::test]
async fn a_program_gets_the_body_and_the_attempt_and_its_output_is_the_response() {
    let sent = again(&delivery(1, "body", &[]));
    let script = "echo $(cat) $WAYBILL_ATTEMPT $WAYBILL_MESSAGE_ID $WAYBILL_IDEMPOTENCY_KEY";
    let expected = format!("body 2 {} {}\n", sent.message.id, sent.idempotency_key());
    assert_eq!(run(script, sent).await.unwrap().response, Body::from(expected));
}

#[tokio::test]
async fn the_exit_status_gives_the_class_and_error_text_stays_in_the_detail() {
    for (end, class) in
        [("exit 65", Class::Permanent), ("exit 1", Class::Transient), ("kill $$", Class::Transient)]
    {
        let result = run(&format!("cat >&2; {end}"), delivery(1, "secret", &[])).await;
        let failure = failed(result, class, code::COMMAND_FAILED);
        assert_eq!(failure.detail.as_deref(), Some("secret"));
        assert!(!failure.description.contains("secret"));
    }
}

#[tokio::test]
async fn large_input_and_output_never_deadlock_and_input_may_be_ignored() {
    let echoed = run("cat; head -c 500000 /dev/zero >&2", delivery(1, blob(), &[])).await.unwrap();
    assert!(echoed.response == large()[..MAX_RESPONSE].to_vec().into());
    assert_eq!(
        run("echo done", delivery(1, blob(), &[])).await.unwrap().response,
        Body::from("done\n")
    );
}

#[tokio::test]
async fn a_program_never_sees_the_end_of_a_damaged_body() {
    let folder = TempDir::new().unwrap();
    let port = destination(Transport::Command(shell(&folder, "cat >part; mv part whole")));
    failed(port.deliver(delivery(1, damaged_blob(), &[])).await, Class::Permanent, code::DAMAGED);
    assert_eq!(names(folder.path()), ["part"]);
}

#[tokio::test]
async fn a_program_that_hangs_is_in_doubt_and_a_missing_one_is_down() {
    let folder = TempDir::new().unwrap();
    let hangs =
        CommandTransport { timeout: Duration::from_millis(50), ..shell(&folder, "sleep 60") };
    let missing = CommandTransport::new(vec!["./missing".into()], folder.path());
    for (settings, class, code) in
        [(hangs, Class::InDoubt, code::TIMED_OUT), (missing, Class::Down, code::COMMAND_FAILED)]
    {
        let port = destination(Transport::Command(settings));
        failed(port.deliver(delivery(1, "", &[])).await, class, code);
    }
}

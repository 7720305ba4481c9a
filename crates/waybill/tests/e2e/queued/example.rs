//! `examples/bank`, as its README runs it.

use std::process::Command;

use super::*;

/// The sorted lines that one of the example's programs prints.
#[track_caller]
fn python(broker: &Broker, args: &[&str]) -> Vec<String> {
    let mut command = Command::new("python3");
    command.args(args).current_dir(broker.path("")).env("BANK_URL", &broker.listen);
    let output = command.output().expect("this test needs python3");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut lines: Vec<_> =
        str::from_utf8(&output.stdout).unwrap().lines().map(String::from).collect();
    lines.sort();
    lines
}

fn start_bank() -> Broker {
    Project::example("bank").start()
}

// QC-12
#[test]
fn the_bank_warns_compensates_discards_and_buries() {
    let broker = start_bank();
    assert_eq!(python(&broker, &["caller.py"]).len(), 6);
    broker.await_count("Bank", "handled", 3);
    broker.await_count("Bank", "ready", 5);
    assert_eq!(
        python(&broker, &["worker.py", "--count", "5"]),
        [
            "to alice: 200 returned, as carol has no account",
            "to alice: 200 withdrawn",
            "to alice: 300 withdrawn (rent)",
            "to bob: 300 received from alice",
            "to bob: a withdrawal of 9000 was declined",
        ]
    );
    let dead = broker.await_item("Bank_DeadQueue", "dead");
    let alert = broker.read(&format!("out/alerts/{}", broker.await_files("out/alerts", 1)[0]));
    assert_eq!(parse(&alert)["message_id"], dead["message_id"]);

    broker.ok(&[
        "move",
        "--queue",
        "Bank_DeadQueue",
        "--to",
        "Bank",
        "--body",
        "corrected.json",
        "--yes",
    ]);
    for account in [r#""alice""#, r#""bob""#] {
        broker.ok(&["call", "Bank.Account", "statement", account]);
    }
    let statements = python(&broker, &["worker.py", "--count", "2"]);
    assert_eq!(statements, ["to alice: your balance is 700", "to bob: your balance is 360"]);
    assert_eq!(broker.list(&[]), Vec::<Value>::new());
}

#[test]
fn the_banks_worker_fails_a_call_that_it_does_not_know() {
    let broker = start_bank();
    broker.ok(&["call", "Bank.Mailer", "shout"]);
    assert!(python(&broker, &["worker.py", "--count", "1"]).is_empty());
    assert_eq!(broker.await_item("Bank_DeadQueue", "dead")["attempts"], 1);
}

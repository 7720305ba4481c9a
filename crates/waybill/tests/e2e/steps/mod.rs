//! Script steps, maps and the `xml` assembler.

mod assembler;
mod maps;

use crate::support::*;

const STEP: &str = "pipeline: [{ script: step.js }]";
const SUSPENDED_BY_SCRIPT: &str = "0xE0B00206";

/// Counts in `ctx.state`, publishes the count to the port `seen`, and then does as the body says.
const COUNTER: &str = "export default (ctx, message) => {
    const count = (ctx.state.get('count') ?? 0) + 1;
    ctx.state.set('count', count);
    ctx.publish(count, { type: 'Seen' });
    if (message.text() === 'throw') throw new Error('no');
    if (message.text() === 'suspend' && !ctx.resumed) ctx.suspend('needs approval');
    if (message.text() === 'consume') return null;
    return `${message.text()} ${count}`;
}";

fn counting(config: Config) -> Broker {
    let config = config.errors().pull("seen", r#"BTS.MessageType == "Seen""#);
    Project::new(config).with("step.js", COUNTER).start()
}

/// The counter in a receive pipeline and in a send pipeline, each routing its failures, with their stages.
fn on_both_sides() -> [(Broker, &'static str); 2] {
    let sending = format!("{STEP}, route_failed_messages: true");
    [
        (counting(Config::web(STEP).routing_failures().pull("out", ALL)), "decode"),
        (counting(Config::web("").port("out", ALL, "pull: {}", &sending)), "assemble"),
    ]
}

/// Posts two messages, and gives the body that the second has on `out`, and the first's error message.
fn after(broker: &Broker, first: &'static str) -> (Value, Value) {
    broker.post("/in", first);
    broker.post("/in", "next");
    (broker.take_one("out")["body"].clone(), broker.take_one("errors"))
}

// FMR-16
#[test]
fn a_step_that_throws_aborts_its_effects_and_the_error_message_is_published() {
    for (broker, stage) in on_both_sides() {
        let (next, error) = after(&broker, "throw");
        assert_eq!((text(&next), text(&error["body"])), ("next 1", "throw"));
        assert_eq!(promoted(&error, "ErrorReport.Stage"), stage);
        assert_eq!(bodies(&broker.take("seen", 1)), ["1"]);
        broker.assert_empty("seen");
    }
}

// FMR-17
#[test]
fn a_step_that_suspends_commits_its_effects_and_the_error_message_is_published() {
    for (broker, _) in on_both_sides() {
        let (next, error) = after(&broker, "suspend");
        assert_eq!((text(&next), text(&error["body"])), ("next 2", "suspend"));
        assert_eq!(promoted(&error, "ErrorReport.FailureCode"), SUSPENDED_BY_SCRIPT);
        assert_eq!(bodies(&broker.take("seen", 2)), ["1", "2"]);
    }
}

#[test]
fn a_step_that_returns_null_handles_the_message_and_commits() {
    for ((broker, _), queue) in on_both_sides().into_iter().zip(["in", "out"]) {
        broker.post("/in", "consume");
        broker.post("/in", "next");
        assert_eq!(broker.take_one("out")["body"], "next 2");
        assert_eq!(broker.count(queue, "handled"), 1);
    }
}

#[test]
fn in_a_recoverable_interchange_only_the_failed_documents_effects_are_undone() {
    let pipeline = "pipeline: [{ lines: { recoverable: true } }, { script: step.js }]";
    let broker = counting(Config::web(pipeline).pull("out", ALL));
    assert_eq!(broker.post("/in", "a\nthrow\nsuspend\nb")["status"], "partial");
    assert_eq!(bodies(&broker.take("out", 2)), ["a 1", "b 3"]);
    assert_eq!(bodies(&broker.take("seen", 3)), ["1", "2", "3"]);
    assert_eq!(broker.count("in", "suspended"), 2);
}

#[test]
fn a_send_pipelines_effects_commit_once_and_every_retry_sends_the_same_result() {
    let destination = Destination::replying(&[Reply::Hang, Reply::Status(500), Reply::Status(200)]);
    let settings = format!("{STEP}, retry: {{ delays: [0s] }}");
    let mut broker = counting(Config::web("").push("out", &destination, &settings));
    broker.post("/in", "a");
    destination.await_requests(1);
    broker.restart();
    broker.await_count("out", "delivered", 1);
    assert_eq!(destination.bodies(), ["a 1"; 3]);
    assert_eq!(destination.headers("waybill-attempt"), ["1", "2", "3"]);
    broker.take_one("seen");
    broker.assert_empty("seen");
}

// FMR-21, FMR-23, BET-7
#[test]
fn a_suspended_message_is_kept_as_the_step_got_it_and_resumes_from_the_pipelines_start() {
    let config = Config::web("pipeline: [{ script: mark.js }, { script: approve.js }]");
    let broker = Project::new(config.pull("out", ALL))
        .with("mark.js", "export default (_, message) => message.text() + '+'")
        .with("approve.js", "export default (ctx) => { if (!ctx.resumed) ctx.suspend('wait'); }")
        .start();
    let sent = broker.post("/in", "a");
    let item = broker.await_item("in", "suspended");
    assert_eq!(broker.body(&item), b"a+");
    assert_eq!(broker.ok(&["show", text(&item["id"]), "--original"]), "a");
    broker.resume(&item);
    let message = broker.take_one("out");
    assert_eq!((&message["id"], text(&message["body"])), (&sent["id"], "a++"));
}

#[test]
fn concurrent_messages_lose_no_update_of_a_ports_state() {
    let broker = counting(Config::web(STEP).pull("out", ALL));
    std::thread::scope(|scope| (0..30).for_each(|_| _ = scope.spawn(|| broker.post("/in", "a"))));
    let mut counts: Vec<u32> =
        bodies(&broker.take("seen", 30)).iter().map(|count| count.parse().unwrap()).collect();
    counts.sort_unstable();
    assert_eq!(counts, Vec::from_iter(1..=30));
}

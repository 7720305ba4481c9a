use super::*;

const CARD: &str = "4111111111111111";
const ORDER: &str = r#"{"id": "7", "card": "4111111111111111"}"#;

fn orders() -> Config {
    Config::web("pipeline: [{ json: { promote: { Order.Id: /id, Order.Card: /card } } }]")
        .top("properties: { Order.Card: { sensitive: true } }")
}

#[track_caller]
fn assert_no_card(text: &str) {
    assert!(!text.contains(CARD), "{text}");
}

// Scenario 24, BET-14
#[test]
fn a_card_number_reaches_no_log_event_alert_or_viewer_and_is_intact_on_resume() {
    let declined = Reply::Text(400, format!("card {CARD} declined"));
    let destination = Destination::replying(&[declined, Reply::Status(200)]);
    let config = orders()
        .push("out", &destination, "route_failed_messages: true")
        .pull("alerts", r#"Event.Type == "suspended""#)
        .port("notes", &format!("{ERRORS} or exists BTS.AckType"), "pull: {}", "body: false");
    let broker = project(config).start();
    broker.post("/in", ORDER);
    let item = broker.await_item("out", "suspended");
    assert_contains(text(&broker.show(&item)["failure"]["detail"]), CARD);
    assert_no_card(&json!([broker.take("alerts", 1), broker.take("notes", 2)]).to_string());
    assert_no_card(&broker.ok(&["events"]));
    for args in [&["show", text(&item["id"]), "--json"][..], &["list", "--json"]] {
        let seen = run_as(&broker, "vera", args);
        assert_eq!(seen.code, 0);
        assert_no_card(&seen.all());
    }
    // Nor can a viewer find the value by guessing at it.
    let guess = run_as(&broker, "vera", &["list", "--where", "Order.Card > '4'"]);
    assert!(!guess.all().contains(text(&item["id"])), "{}", guess.all());

    broker.resume(&item);
    assert_eq!(destination.await_requests(2)[1].text(), ORDER);
    assert_no_card(&broker.log());
}

// Scenario 42
#[test]
fn a_failure_that_only_a_subscriber_without_the_body_takes_is_suspended_too() {
    let to = "file: { folder: mail, name: note, context: true }";
    let broker = Broker::start(orders().routing_failures().port("mail", ERRORS, to, "body: false"));
    assert_eq!(broker.post("/in", ORDER)["status"], "suspended");
    broker.await_files("mail", 2);
    assert_eq!(broker.read("mail/note"), "");
    let context = broker.read("mail/note.context.json");
    assert_contains(&context, "Order.Id");
    assert_no_card(&context);
    assert_eq!(broker.body(&broker.await_item("in", "suspended")), ORDER.as_bytes());
}

#[test]
fn a_message_that_only_subscribers_without_the_body_match_is_a_routing_failure() {
    let broker = Broker::start(orders().port("watch", ALL, "pull: {}", "body: false"));
    broker.post("/in", ORDER);
    let seen = broker.take_one("watch");
    assert_eq!((text(&seen["body"]), text(promoted(&seen, "Order.Id"))), ("", "7"));
    assert_no_card(&seen.to_string());
    assert_eq!(broker.await_item("in", "suspended")["failure"]["code"], "0xC0C01680");
}

// FMR-7
#[test]
fn an_ordinary_error_subscriber_gets_the_whole_body() {
    let broker = Broker::start(orders().routing_failures().errors());
    broker.post("/in", ORDER);
    assert_eq!(broker.take_one("errors")["body"], ORDER);
}

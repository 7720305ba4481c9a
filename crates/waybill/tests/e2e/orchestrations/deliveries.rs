//! What an instance hears of its sends and requests, and of others' failures.

use super::*;

const ERRORS: &str = "errors: { filter: exists ErrorReport.SendPortName, to: { pull: {} } }";
const CATCH: &str = ".then(() => say('done'), (error) => say(`${error instanceof DeliveryFailure} ${error.port} ${error.code}`));";

/// The port's failure is routed under the port's name, or else suspended there.
fn assert_failed_on(broker: &Broker, port: &str, routed: bool) {
    if routed {
        assert_eq!(promoted(&broker.take_one("errors"), "ErrorReport.SendPortName"), port);
    } else {
        broker.await_item(port, "suspended");
    }
}

// FMR-9, FMR-18
#[test]
fn a_failed_request_throws_whether_or_not_its_port_routes_the_failure() {
    for routed in [false, true] {
        let port =
            pricing(&Destination::answering(500), "", &format!("route_failed_messages: {routed}"));
        let broker = project(
            "",
            &format!("{port}, {ERRORS}"),
            &format!("await ctx.request('pricing', message){CATCH}"),
        )
        .start();
        broker.order("A", 0);
        broker.hear(&["true pricing 0x80131600"]);
        assert_failed_on(&broker, "pricing", routed);
    }
}

// FMR-18
#[test]
fn a_response_that_fails_its_pipeline_throws_too() {
    for routed in [false, true] {
        let destination = Destination::replying(&[Reply::Text(200, "{ not JSON".into())]);
        let port = pricing(
            &destination,
            "pipeline: [json: {}]",
            &format!("route_failed_messages: {routed}"),
        );
        let errors = "errors: { filter: exists ErrorReport.ErrorType, to: { pull: {} } }";
        let broker = project(
            "",
            &format!("{port}, {errors}"),
            &format!("await ctx.request('pricing', message){CATCH}"),
        )
        .start();
        broker.order("A", 0);
        broker.hear(&["true pricing 0xE0B00010"]);
        broker.await_count("pricing", if routed { "routed_as_error" } else { "suspended" }, 1);
    }
}

// FMR-9, FMR-20, AMB-6
#[test]
fn a_notification_comes_whether_or_not_the_port_routes_the_failure() {
    for routed in [false, true] {
        let destination = Destination::answering(422);
        let port = format!(
            "billing: {{ to: {{ {} }}, route_failed_messages: {routed} }}",
            destination.transport()
        );
        let body = format!(
            "await ctx.send('billing', message, {{ notify: message.json().n ? 'transmitted' : 'accepted' }}){CATCH}"
        );
        let broker = project("", &format!("{port}, {ERRORS}"), &body).start();
        broker.order("A", 1);
        broker.hear(&["true billing 0x80131600"]);
        assert_failed_on(&broker, "billing", routed);
        broker.order("B", 0);
        broker.hear(&["done"]);
        destination.answer(200);
        broker.order("C", 1);
        broker.hear(&["done"]);
    }
}

#[test]
fn a_send_that_is_terminated_or_has_no_enlisted_port_throws() {
    let broker =
        start(&format!("await ctx.send('work', message, {{ notify: 'transmitted' }}){CATCH}"));
    broker.order("A", 0);
    broker.ok(&["terminate", text(&broker.await_item("work", "ready")["id"])]);
    broker.hear(&["true work 0xE0B00208"]);
    broker.ok(&["unenlist", "work"]);
    broker.order("B", 0);
    broker.hear(&["true work 0xC0C01680"]);
}

#[test]
fn a_late_response_is_suspended_and_a_late_ack_is_not() {
    let destination = Destination::replying(&[Reply::Text(200, "late".into())]);
    let body =
        "ctx.request('pricing', message); ctx.send('work', message, { notify: 'transmitted' });";
    let port = pricing(&destination, "", "");
    let broker = project("", &port, body).start();
    broker.order("A", 0);
    broker.take_one("work");
    let late = broker.await_item("flow", "suspended");
    assert_eq!(
        [&late["failure"]["code"], &late["resumable"]],
        [&json!("0xC0C01B4C"), &json!(true)]
    );

    broker.reload(config(
        "",
        &format!("{port}, quotes: {{ filter: exists BTS.SPName, to: {{ pull: {{}} }} }}"),
        "",
    ));
    broker.resume(&late);
    assert_eq!(broker.take_one("quotes")["body"], "late");
    broker.await_all_closed();
}

#[test]
fn resuming_after_an_uncaught_nack_has_the_port_try_again() {
    let broker =
        start("await ctx.send('work', 'job', { notify: 'transmitted' }); await say('sent');");
    broker.order("A", 0);
    let job = broker.lease("work", 1).remove(0);
    broker.fail("work", &job, "no", true);
    let instance = broker.await_instance("suspended");
    assert_eq!(
        instance["failure"]["description"],
        "the orchestration threw DeliveryFailure at flow.js:2"
    );
    broker.resume(&instance);
    assert_eq!(broker.take_one("work")["id"], job["id"]);
    broker.hear(&["sent"]);
    broker.await_all_closed();
}

// FMR-8, FMR-11
#[test]
fn a_handler_reads_and_terminates_a_routing_failure_report() {
    let handler = "const id = message.context['ErrorReport.RoutingFailureReportID'], report = ctx.reports.get(id);
        await ctx.send('work', 'gate', { notify: 'transmitted' });
        await say([message.text(), report.context['BTS.MessageType'].value, ctx.reports.terminate(id)]);";
    let broker = Project::new(config(
        "",
        "",
        "triage: { filter: ErrorReport.ReceivePortName == \"in\", script: triage.js }",
    ))
    .with("flow.js", script(""))
    .with("triage.js", script(handler))
    .start();
    assert_eq!(broker.post("/in", "{}")["status"], "routed_as_error");
    assert_eq!(broker.list(&["--kind", "report"]).len(), 1);
    broker.take_one("work");
    broker.hear(&[r#"["{}","Order",true]"#]);
    assert!(broker.list(&["--kind", "report"]).is_empty());
}

// AMB-13
#[test]
fn what_an_instance_sends_after_reading_an_encrypted_message_needs_its_certificate() {
    let config = Config::web("pipeline: [smime: { decrypt: [finance] }]")
        .top("certificates: { finance: { cert: finance.pem, key: finance.key } }")
        .top(&format!("orchestrations: {{ flow: {{ filter: {ALL}, script: flow.js, certificates: [finance] }} }}"))
        .port("out", "exists Event.From", "pull: {}", "certificates: [finance]")
        .pull("work", "exists Event.From");
    let body = format!("await ctx.sleep(1); await ctx.send('work', message.text()){CATCH}");
    let project = Project::new(config).with("flow.js", script(&body)).with("plain", "secret");
    for arguments in [
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=finance -keyout finance.key -out finance.pem",
        "smime -encrypt -binary -aes128 -in plain -out sealed finance.pem",
    ] {
        let mut openssl = std::process::Command::new("openssl");
        let made = Output::of(openssl.args(arguments.split(' ')).current_dir(project.path("")));
        assert_eq!(made.code, 0, "{}", made.stderr);
    }
    let broker = project.start();
    assert_eq!(broker.post("/in", broker.read("sealed"))["status"], "published");
    broker.hear(&["true work 0xC0C01680"]);
    broker.assert_empty("work");
}

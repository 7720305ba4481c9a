use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::stage::{ROOMY, Stage};

fn run(body: &str) -> Stage {
    let mut stage = Stage::running(body, ROOMY);
    stage.call("run").expect("the script plays");
    stage
}

#[test]
fn state_comes_back_as_it_went_in() {
    let stage = run("const { get, set } = ctx.state;
        set('a', { list: [1.5, null, 'é\\0😀'], absent: undefined }); set('b', null); set('c', 1);
        ctx.state.delete('c');
        set('seen', [get('a'), get('b') === null, get('c') === undefined]);");
    assert_eq!(stage.state("seen"), json!([{ "list": [1.5, null, "é\0😀"] }, true, true]));
}

#[test]
fn a_value_that_json_would_alter_is_refused() {
    let stage = run("const cycle = {}; cycle.self = cycle;
        const bad = [NaN, Infinity, () => {}, Symbol(), 1n, new Map(), new Set(), new Date(), /x/,
          new Uint8Array(1), Promise.resolve(), new Error(), [undefined], cycle];
        for (const [index, value] of [undefined, ...bad, ...bad.map((deep) => ({ deep }))].entries()) {
          try { ctx.state.set(`kept ${index}`, value); } catch (error) { if (!(error instanceof TypeError)) throw error; }
        }");
    assert_eq!(stage.scope.borrow().state, Default::default());
}

#[test]
fn text_and_bytes_are_published_as_they_are_and_the_rest_as_json() {
    let stage = run("ctx.publish('<a/>'); ctx.publish(new Uint8Array([1, 2, 3]).subarray(1));
        ctx.publish({ at: new Date(0) }, { type: 'Declined', promote: { N: 1.5, B: true, T: new Date(0), U: null } });");
    let published = &stage.scope.borrow().published;
    let bodies: Vec<_> = published.iter().map(|each| (&each.body[..], each.content_type)).collect();
    let json = br#"{"at":"1970-01-01T00:00:00.000Z"}"#;
    assert_eq!(bodies[0], (&b"<a/>"[..], "text/plain; charset=utf-8"));
    assert_eq!(bodies[1], (&[2, 3][..], "application/octet-stream"));
    assert_eq!(bodies[2], (&json[..], "application/json"));
    assert_eq!(published[2].message_type.as_deref(), Some("Declined"));
    let promoted = json!([["N", "1.5"], ["B", "true"], ["T", "1970-01-01T00:00:00.000Z"]]);
    assert_eq!(json!(published[2].promote), promoted);
}

#[test]
fn a_misuse_of_ctx_names_its_cause() {
    for (body, cause) in [
        ("ctx.publish('a', { typ: 'A' })", "not typ"),
        ("ctx.publish('a', 'A')", "must be an object"),
        ("ctx.publish('a', { promote: { A: {} } })", "property A must be"),
        ("ctx.publish()", "JSON cannot hold undefined"),
        ("ctx.state.get(7)", "must be a string"),
        ("ctx.queued('Shop.Cart')", "there is no component Shop.Cart"),
        ("ctx.queued('Bank.Account').pay(NaN)", "JSON cannot hold NaN"),
        ("ctx.caller = 'admin'", "no setter"),
    ] {
        let failure = Stage::running(body, ROOMY).call("run").unwrap_err();
        assert_eq!(failure.line, Some(2), "{body}");
        assert!(failure.detail.as_ref().unwrap().contains(cause), "{body}: {failure:?}");
    }
}

#[test]
fn a_recorder_records_calls_and_sets_but_not_being_awaited_or_logged() {
    let stage = run("const account = await ctx.queued('Bank.Account');
        ctx.log(account, `${account}`); account.memo = null;
        ctx.state.set('nothing', (await account.pay('a', { n: 1 }, undefined)) === undefined);");
    let calls =
        json!([{ "set": "memo", "value": null }, { "method": "pay", "args": ["a", { "n": 1 }] }]);
    assert_eq!(json!(stage.scope.borrow().recorded), json!([["Bank.Account", calls]]));
    assert_eq!(stage.state("nothing"), true);
}

#[test]
fn a_script_sees_its_message_and_its_caller() {
    let body = "const { caller, attempt, component, messageId, message } = ctx;
        ctx.state.set('seen', [caller, attempt, component, messageId, message.id, message.context,
          message.text(), message.json(), message.bytes().length]);";
    let mut stage = Stage::running(body, ROOMY);
    stage.message.body = "\u{feff}[1]".into();
    stage.message.context.promote("Order.Total".into(), 7);
    stage.call("run").unwrap();
    let id = stage.message.id;
    let seen = json!(["teller", 2, "Account", id, id, { "Order.Total": 7 }, "[1]", [1], 6]);
    assert_eq!(stage.state("seen"), seen);
}

#[test]
fn a_report_is_read_and_then_terminated_once() {
    let body = "const { get, terminate } = ctx.reports;
        ctx.state.set('seen', [get('r').kind, terminate('r'), terminate('r'), get('r') === undefined]);";
    let mut stage = Stage::running(body, ROOMY);
    stage.scope.borrow_mut().reports.insert("r".into(), json!({ "kind": "report" }));
    stage.call("run").unwrap();
    assert_eq!(stage.state("seen"), json!(["report", true, false, true]));
}

#[test]
fn log_lines_are_few_short_and_cannot_forge_another() {
    let lines = Arc::new(Mutex::new(Vec::new()));
    // With a lone subscriber, tracing would cache the silence of another test's thread.
    let _second = tracing::Dispatch::new(Lines(Arc::default()));
    tracing::subscriber::with_default(Lines(lines.clone()), || {
        run("ctx.log('a\\nb', { n: 1 }); ctx.log.warn('w'); console.error(1n); console.log('x'.repeat(1e5));
             for (let i = 0; i < 500; i++) ctx.log.info(i);")
    });
    let lines = lines.lock().unwrap();
    assert_eq!(lines[..3], [r#"INFO a\nb {"n":1}"#, "WARN w", "ERROR 1"]);
    assert!(lines[3].len() < 2100);
    assert_eq!(lines.len(), 101);
}

struct Lines(Arc<Mutex<Vec<String>>>);

impl Subscriber for Lines {
    fn event(&self, event: &Event) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                let line = format!("{} {value:?}", event.metadata().level());
                self.0.lock().expect("no holder panics").push(line);
            }
        });
    }
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

//! Pipeline steps and maps.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::{fs, io};

use waybill_core::{
    BodyWriter, Catalog, Class, Definition, Document, Failure, Map, Output, Passage, PropertyType,
    Scope, Stage, Step, Value, code, names,
};
use waybill_script::LoadError;

use crate::stage::{FakeScope, ROOMY};

#[derive(Default)]
struct Sink {
    passage: Passage,
    scope: Rc<RefCell<FakeScope>>,
    exits: Vec<(&'static str, Document, Option<Failure>)>,
}

impl Sink {
    fn exit(
        &mut self,
        how: &'static str,
        document: Document,
        failure: Option<Failure>,
    ) -> Result<(), Failure> {
        self.exits.push((how, document, failure));
        Ok(())
    }
}

impl Output for Sink {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        self.exit("emit", document, None)
    }

    fn reject(&mut self, document: Document, failure: Failure) -> Result<(), Failure> {
        self.exit("reject", document, Some(failure))
    }

    fn suspend(&mut self, document: Document, failure: Failure) -> Result<(), Failure> {
        self.exit("suspend", document, Some(failure))
    }

    fn consume(&mut self, document: Document) -> Result<(), Failure> {
        self.exit("consume", document, None)
    }

    fn passage(&mut self) -> &mut Passage {
        &mut self.passage
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        self.scope.clone()
    }

    fn body_writer(&self) -> BodyWriter {
        BodyWriter::default()
    }

    fn io_failure(&mut self, error: io::Error) -> Failure {
        Failure::permanent(code::DAMAGED, Stage::Decode, error.to_string())
    }
}

fn load<T>(source: &str, read: impl FnOnce(&std::path::Path, &Arc<Catalog>) -> T) -> T {
    let folder = tempfile::tempdir().expect("a folder is made");
    let path = folder.path().join("step.js");
    fs::write(&path, source).expect("a file is written");
    let mut catalog = Catalog::default();
    catalog
        .define("Order.Count".into(), Definition { kind: PropertyType::Integer, sensitive: false });
    read(&path, &Arc::new(catalog))
}

fn step(body: &str) -> Arc<dyn Step> {
    let source = format!("export default async function (ctx, message) {{\n{body} }}");
    load(&source, |path, catalog| waybill_script::step(path, ROOMY, Stage::Decode, catalog))
        .expect("the step loads")
}

fn map(source: &str, from: Option<&str>) -> Result<Map, LoadError> {
    load(source, |path, catalog| waybill_script::map(path, ROOMY, from, None, catalog))
}

fn order() -> Document {
    let mut document = Document { body: r#"{"total":7}"#.into(), ..Document::default() };
    document.context.promote("Order.Id".into(), "A1");
    document.context.write(names::HTTP_CONTENT_TYPE, "application/order+json");
    document
}

fn run(step: &dyn Step) -> Sink {
    let mut sink = Sink::default();
    step.run(order(), &mut sink).expect("the interchange goes on");
    sink
}

#[test]
fn a_step_that_returns_nothing_passes_on_its_changes_and_the_next_message_starts_clean() {
    let step = step(
        "if ('Note' in message.context) throw new Error('left over');
         message.context['Order.Id'] = 'B2'; message.context.Note = 'n'.repeat(300);
         delete message.context['HTTP.ContentType']; message.promote('Order.Count', '3');
         if (message.context['Order.Count'] !== 3) throw new Error('untyped');",
    );
    let mut expected = Document { body: order().body, ..Document::default() };
    expected.context.promote("Order.Id".into(), "B2");
    expected.context.write("Note".into(), "n".repeat(300));
    expected.context.promote("Order.Count".into(), 3);
    for _ in 0..2 {
        assert_eq!(run(&*step).exits, [("emit", expected.clone(), None)]);
    }
}

#[test]
fn a_new_body_gets_a_true_content_type() {
    for (returned, body, content_type) in [
        ("{ a: 1 }", r#"{"a":1}"#, "application/json"),
        ("'plain'", "plain", "text/plain; charset=utf-8"),
        ("message.text().replace('7', '8')", r#"{"total":8}"#, "application/order+json"),
        ("message.with('hi').bytes()", "hi", "application/octet-stream"),
    ] {
        let (_, document, failure) = run(&*step(&format!("return {returned};"))).exits.remove(0);
        assert_eq!((failure, document.body), (None, body.into()));
        assert_eq!(document.context.text(&names::HTTP_CONTENT_TYPE), Some(content_type));
    }
}

#[test]
fn null_consumes_and_split_gives_several() {
    assert_eq!(run(&*step("return null;")).exits, [("consume", order(), None)]);
    let parts = run(&*step("return ctx.split(['a', message.with('b', { type: 'Line' })]);")).exits;
    let seen: Vec<_> = parts
        .iter()
        .map(|(_, part, _)| (part.body.clone(), part.context.text(&names::MESSAGE_TYPE)))
        .collect();
    assert_eq!(seen, [("a".into(), None), ("b".into(), Some("Line"))]);
}

#[test]
fn suspending_keeps_the_message_as_it_came_even_if_the_script_catches_it() {
    let sink = run(&*step(
        "ctx.state.set('before', 1); message.context.Note = 'x';
         try { ctx.suspend('needs approval'); } catch {}
         try { ctx.state.set('after', 1); } catch {}
         return 'other';",
    ));
    let failure = Failure::permanent(code::SUSPENDED_BY_SCRIPT, Stage::Decode, "needs approval");
    assert_eq!(sink.exits, [("suspend", order(), Some(failure))]);
    assert_eq!(sink.scope.borrow().state.keys().collect::<Vec<_>>(), ["before"]);
}

#[test]
fn a_throw_or_a_refused_change_rejects_the_input_at_its_line() {
    for body in [
        "throw new TypeError(message.text());",
        "message.promote('ErrorReport.ErrorType', 'FailedMessage');",
        "message.context['Order.Count'] = 'many';",
        "message.context['Order.Id'] = 'x'.repeat(257);",
    ] {
        let (how, document, failure) = run(&*step(body)).exits.remove(0);
        let failure = failure.unwrap();
        assert_eq!((how, document, failure.class), ("reject", order(), Class::Permanent));
        assert_eq!(failure.description, "the step threw TypeError at step.js:2");
    }
}

#[test]
fn a_map_names_its_types_and_the_settings_override_them() {
    let source = "export const from = 'Order', to = 'Invoice'; export default (ctx, message) => [message.json().total];";
    assert_eq!(map(source, Some("Quote")).unwrap().source.as_deref(), Some("Quote"));
    let map = map(source, None).unwrap();
    assert_eq!(map.source.as_deref(), Some("Order"));
    let (_, invoice, _) = run(&*map.step).exits.remove(0);
    assert_eq!(invoice.body, "[7]".into());
    assert_eq!(invoice.context.promoted(&names::MESSAGE_TYPE), Some(&Value::from("Invoice")));
}

#[test]
fn a_map_cannot_consume_its_message_or_be_a_class() {
    assert_eq!(run(&*map("export default () => null;", None).unwrap().step).exits[0].0, "reject");
    let error = map("export default class {}", None).err().unwrap();
    assert!(error.message.ends_with("the default export is not a function"), "{error}");
}

use std::rc::Rc;

use serde_json::json;
use waybill_script::Limits;

use crate::stage::{ROOMY, Stage};

#[test]
fn variables_statics_imports_and_globals_start_afresh_for_each_message() {
    let account = "import { count, bump } from './counter.js'; import './other.js';
        let plays = 0, kept;
        export default class Account {
          static made = 0;
          constructor(ctx) {
            bump(); globalThis.seen = (globalThis.seen ?? 0) + 1; (0, eval)('var viaEval = (viaEval ?? 0) + 1');
            ctx.state.set('counts', [++plays, ++Account.made, count, seen, viaEval, kept === undefined]);
            kept = ctx;
          }
          run() {}
        }";
    let files = [
        ("account.js", account),
        ("counter.js", "export let count = 0; export function bump() { count++; }"),
        ("other.js", "import { bump } from './counter.js'; bump();"),
    ];
    let mut stage = Stage::of_files(&files, ROOMY);
    for _ in 0..3 {
        stage.call("run").unwrap();
        assert_eq!(stage.state("counts"), json!([1, 1, 2, 1, 1, true]));
    }
    assert_eq!(Rc::strong_count(&stage.scope), 1);
}

#[test]
fn nothing_that_a_message_tries_to_leave_is_there_for_the_next() {
    for (leave, found) in [
        ("Object.defineProperty(globalThis, 'x', { value: 1 })", "globalThis.x"),
        ("Object.defineProperty(globalThis, 'JSON', { value: 1 })", "JSON === 1"),
        ("Object.preventExtensions(globalThis)", "!Object.isExtensible(globalThis)"),
        (
            "Object.setPrototypeOf(globalThis, { __proto__: globalThis.__proto__, x: 1 })",
            "globalThis.x",
        ),
        ("Object.prototype.toString = 1", "({}).toString === 1"),
        ("Object.prototype.toString.x = 1", "({}).toString.x"),
        ("Array.prototype.x = 1", "[].x"),
        ("ctx.state.get.x = 1", "ctx.state.get.x"),
        ("Error.prepareStackTrace = () => 'x'", "new Error().stack === 'x'"),
    ] {
        let body = format!("ctx.state.set('found', !!({found})); try {{ {leave} }} catch {{}}");
        let mut stage = Stage::running(&body, ROOMY);
        for _ in 0..2 {
            stage.call("run").unwrap();
            assert_eq!(stage.state("found"), false, "{leave}");
        }
    }
}

#[test]
fn every_built_in_that_a_value_leads_to_is_frozen() {
    let body = "const values = [function* () {}, async function () {}, async function* () {}, [].keys(),
          [].keys().drop(1), Iterator.from({ next() {} }), Iterator.concat?.(), Iterator.zip?.([]), Iterator.zipKeyed?.({}),
          'a'[Symbol.iterator](), 'a'.matchAll(/a/g), new Map().keys(), new Set().keys(), globalThis];
        const seen = new Set([ctx, ...values.filter(Boolean).map(Object.getPrototypeOf)]), loose = [];
        for (const object of seen) {
          if (Object(object) !== object || object === globalThis) continue;
          if (!Object.isFrozen(object)) loose.push(Reflect.ownKeys(object).map(String).join());
          seen.add(Object.getPrototypeOf(object));
          for (const key of Reflect.ownKeys(object)) {
            const { get, set } = Object.getOwnPropertyDescriptor(object, key);
            seen.add(get).add(set);
            try { seen.add(object[key]); } catch {}
          }
        }
        ctx.state.set('loose', loose); ctx.state.set('many', seen.size > 500);";
    let mut stage = Stage::running(body, ROOMY);
    stage.call("run").unwrap();
    assert_eq!((stage.state("loose"), stage.state("many")), (json!([]), json!(true)));
}

#[test]
fn work_left_over_by_a_failed_message_does_not_run_in_the_next() {
    let mut stage = Stage::new(
        "export default class { constructor(ctx) { this.ctx = ctx; } ping() {}
           run() { Promise.resolve().then(() => this.ctx.state.set('late', 1)); throw new Error(); } }",
    );
    stage.call("run").unwrap_err();
    stage.call("ping").unwrap();
    assert!(stage.scope.borrow().state.is_empty());
}

#[test]
fn objects_still_override_what_they_inherit_from_built_ins() {
    let body = "class Late extends TypeError { constructor() { super(); this.name = 'Late'; this.message = 'm'; } }
        function Old() {} Old.prototype = Object.create(Error.prototype); Old.prototype.constructor = Old;
        const object = {}, list = [], counts = {};
        object.toString = list.toString = Old.toString = () => 'mine'; counts['constructor'] = 1;
        ctx.state.set('seen', [`${new Late()}`, `${object} ${list} ${Old}`, counts]);";
    let mut stage = Stage::running(body, ROOMY);
    stage.call("run").unwrap();
    assert_eq!(stage.state("seen"), json!(["Late: m", "mine mine mine", { "constructor": 1 }]));
}

#[test]
fn what_earlier_messages_used_does_not_count_against_a_later_one() {
    let source = "const table = new Uint8Array(100_000);
        export default class { run() { this.big = new Uint8Array(800_000); } }";
    let mut stage = Stage::of_files(&[("a.js", source)], Limits { memory: 1 << 20, ..ROOMY });
    for _ in 0..30 {
        stage.call("run").unwrap();
    }
}

use serde_json::json;
use waybill_core::{Class, FinalRetry, code};

use crate::stage::{ROOMY, Stage};

const ACCOUNT: &str = r#"class Base { deposit(account, amount) { this.ctx.state.set(account, amount); } }
export default class Account extends Base {
  constructor(ctx) { super(); this.ctx = ctx; }
  withdraw(account, amount) {
    const balance = this.ctx.state.get(account) ?? 0;
    if (amount > balance) throw new PermanentError(`${account} has too little`, { code: "Funds" });
    this.ctx.state.set(account, balance - amount);
  }
  async note() { await null; this.ctx.state.set("memo", this.memo ?? "none"); }
  finalServerRetry(failure, history) { this.memo = `${failure.code} after ${history.length}`; }
  get total() { return 0; }
  *each() {}
  _helper() {}
}"#;

fn final_retry() -> Option<FinalRetry> {
    Some(FinalRetry { failure: json!({ "code": "Funds" }), history: json!([{}, {}]) })
}

#[test]
fn calls_and_sets_play_in_order_on_a_new_instance() {
    let mut stage = Stage::new(ACCOUNT);
    let calls = json!([
        { "method": "deposit", "args": ["a", 10] },
        { "set": "memo", "value": "rent" },
        { "method": "note" },
        { "set": "memo", "value": "late" },
        { "method": "withdraw", "args": ["a", 3] },
    ]);
    stage.play(calls).unwrap();
    assert_eq!((stage.state("a"), stage.state("memo")), (json!(7), json!("rent")));
    stage.call("note").unwrap();
    assert_eq!(stage.state("memo"), "none");
}

#[test]
fn a_permanent_error_gives_its_place_and_keeps_its_words_out_of_the_description() {
    let calls = json!([{ "method": "withdraw", "args": ["secret", 3] }]);
    let failure = Stage::new(ACCOUNT).play(calls).unwrap_err();
    assert_eq!((failure.class, &*failure.code, failure.line), (Class::Permanent, "Funds", Some(6)));
    assert_eq!(failure.description, "method `withdraw` threw PermanentError at account.js:6");
    let detail = failure.detail.unwrap();
    assert!(
        detail.starts_with("secret has too little\n    at withdraw (account.js:6:"),
        "{detail}"
    );
}

#[test]
fn any_other_throw_is_transient() {
    for (body, code, said) in [
        ("null.x", code::SCRIPT_ERROR, "TypeError at account.js:2"),
        (
            "await 1; throw Object.assign(new Error('secret'), { code: 'Busy' })",
            "Busy",
            "Error at account.js:2",
        ),
        ("throw Object.assign(new Error(), { code: 7 })", code::SCRIPT_ERROR, "Error at"),
        ("throw 'secret'", code::SCRIPT_ERROR, "not an Error in account.js"),
        ("throw { name: 'secret', code: 'secret' }", code::SCRIPT_ERROR, "not an Error"),
        ("throw new Proxy(new Error(), { get() { throw 1; } })", code::SCRIPT_ERROR, "Error"),
        ("await new Promise(() => {})", code::SCRIPT_ERROR, "can never settle"),
        ("(async () => { throw new RangeError(); })()", code::SCRIPT_ERROR, "RangeError at"),
        ("await import('./account.js')", code::SCRIPT_ERROR, "ReferenceError"),
    ] {
        let mut stage = Stage::running(body, ROOMY);
        let failure = stage.call("run").unwrap_err();
        assert_eq!((failure.class, &*failure.code), (Class::Transient, code), "{body}");
        assert!(failure.description.contains(said), "{body}: {failure}");
        assert!(!failure.description.contains("secret"), "{failure}");
        stage.call("ping").unwrap();
    }
}

#[test]
fn a_rejection_that_is_caught_later_is_no_failure() {
    let body = "const late = Promise.reject(new Error()); await 1; try { await late; } catch {}";
    Stage::running(body, ROOMY).call("run").unwrap();
}

#[test]
fn one_call_that_cannot_be_played_stops_them_all() {
    let mut stage = Stage::new(ACCOUNT);
    let methods =
        ["nope", "constructor", "finalServerRetry", "toString", "_helper", "#x", "total", "each"];
    let sets = ["__proto__", "constructor", "ctx", "withdraw", "deposit", "total", "_x"];
    let methods = methods.map(|name| (name, json!({ "method": name })));
    let sets = sets.map(|name| (name, json!({ "set": name, "value": {} })));
    for (name, call) in methods.into_iter().chain(sets) {
        let failure = stage.play(json!([{ "method": "note" }, call])).unwrap_err();
        assert_eq!((failure.class, &*failure.code), (Class::Unplayable, code::UNPLAYABLE));
        assert!(failure.description.contains("call 2") && failure.description.contains(name));
    }
    assert!(stage.scope.borrow().state.is_empty());
}

#[test]
fn an_exception_class_hears_of_the_failure_before_the_calls() {
    let mut stage = Stage::new(ACCOUNT);
    stage.final_retry = final_retry();
    stage.call("note").unwrap();
    assert_eq!(stage.state("memo"), "Funds after 2");
}

#[test]
fn an_exception_class_without_final_server_retry_plays_nothing() {
    let mut stage = Stage::running("", ROOMY);
    stage.final_retry = final_retry();
    assert!(stage.call("ping").unwrap_err().description.contains("no method `finalServerRetry`"));
    assert!(stage.scope.borrow().state.is_empty());
}

#[test]
fn a_constructor_that_throws_is_named() {
    let mut stage =
        Stage::new("export default class {\n constructor() { throw new Error(); }\n a() {} }");
    assert_eq!(
        stage.call("a").unwrap_err().description,
        "the constructor threw Error at account.js:2"
    );
}

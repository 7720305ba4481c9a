use std::thread;

use waybill_core::{Class, Failure, code};
use waybill_script::Limits;

use crate::stage::{BRIEF, ROOMY, Stage, load};

/// Plays `body` on a thread like the engine's, and then proves that the player still works.
fn exceed(body: &'static str, limits: Limits, limit: &'static str) -> Failure {
    let play = move || {
        let mut stage = Stage::running(body, limits);
        let failure = stage.call("run").expect_err(body);
        assert_eq!(
            (failure.class, &*failure.code),
            (Class::Transient, code::SCRIPT_LIMIT),
            "{body}: {failure:?}"
        );
        assert!(failure.description.contains(limit), "{body}: {failure}");
        stage.call("ping").expect(body);
        assert_eq!(stage.state("pong"), true);
        failure
    };
    let player = thread::Builder::new().stack_size(8 << 20).spawn(play).expect("a thread starts");
    player.join().expect(body)
}

#[test]
fn an_endless_loop_is_stopped_at_its_line() {
    let failure = exceed("for (;;) {}", BRIEF, "time");
    assert_eq!(
        failure.description,
        "method `run` exceeded the time limit of 250ms at account.js:2"
    );
}

#[test]
fn a_loop_cannot_catch_or_swallow_the_time_limit() {
    exceed("for (;;) try { for (;;); } catch {} finally { continue; }", BRIEF, "time");
    exceed("for (;;) try { new Promise(() => { for (;;); }); } catch {}", BRIEF, "time");
}

#[test]
fn endless_promise_jobs_run_out_of_time() {
    exceed("for (;;) await 1;", BRIEF, "time");
    exceed(
        "const again = () => { Promise.resolve().then(again).catch(again); }; again();",
        BRIEF,
        "time",
    );
}

#[test]
fn endless_work_inside_a_built_in_runs_out_of_time() {
    exceed("/(a+)+$/.test('a'.repeat(60) + 'b');", BRIEF, "time");
    exceed("for (;;) 'ab'.repeat(1e6);", BRIEF, "time");
}

#[test]
fn an_error_that_loops_when_read_runs_out_of_time() {
    exceed("throw { get stack() { for (;;); } };", BRIEF, "time");
}

#[test]
fn endless_allocation_runs_out_of_memory_even_if_caught() {
    let failure = exceed("const all = []; for (;;) all.push({});", ROOMY, "memory limit of 8MiB");
    assert_eq!(failure.line, Some(2));
    exceed("let list; for (;;) try { list = { list }; } catch {}", ROOMY, "memory");
    exceed("let list; try { for (;;) list = { list }; } catch { list = null; }", ROOMY, "memory");
    exceed("let text = 'x'; for (;;) text += text;", ROOMY, "memory");
    exceed("new ArrayBuffer(1e9);", ROOMY, "memory");
    exceed(
        "const more = () => { Promise.resolve().then(more); Promise.resolve().then(more); }; more();",
        ROOMY,
        "memory",
    );
}

#[test]
fn effects_that_wait_for_the_commit_count_as_memory() {
    exceed("const text = 'x'.repeat(1e5); for (;;) ctx.publish(text);", ROOMY, "memory");
    exceed(
        "const text = 'x'.repeat(1e4); for (let i = 0; ; i++) ctx.state.set(`${i}`, text);",
        ROOMY,
        "memory",
    );
}

#[test]
fn garbage_and_rewritten_state_do_not_add_up() {
    let body = "const text = 'x'.repeat(1e4);
        for (let i = 0; i < 300; i++) ctx.state.set('same', text);
        for (let i = 0; i < 3000; i++) { const cycle = { bytes: new Uint8Array(1e3) }; cycle.self = cycle; }";
    Stage::running(body, Limits { memory: 1 << 20, ..ROOMY }).call("run").unwrap();
}

#[test]
fn endless_recursion_runs_out_of_stack_even_if_caught() {
    let roomier = Limits { memory: 64 << 20, ..ROOMY };
    assert_eq!(exceed("const f = () => f() + 1; f();", roomier, "stack").line, Some(2));
    exceed("const f = () => f() + 1; try { f(); } catch {}", roomier, "stack");
    exceed("const f = () => { try { f(); } catch { f(); } }; f();", roomier, "stack");
    exceed("const f = async () => { await f(); }; await f();", roomier, "stack");
    exceed("JSON.parse('['.repeat(1e6));", roomier, "stack");
}

#[test]
fn a_top_level_without_end_fails_the_load() {
    for (source, limits, limit) in [
        ("for (;;) {}", BRIEF, "time limit"),
        ("const all = []; for (;;) all.push([]);", ROOMY, "memory limit"),
        ("(function f() { f(); })();", ROOMY, "stack limit"),
    ] {
        let error = load(&[("a.js", format!("export default class {{}}\n{source}"))], limits)
            .err()
            .unwrap();
        assert!(error.message.contains("a.js") && error.message.contains(limit), "{error}");
    }
}

#[test]
fn a_limit_too_small_for_the_script_itself_fails_the_load() {
    let library: String = (0..500).map(|n| format!("export function f{n}() {{}}\n")).collect();
    let files = [("a.js", "import './b.js'; export default class {}"), ("b.js", &library)];
    for memory in (0..20_000).step_by(1500) {
        let error = load(&files, Limits { memory, ..ROOMY }).err().unwrap();
        assert!(error.message.contains("memory limit"), "{error}");
    }
}

#[test]
fn a_sparse_array_with_billions_of_holes_is_refused_rather_than_walked() {
    let mut stage = Stage::running("const byId = []; byId[4e9] = 1; byId.join('');", ROOMY);
    let failure = stage.call("run").unwrap_err();
    assert_eq!(failure.line, Some(2));
    assert!(failure.detail.unwrap().contains("join takes arrays of at most"));
}

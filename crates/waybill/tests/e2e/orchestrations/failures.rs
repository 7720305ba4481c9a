//! Suspended instances, and changes of script.

use super::*;

// AMB-12
#[test]
fn an_uncaught_exception_suspends_with_its_line_and_resumes_from_the_last_step() {
    let broker = start(
        "if (message.json().id === 'switch') return ctx.state.set('open', true);
         await say('before'); ctx.state.set('tries', (ctx.state.get('tries') ?? 0) + 1);
         if (!ctx.state.get('open')) throw new RangeError(`secret ${message.text()}`);
         await say([ctx.state.get('tries'), (await ctx.receive()).json().n]);",
    );
    broker.order("A", 0);
    let instance = broker.await_instance("suspended");
    assert_eq!(
        instance["failure"]["description"],
        "the orchestration threw RangeError at flow.js:4"
    );
    assert_eq!(instance["script"], json!({"file": "flow.js", "line": 4, "current": true}));
    assert_eq!(actions(&instance), ["send"]);
    assert_contains(&broker.ok(&["show", text(&instance["id"])]), "Steps");
    assert_contains(&broker.ok(&["status"]), "flow");
    assert!(!broker.log().contains("secret"));

    broker.order("A", 9);
    broker.order("switch", 0);
    broker.await_count("flow", "delivered", 1);
    broker.resume(&instance);
    broker.hear(&["before", "[1,9]"]);
}

// ORC-4
#[test]
fn a_script_suspends_and_terminates_itself_even_if_it_catches() {
    let broker = start(
        "ctx.state.set('kept', 'yes');
         try { await ctx.suspend('needs a look'); await say(ctx.state.get('kept')); ctx.terminate('enough'); } catch { await say('caught'); }",
    );
    broker.order("A", 0);
    let instance = broker.await_instance("suspended");
    assert_eq!(instance["failure"]["description"], "needs a look");
    broker.assert_empty("out");
    broker.resume(&instance);
    broker.hear(&["yes"]);
    assert_eq!(
        broker.await_instance("terminated")["failure"]["description"],
        "the instance was terminated: enough"
    );
    broker.assert_empty("out");
}

#[test]
fn a_wait_that_cannot_end_or_a_broken_limit_suspends_with_that_cause() {
    let cases = [
        ("await new Promise(() => {})", "a promise that can never settle"),
        ("await ctx.receive()", "no `correlate`"),
        (
            "await say('undone'); for (;;) new Array(1e5).fill(0).map(String).forEach((text) => kept.push(text))",
            "memory limit",
        ),
        (
            "for (;;) ctx.state.set('big', 'x'.repeat(1 << 20)), ctx.state.get('big')",
            "journal's limit",
        ),
        ("ctx.continueAs(message)", "1000 times in a row"),
        ("await ctx.send('nowhere', message)", "threw Error"),
        ("await ctx.sleep('soon')", "threw TypeError"),
        ("ctx.scope(() => { throw new RangeError(); })", "threw RangeError"),
    ];
    let branches: String = cases
        .iter()
        .zip(0..)
        .map(|((code, _), n)| format!("if (message.json().n === {n}) {{ {code}; }}\n"))
        .collect();
    let project = Project::new(format!(
        "{}\n        scripts: {{ memory: 8MiB, timeout: 25s }}",
        config("", "", "")
    ));
    let broker = project.with("flow.js", script(&format!("const kept = []; {branches}"))).start();
    for ((_, cause), n) in cases.into_iter().zip(0..) {
        broker.order("A", n);
        let instance = broker.await_instance("suspended");
        assert_contains(text(&instance["failure"]["description"]), cause);
        broker.ok(&["terminate", text(&instance["id"])]);
    }
    broker.assert_empty("out");
}

#[test]
fn an_instance_keeps_the_script_and_imports_that_it_started_with() {
    let source = "import { word } from './lib/word.js'; export default async (ctx) => { await ctx.receive(); await ctx.send('out', word); }";
    let mut broker = project(CORRELATED, "", "")
        .with("flow.js", source)
        .with("lib/word.js", "export const word = 'old';")
        .start();
    broker.order("A", 0);
    broker.await_instance("waiting");
    broker.write("lib/word.js", "export const word = 'new';");
    broker.restart();
    assert_eq!(
        broker.await_instance("waiting")["script"],
        json!({"file": "flow.js", "line": 1, "current": false})
    );
    for (id, word) in [("A", "old"), ("B", "new")] {
        (0..if id == "A" { 1 } else { 2 }).for_each(|n| broker.order(id, n));
        broker.hear(&[word]);
    }
}

#[test]
fn an_upgrade_is_refused_if_the_replay_would_differ() {
    let broker = start("await say('one'); await ctx.sleep(1); throw new Error();");
    broker.order("A", 0);
    let instance = broker.await_instance("suspended");
    let upgrade = |body: &str| {
        broker.write("flow.js", script(body));
        broker.ok(&["reload"]);
        broker.run(&["resume", "--upgrade", text(&instance["id"])])
    };
    for (body, difference) in [
        (
            "await ctx.send('work', 'one');",
            "step 1: it was `send out`, and now the script does `send work`",
        ),
        ("await say('uno');", "other arguments"),
        ("await say('one');", "step 2: it was `timer`, and now the script returns"),
        ("await say('one'); await ctx.receive();", "waits for something else"),
    ] {
        let refused = upgrade(body);
        assert_eq!(refused.code, 1);
        assert_contains(&refused.all(), difference);
    }
    assert_eq!(broker.json(&["resume", "--upgrade", "--all", "--yes"])["count"], 0);
    assert_eq!(upgrade("await say('one'); await ctx.sleep(1); await say('mended');").code, 0);
    broker.hear(&["one", "mended"]);
    broker.await_all_closed();
}

#[test]
fn a_suspended_instance_is_untried_and_not_repairable_and_is_resubmitted_once_terminated() {
    let broker = start(
        "if (!message.context['BTS.ResubmittedFrom']) throw new RangeError(); await say(message);",
    );
    broker.order("A", 0);
    let instance = broker.await_instance("suspended");
    let id = text(&instance["id"]);
    let rehearsal = broker.json(&["rehearse", "waybill.yaml"]);
    assert_eq!([&rehearsal["total"], &rehearsal["untried"]], [1, 1]);
    assert_contains(&broker.fails(&["repair", id, "--set", "Order.Id=B"]), "an instance cannot");
    assert_contains(&broker.fails(&["resubmit", id]), "only if the instance was terminated");
    broker.ok(&["terminate", id]);
    broker.ok(&["resubmit", id]);
    broker.hear(&[r#"{"id":"A","n":0}"#]);
    broker.await_all_closed();
}

#[test]
fn what_an_instance_sent_cannot_be_resubmitted() {
    let broker = start("await ctx.send('work', message);");
    broker.order("A", 0);
    broker.fail("work", &broker.lease("work", 1)[0], "no", true);
    let item = broker.await_item("work", "suspended");
    let id = text(&item["id"]);
    for args in [&["resubmit", id][..], &["resubmit", "--queue", "work", "--yes"]] {
        let refusal = broker.fails(args);
        assert_contains(&refusal, &format!("{id}: it did not come through"));
    }
}

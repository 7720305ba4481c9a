use super::*;

const STEP: &str = "const step = (name) => ctx.scope(async () => { await ctx.sleep(1); return name; }, { compensate: (result) => say(`undo ${result}`) });";

fn saga(body: &str) -> Broker {
    let broker = start(&format!("{STEP} {body}"));
    broker.order("A", 0);
    broker
}

// ORC-15, ORC-16
#[test]
fn a_failing_scope_undoes_what_completed_in_it_last_first_and_throws_on() {
    let broker = saga(
        "await step('outside');
         await ctx.scope(async () => {
           await step('a');
           await ctx.scope(async () => { await step('b1'); await step('b2'); });
           await ctx.scope(() => step('c1'), { compensate: async () => { await say('undo c'); await ctx.compensate(); } });
           await ctx.scope(async () => { await step('d1'); throw new RangeError(); }, { compensate: () => say('undo d') });
         });",
    );
    broker.hear(&["undo d1", "undo c", "undo c1", "undo b2", "undo b1", "undo a"]);
    assert_contains(
        text(&broker.await_instance("suspended")["failure"]["description"]),
        "RangeError at flow.js:7",
    );
    broker.assert_empty("out");
}

// ORC-16, ORC-17
#[test]
fn a_scope_is_compensated_only_once() {
    saga("await step('a'); await step('b'); await ctx.compensate(); await ctx.compensate(); await say('end');").hear(&["undo b", "undo a", "end"]);
}

// ORC-13, ORC-14
#[test]
fn a_time_out_stops_every_branch_and_undoes_those_cut_short() {
    let broker = saga(
        "const now = (name) => ctx.scope(() => {}, { compensate: () => say(`undo ${name}`) });
         await ctx.scope(() => Promise.all([
           ctx.scope(async () => { await now('inner'); await ctx.receive(); await say('swallowed'); }),
           ctx.send('work', 'job', { notify: 'transmitted' }).then(() => say('went on')),
         ]), { timeout: '20ms' }).catch((error) => say(error.name));
         await say(String((await ctx.receive()).json().n));",
    );
    broker.hear(&["undo inner", "TimeoutError"]);
    broker.take_one("work");
    broker.order("A", 1);
    broker.hear(&["1"]);
    broker.await_all_closed();
}

#[test]
fn parallel_scopes_keep_their_own_compensations() {
    let broker = saga(
        "const branch = (name, fails) => ctx.scope(async () => { await step(`${name}1`); await step(`${name}2`); if (fails) throw new Error(); });
         await Promise.allSettled([branch('good', false), branch('bad', true)]); await say('end');",
    );
    broker.hear(&["undo bad2", "undo bad1", "end"]);
}

#[test]
fn what_a_compensation_did_stands_when_the_error_goes_uncaught() {
    let body = "if (message.json().n === 1) return say([ctx.state.get('seats')]);
        const undo = () => { ctx.state.set('seats', ctx.state.get('seats') - 1); ctx.publish('freed', { type: 'Undo' }); };
        await ctx.scope(async () => {
          await ctx.scope(() => ctx.state.set('seats', 1), { compensate: undo });
          await ctx.sleep(1); throw new RangeError();
        });";
    let ports = "undone: { filter: BTS.MessageType == \"Undo\", to: { pull: {} } }";
    let broker = project("", ports, body).start();
    broker.order("A", 0);
    let instance = broker.await_instance("suspended");
    assert_eq!(actions(&instance).last(), Some(&"compensated"));
    assert_eq!(broker.take_one("undone")["body"], "freed");

    broker.resume(&instance);
    assert_eq!(actions(&broker.await_instance("suspended")), actions(&instance));
    broker.order("B", 1);
    broker.hear(&["[0]"]);
    broker.assert_empty("undone");
}

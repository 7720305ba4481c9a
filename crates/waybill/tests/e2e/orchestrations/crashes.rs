use std::collections::BTreeMap;

use super::*;

/// Every step has an effect of each kind, and then waits.
const SAGA: &str = "
    const bank = ctx.queued('Bank.Account'), id = message.json().id;
    const step = (name, wait = () => ctx.send('work', name, { notify: 'transmitted' })) => {
      ctx.state.set(id, (ctx.state.get(id) ?? 0) + 1);
      ctx.publish(`${id} ${name}`, { type: 'Note' });
      bank.note(name);
      return wait();
    };
    await ctx.scope(async () => {
      await ctx.scope(() => step('reserve'), { compensate: () => step('release') });
      await ctx.scope(() => step('book'), { compensate: () => step('cancel') });
      await step('approval', () => ctx.receive());
      await step('pause', () => ctx.sleep(20));
      await step('pay');
    }).catch(() => say(String(ctx.state.get(id))));";

const STEPS: [&str; 7] = ["reserve", "book", "approval", "pause", "pay", "cancel", "release"];

fn start_saga() -> Broker {
    let ports = "notes: { filter: BTS.MessageType == \"Note\", to: { pull: {} } }";
    let bank = "applications: { Bank: { components: { Account: { to: { pull: {} } } } } }";
    Project::new(format!("{}\n        {bank}", config(CORRELATED, ports, "")))
        .with("flow.js", script(SAGA))
        .start()
}

/// Waits for the saga's end, and holds each of its effects to exactly once.
fn assert_each_effect_once(broker: &Broker, sagas: usize) {
    assert_eq!(bodies(&broker.take("out", sagas)), vec!["7"; sagas]);
    let mut notes = BTreeMap::<_, Vec<_>>::new();
    let taken = broker.take("notes", sagas * STEPS.len());
    for (id, step) in bodies(&taken).into_iter().filter_map(|note| note.split_once(' ')) {
        notes.entry(id).or_default().push(step);
    }
    assert_eq!(notes.into_values().collect::<Vec<_>>(), vec![STEPS; sagas]);
    broker.assert_empty("notes");
    assert_eq!(broker.json(&["audit"])["balanced"], true);
    assert_eq!(broker.count("Bank", "ready"), (sagas * STEPS.len()) as u64);
    assert_eq!(
        [broker.count("work", "delivered"), broker.count("work", "suspended")],
        [4 * sagas as u64, sagas as u64]
    );
    assert_eq!(broker.list(&["--queue", "flow"]), Vec::<Value>::new());
}

fn answer(broker: &Broker, job: &Value) {
    if job["body"] == "pay" {
        broker.fail("work", job, "declined", true);
    } else {
        broker.ack("work", std::slice::from_ref(job));
    }
}

#[test]
fn a_saga_that_is_killed_at_every_await_has_each_effect_once() {
    let mut broker = start_saga();
    broker.order("A", 0);
    for (step, done) in STEPS.into_iter().zip(1..) {
        // Once as it wakes, and once as it waits.
        broker.restart();
        until(step, || broker.count("notes", "ready") >= done);
        broker.restart();
        match step {
            "approval" => broker.order("A", 1),
            "pause" => {}
            _ => {
                let job = broker.lease("work", 1).remove(0);
                assert_eq!(job["body"], step);
                answer(&broker, &job);
            }
        }
    }
    assert_each_effect_once(&broker, 1);
}

#[test]
fn many_sagas_that_are_killed_in_mid_turn_have_each_effect_once() {
    const SAGAS: usize = 30;
    let mut broker = start_saga();
    (0..2 * SAGAS).for_each(|n| broker.order(&(n % SAGAS).to_string(), 0));
    until("every saga to end", || {
        let jobs = broker.pull("work", json!({"wait": "200ms"}));
        let (declined, done): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job["body"] == "pay");
        declined.iter().for_each(|job| answer(&broker, job));
        if !done.is_empty() {
            broker.ack("work", &done);
            // The status commits the acknowledgements, whose turns then begin.
            broker.count("work", "delivered");
            broker.restart();
        }
        // A turn that two kills in a row found running alone has been taken for their cause.
        broker.ok(&["resume", "--code", "0xE0B00005", "--yes"]);
        broker.count("out", "ready") == SAGAS as u64
    });
    assert_each_effect_once(&broker, SAGAS);
}

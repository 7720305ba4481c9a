use super::*;

// ORC-7
#[test]
fn messages_that_arrive_together_reach_one_instance_for_each_key_in_order() {
    let body = "const all = [message.json().n]; while (all.length < 25) all.push((await ctx.receive()).json().n); await say(all);";
    let broker = project("correlate: [Order.Id], state: stopped", "", body).start();
    (0..100).for_each(|n| broker.order(&format!("key {}", n % 4), n));
    broker.ok(&["start", "flow"]);
    let mut convoys: Vec<Vec<u64>> = bodies(&broker.take("out", 4))
        .iter()
        .map(|body| serde_json::from_str(body).unwrap())
        .collect();
    convoys.sort();
    assert_eq!(
        convoys,
        (0..4).map(|key| (key..100).step_by(4).collect::<Vec<_>>()).collect::<Vec<_>>()
    );
    broker.await_all_closed();
}

#[test]
fn messages_keep_their_order_while_timers_wake_the_instance() {
    let broker = start(
        "const all = [message.json().n];
         while (all.length < 25) { const next = await Promise.race([ctx.receive(), ctx.sleep(1)]); if (next) all.push(next.json().n); }
         await say(all);",
    );
    (0..25).for_each(|n| broker.order("A", n));
    broker.hear(&[&json!((0..25).collect::<Vec<_>>()).to_string()]);
}

// BET-6
#[test]
fn early_messages_wait_and_those_never_read_start_the_next_instance() {
    let broker = start(
        "await ctx.send('work', 'gate', { notify: 'transmitted' }); await say([message.json().n, (await ctx.receive()).json().n]);",
    );
    (1..=5).for_each(|n| broker.order("A", n));
    broker.await_count("flow", "waiting", 5);
    let mailbox = broker.list(&["--queue", "flow", "--kind", "message"]);
    broker.ok(&["terminate", text(&mailbox[1]["id"])]);
    for pair in ["[1,2]", "[4,5]"] {
        broker.take_one("work");
        broker.hear(&[pair]);
    }
    broker.await_all_closed();
}

#[test]
fn terminating_an_instance_leaves_its_mailbox_to_the_next() {
    let broker = start("await say(String(message.json().n)); await ctx.sleep('1h');");
    (1..=2).for_each(|n| broker.order("A", n));
    broker.hear(&["1"]);
    broker.await_count("flow", "waiting", 2);
    assert_contains(&broker.fails(&["unenlist", "flow"]), "1 open instances");
    broker.ok(&["terminate", text(&broker.await_instance("waiting")["id"])]);
    broker.hear(&["2"]);
}

// ORC-3
#[test]
fn a_receive_that_lost_a_race_takes_nothing_until_it_is_awaited_again() {
    let broker = start(
        "const lost = ctx.receive(), chained = ctx.receive().then((next) => next.json().n);
         await Promise.race([lost, chained, Promise.all([ctx.receive(), ctx.receive()]), ctx.sleep(5)]); await say('timed out');
         const fresh = await ctx.receive();
         await say([fresh.json().n, await chained, (await lost).json().n]);",
    );
    broker.order("A", 0);
    broker.hear(&["timed out"]);
    (1..=3).for_each(|n| broker.order("A", n));
    broker.hear(&["[1,2,3]"]);
}

#[test]
fn a_receive_that_times_out_throws_and_takes_nothing_later() {
    let broker = start(
        "await ctx.receive({ timeout: '5ms' }).catch((error) => say(String(error instanceof TimeoutError))); await say(await ctx.receive());",
    );
    broker.order("A", 0);
    broker.hear(&["true"]);
    broker.order("A", 1);
    broker.hear(&[r#"{"id":"A","n":1}"#]);
}

#[test]
fn a_message_that_came_in_time_beats_a_time_out_that_passed_while_the_orchestration_was_stopped() {
    let broker = start(
        "await say('waiting'); await say(await ctx.receive({ timeout: '3s' }).then(() => 'paid', () => 'late'));",
    );
    ["A", "B", "C"].into_iter().for_each(|id| broker.order(id, 0));
    broker.hear(&["waiting"; 3]);
    broker.ok(&["stop", "flow"]);
    ["A", "B"].into_iter().for_each(|id| broker.order(id, 1));
    std::thread::sleep(std::time::Duration::from_secs(3));
    broker.ok(&["start", "flow"]);
    let said = broker.take("out", 3);
    let mut outcomes: Vec<_> =
        said.iter().map(|one| (text(promoted(one, "Order.Id")), text(&one["body"]))).collect();
    outcomes.sort_unstable();
    assert_eq!(outcomes, [("A", "paid"), ("B", "paid"), ("C", "late")]);
    broker.await_all_closed();
}

use super::*;

#[test]
fn a_send_is_a_new_message_with_its_context_for_the_named_port_alone() {
    let ports = "other: { filter: Order.Rush == \"yes\", to: { pull: {} } }";
    let broker = project(
        CORRELATED,
        ports,
        "await say(message.promote('Order.Rush', 'yes')); await say({ bare: true });",
    )
    .start();
    let accepted = broker.post("/in", r#"{"id":"A"}"#);
    let sent = broker.take("out", 2);
    assert_eq!(bodies(&sent), [r#"{"id":"A"}"#, r#"{"bare":true}"#]);
    assert_ne!(sent[0]["id"], accepted["id"]);
    assert_eq!(
        [promoted(&sent[0], "BTS.MessageType"), promoted(&sent[1], "Order.Id")],
        ["Order", "A"]
    );
    broker.assert_empty("other");
    broker.await_all_closed();
    assert_eq!(broker.count("flow", "delivered"), 1);
}

#[test]
fn the_clock_randomness_and_state_replay_the_same_and_logs_are_not_repeated() {
    let mut broker = start(
        "const facts = () => JSON.stringify([Date.now(), new Date(), performance.now(), Math.random(), ctx.state.get('n')]);
         const first = facts(); ctx.state.set('n', 1); await say(first); ctx.log('only once');
         const before = Date.now(); await ctx.sleep('30ms'); await ctx.receive();
         await say(first); await say(`${Date.now() - before >= 30} ${Math.random() !== Math.random()}`);",
    );
    broker.order("A", 0);
    let first = broker.take_one("out");
    broker.restart();
    broker.order("A", 1);
    broker.await_count("flow", "delivered", 2);
    let mut said = broker.pull("out", json!({}));
    said.retain(|message| message["id"] != first["id"]);
    assert_eq!(bodies(&said), [text(&first["body"]), "true true"]);
    assert_eq!(broker.log().matches("only once").count(), 1);
}

#[test]
fn parallel_branches_go_on_in_the_order_that_their_answers_came() {
    let broker = start(
        "const seen = [];
         await Promise.all(['a', 'b', 'c'].map(async (name) => { await ctx.send('work', name, { notify: 'transmitted' }); seen.push(name); await say(name); }));
         await say(seen.join());",
    );
    broker.order("A", 0);
    let work = broker.lease("work", 3);
    for (index, name) in [(2, "c"), (0, "a"), (1, "b")] {
        broker.ack("work", &work[index..=index]);
        broker.hear(&[name]);
    }
    broker.hear(&["c,a,b"]);
}

#[test]
fn a_map_is_called_by_name_or_by_type_and_its_failure_is_thrown() {
    let body = "const invoice = await ctx.map('invoice', message); await ctx.sleep(5);
        await say(`${invoice.context['BTS.MessageType']} ${invoice.text()}`); await say(await ctx.map(message));
        await ctx.map('invoice', 'not JSON').catch((error) => say(error.name));";
    let map = "export const from = 'Order', to = 'Invoice'; export default (ctx, message) => [message.json().n];";
    let broker = project("maps: [maps/invoice.js]", "", body).with("maps/invoice.js", map).start();
    broker.order("A", 7);
    broker.hear(&["Invoice [7]", "[7]", "MapFailure"]);
}

#[test]
fn an_instance_starts_another_orchestration_that_has_no_filter() {
    let broker = Project::new(config("", "", "child: { script: child.js }"))
        .with("flow.js", script("await ctx.start('child', 'hello');"))
        .with(
            "child.js",
            "export default (ctx, message) => ctx.sleep(5).then(() => ctx.send('out', message));",
        )
        .start();
    broker.order("A", 0);
    broker.hear(&["hello"]);
}

#[test]
fn a_caller_gets_the_reply_or_a_nack_if_the_instance_fails() {
    let broker = start(
        "await ctx.sleep(5); if (message.json().n === 0) throw new RangeError(); await ctx.reply({ twice: message.json().n * 2 });",
    );
    let ask =
        |id: &str, n: u64| Answer::to(broker.posting("/ask").json(&json!({"id": id, "n": n})));
    assert_eq!(ask("A", 21).expect(200), json!({"twice": 42}));
    assert_eq!(ask("B", 0).status, 502);
}

#[test]
fn a_loop_goes_on_with_an_empty_journal_and_the_same_mailbox() {
    let broker = start(
        "let total = message.json().n;
         for (let count = 0; count < 2; count++) total += (await ctx.receive()).json().n;
         await say(String(total)); ctx.continueAs({ n: total });",
    );
    (1..=7).for_each(|n| broker.order("A", n));
    broker.hear(&["6", "15", "28"]);
    assert_eq!(actions(&broker.await_instance("waiting")), Vec::<&str>::new());
}

#[test]
fn an_instance_makes_more_requests_in_a_row_than_the_hop_limit() {
    let destination = Destination::scripted(|request| {
        Reply::Text(200, format!("{}", request.text().parse::<u32>().unwrap() + 1))
    });
    let body = "let next = '0'; for (let count = 0; count < 105; count++) next = await ctx.request('pricing', next); await say(next);";
    let broker = project("", &pricing(&destination, "", ""), body).start();
    broker.order("A", 0);
    broker.hear(&["105"]);
}

#[test]
fn a_subscriber_to_the_context_alone_gets_no_body() {
    let ports = "keeper: { filter: exists Order.Id, to: { pull: {} } }";
    let broker =
        project("body: false", ports, "await say([message.text(), message.context['Order.Id']]);")
            .start();
    broker.order("A", 0);
    broker.hear(&[r#"["","A"]"#]);
}

#[test]
fn a_large_message_that_was_received_is_still_there_after_a_restart() {
    let mut broker =
        start("const large = await ctx.receive(); await ctx.receive(); await say(large);");
    let large = json!({"id": "A", "padding": "x".repeat(2 << 20)}).to_string();
    broker.order("A", 0);
    broker.post("/in", large.clone());
    broker.await_count("flow", "delivered", 1);
    broker.restart();
    broker.order("A", 1);
    assert!(broker.take_one("out")["body"] == large);
}

#[test]
fn each_line_of_a_batch_is_an_instance_and_their_state_is_serializable() {
    let config = Config::web("pipeline: [lines: {}]")
        .top(&format!("orchestrations: {{ flow: {{ filter: {ALL}, script: flow.js }} }}"))
        .pull("out", "exists Event.From");
    let body = "await ctx.sleep(1); const n = ctx.state.get('n') ?? 0; ctx.state.set('n', n + 1); await say(n);";
    let broker = Project::new(config).with("flow.js", script(body)).start();
    broker.post("/in", numbered_lines(2000));
    let mut counted: Vec<u32> =
        bodies(&broker.take("out", 2000)).iter().map(|n| n.parse().unwrap()).collect();
    counted.sort_unstable();
    assert_eq!(counted, (0..2000).collect::<Vec<_>>());
}

#[test]
fn a_caller_gets_a_nack_when_the_instance_returns_unless_another_may_reply() {
    let other = "other: { filter: Order.Id == \"shared\", script: other.js }";
    let broker = Project::new(config(CORRELATED, "", other))
        .with("flow.js", script("if (message.json().n === 1) await ctx.receive();"))
        .with("other.js", script("await ctx.sleep('100ms'); await ctx.reply({ from: 'other' });"))
        .start();
    let ask = |id: &str| Answer::to(broker.posting("/ask").json(&json!({"id": id, "n": 0})));
    assert_eq!(ask("first").status, 502);
    broker.order("received", 1);
    assert_eq!(ask("received").status, 502);
    assert_eq!(ask("shared").expect(200), json!({"from": "other"}));
}

#[test]
fn a_bare_body_carries_the_trace_context_of_the_first_message() {
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let broker = start("await ctx.sleep(1); await say('bare');");
    let request = broker.posting("/in").header("traceparent", parent).header("tracestate", "a=1");
    Answer::to(request.json(&json!({"id": "A"}))).expect(202);
    let sent = broker.take_one("out");
    assert_eq!(
        [written(&sent, "HTTP.TraceParent"), written(&sent, "HTTP.TraceState")],
        [parent, "a=1"]
    );
}

export default class Probe {
  memo = null;

  constructor(ctx) { this.ctx = ctx; }

  say(value) { this.ctx.publish(JSON.stringify(value ?? null), { type: "Seen" }); }
  sayMemo() { this.say(this.memo); }
  sayFacts() {
    const { caller, attempt, messageId, component, message } = this.ctx;
    this.say({ caller, attempt, id: messageId, component, context: message.context });
  }
  publish(type) { this.ctx.publish({ sent: true }, { type }); }

  fail(why = "it failed") { throw new Error(why); }
  failBefore(attempt) { if (this.ctx.attempt < attempt) this.fail(); }
  refuse(code) { throw new PermanentError("refused", { code }); }

  read(key) { this.say(this.ctx.state.get(key)); }
  add(key, amount, pause = 0) {
    const sum = (this.ctx.state.get(key) ?? 0) + amount;
    for (const end = Date.now() + pause; Date.now() < end; );
    this.ctx.state.set(key, sum);
  }
  // Any attempt but the first shows in the sum.
  addAttempt(key, pause) { this.add(key, this.ctx.attempt, pause); }
  // One of each kind of effect, each bearing the new count.
  count(pause) {
    this.add("count", 1, pause);
    const count = this.ctx.state.get("count");
    this.say(count);
    this.ctx.queued("App.Worker").counted(count);
  }

  spawn(count, method, args) {
    for (let made = 0; made < count; made++) this.ctx.queued("App.Probe")[method](...args);
  }
  relay(target) {
    const recorder = this.ctx.queued(target);
    recorder.memo = "relayed";
    this.say(typeof recorder.first(1));
    recorder.second(2);
  }
  passCallback() { this.ctx.queued("App.Worker").first(() => {}); }
  again() { this.add("hops", 1); this.ctx.queued("App.Probe").again(); }

  closeReport(id) {
    const { reports } = this.ctx;
    this.say([reports.get(id)?.context["BTS.MessageType"].value ?? null, reports.terminate(id)]);
  }

  loop() { for (;;); }
  recurse() { return this.recurse() + 1; }
  allocate() { for (const kept = []; ; ) kept.push(new Uint8Array(1 << 20)); }
  flood() { for (const body = new Uint8Array(1 << 20); ; ) this.ctx.publish(body, { type: "Seen" }); }
}

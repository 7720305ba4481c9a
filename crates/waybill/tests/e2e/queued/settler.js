// An exception class for probe.js that says all it is asked to do. The failure's code can make it fail.
export default class Settler {
  constructor(ctx) { this.ctx = ctx; }

  #say(value) { this.ctx.publish(JSON.stringify(value), { type: "Seen" }); }

  finalServerRetry(failure, history) {
    const failures = history.filter((entry) => entry.event === "failed").length;
    this.#say({ code: failure.code, detail: failure.detail, failures, caller: this.ctx.caller });
    this.ctx.state.set("settled", true);
    if (failure.code === "NotMine") throw new RangeError("not mine");
  }

  set memo(value) { this.#say(`memo ${value}`); }
  fail(why) { this.#say(`fail ${why}`); }
  refuse(code) {
    this.#say(`refuse ${code}`);
    if (code === "FailsInReplay") throw new RangeError("nor this");
  }
}

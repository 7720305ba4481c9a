// A message's last chance before the dead queue: finalServerRetry, then the same calls again.
export default class AccountFailed {
  constructor(ctx) { this.ctx = ctx; }

  finalServerRetry(failure) {
    if (failure.code !== "Funds") throw new Error("not mine to settle");
  }

  withdraw(account, amount) {
    this.ctx.publish({ account, amount }, { type: "Declined" });
  }
}

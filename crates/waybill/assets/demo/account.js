// A new instance plays each message's calls, in one transaction.
export default class Account {
  constructor(ctx) { this.ctx = ctx; }

  deposit(account, amount) {
    this.ctx.state.set(`balance/${account}`, this.#balance(account) + amount);
  }

  withdraw(account, amount) {
    // Waiting will not help, so this skips the retry queues.
    if (amount > this.#balance(account)) throw new PermanentError("insufficient funds", { code: "Funds" });
    this.deposit(account, -amount);
  }

  #balance(account) { return this.ctx.state.get(`balance/${account}`) ?? 0; }
}

export default class Account {
  constructor(ctx) {
    this.ctx = ctx;
  }

  // A reference starts with a twelve-digit number, whose end picks one of a thousand accounts.
  deposit(amount, reference) {
    const key = `balance/${reference.slice(9, 12)}`;
    this.ctx.state.set(key, (this.ctx.state.get(key) ?? 0) + amount);
  }
}

// @ts-check
/// <reference path="../../crates/waybill-script/waybill.d.ts" />

/** Balances in whole cents. All the calls of one message commit together, or none does. */
export default class Account {
  /** A property that callers may set. It appears in the notices of the calls that follow. */
  memo = "";

  /** @param {Waybill.Context} ctx */
  constructor(ctx) {
    this.ctx = ctx;
  }

  /**
   * The first deposit opens the account.
   * @param {string} account
   * @param {number} amount
   */
  deposit(account, amount) {
    const balance = this.ctx.state.get(`balance/${account}`) ?? 0;
    this.ctx.state.set(`balance/${account}`, balance + cents(amount));
  }

  /**
   * @param {string} account
   * @param {number} amount
   */
  withdraw(account, amount) {
    const left = this.#balance(account) - cents(amount);
    if (left < 0) throw new PermanentError("insufficient funds", { code: "Funds" });
    this.ctx.state.set(`balance/${account}`, left);
    this.#tell(account, `${amount} withdrawn`);
  }

  /**
   * The credit is a message of its own, as it would be if the payee were at another bank.
   * @param {string} payer
   * @param {string} payee
   * @param {number} amount
   */
  transfer(payer, payee, amount) {
    this.withdraw(payer, amount);
    this.ctx.queued("Bank.Account").credit(payer, payee, amount);
  }

  /**
   * @param {string} payer
   * @param {string} payee
   * @param {number} amount
   */
  credit(payer, payee, amount) {
    this.ctx.state.set(`balance/${payee}`, this.#balance(payee) + cents(amount));
    this.#tell(payee, `${amount} received from ${payer}`);
  }

  /** @param {string} account */
  statement(account) {
    this.#tell(account, `your balance is ${this.#balance(account)}`);
  }

  /**
   * @param {string} account
   * @returns {number}
   */
  #balance(account) {
    const balance = this.ctx.state.get(`balance/${account}`);
    if (balance === undefined) throw new PermanentError("no such account", { code: "NoAccount" });
    return balance;
  }

  /**
   * The notice is sent only if this message commits.
   * @param {string} account
   * @param {string} text
   */
  #tell(account, text) {
    this.ctx.queued("Bank.Mailer").send(account, this.memo ? `${text} (${this.memo})` : text);
  }
}

/** @param {number} amount */
function cents(amount) {
  if (Number.isSafeInteger(amount) && amount > 0) return amount;
  throw new PermanentError("an amount is a positive whole number", { code: "Amount" });
}

// @ts-check
/// <reference path="../../crates/waybill-script/waybill.d.ts" />

/**
 * Gets the calls that Account could not play, none of which took effect.
 * It has no `deposit`, so a failed message that holds one goes to the dead queue.
 * @implements {Waybill.ExceptionClass}
 */
export default class AccountFailed {
  /** @param {Waybill.Context} ctx */
  constructor(ctx) {
    this.ctx = ctx;
  }

  /** @param {Waybill.Failure} failure */
  finalServerRetry(failure) {
    // Throwing leaves the message on the dead queue, for an operator.
    if (!["Funds", "NoAccount"].includes(failure.code)) throw new Error("not mine to settle");
  }

  /**
   * Warn: no money moved, and the holder should know.
   * @param {string} account
   * @param {number} amount
   */
  withdraw(account, amount) {
    this.ctx.queued("Bank.Mailer").send(account, `a withdrawal of ${amount} was declined`);
  }

  /**
   * @param {string} payer
   * @param {string} _payee
   * @param {number} amount
   */
  transfer(payer, _payee, amount) {
    this.withdraw(payer, amount);
  }

  /**
   * Compensate: an earlier message took the money from the payer, so give it back.
   * @param {string} payer
   * @param {string} payee
   * @param {number} amount
   */
  credit(payer, payee, amount) {
    this.ctx.queued("Bank.Account").deposit(payer, amount);
    this.ctx.queued("Bank.Mailer").send(payer, `${amount} returned, as ${payee} has no account`);
  }

  /** Discard: there is nobody to tell and nothing to undo. */
  statement() {}
}

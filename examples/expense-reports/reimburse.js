// A saga: reserve the money, book the cost, and pay once a manager approves. Otherwise undo both, last first.
const NEEDS_APPROVAL = 100;

class Refused extends Error {}

/** @param {Waybill.OrchestrationContext} ctx @param {Waybill.EditableMessage} message */
export default async function (ctx, message) {
  if (message.context["BTS.MessageType"] !== "Report") ctx.terminate("no report waits for this decision");
  const { id, amount } = message.json();
  /** @param {string} what */
  const enter = (what) => ctx.send("ledger", `${id} ${what} ${amount}\n`, { notify: "transmitted" });

  try {
    await ctx.scope(async () => {
      await ctx.scope(() => enter("reserved"), { compensate: () => enter("released") });
      await ctx.scope(() => enter("booked"), { compensate: () => enter("reversed") });
      if (amount >= NEEDS_APPROVAL && !(await decision(ctx)).approved) throw new Refused();
      await enter("paid");
    }, { timeout: "7d" });
  } catch (error) {
    // Anything else suspends the instance for an operator.
    if (!(error instanceof Refused || error instanceof TimeoutError)) throw error;
  }
}

/**
 * A report that is sent again meanwhile has the same id, and so comes here too.
 * @param {Waybill.OrchestrationContext} ctx
 */
async function decision(ctx) {
  for (;;) {
    const next = await ctx.receive();
    if (next.context["BTS.MessageType"] === "Decision") return next.json();
  }
}

// Gets every report that failed on its way in. It repairs an amount written as "12,50 EUR", and files the rest.

/** @param {Waybill.OrchestrationContext} ctx @param {Waybill.EditableMessage} failed */
export default async function (ctx, failed) {
  const report = repair(failed.text());
  if (report) {
    ctx.publish(report, { type: "Report", promote: { "Expense.Id": report.id, "Expense.Amount": report.amount } });
    return;
  }
  const why = failed.context["ErrorReport.Description"];
  await ctx.send("rejects", { why, received: failed.text() }, { notify: "transmitted" });

  // A report with no amount matched no filter, and so left a routing failure report behind.
  const leftover = failed.context["ErrorReport.RoutingFailureReportID"];
  if (leftover) ctx.reports.terminate(leftover);
}

/** @param {string} text */
function repair(text) {
  try {
    const report = JSON.parse(text);
    const [, whole, cents] = /^(\d+),(\d\d) EUR$/.exec(report.amount) ?? [];
    return report.id && whole ? { ...report, amount: Number(`${whole}.${cents}`) } : undefined;
  } catch {
    return undefined;
  }
}

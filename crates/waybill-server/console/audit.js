// The books, and who did what.

import { get } from "./api.js";
import { h, update } from "./dom.js";
import { capital, clock, count, number, words } from "./format.js";
import { empty, facts, form, heading, itemLink, live, row, table } from "./widgets.js";

const IDS_SHOWN = 5;

/** @type {Page} */
export default async function ({ signal }) {
  const verdict = h("div", "stack", h("p", "muted", "Checks that accepted = open + closed against every stored item, which can take a while."));
  return [
    heading("Audit", "Whether every message is accounted for, and who did what."),
    form("panel", async () => update(verdict, books(await get("audit"))),
      h("header", "", h("h2", "", "The books"), h("div", "actions", h("button", "primary", "Check the books"))), verdict),
    await live(signal, async () => {
      /** @type {Action[]} */
      const actions = await get("actions");
      return actions.length ? table(["Time", "Who", "Action", "Outcome", "On"], actions.map(line))
        : empty("Nobody has acted yet", "Each action, and each reading of a body, is recorded here.");
    }, 5000),
  ];
}

/** @param {Books} audit */
const books = ({ balanced, accepted, open, closed, discrepancies }) => [
  balanced && h("p", "notice good", "The books balance, and agree with the stored items."),
  discrepancies.map((text) => h("p", "notice bad", capital(text))),
  facts({
    Accepted: number(accepted),
    "= Open": number(open),
    ...Object.fromEntries(Object.entries(closed).map(([state, total]) => [`+ ${capital(words(state))}`, number(total)])),
  }),
];

/** @param {Action} record */
function line({ time, by, action, status, count: total, details: { ids = [], selection, ...rest } }) {
  const outcome = !status ? h("span", "badge warn", "unanswered") : status >= 400 ? h("span", "badge bad", `refused, ${status}`)
    : h("span", "nowrap", total === undefined ? "done" : count(total, "item"));
  const aims = Object.entries({ ...selection, ...rest }).filter(([name]) => name !== "before").map(([name, value]) => (value === true ? name : `${name} ${value}`));
  return row(`${time} ${action}`, clock(time), by, h("span", "nowrap", words(action)), outcome,
    [ids.slice(0, IDS_SHOWN).map((id) => [itemLink(id), " "]), ids.length > IDS_SHOWN && "… ", h("span", "muted", aims.join(", "))]);
}

// What became of a message, for each subscriber.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clock, href } from "./format.js";
import { badge, empty, facts, field, form, heading, itemLink, latestFailure, live, refresh, row, table } from "./widgets.js";

const MOST = 50;
const ID = /^(\d+-\d+|[\da-f]{8}-[\da-f-]{27})$/i;

/** @type {Page} */
export default async ({ signal, given: { where } }) => [
  heading("Find", "What became of a message, open or closed, by any property that was ever promoted."),
  form("filters", (given) => {
    const wanted = given.where.trim();
    location.hash = ID.test(wanted) ? href("item", { id: wanted }) : href("find", { where: wanted });
    refresh();
  },
  field("A filter, or an id", h("input", { name: "where", type: "search", class: "mono", value: where, autofocus: !where, placeholder: 'Order.Id == "4711"' }), "wide"),
  h("button", "primary", "Find")),
  await live(signal, async () => {
    if (!where) return empty("Ask about any message", "Filters are written as in a subscription: ", h("code", "", 'Order.Country == "DE" and Order.Total > 100'));
    /** @type {Found[]} */
    const found = await get("find", { where, limit: MOST });
    if (!found.length) return empty("No message matches", "Values are compared exactly, and closed messages are kept only as long as the history.");
    return [found.length === MOST && h("p", "muted", `The newest ${MOST}.`), ...found.map(message)];
  }, 0),
];

/** @param {Found} found */
function message({ message_id, received, context, items, error_items }) {
  const own = Object.entries(context).filter(([name]) => !name.startsWith("BTS.") || name === "BTS.MessageType");
  /** @type {(item: Item, note?: string) => HTMLElement} */
  const line = (item, note) =>
    row(item.id, itemLink(item.id), item.queue, badge(item.state), h("span", "attempts", item.attempts), note ?? latestFailure(item));
  return h("article", { class: "panel", "data-key": message_id },
    facts({ Received: clock(received), ...Object.fromEntries(own.map(([name, { value }]) => [name, String(value)])), Message: h("code", "", message_id) }),
    table(["Item", "Queue", "Outcome", "Attempts", "Note"], [...items.map((item) => line(item)), ...error_items.map((item) => line(item, "Its error message"))]));
}

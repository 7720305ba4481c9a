// Searchable lists of items, and acting on all or some of them.

import { get, mayAct } from "./api.js";
import { h } from "./dom.js";
import { ago, count, href, number } from "./format.js";
import { CLOSED, OPEN, sample } from "./pulse.js";
import { act } from "./verbs.js";
import { badge, button, choice, empty, field, form, heading, itemLink, latestFailure, live, refresh, row, table } from "./widgets.js";

const PAGE = 100;
const MOST = 2000;

/** @type {Page} */
export default async function ({ signal, given: selection }) {
  const status = await sample();
  const movable = Object.values(status.ports).filter(({ kind }) => kind === "application").flatMap(({ queues }) => queues);
  /** @type {Set<string>} */
  const ticked = new Set();
  /** @type {Item[]} */
  let found = [];
  let [limit, onlyTicked] = [PAGE, false];
  /** @param {string} id */
  const tick = (id) => {
    if (!ticked.delete(id)) ticked.add(id);
    onlyTicked = true;
    refresh();
  };
  const draw = async () => {
    if (!onlyTicked) found = await get("items", { ...selection, limit: limit + 1 });
    onlyTicked = false;
    const [items, hasMore] = [found.slice(0, limit), found.length > limit];
    for (const id of ticked) if (!items.some((item) => item.id === id)) ticked.delete(id);
    if (!items.length) {
      return Object.keys(selection).length ? empty("No item matches", h("a", { href: href("items") }, "Show all open items"))
        : empty("Nothing is open", "Every message has been dealt with. ", h("a", { href: href("find") }, "Find"), " tells what became of one.");
    }
    const scope = ticked.size ? `${number(ticked.size)} ticked` : hasMore ? `The first ${number(limit)}. An action takes all that match.` : count(items.length, "item");
    return [
      h("div", "heading", h("p", "muted", scope), mayAct() && verbs(selection, items, ticked, movable)),
      table([...(mayAct() ? [h("span", { "aria-label": "Ticked" })] : []), "Item", "State", "Queue", "Attempts", "Received", "Latest failure"],
        items.map((item) => line(item, ticked.has(item.id), () => tick(item.id)))),
      hasMore && limit < MOST && button("Show more", () => {
        limit = Math.min(limit * 3, MOST);
        refresh();
      }),
    ];
  };
  return [
    heading("Items", "An item is one message's delivery to one subscriber, or its failure on the way in."),
    filters(selection, Object.keys(status.queues)),
    // A filter reads every item, which is too dear to repeat unasked.
    await live(signal, draw, selection.where || selection.since ? 0 : undefined),
  ];
}

/** @type {(selection: Record<string, string>, queues: string[]) => Child} */
function filters(selection, queues) {
  const { where, state, queue, code, kind, incident } = selection;
  const element = form("filters", (given) => {
    location.hash = href("items", { ...selection, ...given });
    refresh();
  },
  field("Where", h("input", { name: "where", type: "search", class: "mono", value: where, placeholder: 'Order.Id == "4711"' }), "wide"),
  field("State", choice("state", [...OPEN, ...CLOSED], state, "Any open")),
  field("Queue", choice("queue", queues, queue, "Any")),
  field("Kind", choice("kind", ["message", "orchestration", "report"], kind, "All but reports")),
  field("Failure code", h("input", { name: "code", class: "mono", value: code })),
  h("button", "", "Search"));
  for (const select of element.querySelectorAll("select")) select.onchange = () => element.requestSubmit();
  return [element, incident && h("p", "muted", "Only those of incident ", h("code", "", incident), ". ",
    h("a", { href: href("items", { ...selection, incident: "" }) }, "Show the others too"))];
}

/** @type {(selection: Record<string, string>, items: Item[], ticked: Set<string>, movable: string[]) => Child} */
function verbs(selection, items, ticked, movable) {
  const chosen = ticked.size ? items.filter(({ id }) => ticked.has(id)) : items;
  const target = ticked.size ? { ids: [...ticked] } : { selection };
  const all = ticked.size ? "" : " all";
  /** @type {(verb: Parameters<typeof act>[0], label: string, kind?: string) => Child} */
  const verb = (name, label, kind) => button(label + all, () => act(name, target, () => ticked.clear()), { class: kind, "data-key": name + all });
  return h("div", "actions",
    chosen.some(({ resumable }) => resumable) && verb("resume", "Resume", "primary"),
    chosen.some(isParked) && h("a", { class: "button", href: href("editor", ticked.size ? { ids: [...ticked].join() } : selection) }, `Repair${all}`),
    chosen.some(mayResubmit) && verb("resubmit", "Resubmit"),
    chosen.some(({ queue, state }) => movable.includes(queue) && OPEN.includes(state)) && verb("move", "Move"),
    chosen.some(({ state }) => OPEN.includes(state)) && verb("terminate", "Terminate", "danger"));
}

/** @type {(item: Item) => boolean} */
export const isParked = ({ state, kind }) => kind === "message" && (state === "suspended" || state === "dead");

/** @type {(item: Item) => boolean} */
export const mayResubmit = ({ state, resumable, kind }) =>
  kind === "message" && (state === "routed_as_error" || state === "terminated" || (state === "suspended" && !resumable));

/** @type {(item: Item, checked: boolean, onclick: () => void) => HTMLElement} */
function line(item, checked, onclick) {
  const { id, state, queue, attempts, received } = item;
  const tick = h("input", { type: "checkbox", checked, "aria-label": `Tick ${id}`, onclick });
  return row(id, ...(mayAct() ? [tick] : []), itemLink(id), badge(state), queue, h("span", "attempts", attempts), ago(received), latestFailure(item));
}

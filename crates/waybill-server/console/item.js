// One item: why it failed, its timeline, its context and its body.

import { get, itemPath, mayAct } from "./api.js";
import { bodyPanel } from "./body.js";
import { h, update } from "./dom.js";
import { ago, capital, clock, href, number, prose, size, words } from "./format.js";
import { isParked, mayResubmit } from "./items.js";
import { OPEN } from "./pulse.js";
import { act } from "./verbs.js";
import { whyPanel } from "./why.js";
import { badge, button, facts, heading, itemLink, live, panel, row, table, tone } from "./widgets.js";

/** @type {Page} */
export default async function ({ signal, given }) {
  /** @type {[ItemDetail, Status]} */
  const [first, status] = await Promise.all([get(itemPath(given.id ?? "")), get("status")]);
  const isQueued = Object.values(status.ports).some(({ kind, queues }) => kind === "application" && queues.includes(first.queue));
  /** The explanation is asked for again only when there is something new to explain. */
  let why = { about: "", draw: /** @type {() => Child} */ (() => null) };
  const [timeline, properties] = [h("ol", { class: "timeline", tabindex: 0 }), h("div", "stack")];
  const draw = async () => {
    /** @type {ItemDetail} */
    const item = await get(itemPath(first.id));
    const about = `${item.state} ${item.attempts} ${item.revision}`;
    if (about !== why.about) why = { about, draw: await whyPanel(item) };
    update(timeline, item.history.map(moment));
    update(properties, context(item));
    return [
      heading([`Item ${item.id}`, badge(item.state)], ["Message ", h("code", "", item.message_id)], mayAct() && verbs(item, isQueued)),
      h("section", "panel", summary(item)),
      why.draw(),
      item.steps?.length ? panel("Steps", table(["Time", "Step", "With"],
        item.steps.map(({ time, action, subject }, index) => row(index, clock(time), words(action), subject)))) : null,
    ];
  };
  return [
    await live(signal, draw),
    h("div", "columns", h("div", "stack", mayAct() && first.has_body && bodyPanel(first), panel("Timeline", timeline)), panel("Context", properties)),
  ];
}

/** @type {(item: ItemDetail, isQueued: boolean) => Child} */
function verbs(item, isQueued) {
  const [target, isOpen] = [{ ids: [item.id] }, OPEN.includes(item.state)];
  /** @type {(verb: Parameters<typeof act>[0], kind?: string) => HTMLElement} */
  const verb = (name, kind) => button(capital(name), () => act(name, target), { class: kind, "data-key": name });
  return [
    item.resumable && verb("resume", "primary"),
    item.resumable && item.script?.current === false && button("Resume on the current script", () => act("resume", { ...target, upgrade: true }), { "data-key": "upgrade" }),
    isParked(item) && h("a", { class: "button", href: href("editor", { ids: item.id }) }, "Repair"),
    item.has_body && mayResubmit(item) && verb("resubmit"),
    isOpen && isQueued && verb("move"),
    isOpen && verb("terminate", "danger"),
  ];
}

/** @param {ItemDetail} item */
const summary = (item) => facts({
  Queue: h("a", { href: href("items", { queue: item.queue }) }, item.queue),
  Location: item.location,
  Kind: item.kind !== "message" && item.kind,
  Received: clock(item.received),
  Attempts: number(item.attempts),
  "Next attempt": item.due && ago(item.due),
  Size: size(item.size),
  Revision: item.revision || null,
  "Stands at": item.script?.file && h("code", "", `${item.script.file}:${item.script.line}`),
  Script: item.script?.current === false && "Changed since this instance began",
  Caller: item.caller,
  "Routing report": item.report_id && itemLink(item.report_id),
  "In doubt": item.in_doubt && "An attempt may have arrived",
});

/** @param {HistoryEntry} entry */
function moment({ time, event, attempt, failure, from, to, by, revision, message_id, error_message_id, count }) {
  const notes = [attempt && `attempt ${attempt}`, to && `${from} → ${to}`, revision && `revision ${revision}`, by && `by ${by}`, count && `${number(count)} entries`];
  return h("li", tone(event), clock(time),
    h("strong", "", capital(words(event))), " ", h("span", "muted", notes.filter(Boolean).join(", ")),
    failure && h("p", "muted", prose(failure.description)),
    message_id && h("p", "", h("a", { href: href("item", { id: message_id }) }, "The new message")),
    error_message_id && h("p", "", h("a", { href: href("item", { id: error_message_id }) }, "The error message")));
}

/** @param {ItemDetail} item */
function context(item) {
  const groups = [true, false].map((isPromoted) => {
    const group = Object.entries(item.context).filter(([, { promoted }]) => promoted === isPromoted);
    const ownFirst = group.toSorted(([a], [b]) => Number(a.startsWith("BTS.")) - Number(b.startsWith("BTS.")));
    return group.length > 0 && table([isPromoted ? "Promoted" : "Written, and unseen by filters", "Value"],
      ownFirst.map(([name, { value }]) => row(name, h("code", "", name), h("code", "value", String(value)))));
  });
  return groups.some(Boolean) ? groups : h("p", "muted", "It has no properties.");
}

// Failures, grouped by cause.

import { get, mayAct, user } from "./api.js";
import { h } from "./dom.js";
import { ago, href, number, prose } from "./format.js";
import { act } from "./verbs.js";
import { button, empty, facts, heading, live } from "./widgets.js";

/** @type {Page} */
export default async ({ signal }) => [
  heading("Incidents", "Parked and held items, grouped by cause, the largest group first.",
    user.role === "admin" && h("a", { class: "button", href: href("rehearsal") }, "Rehearse a configuration")),
  await live(signal, async () => {
    /** @type {Incident[]} */
    const incidents = await get("incidents");
    return incidents.length ? incidents.map(card) : empty("All clear", "Nothing is parked, and no destination is down.");
  }),
];

/** @param {Incident} incident */
function card({ id, outage, queue, code, stage, description, count, first, last, sample }) {
  const selection = { incident: id };
  const verbs = mayAct() && !outage && [
    h("a", { class: "button", href: href("editor", selection) }, "Repair"),
    sample?.resumable === false ? button("Resubmit", () => act("resubmit", { selection }), { "data-key": "resubmit" })
      : button("Resume", () => act("resume", { selection }), "primary"),
    button("Terminate", () => act("terminate", { selection }), "danger"),
  ];
  return h("article", { class: `panel incident ${outage ? "warn" : "bad"}`, "data-key": id },
    h("a", { class: "tally", href: href("items", selection) }, h("strong", "", number(count)), outage ? "held" : "parked"),
    h("div", "stack",
      h("h2", "", prose(description)),
      outage && h("p", "muted", "The destination is down. Its items spend no retries, and go on by themselves when it is back."),
      h("div", "heading",
        facts({ Queue: queue, Stage: stage, Code: h("code", "", code), First: ago(first), Latest: ago(last) }),
        h("div", "actions", sample && h("a", { class: "button", href: href("item", { id: sample.id }) }, "See why"), verbs))));
}

// Why an item failed, and what would become of it now.

import { get, itemPath } from "./api.js";
import { h } from "./dom.js";
import { prose } from "./format.js";
import { facts, row, table, trouble } from "./widgets.js";

/** @type {(item: ItemDetail) => Promise<() => Child>} */
export async function whyPanel({ id, state, failure }) {
  if (!failure || state === "delivered") return () => null;
  /** @type {Why | Error} */
  const why = await /** @type {Promise<Why>} */ (get(`${itemPath(id)}/why`)).catch((error) => error);
  return () => h("section", "panel bad",
    h("h2", "", "Why it failed"),
    h("p", "", prose(failure.description)),
    failure.detail && h("pre", "", failure.detail),
    why instanceof Error ? trouble(why) : [
      excerpt(why),
      why.near_misses.length > 0 && table(["Nearest subscriber", "Wants", "But"], why.near_misses.flatMap(nearMiss)),
      why.now && why.now.failure?.description !== failure.description && prospect(why.now),
    ],
    facts({ Stage: failure.stage, Code: h("code", "", failure.code) }));
}

/** @param {Why} why */
function excerpt({ excerpt: quoted, place }) {
  if (!quoted || !place) return null;
  const { line, column } = place;
  return h("pre", "diff", quoted.lines.map(({ number, text }) => {
    const margin = h("span", "muted", `${String(number).padStart(4)}  `);
    if (number !== line) return h("span", "", margin, text);
    const [letters, at] = [Array.from(text), (column ?? 1) - quoted.skipped - 1];
    return h("span", "fault", margin, column ? [letters.slice(0, at).join(""), h("mark", "", letters[at] ?? " "), letters.slice(at + 1).join("")] : text);
  }));
}

/** @type {(near: NearMiss) => HTMLElement[]} */
const nearMiss = ({ subscriber, clauses, obstacles }) => [
  ...clauses.map(({ clause, explanation }) => row(subscriber, subscriber, h("code", "value", clause), h("span", "value", prose(explanation)))),
  ...obstacles.map((obstacle) => row(subscriber, subscriber, null, prose(obstacle))),
];

/** @param {Check} check */
export function prospect({ outcome, subscribers, failure }) {
  if (failure) return h("p", "notice bad", prose(`It would now fail: ${failure.description}`));
  if (outcome === "untried") return h("p", "notice plain", "Only its destination can say whether it would now pass.");
  return h("p", "notice good", `It would now pass${subscribers.length ? `, and go to ${subscribers.join(", ")}` : ""}.`);
}

/** @type {Record<string, "ins" | "del">} */
const MARKS = { "+": "ins", "-": "del" };

/** @param {Difference} difference */
export function changes({ body, properties }) {
  const lines = [
    ...(body?.replace(/\n$/, "").split("\n") ?? []),
    ...properties.flatMap(({ name, from, to }) => [from && `-${name} = ${from}`, to && `+${name} = ${to}`]),
  ];
  return h("pre", "diff", lines.map((line) => line && h(MARKS[line[0]] ?? "span", line.startsWith("@@") ? "muted" : "", line)));
}

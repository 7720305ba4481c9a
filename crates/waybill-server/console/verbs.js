// The verbs that act on items. A selection is previewed first, and then held to what was previewed.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { capital, count, href, number } from "./format.js";
import { ask, badge, choice, field, row, table, toast } from "./widgets.js";

const VERBS = {
  resume: { done: "Resumed", effect: "Each keeps its id, gets fresh retries, and goes on from where it stopped." },
  move: { done: "Moved", effect: "Each keeps its id, and goes onto the queue that you choose." },
  resubmit: { done: "Resubmitted", effect: "Each goes through its receive location again, as a new, linked message." },
  terminate: { done: "Terminated", effect: "Each is closed and never delivered." },
};
const SAMPLE = 5;

/** @type {(name: string, label: string) => HTMLElement} */
const option = (name, label) => h("label", "option", h("input", { type: "checkbox", name }), label);

/** @type {(verb: keyof typeof VERBS, target: Target, after?: () => void) => Promise<void>} */
export async function act(verb, { ids, selection, upgrade }, after) {
  const queues = verb === "move" ? await applicationQueues() : [];
  /** @type {Preview | undefined} */
  const preview = selection && (await post(verb, { selection, preview: true, to: queues[0] }));
  const total = preview?.count ?? ids?.length ?? 0;
  if (!total) throw new Error(`none of these items can be ${VERBS[verb].done.toLowerCase()}`);
  /** @param {Record<string, string>} given */
  const confirm = async ({ to, rate, purge, unchecked }) => {
    const options = { to, upgrade, rate: rate ? Number(rate) : undefined, purge: purge ? true : undefined, unchecked: unchecked ? true : undefined };
    const target = preview ? { selection: { ...selection, before: preview.before } } : { ids };
    if (preview && verb !== "resubmit") {
      await post(verb, { ...target, ...options, detach: true });
      location.hash = href("jobs");
    } else {
      /** @type {{ count: number, skipped?: Skipped[] }} */
      const { count: done, skipped } = await post(verb, { ...target, ...options });
      toast([`${VERBS[verb].done} ${count(done, "item")}.`, skipped && ` Skipped ${number(skipped.length)}: ${skipped[0].reason}`]);
    }
    after?.();
  };
  const checks = preview && verb === "resume";
  ask(`${capital(verb)} ${count(total, "item")}?`, capital(verb), confirm,
    h("p", "muted", VERBS[verb].effect, checks && " A few go first, and the job stops if they fail as before."),
    preview && sampleOf(preview),
    verb === "move" && field("To", choice("to", queues)),
    preview && field("Items a second, at most", h("input", { name: "rate", type: "number", min: 0.01, step: "any", placeholder: "No limit" })),
    checks && option("unchecked", "Go on even if they fail as before"),
    verb === "terminate" && option("purge", "Remove the bodies at once, for good"));
}

/** @type {(preview: Preview) => Child} */
const sampleOf = ({ count: total, sample }) => [
  table(["Item", "State", "Queue"], sample.slice(0, SAMPLE).map(({ id, state, queue }) => row(id, h("span", "id", id), badge(state), queue))),
  total > SAMPLE && h("p", "muted", `And ${number(total - SAMPLE)} more. Items that fail from now on are left out.`),
];

async function applicationQueues() {
  /** @type {Status} */
  const { ports } = await get("status");
  const queues = Object.values(ports).filter(({ kind }) => kind === "application").flatMap((port) => port.queues);
  if (!queues.length) throw new Error("only an application's items can be moved, and there is no application");
  return queues;
}

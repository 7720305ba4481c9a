// Each application's ladder: the input queue, the retry queues and the dead queue.

import { get, mayAct } from "./api.js";
import { h } from "./dom.js";
import { href, number } from "./format.js";
import { OPEN, sample, total } from "./pulse.js";
import { call, steer } from "./steering.js";
import { act } from "./verbs.js";
import { badge, button, empty, facts, heading, live } from "./widgets.js";

/** @type {Page} */
export default async ({ signal }) => [
  heading("Applications", "A failing call goes down its ladder, waiting longer on each rung, and ends on the dead queue."),
  await live(signal, async () => {
    const [status, layout] = await Promise.all([sample(), /** @type {Promise<Layout>} */ (get("layout"))]);
    const names = Object.keys(status.ports).filter((name) => status.ports[name].kind === "application");
    return names.length ? names.map((name) => application(status, name, layout[name] ?? {}))
      : empty("No applications", "Queued components are declared under ", h("code", "", "applications"), " in waybill.yaml.");
  }),
];

/** @type {(status: Status, name: string, wiring: Wiring) => HTMLElement} */
function application(status, name, { retry, components = [] }) {
  const { state, queues } = status.ports[name];
  const rungs = queues.map((queue, index) => {
    const [held, isDead] = [total(status, OPEN, [queue]), index === queues.length - 1];
    const rule = isDead ? "waits for you" : index ? `${retry?.tries} × after ${retry?.delays[index - 1]}` : `${retry?.first_tries} × at once`;
    return h("li", { class: held ? (isDead ? "bad" : index ? "warn" : "busy") : null, "data-key": queue },
      h("a", { href: href("items", { queue }) }, h("span", { class: "id", title: queue }, isDead ? "Dead queue" : queue), h("strong", "", number(held)), h("span", "muted", rule)));
  });
  const dead = { queue: queues.at(-1) };
  /** @param {string} closed */
  const closedAs = (closed) => number(total(status, [closed], queues));
  return h("section", { class: "panel", "data-key": name },
    h("header", "", h("h2", "", name), badge(state), mayAct() && h("div", "actions",
      total(status, ["dead"], queues) > 0 && button("Resume dead calls", () => act("resume", { selection: dead }), "primary"),
      button("Record a call", () => call(name, components)), button("Start/stop", () => steer(status, name)))),
    h("ol", "ladder", rungs),
    facts({ Components: components.join(", "), Played: closedAs("delivered"), "Handled by an exception class": closedAs("handled"), Terminated: closedAs("terminated") }));
}

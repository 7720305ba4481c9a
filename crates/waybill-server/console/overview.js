// The live picture: receive ports on the left, subscribers on the right.

import { get, mayAct, user } from "./api.js";
import { h, svg } from "./dom.js";
import { capital, count, href, number, rate, words } from "./format.js";
import { CLOSED, OPEN, rates, sample, sum, total } from "./pulse.js";
import { reload, send, shutdown, steer } from "./steering.js";
import { badge, button, empty, heading, live, tone } from "./widgets.js";

const PARKED = ["suspended", "dead"];

/** @type {Page} */
export default async ({ signal }) => [
  heading("Overview", "Where messages come in, who takes them, and what is stuck.",
    user.role === "admin" && [button("Reload configuration", reload), button("Shut down", shutdown, "quiet")]),
  await live(signal, async () => draw(...await Promise.all([sample(), /** @type {Promise<Layout>} */ (get("layout"))]))),
];

/** @type {(status: Status, layout: Layout) => Child} */
function draw(status, layout) {
  const ports = Object.entries(status.ports);
  if (!ports.length) return empty("Nothing is configured yet", "Add a receive port and a send port to waybill.yaml, then reload.");
  const sources = ports.filter(([, port]) => port.kind === "receive_port").map(([name]) => source(status, name));
  const takers = ports.filter(([, port]) => port.kind !== "receive_port").map(([name]) => taker(status, name, layout[name] ?? {}));
  const outbound = ports.flatMap(([, { kind, queues }]) => (kind === "receive_port" ? [] : queues));
  const [parked, moving] = [total(status, PARKED), total(status, OPEN) - total(status, PARKED)];
  return [
    status.refusing && h("div", "notice bad", `New messages are refused: ${status.refusing}`),
    h("div", "tiles",
      rateTile("Received", rates((then) => accepted(then, ""))),
      rateTile("Delivered", rates((then) => total(then, ["delivered"], outbound))),
      tile("Under way", number(moving), "ready, active, waiting or held", href("items")),
      tile("Parked", number(parked), parked ? "See the causes" : "Nothing needs you", href("incidents"), parked ? "bad" : "")),
    h("div", "flow",
      h("div", "side", column("Receive ports", sources), wires(sources, true)),
      h("a", { class: "hub", href: href("items") }, h("strong", "", "MessageBox"), h("span", "muted", count(parked + moving, "open item"))),
      h("div", "side out", wires(takers, false), column("Subscribers", takers))),
  ];
}

/** @type {(status: Status, prefix: string) => number} */
const accepted = (status, prefix) =>
  sum(Object.entries(status.locations).filter(([name]) => name.startsWith(prefix)).map(([, location]) => location.accepted));

/** @type {(label: string, figure: string, note: Child, link?: string, kind?: string) => HTMLElement} */
const tile = (label, figure, note, link, kind = "") =>
  h(link ? "a" : "div", { class: `tile ${kind}`, href: link }, h("span", "label", label), h("strong", "", figure), h("span", "muted", note));

/** @type {(label: string, series: number[]) => HTMLElement} */
function rateTile(label, series) {
  const top = Math.max(...series, 0.1);
  const line = series.map((value, index) => `${(index * 100) / Math.max(series.length - 1, 1)},${22 - (16 * value) / top}`).join(" ");
  const chart = svg("svg", { class: "spark", viewBox: "0 0 100 24", preserveAspectRatio: "none", "aria-hidden": "true" },
    series.length > 1 && [svg("polygon", { points: `0,24 ${line} 100,24` }), svg("polyline", { points: line })]);
  return tile(label, series.length ? rate(series.at(-1) ?? 0) : "…", chart);
}

/** @type {(status: Status, name: string) => Station} */
function source(status, name) {
  const prefix = `${name}/`;
  const locations = Object.entries(status.locations).filter(([path]) => path.startsWith(prefix));
  const lines = locations.map(([path, { state, address, refused }]) =>
    h("div", { class: "line", "data-key": path },
      h("span", "", path.slice(prefix.length)), clipped(address),
      refused > 0 && h("span", "badge warn", `${number(refused)} refused`),
      state !== "started" && badge(state)));
  const speed = rates((then) => accepted(then, prefix)).at(-1) ?? 0;
  return station(status, name, speed, lines, mayAct() && button("Send", () => send(status, name), "small quiet"));
}

/** @type {(status: Status, name: string, wiring: Wiring) => Station} */
function taker(status, name, { filter, address, members, components }) {
  const { kind, queues } = status.ports[name];
  const speed = rates((then) => total(then, [...OPEN, ...CLOSED], queues)).at(-1) ?? 0;
  const target = address ?? [...(members ?? []), ...(components ?? [])].join(", ");
  const takes = kind === "application" ? h("a", { href: href("applications") }, "recorded calls") : clipped(filter ?? "no subscription");
  return station(status, name, speed, [
    h("div", "line", h("span", "", "takes"), takes),
    target && h("div", "line", h("span", "", "to"), clipped(target)),
  ]);
}

/** @type {(text: string) => HTMLElement} The end of a file's path says more than its start. */
const clipped = (text) => h("code", { title: text }, text.replace(/^file:\/\/.+((?:\/[^/]+){2})$/, "…$1"));

/** @type {(status: Status, name: string, speed: number, lines: Child, extra?: Child) => Station} */
function station(status, name, speed, lines, extra) {
  const { kind, state, queues } = status.ports[name];
  const chips = [...OPEN, "routed_as_error", "delivered"].map((each) => {
    const holders = queues.filter((queue) => status.queues[queue]?.[each]);
    const link = holders.length > 1 ? href("applications") : href("items", { queue: holders[0], state: each });
    return holders.length > 0 &&
      h("a", { class: `badge ${each === "delivered" ? "plain" : tone(each)}`, href: link }, `${number(total(status, [each], queues))} ${words(each)}`);
  });
  const card = h("article", { class: `card ${total(status, PARKED, queues) ? "bad" : ""}`, "data-key": name },
    h("header", "",
      h("h3", { title: capital(words(kind)) }, name), state !== "started" && badge(state),
      h("span", "chips", chips), h("span", `speed ${speed ? "" : "muted"}`, rate(speed))),
    h("div", "lower", h("div", "lines", lines),
      h("div", "actions", extra, mayAct() && button("Start/stop", () => steer(status, name), { class: "small quiet", "aria-label": `Start/stop ${name}` }))));
  return { card, speed };
}

/** @type {(label: string, stations: Station[]) => HTMLElement} */
const column = (label, stations) =>
  h("section", { class: "column", "aria-label": label }, h("h2", "label", label), stations.map(({ card }) => card));

/**
 * Cards are of one height, so each wire's end is known with no measuring.
 * @type {(stations: Station[], inward: boolean) => HTMLElement}
 */
function wires(stations, inward) {
  const paths = stations.map(({ speed }, index) => {
    const level = ((index + 0.5) * 100) / stations.length;
    const [from, to] = inward ? [level, 50] : [50, level];
    return svg("path", { class: speed ? "busy" : null, d: `M0 ${from}C55 ${from} 45 ${to} 100 ${to}` });
  });
  return h("div", "wires", svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, paths));
}

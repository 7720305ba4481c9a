// The latest events, newest first.

import { query, request } from "./api.js";
import { h } from "./dom.js";
import { clock, number, prose } from "./format.js";
import { badge, button, empty, field, heading, itemLink, live, refresh, row, table } from "./widgets.js";

const KEPT = 200;

/** @type {Page} */
export default async function ({ signal }) {
  /** @type {BrokerEvent[]} */
  let events = [];
  const search = h("input", { type: "search", placeholder: "A type, queue, code or any words", oninput: refresh });
  const pause = button("Pause", () => {
    pause.ariaPressed = String(pause.ariaPressed !== "true");
    refresh();
  }, { "aria-pressed": "false" });
  const draw = async () => {
    if (pause.ariaPressed !== "true") {
      const lines = await (await request(`events${query({ last: KEPT })}`)).text();
      events = lines.split("\n").filter(Boolean).map((line) => JSON.parse(line)).toReversed();
    }
    if (!events.length) return empty("No events yet", "Success raises none. Failures, retries and incidents appear here as they happen.");
    const wanted = search.value.trim().toLowerCase();
    const shown = events.filter((event) => Object.values(event).join(" ").toLowerCase().includes(wanted));
    return shown.length ? table(["Time", "Event", "Queue", "Item", "What happened"], shown.map(line))
      : empty("No event matches", `Only the latest ${number(KEPT)} are searched. `, h("code", "", "waybill events"), " prints them all.");
  };
  return [
    heading("Events", `The latest ${number(KEPT)}, newest first.`, pause),
    h("div", "filters", field("Search", search, "wide")),
    await live(signal, draw),
  ];
}

/** @param {BrokerEvent} event */
const line = ({ seq, time, type, queue, from, item_id, description }) =>
  row(seq, clock(time), badge(type), h("span", "nowrap", from ? `${from} → ${queue}` : queue), item_id && itemLink(item_id), prose(description));

// The broker's recent statuses. Rates are the differences between them.

import { get } from "./api.js";

const KEPT = 45;
const SMOOTHED_OVER = 4;
export const OPEN = ["ready", "active", "waiting", "held", "suspended", "dead"];
export const CLOSED = ["delivered", "routed_as_error", "handled", "terminated"];

/** @type {{ at: number, status: Status }[]} */
const samples = [];

export async function sample() {
  /** @type {Status} */
  const status = await get("status");
  const at = performance.now();
  if (at - (samples.at(-1)?.at ?? -Infinity) > 900) samples.push({ at, status });
  if (samples.length > KEPT) samples.shift();
  return status;
}

/** @type {(status: Status, states: string[], queues?: string[]) => number} */
export const total = (status, states, queues = Object.keys(status.queues)) =>
  sum(queues.flatMap((queue) => states.map((state) => status.queues[queue]?.[state] ?? 0)));

/** @type {(numbers: number[]) => number} */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * How fast a counter grew, a second, oldest first. A reload sets some counters back, which counts as no growth.
 * @param {(status: Status) => number} counter
 */
export function rates(counter) {
  const points = samples.map(({ at, status }) => ({ at, value: counter(status) }));
  return points.slice(1).map((now, index) => {
    const then = points[Math.max(0, index + 1 - SMOOTHED_OVER)];
    return (Math.max(0, now.value - then.value) * 1000) / (now.at - then.at);
  });
}

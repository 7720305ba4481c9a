// Bulk actions, with their progress.

import { get, mayAct, post } from "./api.js";
import { h } from "./dom.js";
import { ago, capital, count, href, number, rate } from "./format.js";
import { badge, button, empty, facts, heading, live, refresh, tone } from "./widgets.js";

/** @type {Page} */
export default async ({ signal }) => [
  heading("Jobs", "An action on a selection runs in the broker. It goes on if you leave, and after a restart."),
  await live(signal, async () => {
    /** @type {Job[]} */
    const jobs = await get("jobs", { all: true });
    return jobs.length ? jobs.toSorted((a, b) => Date.parse(b.started) - Date.parse(a.started)).map(card)
      : empty("No jobs", "Resume or terminate a whole ", h("a", { href: href("incidents") }, "incident"), ", and its progress shows here.");
  }, 1000),
];

/** @param {Job} job */
function card(job) {
  const { id, verb, state, total, selection } = job;
  const conditions = Object.entries(selection).filter(([name, value]) => value && name !== "before");
  const cancel = async () => {
    await post(`jobs/${encodeURIComponent(id)}/cancel`);
    refresh();
  };
  return h("article", { class: "panel", "data-key": id },
    h("header", "", h("h2", "", `${capital(verb)} ${count(total, "item")}`), badge(state),
      h("div", "actions", mayAct() && state === "running" && button("Cancel", cancel, "danger"))),
    h("progress", { class: tone(state), max: total || 1, value: total ? job.count + job.skipped : 1, "aria-label": "Progress" }),
    job.reason && h("p", `notice ${tone(state)}`, capital(job.reason)),
    facts({
      Done: `${number(job.count)} of ${number(total)}`,
      Skipped: job.skipped > 0 && number(job.skipped),
      Selection: h("a", { href: href("items", Object.fromEntries(conditions)) }, conditions.map((pair) => pair.join(" ")).join(", ") || "all open items"),
      "At most": job.rate && rate(job.rate),
      By: job.by,
      Started: ago(job.started),
      Ended: job.ended && ago(job.ended),
      Job: h("code", "", id),
    }));
}

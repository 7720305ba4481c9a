// A candidate configuration, tried on the parked messages.

import { post } from "./api.js";
import { h, update } from "./dom.js";
import { number, prose } from "./format.js";
import { empty, facts, field, form, heading, itemLink, panel, row, table } from "./widgets.js";

/** @type {Page} */
export default async function ({ given: selection }) {
  const outcome = h("div", "stack", empty("Name a configuration", "Keep it beside waybill.yaml, since its paths are relative to it."));
  return [
    heading("Rehearse", "Runs the parked messages through another configuration. Nothing is changed or sent."),
    form("filters", async ({ file }) => {
      update(outcome);
      update(outcome, report(await post("rehearse", { file, selection })));
    },
    field("The file, on the broker's machine", h("input", { name: "file", class: "mono", required: true, autofocus: true, placeholder: "/etc/waybill/new.yaml" }), "wide"),
    h("button", "primary", "Rehearse")),
    outcome,
  ];
}

/** @param {Rehearsal} rehearsal */
function report({ total, passing, failing, untried, rerouted, skipped, subscribers, failures, routes }) {
  const rows = [
    ...Object.entries(subscribers).map(([name, count]) => row(name, number(count), null, `Would go to ${name}`)),
    ...failures.map(({ queue, count, sample, failure }) => row(sample, number(count), itemLink(sample), prose(`Fail on ${queue}: ${failure.description}`))),
    ...routes.map(({ from, to, count, sample }) =>
      row(sample, number(count), itemLink(sample), `Match ${to.join(", ") || "nobody"} in place of ${from.join(", ")}`)),
  ];
  return panel(`${number(passing)} of ${number(total)} now pass`,
    facts({
      "Still fail": number(failing),
      "Change route": number(rerouted),
      "Known only by sending": untried > 0 && number(untried),
      "Could not be read": skipped > 0 && number(skipped),
    }),
    rows.length > 0 && table(["Items", "Such as", "What would happen"], rows));
}

// The verbs that act on ports and on the broker.

import { post, query, request } from "./api.js";
import { h, update } from "./dom.js";
import { capital, count, href, words } from "./format.js";
import { sample } from "./pulse.js";
import { ask, badge, button, choice, dialog, field, refresh, toast } from "./widgets.js";

/** @type {Record<string, string[]>} */
const VERBS = { started: ["stop", "unenlist"], stopped: ["start", "unenlist"], unenlisted: ["start", "enlist"] };

/** @type {(status: Status, name: string) => void} */
export function steer(status, name) {
  const list = h("div", "switches");
  const subscribes = !["receive_port", "application"].includes(status.ports[name].kind);
  /** @param {Status} now */
  const draw = (now) => {
    const locations = Object.entries(now.locations).filter(([path]) => path.startsWith(`${name}/`));
    update(list, [/** @type {const} */ ([name, now.ports[name]]), ...locations].map(([path, { state }]) =>
      h("div", "", h("strong", "", path), badge(state), h("span", "actions",
        VERBS[state].filter((verb) => subscribes || !verb.endsWith("enlist")).map((verb) =>
          button(capital(verb), async () => {
            await post(verb, { name: path });
            draw(await sample());
            refresh();
          }, { class: verb === "unenlist" ? "danger" : null, "data-key": verb }))))));
  };
  draw(status);
  const note = subscribes ? "While stopped, it holds its messages. While unenlisted, it gets none."
    : status.ports[name].kind === "application" ? "While stopped, it holds its calls." : "While stopped, it takes nothing in.";
  const close = button("Close", () => box.close(), { autofocus: true });
  const box = dialog(`Start or stop ${name}`, h("p", "muted", note), list, h("footer", "actions", close));
}

/** @type {(status: Status, port: string) => void} */
export function send(status, port) {
  const locations = Object.keys(status.locations).filter((path) => path.startsWith(`${port}/`)).map((path) => path.slice(port.length + 1));
  const picker = h("input", { type: "file" });
  ask(`Send a message to ${port}`, "Send", async ({ location, text }) => {
    const file = picker.files?.[0];
    if (!file && !text) throw new Error("write a body, or choose a file");
    const path = `ports/${encodeURIComponent(port)}/messages${query({ location, file_name: file?.name })}`;
    const response = await request(path, { method: "POST", body: file ?? text });
    if (response.status !== 202) return toast("Sent and answered.");
    const { id, status: outcome, documents } = await response.json();
    toast([`${capital(words(outcome))}: `, h("a", { href: href("item", { id }) }, count(documents, "document"))]);
  }, field("Location", choice("location", locations)), field("Body", h("textarea", { name: "text", rows: 8, spellcheck: "false" })), field("Or a file", picker));
}

/** @type {(application: string, components: string[]) => void} */
export function call(application, components) {
  ask(`Record a call on ${application}`, "Record", async ({ component, method, args }) => {
    // Parsed only to be checked: parsing would round long numbers.
    JSON.parse(`[${args}]`);
    const body = `{"calls": [{"method": ${JSON.stringify(method)}, "args": [${args}]}]}`;
    const path = `apps/${encodeURIComponent(application)}/${encodeURIComponent(component)}`;
    const { id } = await (await request(path, { method: "POST", body })).json();
    toast(h("a", { href: href("item", { id }) }, "Recorded the call"));
  },
  field("Component", choice("component", components)),
  field("Method", h("input", { name: "method", required: true })),
  field("Arguments, as JSON with commas between", h("input", { name: "args", class: "mono", placeholder: '7, "text"' })));
}

export async function reload() {
  /** @type {{ report?: string }} */
  const { report } = await post("reload");
  refresh();
  if (!report) return toast("Reloaded.");
  const box = dialog("Reloaded, with warnings", h("pre", "", report), h("footer", "actions", button("Close", () => box.close())));
}

export const shutdown = () =>
  ask("Shut the broker down?", "Shut down", async () => {
    await post("shutdown");
    toast("The broker is draining.");
  }, h("p", "", "It finishes the deliveries under way and stops. The console cannot start it again."));

// The pieces that pages are made of.

import { Refusal } from "./api.js";
import { h, update } from "./dom.js";
import { href, prose, words } from "./format.js";

const REFRESH_MS = 2000;
const TONES = {
  bad: ["suspended", "dead", "failed", "aborted", "open", "location_down", "incident_opened", "halted", "interrupted"],
  warn: ["waiting", "held", "stopped", "retrying", "routed_as_error", "moved"],
  good: ["delivered", "handled", "started", "done", "closed", "location_up", "incident_closed"],
  busy: ["ready", "active", "running", "resumed", "edited"],
};

/** @type {(state: string) => string} */
export const tone = (state) => Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "plain";

/** @type {(state: string) => HTMLElement} */
export const badge = (state) => h("span", `badge ${tone(state)}`, words(state));

/** @type {(id: string) => HTMLElement} */
export const itemLink = (id) => h("a", { class: "id", href: href("item", { id }) }, id);

/** @type {(item: Item) => Child} A delivered item's failure is in the past. */
export const latestFailure = ({ state, failure }) =>
  failure && (state === "delivered" ? h("span", "muted", "Earlier: ", prose(failure.description)) : prose(failure.description));

/** @type {(title: Child, note: Child, ...actions: Child[]) => HTMLElement} */
export const heading = (title, note, ...actions) =>
  h("header", "heading", h("div", "", h("h1", "", title), h("p", "muted", note)), h("div", "actions", ...actions));

/** @type {(title: Child, ...content: Child[]) => HTMLElement} */
export const panel = (title, ...content) => h("section", "panel", h("h2", "", title), ...content);

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("div", "empty", h("strong", "", title), h("p", "", ...advice));

/** @type {(titles: Child[], rows: HTMLElement[]) => HTMLElement} */
export const table = (titles, rows) =>
  h("div", "scroll", h("table", "",
    h("thead", "", h("tr", "", titles.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", "", rows)));

/** @type {(key: string | number, ...cells: Child[]) => HTMLElement} */
export const row = (key, ...cells) => h("tr", { "data-key": key }, cells.map((cell) => h("td", "", cell)));

/** @type {(pairs: Record<string, Child>) => HTMLElement} Pairs with no value are left out. */
export const facts = (pairs) =>
  h("dl", "facts", Object.entries(pairs).filter(([, value]) => value || value === 0)
    .map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value))));

/** @type {(label: string, control: HTMLElement, kind?: string) => HTMLElement} */
export const field = (label, control, kind = "") => h("label", `field ${kind}`, h("span", "", label), control);

/** @type {(name: string, options: string[], chosen?: string, any?: string) => HTMLElement} */
export const choice = (name, options, chosen, any) =>
  h("select", { name }, any && h("option", { value: "" }, any),
    options.map((value) => h("option", { value, selected: value === chosen }, value)));

/** @type {(form: HTMLFormElement) => Record<string, string>} */
export const values = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/** @type {(error: unknown) => HTMLElement} */
export const trouble = (error) =>
  h("div", { class: "notice bad", role: "alert" }, prose(error instanceof Error ? error.message : String(error)),
    error instanceof Refusal && error.problem.report && h("pre", "", error.problem.report));

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {Child} message */
export function toast(message) {
  const note = toasts.appendChild(h("div", "toast", message));
  setTimeout(() => note.remove(), 6000);
}

/** @type {(title: string, ...content: Child[]) => HTMLDialogElement} */
export function dialog(title, ...content) {
  const box = h("dialog", { "aria-label": title }, h("h2", "", title), ...content);
  box.addEventListener("close", () => box.remove());
  document.body.appendChild(box).showModal();
  return box;
}

/** @type {(label: string, act: () => unknown, attributes?: Attributes | string) => HTMLElement} */
export const button = (label, act, attributes = "") =>
  h("button", {
    type: "button",
    ...(typeof attributes === "string" ? { class: attributes || null } : attributes),
    onclick: async () => {
      try {
        await act();
      } catch (error) {
        const box = dialog("That did not work", trouble(error), h("footer", "actions", button("Close", () => box.close())));
      }
    },
  }, label);

/**
 * A form that cannot be sent twice at once, and shows its own failure.
 * @type {(kind: string, send: (given: Record<string, string>) => unknown, ...content: Child[]) => HTMLFormElement}
 */
export function form(kind, send, ...content) {
  const failure = h("div", "failure");
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    update(failure);
    try {
      await send(values(element));
    } catch (error) {
      update(failure, trouble(error));
    }
    element.ariaBusy = null;
  };
  const element = h("form", { class: kind, onsubmit }, ...content, failure);
  return element;
}

/** Has every live part of the page ask again now. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/**
 * Draws, and draws again for as long as the page is shown. A failure leaves the last drawing up, under a warning.
 * @type {(signal: AbortSignal, draw: () => Promise<Child>, every?: number) => Promise<HTMLElement>}
 */
export async function live(signal, draw, every = REFRESH_MS) {
  const [warning, content] = [h("div", "failure"), h("div", "stack")];
  let [timer, turn] = [0, 0];
  const again = async () => {
    clearTimeout(timer);
    const mine = ++turn;
    try {
      const drawn = document.hidden && mine > 1 ? null : await draw();
      if (mine !== turn) return;
      if (drawn !== null) update(content, drawn);
      update(warning);
    } catch (error) {
      if (mine !== turn) return;
      update(warning, trouble(error));
    }
    if (!signal.aborted && every) timer = setTimeout(again, every);
  };
  addEventListener("refresh", again, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  await again();
  return h("div", "stack", warning, content);
}

/**
 * Asks before acting. For what cannot be undone the focus starts on Back, so that a stray Enter does no harm.
 * @type {(title: string, verb: string, act: (given: Record<string, string>) => unknown, ...content: Child[]) => void}
 */
export function ask(title, verb, act, ...content) {
  const isFinal = verb === "Terminate" || verb === "Shut down";
  const confirm = h("button", isFinal ? "primary danger" : "primary", verb);
  const box = dialog(title, form("stack", async (given) => {
    await act(given);
    box.close();
    refresh();
  }, ...content, h("footer", "actions", button("Back", () => box.close(), { autofocus: isFinal }), confirm)));
}

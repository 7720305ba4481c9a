// An item's body. Each reading is recorded, so none is made until someone asks.

import { get, itemPath, query, request } from "./api.js";
import { h, update } from "./dom.js";
import { size } from "./format.js";
import { changes } from "./why.js";
import { button } from "./widgets.js";

/** The most that is shown or edited here. */
export const MAX_TEXT = 2 ** 20;

/** @type {(id: string, original?: boolean) => Promise<Blob>} */
export const readBody = async (id, original) => (await request(`${itemPath(id)}/body${query({ original })}`)).blob();

/**
 * Null unless it is UTF-8 throughout. A byte order mark is kept.
 * @param {Blob} body
 */
export async function exactText(body) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await body.arrayBuffer());
  } catch {
    return null;
  }
}

/** @param {ItemDetail} item */
export function bodyPanel({ id, revision, size: bytes }) {
  const view = h("div", "stack", h("p", "muted", "Reading a body is recorded under your name."));
  /** @param {boolean} original */
  const show = async (original) => {
    const body = await readBody(id, original);
    update(view,
      body.size > MAX_TEXT && h("p", "muted", `The first ${size(MAX_TEXT)} of ${size(body.size)}.`),
      body.size ? h("pre", { tabindex: 0 }, await body.slice(0, MAX_TEXT).text()) : h("p", "muted", "It is empty."));
  };
  const compare = async () => update(view, changes(await get(`${itemPath(id)}/diff`)));
  const download = async () => {
    const url = URL.createObjectURL(await readBody(id));
    h("a", { href: url, download: `${id}.bin` }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
  };
  return h("section", "panel",
    h("header", "", h("h2", "", "Body"), h("span", "muted", size(bytes)),
      h("div", "actions", button("Show", () => show(false)), button("As received", () => show(true)),
        revision > 0 && button("Repairs", compare), button("Download", download))),
    view);
}

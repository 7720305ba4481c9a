// Repairing one item or many. Nothing can be saved but the change whose difference is on show.

import { get, itemPath, mayAct, post } from "./api.js";
import { MAX_TEXT, exactText, readBody } from "./body.js";
import { h, update } from "./dom.js";
import { count, href, number, prose } from "./format.js";
import { changes, prospect } from "./why.js";
import { button, empty, facts, field, form, heading, itemLink, panel, toast } from "./widgets.js";

const PATCH = `export default function (ctx, message) {
  return message.text().replace('"de"', '"DE"');
}`;
const SHOWN = 3;

/** @type {Page} */
export default async function ({ given: { ids: listed, ...selection } }) {
  if (!mayAct()) return empty("A viewer cannot repair", "Ask an operator.");
  const ids = listed?.split(",");
  /** @type {ItemDetail | undefined} */
  const item = ids?.length === 1 ? await get(itemPath(ids[0])) : undefined;
  const body = item && (await bodyEditor(item));
  const back = item ? href("item", { id: item.id }) : href("items", selection);
  const outcome = h("div", "stack");
  let edits = 0;
  const forget = () => {
    edits += 1;
    update(outcome, empty("No difference yet", "Make a change, then preview it. Nothing is saved until you have seen what it does."));
  };
  /** @param {Record<string, string>} given */
  const showPreview = async ({ set, patch }) => {
    const edit = edits;
    const change = { ...(await body?.change()), set: assignments(set), patch: patch.trim() || undefined, revision: item?.revision };
    /** @type {RepairPreview} */
    const preview = await post("repair", { ...change, ...(ids ? { ids } : { selection }), preview: true });
    const save = form("stack", async () => {
      /** @type {{ count: number, skipped?: Skipped[] }} */
      const done = await post("repair", { ...change, ...(ids ? { ids } : { selection: { ...selection, before: preview.before } }) });
      toast(`Repaired ${count(done.count, "item")}, still parked until resumed.${done.skipped ? ` Skipped ${number(done.skipped.length)}.` : ""}`);
      location.hash = back;
    }, h("div", "actions", h("button", "primary", `Repair ${count(preview.count, "item")}`), h("span", "muted", "The original is kept.")));
    if (edit === edits) outcome.replaceChildren(panel("Difference", !item && tally(preview), preview.count ? save : h("p", "muted", "Nothing would change."), samples(preview)));
  };
  const patch = h("textarea", { name: "patch", rows: item ? 3 : 8, spellcheck: "false" });
  const editor = form("panel", showPreview,
    body?.fields,
    field("Properties to set, one on each line", h("textarea", { name: "set", rows: 2, spellcheck: "false", placeholder: "Order.Country=DE" })),
    field("Patch: a script, written like a pipeline step", patch),
    h("div", "actions", h("button", "primary", "Preview"), button("Insert an example patch", () => {
      patch.value ||= PATCH;
      forget();
    }, "quiet")));
  editor.oninput = forget;
  forget();
  const scope = ids ? count(ids.length, "item") : `every parked item${Object.keys(selection).length ? " of the selection" : ""}`;
  return [
    heading(item ? `Repair ${item.id}` : `Repair ${scope}`, prose(item?.failure?.description ?? "Each gets a new revision, and stays parked until it is resumed."),
      h("a", { class: "button", href: back }, item ? "Back to the item" : "See the items")),
    h("div", "columns", editor, outcome),
  ];
}

/** @param {ItemDetail} item */
async function bodyEditor({ id, size }) {
  const text = size > MAX_TEXT ? null : await exactText(await readBody(id));
  const area = h("textarea", { rows: 12, spellcheck: "false" }, text);
  const picker = h("input", { type: "file" });
  // A text area turns every line end into LF.
  const [untouched, lineEnd] = [area.value, text?.includes("\r\n") ? "\r\n" : "\n"];
  return {
    fields: [
      text === null ? h("p", "notice plain", "This body is too large to edit here, or is not UTF-8. Download it, and put the mended file in its place.") : field("Body", area),
      field("Replace the body with a file", picker),
    ],
    async change() {
      const file = picker.files?.[0];
      if (file) return { body_base64: await base64(file) };
      return area.value === untouched ? {} : { body: area.value.replaceAll("\n", lineEnd) };
    },
  };
}

/** @type {(file: Blob) => Promise<string>} */
const base64 = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.addEventListener("load", () => resolve(String(reader.result).split(",").at(-1) ?? ""));
  reader.addEventListener("error", () => reject(reader.error));
  reader.readAsDataURL(file);
});

/** @param {string} text */
const assignments = (text) => Object.fromEntries(text.split("\n").filter((line) => line.trim()).map((line) => {
  const [, name, value] = /^([^=]+)=(.*)$/.exec(line) ?? [];
  if (!name) throw new Error("write each property as NAME=VALUE");
  return [name.trim(), value];
}));

/** @type {(preview: RepairPreview) => Child} */
const tally = ({ passing, failing, untried, unchanged, skipped }) => facts({
  "Would pass": number(passing),
  "Would still fail": number(failing),
  "Known only by sending": untried > 0 && number(untried),
  Unchanged: unchanged > 0 && number(unchanged),
  "Cannot be repaired so": skipped.length > 0 && number(skipped.length),
});

/** @type {(preview: RepairPreview) => Child} */
const samples = ({ sample, skipped }) => [
  ...sample.filter(({ check }, index) => index < SHOWN || check.failure).map(({ id, revision, difference, check }) =>
    h("div", "sample", h("p", "muted", itemLink(id), `, revision ${revision + 1}`), changes(difference), prospect(check))),
  ...skipped.slice(0, SHOWN).map(({ id, reason }) => h("p", "notice warn", itemLink(id), `: ${reason}`)),
];

// Signing in, the frame around every page, and the way from one page to another.

import { recognize, redeem, signIn, signOut, user } from "./api.js";
import applications from "./applications.js";
import audit from "./audit.js";
import { h, svg } from "./dom.js";
import editor from "./editor.js";
import events from "./events.js";
import find from "./find.js";
import { href } from "./format.js";
import incidents from "./incidents.js";
import item from "./item.js";
import items from "./items.js";
import jobs from "./jobs.js";
import overview from "./overview.js";
import rehearsal from "./rehearsal.js";
import { button, empty, field, form, toasts, trouble } from "./widgets.js";

/** @type {Record<string, Page>} */
const PAGES = { overview, incidents, items, find, applications, jobs, events, audit, item, editor, rehearsal };
/** Each page in the menu, with its icon's path. */
const MENU = {
  overview: "M2 10h4l2.5-6 3 12 2.5-6h4",
  incidents: "M10 3 2.5 16.5h15zM10 8v4m0 2.2v.1",
  items: "M3 5h14M3 10h14M3 15h9",
  find: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  applications: "M6 2v16M14 2v16M6 6h8M6 10h8M6 14h8",
  jobs: "M16.5 10a6.5 6.5 0 1 1-2-4.7M15 2v4h-4",
  events: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 6v4l3 2",
  audit: "M4 3h12v14H4zM7 10l2 2 4-4",
};
const THEME = "waybill-theme";

const main = h("main", { tabindex: -1 });
const links = Object.entries(MENU).map(([name, d], index) =>
  h("a", { href: href(name), "data-page": name },
    svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d })),
    name[0].toUpperCase() + name.slice(1), h("kbd", { "aria-hidden": "true" }, index + 1)));
const brand = () => h("div", "brand", h("img", { src: "console/icon.svg", alt: "" }), "Waybill");
let leaving = new AbortController();

async function show() {
  if (location.hash.startsWith("#code=")) return location.reload();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, search] = location.hash.slice(2).split("?");
  const name = path || "overview";
  const section = name in MENU ? name : name === "rehearsal" ? "incidents" : "items";
  for (const link of links) link.ariaCurrent = link.dataset.page === section ? "page" : null;
  main.ariaBusy = "true";
  const content = Object.hasOwn(PAGES, name)
    ? await PAGES[name]({ signal, given: Object.fromEntries(new URLSearchParams(search)) }).catch(trouble)
    : empty("There is no such page", "Choose one from the menu.");
  if (signal.aborted) return;
  main.ariaBusy = null;
  main.replaceChildren(h("div", "stack", content));
  document.title = `${main.querySelector("h1")?.textContent ?? "Console"} · Waybill`;
  (/** @type {HTMLElement | null} */ (main.querySelector("[autofocus]")) ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {KeyboardEvent} event */
function obey(event) {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (ctrlKey || metaKey || altKey || !(target instanceof HTMLElement)) return;
  if (target.closest("dialog, textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape" && !target.closest("dialog")) main.focus();
    return;
  }
  if (key === "j" || key === "k") {
    const rows = [...main.querySelectorAll("[data-key]")].filter((each) => each.querySelector("a"));
    rows[Math.max(0, rows.findLastIndex((each) => each.contains(target)) + (key === "j" ? 1 : -1))]?.querySelector("a")?.focus();
  } else if (key === "/") {
    const search = main.querySelector("input[type=search]");
    if (search instanceof HTMLElement) search.focus();
    else location.hash = href("find");
  } else if (/^[1-9]$/.test(key)) links[Number(key) - 1]?.click();
  else return;
  event.preventDefault();
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem(THEME, (root.dataset.theme = isDark ? "light" : "dark"));
}

function enter() {
  document.body.replaceChildren(
    h("div", "frame",
      h("aside", "", brand(), h("nav", { "aria-label": "Pages" }, links),
        h("footer", "", h("p", "", h("strong", "", user.name), user.name !== user.role && h("span", "muted", ` · ${user.role}`)),
          button("Theme", switchTheme, "small quiet"), button("Sign out", signOut, "small quiet"))),
      main),
    toasts);
  addEventListener("hashchange", show);
  addEventListener("keydown", obey);
  return show();
}

/** @param {unknown} failure */
function askForToken(failure) {
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  document.body.replaceChildren(h("main", "gate", form("panel stack", async (given) => {
    await signIn(given.token.trim());
    location.reload();
  },
  brand(), h("h1", "", "Sign in"), failure ? trouble(failure) : null,
  h("p", "muted", "Run ", h("code", "", "waybill console"), " for a link that signs you in, or give your token."),
  field("Token", token), h("button", "primary", "Sign in"))));
  token.focus();
  addEventListener("hashchange", () => location.reload());
}

async function start() {
  const theme = localStorage.getItem(THEME);
  if (theme) document.documentElement.dataset.theme = theme;
  const code = /^#code=(.*)/.exec(location.hash)?.[1];
  if (code !== undefined) history.replaceState(null, "", href("overview"));
  const failure = code && (await redeem(code).catch((error) => error));
  await ((await recognize()) ? enter() : askForToken(failure));
}

await start().catch(askForToken);

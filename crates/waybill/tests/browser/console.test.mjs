// An operator's night in the console. The steps share one broker, and run in order.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { launchBrowser, picture, startShop, startWaybill, visit } from "./support.mjs";

const STORM = 300;
const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const PAGES = ["Overview", "Incidents", "Items", "Find", "Applications", "Jobs", "Events", "Audit"];

/** @type {string[]} */
const faults = [];
const [browser, shop] = await Promise.all([launchBrowser(), startShop()]);
const page = await visit(browser, shop.link, faults);
after(() => Promise.all([browser.close(), shop.stop()]));
afterEach(() => assert.deepEqual(faults.splice(0), []));

/** @type {(words: string | RegExp, on?: typeof page) => Promise<void>} */
const sees = (words, on = page) => on.getByText(words).first().waitFor();
/** @type {(name: string) => Promise<void>} */
const press = (name) => page.getByRole("main").getByRole("button", { name, exact: true }).click();
/** @type {(name: string) => Promise<void>} */
const follow = (name) => page.getByRole("main").getByRole("link", { name, exact: true }).first().click();
/** @type {(name: string) => Promise<void>} */
const confirm = (name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).first().click();
/** @type {(id: string, country: string) => Promise<{ id: string }>} */
const order = (id, country) => shop.order(JSON.stringify({ id, country, total: 20 }, null, 2));

/** @type {(name: string, on?: typeof page) => Promise<void>} */
async function open(name, on = page) {
  await on.getByRole("navigation").getByRole("link", { name }).click();
  await on.getByRole("heading", { name, level: 1 }).waitFor();
}

test("the link signs in once, and leaves neither code nor token behind", async () => {
  await sees("Nothing needs you");
  assert.equal(page.url(), `${shop.admin}/#/overview`);
  const kept = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.cookie]));
  assert.ok(!kept.includes(readFileSync(join(shop.folder, "data/token"), "utf8").trim()));
  const latecomer = await visit(browser, shop.link, faults);
  await sees("used already", latecomer);
  await picture(latecomer, "sign-in");
  await latecomer.close();
});

test("a quiet broker's pages say that they are empty", async () => {
  for (const [name, words] of [["Items", "Nothing is open"], ["Jobs", "No jobs"], ["Events", "No events yet"], ["Incidents", "All clear"]]) {
    await open(name);
    await sees(words);
  }
  await picture(page, "empty");
});

test("a storm shows on the overview as it happens, and is one incident", async () => {
  await open("Overview");
  await Promise.all(Array.from({ length: STORM }, (_, number) => order(`A-${number}`, "de")));
  await sees(`${STORM} suspended`);
  await open("Incidents");
  await sees(`${STORM}parked`);
  assert.equal(await page.getByRole("article").count(), 1);
  await picture(page, "incidents");
});

test("the cause is a click away", async () => {
  await follow("See why");
  assert.match(await page.getByRole("row", { name: "billing" }).innerText(), /Order\.Country.*"de".*case/s);
  await press("Show");
  await sees('"country": "de"');
  await picture(page, "item");
});

test("a resume before the repair stops by itself", async () => {
  await open("Incidents");
  await press("Resume");
  await sees(`Resume ${STORM} items?`);
  await picture(page, "confirm");
  await confirm("Resume");
  await page.getByText("stopped", { exact: true }).waitFor();
  assert.ok(shop.command("jobs", "--all")[0].count < STORM / 2);
});

test("a patch is proved on all of them before it is saved", async () => {
  await open("Incidents");
  await follow("Repair");
  await press("Insert an example patch");
  await press("Preview");
  await sees(`Would pass${STORM}`);
  assert.match(await page.locator("ins").first().innerText(), /"DE"/);
  await picture(page, "patch");
  await press(`Repair ${STORM} items`);
  await sees(`Repaired ${STORM} items`);
  await page.getByRole("button", { name: "Resume all" }).waitFor();
  await picture(page, "items");
});

test("the resume delivers just what was previewed, each once", async () => {
  await press("Resume all");
  await sees(`Resume ${STORM} items?`);
  await order("late", "nz");
  await confirm("Resume");
  await sees(`${STORM} of ${STORM}`);
  await picture(page, "jobs");
  await open("Overview");
  await sees(`${STORM} delivered`);
  assert.deepEqual([shop.billed.length, new Set(shop.billed).size], [STORM, STORM]);
  assert.equal(shop.command("list").length, 1);
});

test("a candidate configuration is rehearsed on what is still parked", async () => {
  await open("Incidents");
  await follow("Rehearse a configuration");
  const candidate = join(shop.folder, "new.yaml");
  writeFileSync(candidate, readFileSync(join(shop.folder, "waybill.yaml"), "utf8").replace('"FR"', '"FR", "nz"'));
  await page.getByLabel("The file").fill(candidate);
  await press("Rehearse");
  await sees("1 of 1 now pass");
  await picture(page, "rehearsal");
});

test("ticked items are terminated, and then all is clear", async () => {
  await open("Items");
  await page.getByRole("checkbox").check();
  await press("Terminate");
  await confirm("Terminate");
  await sees("Nothing is open");
  await open("Incidents");
  await sees("All clear");
});

test("find tells what became of an order, by keyboard alone", async () => {
  await page.keyboard.press("/");
  await sees("Ask about any message");
  await page.keyboard.type('Order.Id == "A-7"\n');
  await page.getByRole("row", { name: /billing delivered/ }).waitFor();
  await picture(page, "find");
  for (const key of ["Escape", "j", "Enter"]) await page.keyboard.press(key);
  await sees("Timeline");
});

test("an edit keeps its line ends, and loses to an earlier one", async () => {
  const { id } = await shop.order('{\r\n  "id": "B-1",\r\n  "country": DE\r\n}');
  await page.goto(`${shop.admin}/#/item?id=${id}`);
  await page.locator("mark").waitFor();
  await picture(page, "excerpt");
  await follow("Repair");
  const edit = async () => {
    await page.getByRole("textbox", { name: "Body" }).fill('{\n  "id": "B-1",\n  "country": "DE"\n}');
    await press("Preview");
    await sees("It would now pass, and go to billing");
  };
  await edit();
  await picture(page, "editor");
  shop.command("repair", id, "--set", "Order.Id=B-2");
  await press("Repair 1 item");
  await sees("someone has edited it since");
  await page.reload();
  await edit();
  await press("Repair 1 item");
  await press("Resume");
  await confirm("Resume");
  await page.getByRole("heading", { name: "delivered" }).waitFor();
  assert.equal(shop.billed.at(-1), '{\r\n  "id": "B-1",\r\n  "country": "DE"\r\n}');
});

test("a call is recorded, goes down the ladder, and is moved", async () => {
  await open("Applications");
  await press("Record a call");
  await page.getByLabel("Method").fill("send");
  await confirm("Record");
  await page.getByRole("link", { name: /^Bank_1 1 1 ×/ }).click();
  await press("Move all");
  await page.getByRole("dialog").getByRole("combobox").selectOption("Bank_DeadQueue");
  await confirm("Move");
  await page.getByRole("heading", { name: "Move 1 item", exact: true }).waitFor();
  await open("Applications");
  await page.getByRole("button", { name: "Resume dead calls" }).waitFor();
});

test("a stopped port holds what is sent, until it is started", async () => {
  await open("Overview");
  /** @param {string} verb */
  const steer = async (verb) => {
    await press("Start/stop billing");
    await confirm(verb);
    await page.getByRole("dialog").getByText(verb === "Stop" ? "stopped" : "started", { exact: true }).waitFor();
    await picture(page, "steer");
    await confirm("Close");
  };
  await steer("Stop");
  await press("Send");
  await page.getByLabel("Body").fill('{"id": "C-1", "country": "FR"}');
  await confirm("Send");
  await sees("1 held");
  await steer("Start");
  await sees(`${STORM + 2} delivered`);
});

test("markup in a body, a property or an address is only ever text", async () => {
  const { id } = await order(MARKUP, MARKUP);
  await page.goto(`${shop.admin}/#/item?id=${id}`);
  await press("Show");
  await sees(`"id": "${MARKUP}"`);
  assert.equal(await page.locator("main img, main script").count(), 0);
  await page.goto(`${shop.admin}/#/items?queue=${encodeURIComponent(MARKUP)}`);
  await page.getByRole("alert").getByText(MARKUP).waitFor();
});

test("a slow job is cancelled, and after a reload a terminated order is resubmitted", async () => {
  await Promise.all(["D-1", "D-2", "D-3"].map((id) => order(id, "nz")));
  await page.goto(`${shop.admin}/#/items?queue=orders`);
  await press("Terminate all");
  await page.getByLabel("Items a second").fill("0.01");
  await confirm("Terminate");
  await press("Cancel");
  await page.getByText("cancelled", { exact: true }).waitFor();
  copyFileSync(join(shop.folder, "new.yaml"), join(shop.folder, "waybill.yaml"));
  await open("Overview");
  await press("Reload configuration");
  await sees('"FR", "nz"');
  await page.goto(`${shop.admin}/#/items?state=terminated&where=${encodeURIComponent('Order.Id == "late"')}`);
  await press("Resubmit all");
  await confirm("Resubmit");
  await sees("Resubmitted 1 item");
});

test("an orchestration's instance shows its steps, and resumes on a mended script", async () => {
  await order("E-1", "CH");
  await page.goto(`${shop.admin}/#/items?kind=orchestration&state=suspended`);
  await page.getByRole("row", { name: "customs" }).getByRole("link").click();
  await page.getByRole("row", { name: "send billing" }).waitFor();
  shop.writeCustoms("");
  shop.command("reload");
  await sees("Changed since this instance began");
  await picture(page, "instance");
  await press("Resume on the current script");
  await confirm("Resume");
  await page.getByRole("heading", { name: "delivered" }).waitFor();
});

test("the books balance, and say who did what", async () => {
  await open("Audit");
  await press("Check the books");
  await sees("The books balance");
  for (const verb of ["repair", "resume"]) await page.getByRole("row", { name: `admin ${verb} ${STORM} items` }).first().waitFor();
  await picture(page, "audit");
});

test("a viewer is offered no action and no body", async () => {
  const viewer = await visit(browser, shop.admin, faults);
  await viewer.getByLabel("Token").fill("a-viewers-token-for-tests");
  await viewer.keyboard.press("Enter");
  for (const name of PAGES) {
    await open(name, viewer);
    const offered = await viewer.locator("main :is(button, .button)").allInnerTexts();
    assert.deepEqual(offered.filter((label) => !["Search", "Find", "Pause", "See why", "Check the books"].includes(label)), []);
  }
  await open("Incidents", viewer);
  await viewer.getByRole("link", { name: "See why" }).first().click();
  await sees("Timeline", viewer);
  assert.equal(await viewer.locator("main :is(button, .button, pre)").count(), 0);
  await viewer.getByRole("button", { name: "Sign out" }).click();
  await viewer.getByLabel("Token").waitFor();
  await viewer.close();
});

test("the demo opens on a living console, which fits a telephone", async (context) => {
  const demo = await startWaybill(["demo"]);
  context.after(demo.stop);
  const visitor = await visit(browser, demo.ready.console, faults);
  await visitor.locator(".wires .busy").nth(3).waitFor({ state: "attached" });
  await visitor.setViewportSize({ width: 375, height: 740 });
  await visitor.getByRole("button", { name: "Theme" }).click();
  for (const name of PAGES) {
    await open(name, visitor);
    assert.equal(await visitor.evaluate(() => document.documentElement.scrollWidth), 375, name);
    await picture(visitor, `narrow-${name.toLowerCase()}`);
  }
  await visitor.close();
});

// A real broker, a destination and Chromium, all on loopback.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** @type {typeof import("playwright-core")} It is found through NODE_PATH, which `import` ignores. */
const { chromium } = createRequire(import.meta.url)("playwright-core");
const WAYBILL = resolve(process.env.WAYBILL ?? "target/debug/waybill");

export const launchBrowser = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });

/** @type {(args: string[], options?: import("node:child_process").SpawnOptions) => Promise<{ ready: any, stop: () => Promise<unknown> }>} */
export async function startWaybill(args, options) {
  const child = spawn(WAYBILL, [...args, "--json"], { ...options, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const line = await createInterface(/** @type {import("node:stream").Readable} */ (child.stdout))[Symbol.asyncIterator]().next();
  if (line.done) throw new Error("waybill did not start");
  return { ready: JSON.parse(line.value), stop: () => (child.kill(), exited) };
}

export async function startShop() {
  /** @type {string[]} */
  const billed = [];
  const billing = createServer(async (request, response) => {
    const body = await text(request);
    if (request.url === "/broken") response.statusCode = 503;
    else billed.push(body);
    response.end();
  });
  await once(billing.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (billing.address());
  const folder = mkdtempSync(join(tmpdir(), "waybill-browser-"));
  copyFileSync(new URL("waybill.yaml", import.meta.url), join(folder, "waybill.yaml"));
  /** @param {string} ending */
  const writeCustoms = (ending) => writeFileSync(join(folder, "customs.js"), `export default async function (ctx, order) {
    await ctx.send("billing", order, { notify: "transmitted" });
    ${ending}
  }`);
  writeCustoms('throw new Error("no tariff");');
  const options = { cwd: folder, env: { ...process.env, BILLING: `http://127.0.0.1:${port}`, WAYBILL_LOG: "error" } };
  const { ready, stop } = await startWaybill(["run"], options);
  return {
    billed,
    folder,
    writeCustoms,
    link: String(ready.console),
    admin: `http://${ready.admin}`,
    /** @type {(body: string) => Promise<{ id: string }>} */
    order: async (body) => (await fetch(`http://${ready.listen}/orders`, { method: "POST", body })).json(),
    /** @type {(...args: string[]) => any} */
    command: (...args) => JSON.parse(execFileSync(WAYBILL, [...args, "--json"], { ...options, encoding: "utf8", stdio: "pipe" })),
    async stop() {
      await stop();
      billing.close();
      rmSync(folder, { recursive: true });
    },
  };
}

/**
 * A fresh browser profile at this address. Whatever a page must never do goes into `faults`.
 * @param {import("playwright-core").Browser} browser
 * @param {string} address
 * @param {string[]} faults
 */
export async function visit(browser, address, faults) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (box) => faults.push(`a script ran: ${box.message()}`));
  page.on("console", (entry) => /Content Security Policy|Trusted/.test(entry.text()) && faults.push(entry.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(address).origin && faults.push(request.url()));
  await page.goto(address);
  return page;
}

/**
 * Keeps a picture of the page, if SCREENSHOTS names a folder.
 * @type {(page: import("playwright-core").Page, name: string) => Promise<void>}
 */
export async function picture(page, name) {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}

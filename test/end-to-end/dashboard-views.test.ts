import type { Browser, Page } from "puppeteer-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { pack } from "../../libs/model/packed.ts";
import { freePort } from "../../libs/sandbox/ports.ts";
import { evidenceOf, HOUR_MS } from "../../libs/state/evidence.ts";
import { launchBrowser } from "../support/browser.ts";
import { hive } from "../support/end-to-end.ts";
import { startProxy } from "../support/loopback-proxy.ts";
import { eventually } from "../support/warehouses.ts";
import { createDays, insertRow } from "./support/plain-writes.ts";
import { NO_SWEEPS, shareDeployment } from "./support/shared-deployment.ts";
import { withState } from "./support/stages.ts";

const PATIENCE = { timeout: 60_000 };
const { skep, database, createExternal, elsewhere, name, sql } = shareDeployment();
const passing = () => ({ request() {}, answer: (data: Buffer) => data });
const proxyFor = (url: string) => startProxy(new URL(url).hostname, Number(new URL(url).port), passing);
const [target, redis] = await Promise.all([proxyFor(hive.info.metastores.target), proxyFor(hive.info.redisUrl)]);
const address = `http://127.0.0.1:${await freePort()}/`;
const faults: string[] = [];
let browser: Browser;
let page: Page;

const value = (expression: string) => expect.poll(() => page.evaluate(expression), PATIENCE);
const textOf = (selector: string) => value(`document.querySelector(${JSON.stringify(selector)})?.innerText`);
const click = (selector: string) => page.locator(selector).click();
const stages = () => value(`[...document.querySelectorAll("#pipeline li")].slice(1, 4).map((one) => one.className)`);

beforeAll(async () => {
  const numbers = Array.from({ length: 30 }, (_, index) => `${index}`.padStart(2, "0"));
  await Promise.all(numbers.map((one) => createExternal(`listed${one}`, { location: `${elsewhere}/${one}` })));
  skep.configure(
    { ...NO_SWEEPS, brake: "off" },
    {
      target: { metastore: `thrift://127.0.0.1:${target.port}` },
      redis: { url: `redis://127.0.0.1:${redis.port}` },
      http: { listen: new URL(address).host },
    },
  );
  browser = await launchBrowser();
  page = await browser.newPage();
  page.on("pageerror", (error) => faults.push(String(error)));
});
afterAll(async () => {
  await browser.close();
  await Promise.all([...skep.processes].map((running) => running.stop("SIGKILL")));
  await Promise.all([target.stop(), redis.stop()]);
  expect(faults).toEqual([]);
});

test("during a start the page says so, and then shows the policy", async () => {
  target.setMode("silent");
  skep.start("run");
  await eventually("the server", () => fetch(`${address}healthz`).catch(() => undefined));
  await page.goto(address);
  await textOf("#stale").toContain("Skep is starting.");
  target.setMode("pass");
  await skep.stopAll();
  skep.start("run");
  await skep.wait();
  await textOf("#verdicts").toMatch(/main: (Up to date|Keeping up)/);
  await textOf("#checks").toMatch(/Files last checked\s+\d+ s ago[\s\S]*skep wait main[\s\S]*skep verify main/);
});

test("a reload and Back keep the search, the filter and the page, and the last page keeps the focus", async () => {
  await page.locator("#search").fill("listed");
  await value("location.search").toBe("?search=listed");
  await click("[data-state=replicated]");
  await click("[data-page='2']");
  await textOf("#tables .position").toContain("Page 2 of 2");
  expect(await page.evaluate("document.activeElement.textContent")).toBe("Next");

  const view = `["#search", "#states [aria-pressed=true]", "#tables a"].map((one) => document.querySelector(one)).map((one) => one?.value || one?.innerText)`;
  await page.reload();
  await value(view).toEqual(["listed", "Replicated 30", `${database}.listed25`]);
  await page.evaluate("history.back()");
  await value(view).toEqual(["listed", "Replicated 30", `${database}.listed00`]);
  await page.evaluate("history.go(-2)");
  await value(view).toEqual(["", "All 30", `${database}.listed00`]);
});

test("a removal leads to its table's timeline, whose command restores the table", async () => {
  const days = await createDays(database, "days", ["mon"]);
  await skep.wait();
  await insertRow(days, "mon", 2, "second");
  await skep.wait();
  await sql("truncate table days");
  await textOf("#removals").toContain("It was truncated: day=mon.");
  await click("#removals a");
  await textOf("#table-name").toBe(`${database}.days`);
  await textOf("#table").toMatch(/Replicated[\s\S]*It was truncated[\s\S]*Rows were added/);
  await page.reload();
  await click("#table [data-copy]");
  await textOf("#table [data-copy]").toBe("Copied");
  await textOf("#table [data-copy]").toBe("Copy");

  const command = String(await page.evaluate(`document.querySelector("#table .command code").innerText`));
  await skep.report(...command.replace("--as rescue", `--as rescue_${database}`).split(" ").slice(1));
  expect(await hive.rows("target", `rescue_${database}.days`)).toEqual(["1\tfirst\tmon", "2\tsecond\tmon"]);
  await click("#all-tables");
  await textOf("#tables").toContain(`${database}.days`);
});

test("a longer range shows stored samples, and no line where there are none", async () => {
  const at = Date.now() - 5 * HOUR_MS;
  const samples = [0, 5_000].map((later) => ({ at: at + later, phase: "incremental", lagSeconds: 180 }));
  await withState(skep, (_, state) =>
    state.commit(evidenceOf(state, "main").lag.set(at, "old", pack(samples).toString("base64"))),
  );
  await click("[data-range='24h']");
  await textOf("#chart .legend").toContain("3 min");
  await value(`document.querySelectorAll("#chart .curve").length`).toBe(2);
});

test("the stages are not green while the policy is paused, or the target is unreachable", async () => {
  await stages().toEqual(["good", "good", "good"]);
  await skep.report("pause");
  await stages().toEqual(["good", "warning", "warning"]);
  await skep.report("resume");
  await stages().toEqual(["good", "good", "good"]);
  target.setMode("refuse");
  await hive.metastores.source.dropTable(name("listed00"), false);
  await stages().toEqual(["good", "good", "bad"]);
  target.setMode("pass");
  await stages().toEqual(["good", "good", "good"]);
});

test("with Redis unreachable, each card says so, with no backticks", async () => {
  redis.setMode("refuse");
  await textOf("#verdicts").toContain("Skep's state cannot be read");
  await page.reload();
  await textOf("#pipeline").toContain("Unknown while");
  for (const card of ["#tables", "#removals", "#history"]) await textOf(card).toContain("Redis");
  expect(await page.evaluate("document.body.innerText")).not.toContain("`");
  const empty = `[...document.querySelectorAll(".card")].filter((one) => one.offsetHeight > 0 && !one.innerText.trim())`;
  expect(await page.evaluate(`${empty}.length`)).toBe(0);
});

import { get } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import type { HttpConfig } from "../../../libs/config/config.ts";
import { PolicyWatch } from "../../../libs/monitor/policy-watch.ts";
import { checkExposure, chooseAddress } from "../../../libs/monitor/web/access.ts";
import { pageRoutes } from "../../../libs/monitor/web/page-routes.ts";
import { type ProcessView, processRoutes } from "../../../libs/monitor/web/process-routes.ts";
import { startServer } from "../../../libs/monitor/web/server.ts";
import { cancellation } from "../../../libs/support/async/signals.ts";
import { UnavailableError, UsageError } from "../../../libs/support/errors/errors.ts";
import { createLog } from "../../../libs/support/log.ts";
import { createMemoryState } from "../../fakes/memory-state.ts";
import { deploy } from "../services/deployment.ts";
import { simulatedTime } from "../support/async/simulated-time.ts";

const TOKEN = "0123456789abcdef";
const FREE: HttpConfig = { host: "127.0.0.1", port: 0, isPortChosen: true };
const DATA = [
  "/",
  "/metrics",
  "/api/status",
  "/api/lag",
  "/api/tables",
  "/api/history",
  "/api/removals",
  "/api/table?name=shop.orders",
];

async function start(http: Partial<HttpConfig>, routes = new Map()) {
  const server = await startServer({ ...FREE, ...http }, routes, createLog("silent"));
  onTestFinished(() => server.close());
  const ask = (path: string, init?: RequestInit) => fetch(server.url + path.slice(1), init);
  const statuses = (paths: string[], init?: RequestInit) =>
    Promise.all(paths.map(async (path) => (await ask(path, init)).status));
  return { url: server.url, port: Number(new URL(server.url).port), ask, statuses };
}

async function startWithPage(http: Partial<HttpConfig> = {}) {
  const { needs, policy } = await deploy({ orders: "hdfs://source/orders" });
  const watches = [new PolicyWatch(needs, policy)];
  const view = {
    namespace: "skep",
    components: ["dashboard"],
    stop: cancellation().signal,
    state: needs.state,
    watches,
  };
  return start(
    http,
    new Map([
      ...processRoutes(needs.clock, view),
      ...pageRoutes({ ...needs, storage: async () => needs.storage }, view),
    ]),
  );
}

describe("the address", () => {
  it.each(["0.0.0.0:7537", "[::]:7537", "192.0.2.1:80", "skep.example.com:80"])("%s needs a token", (listen) => {
    expect(() => chooseAddress(FREE, listen)).toThrow(/not a loopback address, and there is no token/);
    expect(() => chooseAddress(null, listen)).toThrow(UsageError);
    expect(chooseAddress({ ...FREE, token: TOKEN }, listen)).toMatchObject({ token: TOKEN, isPortChosen: true });
  });

  it("is the config's unless --listen gives one", () => {
    expect(chooseAddress(null, undefined)).toBeNull();
    expect(chooseAddress(null, "[::1]:80")).toEqual({ host: "::1", port: 80, isPortChosen: true });
    expect(checkExposure(FREE)).toBe(FREE);
    expect(() => chooseAddress(FREE, "7537")).toThrow(/"7537" is not an address/);
  });

  it("moves off a default port that is taken, and not off a chosen one", async () => {
    const { port } = await start({});
    expect((await start({ port, isPortChosen: false })).port).not.toBe(port);
    await expect(start({ port })).rejects.toThrow(`cannot listen on 127.0.0.1:${port}: another process has that port`);
  });
});

describe("the server", () => {
  it("gives data only for the token, and health to anyone", async () => {
    const { ask, statuses } = await startWithPage({ token: TOKEN });
    for (const authorization of ["", "Bearer", `Bearer ${TOKEN}0`, `Bearer ${TOKEN.slice(1)}`, `Basic ${TOKEN}`]) {
      expect(await statuses(DATA, { headers: { authorization } })).toEqual(DATA.map(() => 401));
    }
    expect(await statuses(DATA, { headers: { authorization: `Bearer ${TOKEN}` } })).toEqual(DATA.map(() => 200));
    expect(await statuses(["/healthz", "/readyz", `/api/status?token=${TOKEN}`])).toEqual([200, 200, 401]);
    expect(await (await ask("/")).text()).toContain("needs a token");
  });

  it("without a token, answers only under a loopback name", async () => {
    const { url } = await startWithPage();
    const statusAs = (host: string) =>
      new Promise((resolve) => get(url, { headers: { host } }, (response) => resolve(response.resume().statusCode)));
    for (const host of ["localhost", "LOCALHOST:1", "127.0.0.1:9", "[::1]:9"]) expect(await statusAs(host)).toBe(200);
    for (const host of ["example.com", "localhost.example.com:80", "127.0.0.1.example.com"]) {
      expect(await statusAs(host)).toBe(403);
    }
  });

  it("only reads, and only its own files", async () => {
    const { ask, statuses } = await startWithPage();
    for (const method of ["POST", "PUT", "DELETE"]) expect(await statuses(["/api/status"], { method })).toEqual([405]);
    expect(await statuses(["/..%2fserver.ts", "/page/main.js", "/main.js"])).toEqual([404, 404, 200]);
    const head = await ask("/", { method: "HEAD" });
    expect(await head.text()).toBe("");
    expect(head.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  });

  it.each([
    ["policy=other", "Give one of: main."],
    ["page=0", "The first is 1."],
    ["state=constructor", "no such `state`"],
    [`search=${"x".repeat(201)}`, "200 characters"],
  ])("explains the bad query %.20s", async (query, message) => {
    const response = await (await startWithPage()).ask(`/api/tables?${query}`);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(message)]);
  });

  it("is ready only between its start and its stop, and while the state answers", async () => {
    const [{ clock, pass }, stop] = [simulatedTime(), cancellation()];
    const view: ProcessView = { namespace: "skep", components: ["tailer"], stop: stop.signal, watches: [] };
    const { ask, statuses } = await start({}, processRoutes(clock, view));
    const readiness = async () => `${await statuses(["/healthz", "/readyz"])} ${await (await ask("/readyz")).text()}`;
    expect(await readiness()).toBe("200,503 starting\n");
    view.state = createMemoryState(clock);
    expect(await readiness()).toBe("200,200 ready\n");
    view.state.get = () => Promise.reject(new UnavailableError("Redis at a.host is unreachable.", "Start it."));
    await pass(1_000);
    expect(await readiness()).toBe("200,503 the state store does not answer\n");
    stop.abort();
    expect(await readiness()).toBe("200,503 stopping\n");
  });
});

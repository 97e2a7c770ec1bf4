import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, it, onTestFinished, vi } from "vitest";
import type { StorePlace } from "../../libs/embedded/store-handle.ts";
import { launch } from "../support/deployment.ts";
import { busAt, fileIn, newPlace, stateAt } from "../unit/embedded/places.ts";
import { buffers, eventually, numbered, read, startFollowing, textsOf } from "./bus-helpers.ts";
import { set } from "./state-contract.ts";

const SCRIPT = fileURLToPath(new URL("embedded-other-process.ts", import.meta.url));

vi.setConfig({ testTimeout: 90_000 });

function start(role: string, { directory, namespace }: StorePlace, name = "other", limit = "true") {
  const command = [process.execPath, "--import", "tsx", SCRIPT, role, directory, namespace, name];
  const running = launch("sh", ["-c", `${limit} && exec "$@"`, "sh", ...command]);
  onTestFinished(async () => void (await running.stop("SIGKILL")));
  const lines = () => running.output.stdout.split("\n").slice(0, -1);
  const said = (count: number) =>
    eventually(() => expect(lines().length, running.output.stderr).toBeGreaterThanOrEqual(count));
  return { ...running, lines, said };
}

it("lets processes that make a store at once take turns at a lease", async () => {
  const place = newPlace();
  const outcomes = await Promise.all(["a", "b", "c"].map((name) => start("count", place, name).ended));
  expect(outcomes).toMatchObject(Array(3).fill({ code: 0, stderr: "" }));
  expect(await (await stateAt(place)).get("counter", "count")).toBe("150");
});

it("lets a process open a store while the last other one closes it", async () => {
  const place = newPlace();
  const others = ["a", "b"].map((name) => start("reopen", place, name));
  for (const other of others) await other.said(1);
  for (const { child } of others) child.stdin?.write("go");
  expect(await Promise.all(others.map(({ ended }) => ended))).toMatchObject(Array(2).fill({ code: 0, stderr: "" }));
});

it("opens a store that a process died in opening", async () => {
  const place = newPlace();
  const other = start("hold", place);
  await other.stop("SIGKILL");
  mkdirSync(fileIn(place), { recursive: true });
  symlinkSync(`${other.child.pid}.earlier`, fileIn(place, "door"));
  expect(await (await stateAt(place)).count("map")).toBe(0);
  expect(readdirSync(fileIn(place)).sort()).toEqual(["data.mdb", "lock.mdb"]);
});

it("follows what other processes publish, and loses nothing acknowledged when they are killed", async () => {
  const place = newPlace();
  const [state, bus] = [await stateAt(place), await busAt(place)];
  const writers = ["a", "b", "c"].map((name) => ({
    name,
    follower: startFollowing(bus, "events", name, 0n),
    writer: start("write", place, name),
  }));
  for (const { name, follower, writer } of writers) {
    await writer.said(writer.lines().length + 30);
    await writer.stop("SIGKILL");
    const acknowledged = writer.lines().length;
    await eventually(() => expect(textsOf(follower.seen.slice(0, acknowledged))).toEqual(numbered(acknowledged)));
    const { first, second } = Object.fromEntries(await state.entries(name));
    expect(first).toBe(second);
    expect(Number(first)).toBeGreaterThanOrEqual(acknowledged - 1);
  }
});

it("fences out all but another process's lease, and hands on its task only once it is killed", async () => {
  const place = newPlace();
  const [state, bus] = [await stateAt(place), await busAt(place)];
  await bus.enqueue("copy-tasks", buffers("held"));
  const other = start("hold", place);
  await other.said(1);

  const mine = { lease: "applier", holder: "mine" };
  expect(await state.holderOf("applier")).toBe("other");
  expect([await state.acquire(mine, 1000), await state.commit([set("map", "a", "b")], mine)]).toEqual([false, false]);

  const handled: string[] = [];
  void bus.work("copy-tasks", 1, async (value) => void handled.push(String(value)), new AbortController().signal);
  await bus.enqueue("copy-tasks", buffers("free"));
  await eventually(() => expect(handled).toEqual(["free"]));
  await other.stop("SIGKILL");
  await eventually(() => expect(handled).toEqual(["free", "held"]));
});

it("reads while another process hangs in a write, and writes once that is killed", async () => {
  const place = newPlace();
  const state = await stateAt(place);
  const other = start("hangInWrite", place);
  await other.said(1);
  const committed = state.commit([set("map", "field", "value")]);
  await new Promise((resolve) => setTimeout(resolve, 20));
  expect(await state.get("map", "field")).toBeUndefined();
  await other.stop("SIGKILL");
  expect([await committed, await state.get("map", "field")]).toEqual([true, "value"]);
});

it("says so when its file can grow no more, keeps what it had, and goes on once there is room", async () => {
  const place = newPlace();
  const other = start("fill", place, "key", "ulimit -f 4096");
  expect(await other.ended).toMatchObject({ code: 0 });
  expect(other.lines().at(-1)).toMatch(/^3 UnavailableError: .*storeDir.*cannot be written.*free some space/);
  const count = other.lines().filter((line) => line === "stored").length;
  expect(count).toBeGreaterThan(5);

  const bus = await busAt(place);
  await bus.publish("events", "key", buffers("later"));
  const lengths = (await read(bus, "events", "key", 0n, count + 1)).map(({ value }) => value.length);
  expect(lengths).toEqual([...Array(count).fill(100_000), 5]);
});

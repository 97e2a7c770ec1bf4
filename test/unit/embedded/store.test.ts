import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { afterEach, describe, expect, it, vi } from "vitest";
import { explain } from "../../../libs/embedded/faults.ts";
import { keyOf, STORE_FORMAT } from "../../../libs/embedded/keys.ts";
import type { StoreHandle } from "../../../libs/embedded/store-handle.ts";
import { Topic } from "../../../libs/embedded/topic.ts";
import { buffers, createTasks, eventually, numbered, read, textsOf } from "../../contract/bus-helpers.ts";
import { set } from "../../contract/state-contract.ts";
import { busAt, fileIn, newPlace, stateAt, storeAt } from "./places.ts";

const DAY_MS = 86_400_000;
const mine = { lease: "applier", holder: "mine" };

const stored = (store: StoreHandle, kind: Parameters<typeof keyOf>[0]) =>
  store.read((reader) => reader.keys(keyOf(kind), 1e6).length);

async function filled() {
  const place = newPlace();
  const state = await stateAt(place);
  await state.commit([
    set("map", "field", "a telling value"),
    ...numbered(2000).map((name) => set("many", name, name)),
  ]);
  await state.close();
  return { place, file: fileIn(place, "data.mdb") };
}

afterEach(() => vi.restoreAllMocks());

describe("maps", () => {
  it("keeps apart long names, and names that differ only in a lone surrogate", async () => {
    const state = await stateAt(newPlace());
    const texts = ["\ud800", "\ud801", "\ufffd", "a\0", "a", `${"x".repeat(5000)}1`, `${"x".repeat(5000)}2`];
    await state.commit(texts.flatMap((key) => texts.map((text) => set(key, text, key + text))));
    for (const key of texts) expect(await state.entries(key)).toEqual(new Map(texts.map((text) => [text, key + text])));
  });

  it("clears a large map at once, and frees its room over the next commits", async () => {
    const { place } = await filled();
    const [state, store] = [await stateAt(place), await storeAt(place)];
    await state.commit([{ kind: "clear", key: "many" }, set("many", "7", "new")]);
    expect([await state.count("many"), await state.entries("many")]).toEqual([1, new Map([["7", "new"]])]);
    expect(stored(store, "field")).toBeGreaterThan(2);
    await state.commit([]);
    expect([stored(store, "field"), stored(store, "clearedMap")]).toEqual([2, 0]);
  });

  it("stores nothing of a write that throws, and all of those that share its commit", async () => {
    const store = await storeAt(newPlace());
    const outcomes = await Promise.allSettled(
      [1, 2, 3].map((id) =>
        store.write((writer) => {
          writer.putJson(keyOf("lease", id), id);
          if (id === 2) throw new Error("half way");
        }),
      ),
    );
    expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    expect(store.read((reader) => [1, 2, 3].map((id) => reader.getJson(keyOf("lease", id))))).toEqual([
      1,
      undefined,
      3,
    ]);
  });
});

describe("leases", () => {
  it.each([-DAY_MS, DAY_MS])("hold when the date jumps by %d ms", async (jump) => {
    const state = await stateAt(newPlace());
    await state.acquire(mine, 600_000);
    vi.spyOn(Date, "now").mockReturnValue(Date.now() + jump);
    expect(await state.holderOf(mine.lease)).toBe(mine.holder);
  });

  it("are free after a reboot", async () => {
    const state = await stateAt(newPlace());
    await state.acquire(mine, 600_000);
    vi.spyOn(process.hrtime, "bigint").mockReturnValue(1n);
    expect(await state.acquire({ ...mine, holder: "theirs" }, 600_000)).toBe(true);
  });
});

describe("size", () => {
  it("drops a log's records after its retention, and a reader goes on from the oldest", async () => {
    const bus = await busAt(newPlace());
    const start = Date.now();
    for (const day of [0, 2, 8]) {
      vi.spyOn(Date, "now").mockReturnValue(start + day * DAY_MS);
      await bus.publish("events", "key", buffers(`day ${day}`));
    }
    expect(textsOf(await read(bus, "events", "key", 0n, 2))).toEqual(["day 2", "day 8"]);
  });

  it("keeps a topic within its bytes, and uses the file's room again", async () => {
    const place = newPlace();
    const [store, topic] = [await storeAt(place), new Topic("events", 105_000)];
    for (let round = 0; round < 200; round++) {
      await store.write((writer) => topic.append(writer, "key", [Buffer.alloc(10_000), Buffer.alloc(10_000)]));
    }
    expect(store.read((reader) => topic.entries(reader, 0, 400)[0]?.position)).toBe(390);
    expect(statSync(fileIn(place, "data.mdb")).size).toBeLessThan(1_000_000);
  });

  it("keeps nothing of a task that is done", async () => {
    const place = newPlace();
    const [bus, store, tasks] = [await busAt(place), await storeAt(place), createTasks()];
    await tasks.enqueue(bus, numbered(250));
    const worker = tasks.work(bus, 8);
    await eventually(() => expect([stored(store, "record"), stored(store, "claim")]).toEqual([0, 0]));
    expect(worker.started).toEqual(numbered(250));
  });
});

describe("the directory", () => {
  it("is its owner's alone, with a store for each namespace", async () => {
    const { place, file } = await filled();
    expect([place.directory, fileIn(place), file].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o700, 0o700, 0o600,
    ]);
    expect(await (await stateAt({ ...place, namespace: "other" })).count("map")).toBe(0);
  });

  it("is not made by a reader, who finds it empty", async () => {
    const place = { ...newPlace(), readOnly: true };
    const [state, bus] = [await stateAt(place), await busAt(place)];
    expect([await state.entries("map"), await bus.end("events")]).toEqual([new Map(), 0n]);
    await expect(state.commit([set("map", "field", "value")])).rejects.toThrow("reading only");
    expect(existsSync(place.directory)).toBe(false);
  });

  it("is read, and not changed, by a reader", async () => {
    const { place, file } = await filled();
    const before = readFileSync(file);
    expect(await (await stateAt({ ...place, readOnly: true })).get("map", "field")).toBe("a telling value");
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  it.each([false, true])("is refused if a file is in its place (read only: %s)", async (readOnly) => {
    const place = newPlace();
    mkdirSync(place.directory);
    writeFileSync(fileIn(place), "mine");
    await expect(stateAt({ ...place, readOnly })).rejects.toThrow(/storeDir.*not a directory.*Move away/);
    expect(readFileSync(fileIn(place), "utf8")).toBe("mine");
  });

  // No mode keeps root out, and the tests may run as root.
  it.each(["EACCES", 13, "EROFS"])("is explained if it gives %s", (code) => {
    expect(String(explain("/store", Object.assign(new Error("no"), { code })))).toMatch(/\/store.*user who owns it/);
  });

  it.each(["", "lock.mdb"])("takes no more writes once %j in it is removed, so a lease is lost", async (name) => {
    const place = newPlace();
    const state = await stateAt(place);
    await state.acquire(mine, 600_000);
    rmSync(fileIn(place, name), { recursive: true });
    await expect(state.renew(mine, 600_000)).rejects.toThrow("removed or replaced");
  });
});

describe("a store that cannot be trusted", () => {
  it.each<[string, (file: string) => void]>([
    ["is noise", (file) => writeFileSync(file, randomBytes(50_000))],
    ["is a few bytes", (file) => truncateSync(file, 10)],
    ["is cut in half", (file) => truncateSync(file, statSync(file).size / 2)],
    ["is blank after its first pages", (file) => writeFileSync(file, readFileSync(file).fill(0, 8192))],
  ])("is refused and left alone if it %s", async (_, damage) => {
    const { place, file } = await filled();
    damage(file);
    const before = readFileSync(file);
    for (const readOnly of [true, false]) {
      await expect(stateAt({ ...place, readOnly })).rejects.toThrow(/is damaged.*move that directory aside/s);
    }
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  it("does not give out a value in which a byte has changed", async () => {
    const { place, file } = await filled();
    writeFileSync(file, readFileSync(file, "latin1").replaceAll("a telling", "a selling"), "latin1");
    await expect((await stateAt(place)).get("map", "field")).rejects.toThrow(/is damaged.*checksum/);
  });

  it("is refused if a later release wrote it", async () => {
    const place = newPlace();
    const store = await storeAt(place);
    await store.write((writer) => writer.putJson(keyOf("format"), STORE_FORMAT + 1));
    await store.close();
    await expect(stateAt(place)).rejects.toThrow(`in format ${STORE_FORMAT + 1}`);
  });
});

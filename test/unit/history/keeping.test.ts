import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { readStatus } from "../../../libs/control/status.ts";
import { keepUp } from "../../../libs/history/expiry.ts";
import { Places } from "../../../libs/history/files.ts";
import { forget } from "../../../libs/history/forget.ts";
import { HistoryReader } from "../../../libs/history/reader.ts";
import { restore } from "../../../libs/restore/restore.ts";
import { walk } from "../../../libs/storage/manifests.ts";
import { deploy, nameOf } from "../services/deployment.ts";

const SOURCE = "hdfs://source/orders";
const signal = new AbortController().signal;

async function deployOrders(policy: object = {}) {
  const deployed = await deploy({ orders: SOURCE }, { brake: "off", ...policy });
  const { needs, storage, finish, pass, wait } = deployed;
  const places = new Places(needs.config, deployed.policy, deployed.policy.externalBaseDir);
  let copies = 0;
  async function filesBelow(directory: string): Promise<string[]> {
    const found: string[] = [];
    if (await storage.status(directory))
      await walk(storage, directory, undefined, (entries) => {
        for (const { kind, name } of entries) if (kind === "file") found.push(name);
      });
    return found;
  }
  return {
    ...deployed,
    places,
    kept: () => filesBelow(`${places.home}/files`),
    /** Gives a time just before it. */
    async overwrite(content: string): Promise<number> {
      await pass(1_000);
      const before = needs.clock.now();
      await pass(1_000);
      await storage.write(`${SOURCE}/first`, Buffer.from(content));
      await finish(wait());
      return before;
    },
    async contentAt(time?: number): Promise<string> {
      const as = { database: "rescue", table: `copy${++copies}` };
      await finish(
        restore({ ...needs, policy: deployed.policy, signal }, { name: nameOf("orders"), as, time, request: "" }),
      );
      return text(storage.read(`${(await needs.target.table(as))?.sd?.location}/first`));
    },
  };
}

/** Fails each call from the given one on, as if the process had died. */
function dyingAfter<Service extends object>(service: Service, calls: number): Service {
  let left = calls;
  const die = (name: string) => [
    name,
    (...given: unknown[]) => (left-- > 0 ? service[name](...given) : Promise.reject(new Error("Killed."))),
  ];
  return { ...service, ...Object.fromEntries(["write", "rename", "remove"].map(die)) };
}

it.each([
  ["goes on", false],
  ["is killed before it looks at the file again, and is run again", true],
])(
  "a restore that reads a file just after the stream has replaced it, and %s, has the earlier one",
  async (_, dies) => {
    const { needs, policy, storage, overwrite, finish, pass } = await deployOrders();
    await overwrite("old");
    await pass(2_000);
    const as = { database: "rescue", table: "orders" };
    const order = { name: nameOf("orders"), as, time: needs.clock.now(), request: "" };
    const replica = `${(await needs.target.table(nameOf("orders")))?.sd?.location}/first`;
    const [reached, replaced] = [new AbortController(), new AbortController()];
    let hasRead = false;
    const racing = {
      ...needs.storage,
      async *read(uri, ...rest) {
        if (uri === replica) {
          reached.abort();
          if (!replaced.signal.aborted) await once(replaced.signal, "abort");
          hasRead = true;
        }
        yield* needs.storage.read(uri, ...rest);
      },
      status: (uri) => (dies && hasRead ? Promise.reject(new Error("Killed.")) : needs.storage.status(uri)),
    };
    const config = { ...needs.config, verifyChecksums: false };
    const first = restore({ ...needs, config, storage: racing, policy, signal }, order).catch(({ message }) => message);
    await finish(once(reached.signal, "abort"));
    await overwrite("new");
    replaced.abort();
    expect((await finish(first)) === "Killed.").toBe(dies);
    if (dies) await finish(restore({ ...needs, policy, signal }, order));
    const location = (await needs.target.table(as))?.sd?.location;
    expect(await text(storage.read(`${location}/first`))).toBe("old");
    expect((await storage.list(location)).map(({ name }) => name)).toEqual(["first"]);
  },
);

it("the size cap removes the oldest files first, and the status says so", async () => {
  const { needs, policy, overwrite, contentAt, finish, pass } = await deployOrders({ maxHistorySize: "250B" });
  const times: number[] = [];
  for (const letter of "abcd") times.push(await overwrite(letter.repeat(100)));
  await pass(2_000);
  const { history } = await finish(readStatus(needs, policy));
  expect(history).toMatchObject({ bytes: 200, isShortened: true });
  expect(Date.parse(history?.earliest ?? "")).toBeGreaterThan(times[1]);
  await expect(contentAt(times[1])).rejects.toThrow("The earliest moment that works");
  expect(await contentAt(times[2])).toBe("b".repeat(100));
});

it("a file that is only given a new time can still be restored as of before", async () => {
  const { overwrite, contentAt, kept } = await deployOrders({ adopt: true });
  const times = [await overwrite("first"), await overwrite("first")];
  expect(await kept()).toEqual([]);
  await overwrite("other");
  expect([await contentAt(times[0]), await contentAt(times[1]), await contentAt()]).toEqual([
    "first",
    "first",
    "other",
  ]);
});

it("with keepHistory off nothing is kept", async () => {
  const { needs, policy, places, storage, overwrite, finish } = await deployOrders({ keepHistory: "off" });
  await overwrite("other");
  expect(await storage.status(places.home)).toBeUndefined();
  expect((await finish(readStatus(needs, policy))).history).toBeNull();
});

it.each(["expiry", "forgetting"])("%s that is killed after each of its writes leaves nothing behind", async (kind) => {
  const { needs, places, storage, overwrite, contentAt, kept, finish, pass } = await deployOrders();
  let deaths = 0;
  for (let calls = 0; calls === deaths && calls < 16; calls++) {
    const before = await overwrite(`version ${calls}`);
    await pass(2_000);
    expect(await kept()).toHaveLength(1);
    const run = async (own: typeof storage) => {
      const parts = { clock: needs.clock, storage: own, reader: new HistoryReader(own, places) };
      if (kind === "forgetting") return finish(forget(parts, "shop.orders"));
      // Once to file the log, and again when that batch is past the window.
      for (const _ of [1, 2])
        await finish(keepUp(parts, { windowMs: 100, maxBytes: null }, signal)).then(() => pass(200));
    };
    await run(dyingAfter(storage, calls)).catch(() => deaths++);
    await run(storage);
    expect(await kept()).toEqual([]);
    await expect(contentAt(before)).rejects.toThrow();
    expect(await contentAt()).toBe(`version ${calls}`);
  }
  expect(deaths).toBeGreaterThan(8);
});

it("a kept file that was changed is never restored", async () => {
  const { places, storage, overwrite, contentAt } = await deployOrders();
  const before = await overwrite("other");
  const [removal] = await storage.list(`${places.home}/files`);
  const uri = `${places.home}/files/${removal?.name}/orders/first`;
  expect(await text(storage.read(uri))).toBe("first");
  await storage.write(uri, Buffer.from("wrong"));
  await expect(contentAt(before)).rejects.toThrow("neither in the replica nor in the history");
});

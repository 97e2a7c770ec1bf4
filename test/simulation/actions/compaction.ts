import type { Table } from "../../../libs/model/objects.ts";
import type { Side } from "../../../libs/sandbox/info.ts";
import type { Random } from "../../support/random.ts";
import { uidOf } from "../model.ts";
import {
  currentDirectories,
  directoriesIn,
  isDelete,
  isTransactional,
  linesIn,
  nameOf,
  type Place,
  placesOf,
  rowIn,
} from "../reader.ts";
import type { World } from "../world.ts";
import { type Action, allTables, text } from "./choices.ts";

const padded = (id: bigint) => String(id).padStart(7, "0");

/** What a compactor or a cleaner sees: nothing from the lowest open write id on. */
async function survey(world: World, side: Side, table: Table, location: string) {
  const { metastore } = world.hives[side];
  const { highest, open, aborted } = await metastore.writeIds(nameOf(table));
  const limit = open.reduce((lowest, id) => (id <= lowest ? id - 1n : lowest), highest);
  const transactions = await metastore.transactions();
  const all = (await directoriesIn(world.storage, location)).filter((one) => one.highest <= limit);
  const settled = all.filter(({ compactor }) => compactor === undefined || !transactions.open.includes(compactor));
  return { settled, current: currentDirectories(all, { highest: limit, open: [], aborted }, transactions) };
}

async function compact(
  world: World,
  random: Random,
  side: Side,
  table: Table,
  place: Place,
  isMajor: boolean,
): Promise<void> {
  const { storage, timeline } = world;
  const hive = world.hives[side];
  const pause = () => timeline.sleep(random.pick([1, 50, 400, 1_500]));
  const isStillThere = async () => {
    const now = await hive.metastore.table(nameOf(table));
    const places = now && now.id === table.id ? await placesOf(world, side, now) : [];
    const isQueued = (await hive.metastore.compactions(nameOf(table))).length > 0;
    return (
      isQueued &&
      places.some(({ owner, location }) => uidOf(owner) === uidOf(place.owner) && location === place.location)
    );
  };
  const { current } = await survey(world, side, table, place.location);
  const inputs = current.filter(({ isBase }) => isMajor || !isBase);
  if (!isMajor && inputs.some(isDelete)) return;
  const [lowest, highest] = [inputs[0]?.lowest, inputs.at(-1)?.highest];
  if (
    lowest === undefined ||
    highest === undefined ||
    inputs.every(({ isBase }) => isBase) ||
    (!isMajor && lowest === highest)
  )
    return;
  const rows = await linesIn(storage, place.location, inputs);
  const id = await hive.beginCompaction(nameOf(table), place.key || null);
  const output = `${isMajor ? "base" : `delta_${padded(lowest)}`}_${padded(highest)}_v${padded(id)}`;
  world.model.compactions.push(id);
  const generation = world.model.restores;
  const isGone = () => world.model.restores !== generation;

  await pause();
  if (isGone()) return;
  if (!(await isStillThere())) return hive.abortCompaction(id);
  await storage.write(
    `${place.location}/${output}/${rows.length > 0 ? "000000_0" : "_empty"}`,
    Buffer.from(`${[...new Set(rows)].join("\n")}\n`),
  );
  await timeline.sleep(random.pick([1, 50]));
  if (isGone()) return;
  await hive.commitCompaction(id, isMajor ? "major" : "minor");
  world.say(side, `compacted ${text(nameOf(table))} ${place.key} into ${output}`);

  // The cleaner waits for the readers that began before, unless they time out.
  const readers = async () => (await hive.metastore.openTransactions()).filter(({ user }) => user.startsWith("skep-"));
  const last = (await readers()).at(-1)?.id ?? 0n;
  for (let waits = 0; waits < 30 && (await readers()).some((one) => one.id <= last); waits++)
    await timeline.sleep(1_000);
  await pause();
  if (isGone()) return;
  if (await isStillThere()) {
    const { settled, current } = await survey(world, side, table, place.location);
    const obsolete = settled.filter((one) => !current.includes(one) && one.highest <= highest);
    world.hasCleanedOnTarget ||= side === "target" && obsolete.length > 0;
    for (const { name } of obsolete) await storage.remove(`${place.location}/${name}`);
    world.say(side, `cleaned ${obsolete.map(({ name }) => name)}`);
  }
  await hive.finishCleaning(id);
  world.isChanged = true;
}

export const COMPACTION_ACTIONS = {
  /** Hive lets no write overlap one, so here it takes no time. */
  async rebalance(world, random) {
    const side = random.pick(["source", "source", "target"] as const);
    const hive = world.hives[side];
    const table = random.pick((await allTables(world, side)).filter(isTransactional));
    const place = table && random.pick(await placesOf(world, side, table));
    if (!place || (await hive.metastore.compactions(nameOf(table))).length > 0) return undefined;
    if ((await hive.metastore.writeIds(nameOf(table))).open.length > 0) return undefined;
    const { settled, current } = await survey(world, side, table, place.location);
    const [lines, last] = [await linesIn(world.storage, place.location, current), current.at(-1)];
    if (!last || lines.length === 0) return undefined;

    const id = await hive.beginCompaction(nameOf(table), place.key || null);
    const output = `base_${padded(last.highest)}_v${padded(id)}`;
    const renumbered = lines.map((line) => `${rowIn(line)}@${world.model.fresh("")}\n`).join("");
    await world.storage.write(`${place.location}/${output}/000000_0`, Buffer.from(renumbered));
    world.hasCleanedOnTarget ||= side === "target";
    await hive.commitCompaction(id, "rebalance");
    for (const { name } of settled.filter(({ highest }) => highest <= last.highest))
      await world.storage.remove(`${place.location}/${name}`);
    await hive.finishCleaning(id);
    world.reached.add(`a rebalance on the ${side}`);
    return `rebalance ${text(nameOf(table))} ${place.key} on the ${side} into ${output}`;
  },
  async compact(world, random) {
    const side = random.pick(["source", "target"] as const);
    const table = random.pick((await allTables(world, side)).filter(isTransactional));
    const place = table && random.pick(await placesOf(world, side, table));
    if (!place || (await world.hives[side].metastore.compactions(nameOf(table))).length > 0) return undefined;
    const isMajor = random.chance(0.6);
    world.inBackground(() => compact(world, random, side, table, place, isMajor));
    return `begin a ${isMajor ? "major" : "minor"} compaction of ${text(nameOf(table))} ${place.key} on the ${side}`;
  },

  async keepHouse(world, random) {
    const side = random.pick(["source", "target"] as const);
    await world.hives[side].keepHouse();
    world.isChanged = true;
    return `the ${side} forgets old transactions`;
  },
} satisfies Record<string, Action>;

import { isDeepStrictEqual } from "node:util";
import type { WriteIds } from "../../libs/catalog/transactions.ts";
import type { Policy } from "../../libs/config/config.ts";
import type { Table } from "../../libs/model/objects.ts";
import type { Side } from "../../libs/sandbox/info.ts";
import { uidOf } from "./model.ts";
import { OnlyForward } from "./only-forward.ts";
import { isTransactional, isValidIn, nameOf, placesOf, rowsOf, tablesOf } from "./reader.ts";
import { DATABASES, ROOTS, STRANGER, type World } from "./world.ts";

type Places = Awaited<ReturnType<typeof placesOf>>;

const onTarget = (world: World, database: string) =>
  (world.config.policies[0] as Policy).rename.get(database) ?? database;
const sourceNameOf = (table: Table) => `${table.dbName.replace("_replica", "")}.${table.tableName}`;
const label = (table: Table, key: string) => `${table.dbName}.${table.tableName} ${key}`.trim();

/**
 * Promise 2, for a transactional table: the rows are exactly those of the write ids that it calls valid. `unfinished` are
 * those that were aborted as it left the policy. They have no files, and count as valid once Hive has forgotten the abort.
 */
async function checkWrites(
  world: World,
  table: Table,
  places: Places,
  ids: WriteIds,
  isDirty: boolean,
  unfinished?: Set<bigint>,
): Promise<void> {
  const { model } = world;
  for (const place of places) {
    const rows = await rowsOf(world, "target", table, place);
    const writes = model.transactions.flatMap(({ writes }) => writes);
    const early = rows.find(
      (row) => writes.find((write) => write.rows.includes(row))?.transaction.state !== "committed",
    );
    if (early) world.fail(`Promise 2: ${label(table, place.key)} shows ${early}, which no commit wrote.`);
    if (isDirty) continue;
    // The only directory of a transaction shows when it is moved into place, a moment before the commit.
    const own = writes.filter((write) => write.table === uidOf(table));
    const lone = own.filter((write) =>
      own.every((other) => other === write || other.transaction !== write.transaction),
    );
    const allowed = [undefined, ...lone.filter(({ writeId }) => ids.open.includes(writeId))].map((extra) =>
      model.rowsOf(uidOf(place.owner), (writeId) => isValidIn(ids, writeId) || writeId === extra?.writeId),
    );
    if (unfinished?.size)
      allowed.push(model.rowsOf(uidOf(place.owner), (id) => isValidIn(ids, id) && !unfinished.has(id)));
    if (!allowed.some((expected) => isDeepStrictEqual(rows, expected))) {
      world.fail(`Promise 2: ${label(table, place.key)} shows [${rows}], and its write ids stand for [${allowed[0]}].`);
    }
  }
}

/** A dirty table may still point at a directory that another table has since been given, and has written. */
async function isTakenOver({ model, stored }: World, table: Table, location: string): Promise<boolean> {
  const onSource = location.replace(`${ROOTS.target}/replica`, ROOTS.source);
  const isReused = [...model.writers].some(([uri, uid]) => uri.startsWith(`${onSource}/`) && uid !== uidOf(table));
  return isReused && (await stored.dirty.get(sourceNameOf(table))) !== undefined;
}

/**
 * As in Hive, a rename moves the directory first, and that can follow its arrival with no check in between. Had it come
 * before its files, the metastore would have made the directory.
 */
async function wasMovedAway({ storage, stored }: World, table: Table, location: string): Promise<boolean> {
  const name = sourceNameOf(table);
  const isUnfinished = (await stored.inFlight.get(name)) === false || (await stored.dirty.get(name)) !== undefined;
  return isUnfinished && (await storage.status(location)) === undefined;
}

/** Promise 2, for the others: no row of another table, no part of a file, and no directory before its data. */
async function checkFiles(world: World, table: Table, places: Places, seen: Set<string>): Promise<void> {
  const { everEmpty, everShown, needsSweep } = world.model;
  for (const place of places) {
    const rows = await rowsOf(world, "target", table, place);
    const stray = rows.find((row) => !everShown.get(uidOf(table))?.has(row));
    if (stray && (stray.startsWith("(") || !(needsSweep || (await isTakenOver(world, table, place.location)))))
      world.fail(`Promise 2: ${label(table, place.key)} shows ${stray}, which it never had.`);
    const uid = uidOf(place.owner);
    if (!seen.has(uid) && rows.length === 0 && !everEmpty.has(uid) && !needsSweep) {
      if (!(await wasMovedAway(world, table, place.location)))
        world.fail(`Promise 2: ${label(table, place.key)} appeared before its files.`);
    }
    seen.add(uid);
  }
}

/** Hive's own housekeeping can forget the writer of the highest write id first, and hides it until its next run. */
async function isHidingCommit(world: World, table: Table, { highest }: WriteIds): Promise<boolean> {
  const { metastore } = world.hives.target;
  for (let id = await metastore.highestAllocatedWriteId(nameOf(table)); id > highest; id--) {
    if (!(await metastore.knowsWriterOf(nameOf(table), id))) return true;
  }
  return false;
}

/** Checks the promises that hold at every moment. */
export class Checker {
  private readonly seen = new Set<string>();
  private readonly wasDirty = new Set<string>();
  /**
   * Replicas that the policy has left out, until a resync takes them up again, each with the write ids that it has had as
   * aborted. Their tables may have other replicas.
   */
  private readonly leftBehind = new Map<string, Set<bigint>>();
  private readonly onlyForward: OnlyForward;

  constructor(private readonly world: World) {
    this.onlyForward = new OnlyForward(world);
  }

  async check(): Promise<void> {
    const { world } = this;
    const { model, stored, timeline } = world;
    if (world.isDisturbed) return;
    const [dirty, dump, load] = await Promise.all([
      stored.dirty.all(),
      stored.dumpCursor.get(),
      stored.loadCursor.get(),
    ]);
    const isStarting = !load || load.generation !== dump?.generation || load.sequence === 0;
    const clean = new Map<string, WriteIds>();
    for (const database of DATABASES) {
      for (const table of await tablesOf(world, "target", onTarget(world, database))) {
        const uid = uidOf(table);
        const places = await placesOf(world, "target", table);
        this.onlyForward.followRename(table, label(table, ""));
        this.onlyForward.checkEvent(table, label(table, ""));
        for (const { owner, key } of places) this.onlyForward.checkEvent(owner, label(table, key));
        if (!isTransactional(table)) {
          await checkFiles(world, table, places, this.seen);
          continue;
        }
        const isDirty =
          isStarting ||
          dirty.has(database) ||
          dirty.has(`${database}.${table.tableName}`) ||
          (await stored.omissions.get(`${database}.${table.tableName}`))?.changes !== undefined ||
          (await this.isMoving(database, table));
        const ids = await world.hives.target.metastore.writeIds(nameOf(table));
        await checkWrites(world, table, places, ids, isDirty, this.leftBehind.get(label(table, "")));
        if (!model.dirtyAt.has(uid)) model.dirtyAt.set(uid, timeline.time);
        if (this.wasDirty.delete(uid)) model.dirtyAt.set(uid, timeline.time);
        const hidesCommit = await isHidingCommit(world, table, ids);
        if (hidesCommit || (isDirty && (await this.isBeingInstalled(database, table))))
          this.onlyForward.forgetCommits(table);
        else this.onlyForward.checkCommits(table, ids, label(table, ""));
        this.followScope(table, ids, isDirty);
        if (isDirty || hidesCommit) {
          this.wasDirty.add(uid);
          model.dirtyAt.set(uid, timeline.time);
          continue;
        }
        if (!this.leftBehind.has(label(table, ""))) clean.set(uid, ids);
      }
    }
    for (const { id, begunAt, state, writes } of model.transactions) {
      // A table that was dirty meanwhile catches up alone, and one that was renamed out of the scope is being dropped.
      const streamed = writes.filter(
        ({ name, table }) =>
          name.table !== world.exclude && clean.has(table) && (model.dirtyAt.get(table) ?? -1) < begunAt,
      );
      const shown = new Set(streamed.map(({ table, writeId }) => isValidIn(clean.get(table) as WriteIds, writeId)));
      if (state === "committed" && shown.size > 1)
        world.fail(`Promise 2: the transaction ${id} shows in only some of its tables.`);
    }
  }

  private followScope(table: Table, { aborted }: WriteIds, isDirty: boolean): void {
    const name = label(table, "");
    if (table.tableName === this.world.exclude)
      this.leftBehind.set(name, new Set([...(this.leftBehind.get(name) ?? []), ...aborted]));
    else if (isDirty) this.leftBehind.delete(name);
  }

  /** A resync is laid over it, or was until that failed: it is not yet replaying its later events. */
  private async isBeingInstalled(database: string, table: Table): Promise<boolean> {
    const dirty = await this.world.stored.dirty.get(`${database}.${table.tableName}`);
    return dirty?.intactThrough !== null;
  }

  /** A rename or a drop takes more than one call. */
  private async isMoving(database: string, table: Table): Promise<boolean> {
    const { inFlight } = this.world.stored;
    return (await inFlight.get(`${database}.${table.tableName}`)) === false || (await inFlight.get(database)) === false;
  }
}

async function contentsOf(world: World, side: Side): Promise<Record<string, unknown>> {
  const contents: Record<string, unknown> = {};
  for (const database of DATABASES) {
    const name = side === "target" ? onTarget(world, database) : database;
    const held = await world.hives[side].metastore.database(name);
    // One that the source has dropped stays for the sake of a table that the policy has left behind.
    const isKept = side === "target" && (await world.stored.notes.get(database))?.kind === "skipped";
    if (held && !isKept) contents[database] = held.parameters?.get("colour") ?? "";
    for (const table of await tablesOf(world, side, name)) {
      if (table.tableName === world.exclude) continue;
      const key = `${database}.${table.tableName}`;
      contents[key] = [uidOf(table), table.parameters?.get("colour"), table.sd?.cols?.length].join();
      for (const place of await placesOf(world, side, table)) {
        contents[`${key}/${place.key}`] = [
          uidOf(place.owner),
          place.owner.parameters?.get("colour"),
          ...(await rowsOf(world, side, table, place)),
        ].join();
      }
    }
  }
  return contents;
}

async function findDifference(world: World): Promise<string | undefined> {
  const [source, target] = [await contentsOf(world, "source"), await contentsOf(world, "target")];
  const key = Object.keys({ ...source, ...target }).find((one) => source[one] !== target[one]);
  return key && `${key} is ${source[key]} on the source and ${target[key]} on the target.`;
}

async function awaitsHousekeeping(world: World): Promise<boolean> {
  for (const database of DATABASES) {
    for (const table of (await tablesOf(world, "target", onTarget(world, database))).filter(isTransactional)) {
      if (await isHidingCommit(world, table, await world.hives.target.metastore.writeIds(nameOf(table)))) return true;
    }
  }
  return false;
}

/** A change of the policy drops nothing, and what it leaves behind is named. */
async function checkLeftBehind(world: World): Promise<void> {
  const { exclude: table, hives, model, stored } = world;
  if (!model.leftBehind || world.isDisturbed) return;
  const { database, uid } = model.leftBehind;
  const [original, held] = await Promise.all(
    [hives.source, hives.target].map(({ metastore }) => metastore.table({ database, table })),
  );
  if (!original || uidOf(original) !== uid) return;
  if (!held) world.fail(`${database}.${table} was dropped when the policy stopped covering it.`);
  if (!(await stored.notes.get(`${database}.${table}`)))
    world.fail(`${database}.${table} is left behind, and not named.`);
  world.reached.add("a replica that the policy leaves behind");
}

/** Promise 1, for a source that is quiet. */
export async function checkConverged(world: World, when: string): Promise<void> {
  let difference = await findDifference(world);
  if (difference && (await awaitsHousekeeping(world))) {
    await world.hives.target.keepHouse();
    difference = await findDifference(world);
  }
  if (difference) world.fail(`Promise 1, ${when}: ${difference}`);
  await checkLeftBehind(world);
  if (!(await world.hives.target.metastore.table(STRANGER))) world.fail("Promise 4: another's table is gone.");
}

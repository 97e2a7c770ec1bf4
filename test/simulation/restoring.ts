// Restores tables and databases to random moments while a history plays, and compares them with the source's state then.

import type { Policy } from "../../libs/config/config.ts";
import { keyOf, type Name } from "../../libs/model/names.ts";
import { NotRestorable } from "../../libs/restore/choose.ts";
import { type RestoreNeeds, type RestoreOrder, type RestoreReport, restore } from "../../libs/restore/restore.ts";
import { Random } from "../support/random.ts";
import { allTables } from "./actions/choices.ts";
import { historyOf } from "./history.ts";
import { uidOf } from "./model.ts";
import { entriesIn, isTransactional, placesOf, rowsOf, tablesOf } from "./reader.ts";
import { type Observer, simulate } from "./simulate.ts";
import { DATABASES, ROOTS, type World } from "./world.ts";

/** A restore of either side takes its files or its past away. */
const LEFT_OUT = ["backUpOrRestore"];
/** After these, the last second before them may be missing from the history. */
const INTERRUPTING = ["kill", "freeze", "loseState", "outage"];
const RESTORES_AT_REST = 6;
const signal = new AbortController().signal;

export interface Seen {
  restored: number;
  /** As of the very moment that was asked for. */
  exact: number;
  databases: number;
  killed: number;
  refused: number;
  compacted: number;
  expired: number;
}

/** By table, and by `table/partition`. */
type Contents = Map<string, string>;

interface SourceState {
  time: number;
  eventId: bigint;
  /** Just before the next step: a compaction logs events by itself. */
  lastEventId?: bigint;
  contents: Contents;
  /** A later time, with nothing changed, at which Skep had applied all of it. */
  levelAt?: number;
}

async function contentsOf(world: World, side: "source" | "target", database: string, as = database): Promise<Contents> {
  const contents: Contents = new Map();
  for (const table of await tablesOf(world, side, database)) {
    const key = `${as}.${table.tableName}`;
    contents.set(key, [uidOf(table), table.parameters?.get("colour"), table.sd?.cols?.length].join());
    for (const place of await placesOf(world, side, table)) {
      // The source's own readers see an overwrite before its commit.
      const isModelled = side === "source" && isTransactional(table);
      const rows = isModelled
        ? world.model.rowsOf(uidOf(place.owner), () => true)
        : await rowsOf(world, side, table, place);
      contents.set(`${key}/${place.key}`, [uidOf(place.owner), ...rows.toSorted()].join());
    }
  }
  return contents;
}

class Killed extends Error {}

/** Each call takes a while, so that the stream comes between any two. After `calls` of them, nothing more is sent. */
function needsOf(world: World, random: Random, calls = Infinity): RestoreNeeds {
  let left = calls;
  const slowed = <Service extends object>(service: Service): Service =>
    new Proxy(service, {
      get(_, name) {
        const method = Reflect.get(service, name) as (...parameters: unknown[]) => unknown;
        if (name === "read" || name === "listInPages" || name === "traitsOf") return method;
        return async (...parameters: unknown[]) => {
          await world.timeline.sleep(random.pick([0, 0, 1, 20]));
          if (left-- <= 0) throw new Killed();
          return method(...parameters);
        };
      },
    });
  const { config, clock, hives, storage } = world;
  const policy = config.policies[0] as Policy;
  return { config, clock, policy, signal, target: slowed(hives.target.metastore), storage: slowed(storage) };
}

class Restorer {
  readonly states: SourceState[] = [];
  private copies = 0;

  constructor(
    private readonly world: World,
    private readonly random: Random,
    private readonly seen: Seen,
    private readonly isCalm: boolean,
  ) {}

  async noteState(): Promise<void> {
    const { clock, hives } = this.world;
    const parts = await Promise.all(DATABASES.map((database) => contentsOf(this.world, "source", database)));
    const contents = new Map(parts.flatMap((part) => [...part]));
    this.states.push({ time: clock.now(), eventId: await hives.source.metastore.currentEventId(), contents });
  }

  async noteIfLevel(): Promise<void> {
    const { clock, stored } = this.world;
    const [last, load, dump] = [this.states.at(-1), await stored.loadCursor.get(), await stored.dumpCursor.get()];
    if (last) last.lastEventId = await this.world.hives.source.metastore.currentEventId();
    const isCurrent =
      load?.generation === dump?.generation && load?.sequence === dump?.sequence && load?.sequence !== 0;
    const isIdle = (await stored.dirty.count()) + (await stored.inFlight.count()) === 0;
    if (!last || !isCurrent || !isIdle || load?.eventId !== last.eventId) return;
    last.levelAt = clock.now();
    // The next step must have a later time.
    await this.world.timeline.sleep(1);
  }

  async restoreSome(isAtRest: boolean): Promise<void> {
    const { random, seen, states, world } = this;
    const level = states.filter(({ levelAt }) => levelAt !== undefined);
    const state = random.pick(level.length > 0 && random.chance(0.7) ? level : states);
    const key = state && random.pick([...state.contents.keys()].filter((one) => !one.includes("/")));
    if (!key) return;
    const [database = "", table = ""] = key.split(".");
    const name: Name = { database, table: random.chance(0.3) ? null : table };
    const byEvent = random.chance(0.3);
    const time = state.levelAt ?? state.time + random.below(300);
    const asked = byEvent ? { beforeEvent: state.eventId + 1n } : { time };
    const as = { database: `copy${++this.copies}`, table: name.table };
    const order: RestoreOrder = { name, as, request: "the same", ...asked };
    const label = `The restore of ${keyOf(name)} ${byEvent ? `through the event ${state.eventId}` : `at ${time % 1e6}`}`;
    const isOwed =
      isAtRest && this.isCalm && state.levelAt !== undefined && this.isCovered(name) && !world.model.needsSweep;

    let report: RestoreReport;
    try {
      report = await this.run(order);
    } catch (error) {
      const { message = "" } = error as Error;
      const hasExpired = time < world.clock.now() - world.conditions.historyMs;
      const isCompacted = /neither in the replica|went while/.test(message) && world.hasCleanedOnTarget;
      if (!(error instanceof NotRestorable) && !hasExpired && !isCompacted) throw error;
      seen[hasExpired ? "expired" : isCompacted ? "compacted" : "refused"]++;
      const isLost = /neither in the replica/.test(message) && !world.isDisturbed && !world.model.needsSweep;
      if ((isOwed || isLost) && !hasExpired && !isCompacted) world.fail(`${label} was refused: ${message}`);
      return;
    }
    const contents = await contentsOf(world, "target", as.database, database);
    world.say("RESTORE", `${label}: ${JSON.stringify([...contents])} ${report.restored.eventId} ${report.notes}`);
    const isNoLater = (one: SourceState) => (byEvent ? one.eventId <= state.eventId : one.time <= time);
    const problem = this.judge(name, contents, report, states.filter(isNoLater));
    if (problem) world.fail(`${label} ${problem}`);
    const difference = this.difference(name, contents, state.contents);
    const hasExpired = time < world.clock.now() - world.conditions.historyMs;
    if (difference && isOwed && !hasExpired)
      world.fail(`${label} is not of that moment: ${difference} ${report.notes}`);
    seen.restored++;
    seen.exact += Number(!difference);
    seen.databases += Number(name.table === null);
  }

  private async run(order: RestoreOrder): Promise<RestoreReport> {
    const { random, seen, world } = this;
    for (let kills = random.pick([0, 0, 1, 3]); kills > 0; kills--) {
      try {
        return await restore(needsOf(world, random, 10 + random.below(90)), order);
      } catch (error) {
        if (!(error instanceof Killed)) throw error;
        seen.killed++;
      }
    }
    return restore(needsOf(world, random), order);
  }

  private isCovered({ table }: Name): boolean {
    return !this.world.everExcluded.has(table ?? "");
  }

  private keysOf(name: Name, ...all: Contents[]): string[] {
    const isWanted = (key: string) => {
      const [database, table = ""] = key.split(/[./]/);
      return database === name.database && (name.table ?? table) === table && this.isCovered({ database, table });
    };
    return [...new Set(all.flatMap((contents) => [...contents.keys()]))].filter(isWanted);
  }

  private difference(name: Name, restored: Contents, source: Contents): string | undefined {
    const key = this.keysOf(name, restored, source).find((one) => restored.get(one) !== source.get(one));
    return key && `${key} is ${restored.get(key)}, and was ${source.get(key)}.`;
  }

  /** `allowed` are the source's states that are no later than what was asked for. */
  private judge(name: Name, restored: Contents, report: RestoreReport, allowed: SourceState[]): string | undefined {
    const { eventId } = report.restored;
    if (report.notes.some((note) => note.includes("may never have been"))) return undefined;
    const index = allowed.findIndex((state) => (state.lastEventId ?? state.eventId) >= eventId);
    if (index < 0) return `is of the event ${eventId}, which came later.`;
    const [before, state] = [allowed[index - 1], allowed[index] as SourceState];
    // Some things that users do are several events, and files may change with none.
    const isExact = state.eventId === eventId && !this.world.model.needsSweep;
    const near = this.world.model.needsSweep
      ? allowed
      : isExact
        ? allowed.filter((one) => one.eventId === eventId)
        : [state, before];
    for (const key of this.keysOf(name, restored, state.contents)) {
      const value = restored.get(key);
      const isYetToBeWritten = !isExact && (value === undefined || !value.includes(","));
      // A burst of alters passes through values that no noted state has.
      const plain = (text?: string) => (isExact ? text : text?.replace(/,(c\d+)?,/, ",,"));
      // Files that changed with no event stay as they were until a sweep, though the table is renamed before then.
      const keysIn = (one?: SourceState) =>
        this.world.model.needsSweep && key.includes("/") ? [key, ...(one?.contents.keys() ?? [])] : [key];
      const had = (one?: SourceState) => keysIn(one).some((any) => plain(one?.contents.get(any)) === plain(value));
      if (!isYetToBeWritten && !near.some(had))
        return `says that it is of the event ${eventId}, but ${key} is ${value}, and was ${state.contents.get(key)}.`;
    }
    return undefined;
  }
}

async function keptFiles({ storage }: World, directory: string, isKept = false): Promise<string[]> {
  const found: string[] = [];
  for (const { name, kind } of await entriesIn(storage, directory)) {
    const uri = `${directory}/${name}`;
    if (kind === "directory")
      found.push(...(await keptFiles({ storage } as World, uri, isKept || /-history\/[^/]+\/files$/.test(uri))));
    else if (isKept) found.push(uri);
  }
  return found;
}

function observer(seen: Seen, isCalm: boolean): Observer {
  return (world) => {
    const random = new Random(world.conditions.seed + 5e9);
    const restorer = new Restorer(world, random, seen, isCalm);
    world.aroundSteps = { before: () => restorer.noteIfLevel(), after: () => restorer.noteState() };
    let isAtRest = false;
    const restoring = (async () => {
      while (!isAtRest) {
        await world.timeline.sleep(500 + random.below(4_000));
        if (world.hasFaults) await restorer.restoreSome(false);
      }
    })().catch((error) => world.fail(`A restore failed: ${error.stack}`));

    return async () => {
      isAtRest = true;
      await restorer.noteIfLevel();
      for (let left = RESTORES_AT_REST; left > 0; left--) await restorer.restoreSome(true);
      await restoring;
      const { historyMs } = world.conditions;
      if (historyMs > 60_000 || world.isDisturbed || (await allTables(world)).length === 0) return;
      await world.timeline.sleep(historyMs * 1.3 + 8_000);
      const [left] = await keptFiles(world, ROOTS.target);
      if (left) world.fail(`${left} is still kept after the window.`);
      await restorer.noteIfLevel();
      restorer.states.splice(0, restorer.states.length - 1);
      await restorer.restoreSome(true);
    };
  };
}

/** Gives the failure and the story that led to it, if there was one. */
export async function simulateRestoring(
  seed: number,
  seen: Seen,
  trace?: (line: string) => void,
): Promise<string | undefined> {
  const { conditions, steps: all } = historyOf(seed);
  const steps = all.filter(({ kind }) => !LEFT_OUT.includes(kind));
  const isCalm = conditions.losses + conditions.stalls === 0 && !steps.some(({ kind }) => INTERRUPTING.includes(kind));
  const { failure, story } = await simulate({ conditions, steps }, trace, observer(seen, isCalm));
  return failure && [`Seed ${seed}: ${failure}`, ...story].join("\n");
}

export const nothingSeen = (): Seen => ({
  restored: 0,
  exact: 0,
  databases: 0,
  killed: 0,
  refused: 0,
  compacted: 0,
  expired: 0,
});

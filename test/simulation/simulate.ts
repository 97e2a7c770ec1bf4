import { MetastoreError } from "../../libs/catalog/metastore.ts";
import { CYCLE_PREFIX } from "../../libs/state/cycles.ts";
import { requestWait } from "../../libs/state/wait.ts";
import { database, externalTable } from "../support/catalog.ts";
import { Random } from "../support/random.ts";
import { createDatabase } from "./actions/catalog.ts";
import { startMissingServices } from "./actions/faults.ts";
import { observeFiles } from "./actions/files.ts";
import { end, revealCommits } from "./actions/transactions.ts";
import { ACTIONS, type History, type Step } from "./history.ts";
import { Checker, checkConverged } from "./promises.ts";
import { CALL_TIMEOUT_MS, DATABASES, POLICY, type Situation, STRANGER, World } from "./world.ts";

/** Past the longest outage, a lost copy result's resend and the longest back-off together. */
const TIME_LIMIT_MS = 900_000;
const POLL_MS = 300;

export interface Result {
  failure: string | undefined;
  reached: Set<Situation>;
  /** What the steps did, in words. */
  story: string[];
}

async function take(world: World, { kind, seed }: Step): Promise<string | undefined> {
  if (kind === "startServices") {
    startMissingServices(world);
    return "start the services";
  }
  try {
    return await ACTIONS[kind](world, new Random(seed));
  } catch (error) {
    if (!(error instanceof MetastoreError)) throw error;
    return `${kind} is refused: ${error.problem}`;
  }
}

async function quieten(world: World): Promise<void> {
  const { model, timeline } = world;
  for (const transaction of model.open()) {
    await end(world, transaction, transaction.id % 3n ? "committed" : "aborted");
    await world.aroundSteps?.after();
  }
  for (const process of world.processes)
    Object.assign(process, { diesAfterWrite: undefined, freezesAtWrite: undefined });
  while (world.background.size > 0) await Promise.all(world.background);
  await revealCommits(world);
  await world.aroundSteps?.after();
  world.hasFaults = false;
  const wasDisturbed =
    world.isDisturbed || world.conditions.losses > 0 || [...world.processes].some((one) => one.wasFrozen);
  await timeline.sleep(Math.max(0, ...[...world.awayUntil.values()].map((until) => until - timeline.time)));
  // For the calls that are still on their way.
  if (wasDisturbed) await timeline.sleep(2 * CALL_TIMEOUT_MS);
  startMissingServices(world);
  world.say("users", "are quiet");
}

/** True if the stream came to the source's last event with nothing dirty. An expired topic needs a sweep to show. */
async function awaitStream(world: World, hasExpiry: boolean): Promise<boolean> {
  const { hives, stored, timeline } = world;
  if (world.isDisturbed || world.model.needsSweep || hasExpiry) return false;
  for (;;) {
    const [dump, load, requests] = [
      await stored.dumpCursor.get(),
      await stored.loadCursor.get(),
      // A cycle's own wait is always there if it is shorter than a load.
      [...(await stored.requests.all()).keys()].filter((id) => !id.startsWith(CYCLE_PREFIX)).length,
    ];
    const isLevel = load?.generation === dump?.generation && (load?.sequence ?? 0) >= Math.max(dump?.sequence ?? 0, 1);
    const isIdle =
      requests + (await stored.dirty.count()) + (await stored.inFlight.count()) + (await stored.writers.count()) === 0;
    const isCurrent =
      dump?.scope.includes(world.exclude) && load?.eventId === (await hives.source.metastore.currentEventId());
    if (isLevel && isIdle && isCurrent) return true;
    await timeline.sleep(POLL_MS);
  }
}

/** The users meant each drop, so an operator releases the brake whenever it holds. */
async function releaseBrakes({ state, stored, timeline }: World): Promise<never> {
  for (;;) {
    await timeline.sleep(10 * POLL_MS);
    const braking = await stored.brake.get();
    if (braking && !braking.isReleased) await state.commit([stored.brake.set({ ...braking, isReleased: true })]);
  }
}

async function play(world: World, steps: Step[], story: string[]): Promise<void> {
  void releaseBrakes(world);
  const { clock, hives, state, timeline } = world;
  for (const name of DATABASES) await createDatabase(world, name);
  await hives.target.metastore.createDatabase(database(STRANGER.database));
  await hives.target.metastore.createTable(externalTable(STRANGER));
  for (const step of steps) {
    await timeline.sleep(step.pauseMs);
    await world.aroundSteps?.before();
    const done = await take(world, step);
    if (done) await observeFiles(world);
    await world.aroundSteps?.after();
    if (!done) continue;
    story.push(`${timeline.time.toFixed(0).padStart(6)} ms  ${done}`);
    world.say("USERS", done);
  }
  await quieten(world);
  if (
    await awaitStream(
      world,
      steps.some(({ kind }) => kind === "expire"),
    )
  )
    await checkConverged(world, "by events alone");

  // Resyncs that failed during the faults still count towards the wait's giving up.
  while ([...(await world.stored.dirty.all()).values()].some(({ failures }) => failures >= 3))
    await timeline.sleep(POLL_MS);
  const request = await requestWait(
    { clock, state },
    { policy: POLICY, table: null, signal: new AbortController().signal },
  );
  await request.answer();
  await checkConverged(world, "when `skep wait` returned");
  while ((await hives.target.metastore.transactions()).open.length > 0) await timeline.sleep(POLL_MS);
}

/** Joins a run as it begins. What it gives is called once the run has come to rest. */
export type Observer = (world: World) => () => Promise<void>;

export async function simulate(
  { conditions, steps }: History,
  trace?: (line: string) => void,
  observer?: Observer,
): Promise<Result> {
  const world = new World(conditions, trace);
  const checker = new Checker(world);
  const story: string[] = [];
  let isOver = false;
  play(world, steps, story)
    .then(observer?.(world))
    .catch((error) => world.fail(`The run ended with: ${error.remedy ? error.message : error.stack}`))
    .finally(() => {
      isOver = true;
    });
  void world.timeline.sleep(TIME_LIMIT_MS).then(async () => {
    const dirty = [...(await world.stored.dirty.all())].map(([name, { reason }]) => `${name}: ${reason}`);
    world.fail(`It never came to rest. ${dirty.join(" ")}`);
  });
  await world.timeline.run(
    () => isOver || world.failure !== undefined,
    () => {
      if (!world.isChanged) return undefined;
      world.isChanged = false;
      return checker.check();
    },
  );
  return { failure: world.failure, reached: world.reached, story };
}

import type { Request } from "../../../libs/state/layout.ts";
import type { Random } from "../../support/random.ts";
import { uidOf } from "../model.ts";
import { Process, SERVICE_NAMES, type Service } from "../process.ts";
import { LEASE_MS, type Server, TABLES, type World } from "../world.ts";
import type { Action } from "./choices.ts";

const MAX_PROCESSES = 7;

const mayFreeze = (process: Process) => process.wasFrozen || process.freezesAtWrite !== undefined;

function someProcess(world: World, random: Random): Process | undefined {
  const service = random.weighted<Service>({ applier: 4, "dump-writer": 2, tailer: 1, copier: 1 });
  return random.pick([...world.processes].filter((one) => one.service === service && !mayFreeze(one)));
}

function startLater(world: World, service: Service, milliseconds: number): void {
  world.inBackground(async () => {
    await world.timeline.sleep(milliseconds);
    new Process(world, service);
  });
}

export function startMissingServices(world: World): void {
  for (const service of SERVICE_NAMES) {
    if (![...world.processes].some((one) => one.service === service)) new Process(world, service);
  }
}

async function ask({ clock, state, stored }: World, request: Request): Promise<void> {
  await state.commit([stored.requests.set(clock.uniqueName(), request)]);
}

/** Only of a stream that is level, which cannot be about to drop the table for another reason. */
async function noteLeftBehind(world: World): Promise<void> {
  const { exclude, hives, model, stored } = world;
  const held = await hives.target.metastore.table({ database: "d", table: exclude });
  const isLevel = (await stored.loadCursor.get())?.eventId === (await hives.source.metastore.currentEventId());
  model.leftBehind =
    held && isLevel && (await stored.dirty.count()) === 0 ? { database: "d", uid: uidOf(held) } : undefined;
}

export const FAULT_ACTIONS = {
  async kill(world, random) {
    const process = someProcess(world, random);
    if (!process) return undefined;
    const die = () => {
      process.diesAfterWrite = undefined;
      process.kill();
      startLater(world, process.service, random.pick([1, 300, 2_000]));
    };
    if (process.service === "applier" && random.chance(0.6)) {
      process.diesAfterWrite = die;
      return `${process.name} is to die after its next write`;
    }
    die();
    return `kill ${process.name}`;
  },

  async restart(world, random) {
    const process = someProcess(world, random);
    if (!process) return undefined;
    process.stop();
    startLater(world, process.service, random.pick([1, 1_000, 3_000]));
    return `stop ${process.name} in good order`;
  },

  /** Often past its lease, with a second instance ready to take over. */
  async freeze(world, random) {
    const process = someProcess(world, random);
    if (!process) return undefined;
    const milliseconds = random.pick([300, 1_500, 2 * LEASE_MS, 3 * LEASE_MS]);
    const delay = random.below(300);
    if (process.service === "applier" && random.chance(0.7)) process.freezesAtWrite = milliseconds;
    else world.inBackground(() => world.timeline.sleep(delay).then(() => process.freeze(milliseconds)));
    if (world.processes.size < MAX_PROCESSES) {
      if (process.service === "applier") world.reached.add("two appliers");
      new Process(world, process.service);
    }
    return `freeze ${process.name} for ${milliseconds} ms`;
  },

  async outage(world, random) {
    const server = random.pick<Server>(["bus", "state", "storage", "source", "target"]);
    const milliseconds = random.weighted({ 200: 10, 3000: 10, 120000: 0.3 });
    // A frozen applier must be able to report its late write.
    if (server === "state" && [...world.processes].some(mayFreeze)) return undefined;
    world.awayUntil.set(server, world.timeline.time + Number(milliseconds));
    return `the ${server} is unreachable for ${milliseconds} ms`;
  },

  async loseState(world) {
    world.state.wipe();
    // The applier's calls that are under way now have no lease behind them, and no successor knows of them.
    world.isDisturbed = true;
    return "Redis is emptied";
  },

  async expire(world, random) {
    const what = random.pick(["log", "events", "dumps", "copy-results", "staging"] as const);
    const { source } = world.hives;
    if (what === "log") await source.expireLog(await source.metastore.currentEventId());
    else if (what === "staging") await world.storage.remove(world.config.staging);
    else world.bus.expire(what);
    return `the ${what} expires`;
  },

  async abortReplay(world, random) {
    const { metastore } = world.hives.target;
    const replay = random.pick((await metastore.openTransactions()).filter(({ user }) => user.startsWith("skep")));
    if (!replay) return undefined;
    await metastore.abortTransaction(replay.id);
    world.isDisturbed = true;
    return `someone aborts ${replay.id} on the target`;
  },

  async operate(world, random) {
    const how = random.weighted({ table: 3, policy: 1, replay: 1 });
    const name = { database: "d", table: random.pick(TABLES) };
    const eventId = BigInt(1 + random.below(Number(await world.hives.source.metastore.currentEventId())));
    if (how === "replay") await ask(world, { kind: "replay", eventId });
    else
      await ask(
        world,
        how === "table" ? { kind: "resync", name, reason: "Asked." } : { kind: "bootstrap", reason: "Asked." },
      );
    return how === "replay" ? `replay from ${eventId}` : `resync ${how === "table" ? `d.${name.table}` : "all"}`;
  },

  async pause(world, random) {
    const { clock, state, stored, timeline } = world;
    const milliseconds = random.pick([500, 3_000, 15_000]);
    await state.commit([stored.hold.set({ kind: "pause", since: clock.now() })]);
    world.inBackground(async () => {
      await timeline.sleep(milliseconds);
      await state.commit([stored.hold.delete()]);
    });
    return `pause for ${milliseconds} ms`;
  },

  async changePolicy(world, random) {
    if ([...world.processes].some(mayFreeze)) return undefined;
    const before = world.exclude;
    world.exclude = random.pick(["x", "b", "nothing"]);
    world.everExcluded.add(world.exclude);
    if (world.exclude !== before) await noteLeftBehind(world);
    for (const process of world.processes) {
      if (process.service !== "dump-writer" && process.service !== "applier") continue;
      process.stop();
      startLater(world, process.service, 1);
    }
    return `the policy now excludes ${world.exclude}`;
  },
} satisfies Record<string, Action>;

import { markDirty } from "../../../libs/bus/messages/change.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import { inScope } from "../../../libs/model/scope.ts";
import { CYCLE_PREFIX } from "../../../libs/state/cycles.ts";
import type { Request } from "../../../libs/state/layout.ts";
import { type Cancellation, cancellation, pause } from "../../../libs/support/async/signals.ts";
import { checkAdopted, reasonForAdoption } from "../adoption.ts";
import type { Context } from "../context.ts";
import { checkLog } from "../generation.ts";
import { BootstrapNeeded } from "../interruptions.ts";
import { namesChangedSince } from "../replay.ts";
import type { Resyncs } from "../resyncs/resyncs.ts";
import type { Stream } from "../stream/stream.ts";
import type { CycleLog } from "./cycle-log.ts";
import { outcomeOf } from "./cycle-outcome.ts";
import { LoadWatch } from "./load-watch.ts";
import { CheckTimes, SweepPace } from "./pace.ts";
import { sweep, sweepTransactional } from "./sweep.ts";
import { asksForCycle, awaitsResyncs, type Timetable } from "./timetable.ts";

const POLL_MS = 300;
/** An applier that is full soon resyncs its slowest table. So one that stands still this long has room for the others. */
const STANDSTILL_MS = 30_000;
/** An answer is removed by whoever asked, unless that was killed. */
const ANSWER_LIFETIME_MS = 3_600_000;

export interface CyclesParts {
  log: CycleLog;
  /** Undefined in continuous mode. */
  timetable: Timetable | undefined;
  resyncs: Resyncs;
  stream: Stream;
}

/** Runs the cycles, on time and on request, and serves the other requests. A cycle is a sweep, and a wait behind it. */
export class Cycles {
  private readonly served: Set<string>;
  private readonly sweeps = new Set<Promise<void>>();
  private readonly checkTimes: CheckTimes;
  /** Up to the end of the last sweep of all tables. */
  private lastSweep: LoadWatch;
  private isSweepingAll = false;
  /** A command waits for the next sweep of all tables, which cannot begin while one runs. */
  private isNextAwaited = false;
  private adoptedChecked: Promise<void> | undefined;

  constructor(
    private readonly context: Context,
    private readonly parts: CyclesParts,
    served: string[],
  ) {
    this.served = new Set(served);
    this.checkTimes = new CheckTimes(context);
    this.lastSweep = new LoadWatch(context);
  }

  /** On a schedule, it ends once there is nothing more to do until the next time. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock, commitWatches, stored } = this.context;
    const running = cancellation(signal);
    const watching = this.parts.timetable
      ? undefined
      : commitWatches
          .run((name) => this.begin(name, [], running), running.signal)
          .catch((error: unknown) => running.abort(error));
    try {
      do {
        const requests = await stored.requests.all();
        await this.follow(requests);
        await this.serve(requests, running);
        if (await this.isOver(requests)) return;
      } while (await pause(clock, POLL_MS, running.signal));
      if (!signal.aborted) throw running.signal.reason;
    } finally {
      running.abort();
      await Promise.all([watching, ...this.sweeps]);
    }
  }

  /** Records how the open cycle is going, and its end. Takes the waits of cycles that have ended out of `requests`. */
  async follow(requests: Map<string, Request>): Promise<void> {
    const { lease, outbox, stored } = this.context;
    const { log, resyncs } = this.parts;
    if (log.open) {
      const { id, cycle } = log.open;
      const wait = requests.get(id);
      if (wait === undefined) await lease.commit([stored.requests.set(id, { kind: "wait", name: null })]);
      if (wait && "at" in wait) cycle.loadStartedAt ??= wait.at;
      const outcome = await outcomeOf(stored, wait, resyncs.dirty);
      if (outcome) {
        if (cycle.dumpedAt === null) log.markDumped(outbox.cursor);
        cycle.dumpedAt ??= Math.max(outbox.lastResyncAt ?? 0, cycle.startedAt);
        await log.end(outbox.cursor, outcome.failure, outcome.endedAt);
        requests.delete(id);
      } else await log.update(outbox.cursor);
    }
    // The applier may still answer one that has failed.
    for (const id of requests.keys()) {
      if (!id.startsWith(CYCLE_PREFIX) || id === log.open?.id) continue;
      requests.delete(id);
      await lease.commit([stored.requests.delete(id)]);
    }
  }

  private async isOver(requests: Map<string, Request>): Promise<boolean> {
    const { log, resyncs, timetable } = this.parts;
    if (timetable === undefined || log.open || asksForCycle(requests)) return false;
    return !(await awaitsResyncs(requests, async () => resyncs.dirty));
  }

  private async serve(requests: Map<string, Request>, running: Cancellation): Promise<void> {
    const { clock, lease, outbox, policy, stored } = this.context;
    for (const id of this.served) if (!requests.has(id)) this.served.delete(id);
    const unserved = new Map([...requests].filter(([id]) => !this.served.has(id)));
    for (const [id, request] of requests) {
      if (request.kind === "bootstrap") throw new BootstrapNeeded(request.reason);
      if (request.kind === "adopt") throw new BootstrapNeeded(reasonForAdoption(request));
      if (request.kind === "recover") throw BootstrapNeeded.unlessForbidden(policy, request.reason);
      if (request.kind === "resync") {
        const changes = inScope(policy, request.name)
          ? [markDirty(outbox.cursor.eventId, request.name, request.reason)]
          : [];
        await outbox.send({ type: "SNAPSHOT", changes, writes: [stored.requests.delete(id)] });
      }
      if (request.kind === "replay") await this.replay(id, request.eventId, running.signal);
      if ("at" in request && !id.startsWith(CYCLE_PREFIX) && clock.now() - request.at > ANSWER_LIFETIME_MS) {
        await lease.commit([stored.requests.delete(id)]);
      }
    }
    // After the resyncs, so that a wait that was asked for later is answered later.
    const waitingForAll: string[] = [];
    for (const [id, request] of unserved) {
      if (request.kind !== "wait") continue;
      if (request.name === null) waitingForAll.push(id);
      else void this.begin(request.name, [id], running);
    }
    this.isNextAwaited = waitingForAll.length > 0;
    await this.beginIfDue(
      waitingForAll,
      this.parts.timetable ? asksForCycle(unserved) : waitingForAll.length > 0,
      running,
    );
  }

  private async beginIfDue(waits: string[], isAsked: boolean, running: Cancellation): Promise<void> {
    const { clock, outbox, policy } = this.context;
    const { log, timetable } = this.parts;
    // Sweeps that come faster than they are loaded would pile up, with the events behind them.
    const isFree = !this.isSweepingAll && !(await this.lastSweep.isWorking(STANDSTILL_MS));
    const isDue = timetable?.isDue() ?? (isFree && clock.now() - outbox.cursor.sweptAt >= policy.sweepEveryMs);
    const isCheckDue = timetable === undefined && this.checkTimes.isDue();
    // After a restart, the open cycle may itself be the one that is due.
    if (log.open && isDue && !waits.includes(log.open.id)) await log.skip(outbox.cursor, timetable?.take() ?? []);
    if (this.isSweepingAll && log.open) return;
    if (!log.open && (isDue || isAsked)) waits.push(await log.begin(outbox.cursor, timetable?.take() ?? []));
    // A skipped cycle still sweeps, or one slow table would keep the others' files from arriving.
    if (this.isSweepingAll) return;
    if ((isDue && isFree) || waits.length > 0) void this.begin(null, waits, running);
    else if (isCheckDue && isFree) void this.track(null, running, () => this.checkTransactional(running.signal));
  }

  private async replay(id: string, fromEventId: bigint, signal: AbortSignal): Promise<void> {
    const { outbox, stored } = this.context;
    const reason = `An operator asked for a replay from the event ${fromEventId}.`;
    const names = await namesChangedSince(this.context, fromEventId, signal);
    if (names === undefined) throw new BootstrapNeeded(`${reason} The events topic does not hold them all.`);
    const changes = names.map((name) => markDirty(outbox.cursor.eventId, name, reason));
    await outbox.send({ type: "SNAPSHOT", changes, writes: [stored.requests.delete(id)] });
  }

  /** It never rejects. */
  private begin(only: TableName | null, requests: string[], running: Cancellation): Promise<void> {
    for (const id of requests) this.served.add(id);
    return this.track(only, running, () => this.cycle(only, requests, running.signal));
  }

  private track(only: TableName | null, running: Cancellation, run: () => Promise<void>): Promise<void> {
    if (only === null) this.isSweepingAll = true;
    this.adoptedChecked ??= checkAdopted(this.context, running.signal);
    const task = this.adoptedChecked
      .then(run)
      .catch((error: unknown) => running.abort(error))
      .finally(() => {
        this.sweeps.delete(task);
        if (only === null) [this.isSweepingAll, this.lastSweep] = [false, new LoadWatch(this.context)];
      });
    this.sweeps.add(task);
    return task;
  }

  /** It is no cycle, and answers no wait. */
  private async checkTransactional(signal: AbortSignal): Promise<void> {
    const round = ++this.context.sweeps.round;
    const pace = new SweepPace(this.context, () => this.isNextAwaited, this.checkTimes.spareMs);
    const except = await this.parts.resyncs.notYetBegun();
    await sweepTransactional(this.context, { round, only: null, isRoutine: true, pace, except, signal });
    this.checkTimes.checked(pace);
  }

  private async cycle(only: TableName | null, requests: string[], signal: AbortSignal): Promise<void> {
    const { clock, outbox } = this.context;
    const { log, resyncs, stream, timetable } = this.parts;
    const round = ++this.context.sweeps.round;
    const isRoutine = requests.every((id) => id.startsWith(CYCLE_PREFIX));
    const isUrgent = !isRoutine || only !== null || timetable !== undefined;
    const pace = new SweepPace(this.context, () => isUrgent || this.isNextAwaited, this.checkTimes.spareMs);
    await sweep(this.context, { round, only, isRoutine, pace, except: await resyncs.notYetBegun(), signal });
    await stream.closeVanishedWriters(signal);
    if (requests.length > 0) await checkLog(this.context, outbox.cursor);
    await outbox.flush(signal);
    await outbox.send({
      type: "SWEEP",
      changes: [{ kind: "Marker", eventId: outbox.cursor.eventId, requests, name: only }],
      advance: only === null ? { sweptAt: clock.now() - pace.spentMs } : {},
    });
    if (log.open && requests.includes(log.open.id)) log.markDumped(outbox.cursor);
  }
}

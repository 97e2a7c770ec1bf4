// A sweep at full speed keeps each table's commits waiting behind its check, and takes the servers' time from them. So
// while events are being applied, a routine sweep checks the transactional tables last, a few directories at a time. Their
// rows come with events, and none waits for it. Their permissions do, so the steps take only the time that is left until
// `sweepEvery` has passed since the last check. A policy that stays busy gains that time by a check between two sweeps.

import type { LoadCursor } from "../../../libs/state/layout.ts";
import type { Context } from "../context.ts";
import { LoadWatch, readLoadCursor } from "./load-watch.ts";

export const DIRECTORIES_PER_BATCH = 500;
export const DIRECTORIES_PER_STEP = 20;
/** A policy counts as busy for this long after an event. */
const BUSY_MS = 10_000;
/** Of `sweepEvery`. A shorter burst of events is not worth a check of its own. */
const LASTING_SHARE = 0.1;
/** Another table's long copy holds the applier's cursor back too. */
const LONGEST_LOAD_MS = 1_000;
const STANDSTILL_MS = 10_000;
const QUICK_LOAD_MS = 200;
const MOST_SLOW_LOADS = 20;
const POLL_MS = 50;

type Parts = Pick<Context, "clock" | "outbox" | "policy" | "stored">;

const hasEvents = ({ clock, outbox }: Parts): boolean => clock.elapsed() - outbox.lastEventAt < BUSY_MS;

/** When all the transactional tables were last checked, and what follows from that. */
export class CheckTimes {
  private checkedAt = 0;
  private quietAt: number;

  constructor(private readonly context: Parts) {
    this.quietAt = context.clock.elapsed();
  }

  /** How long the steps of a check that begins now may take. Half the time is left for the next check's. */
  get spareMs(): number {
    const { sweepEveryMs } = this.context.policy;
    return Math.min(sweepEveryMs / 2, sweepEveryMs - this.ageMs);
  }

  /** Whether to check them between two sweeps. It is to be asked often. */
  isDue(): boolean {
    const { clock, policy } = this.context;
    if (!hasEvents(this.context)) this.quietAt = clock.elapsed();
    const staysBusy = clock.elapsed() - this.quietAt > BUSY_MS + policy.sweepEveryMs * LASTING_SHARE;
    return staysBusy && this.ageMs >= policy.sweepEveryMs / 2;
  }

  checked({ spentMs }: SweepPace): void {
    this.checkedAt = this.context.clock.now() - spentMs;
  }

  private get ageMs(): number {
    const { clock, outbox } = this.context;
    return clock.now() - Math.max(this.checkedAt, outbox.cursor.sweptAt);
  }
}

export class SweepPace {
  /** How long it has gone step by step. The next sweep is due that much sooner. */
  spentMs = 0;
  private stepBegunAt: number | undefined;
  /** The applier may be working through events long after the last was dumped. */
  private isLoadBehind = false;

  constructor(
    private readonly context: Parts,
    private readonly isAwaited: () => boolean,
    private readonly spareMs: number,
  ) {}

  get shouldGiveWay(): boolean {
    return (this.isLoadBehind || hasEvents(this.context)) && !this.isAwaited();
  }

  /** How many to send together. */
  get directories(): number {
    return this.stepBegunAt === undefined ? DIRECTORIES_PER_BATCH : DIRECTORIES_PER_STEP;
  }

  async lookAtLoad(): Promise<LoadCursor | undefined> {
    const { eventId } = this.context.outbox.cursor;
    const loaded = await readLoadCursor(this.context);
    this.isLoadBehind = loaded !== undefined && loaded.eventId < eventId;
    return loaded;
  }

  /** From here on, only transactional tables are left. Their checks would wait behind the applier's backlog anyway. */
  async beginSteps(signal: AbortSignal): Promise<void> {
    const { clock } = this.context;
    const [backlog, begunAt] = [new LoadWatch(this.context), clock.elapsed()];
    while (this.shouldGiveWay && (await backlog.isWorking(STANDSTILL_MS))) await clock.sleep(POLL_MS, signal);
    await this.lookAtLoad();
    this.spentMs = clock.elapsed() - begunAt;
    this.beginStep();
  }

  /**
   * After a batch has been sent. If it was a step, this waits for the applier, and rests as long as both took. It rests on
   * while events are slow to load by themselves, as when the target's compactor looks at every partition.
   */
  async endStep(signal: AbortSignal): Promise<void> {
    const { clock } = this.context;
    const { stepBegunAt, spentMs } = this;
    if (stepBegunAt === undefined) return;
    const goesOn = (): boolean => {
      this.spentMs = spentMs + clock.elapsed() - stepBegunAt;
      return this.mayRest;
    };
    await this.awaitLoad(LONGEST_LOAD_MS, signal);
    const restsUntil = 2 * clock.elapsed() - stepBegunAt;
    while (goesOn() && clock.elapsed() < restsUntil) await clock.sleep(POLL_MS, signal);
    for (let tries = 0; tries < MOST_SLOW_LOADS && goesOn(); tries++)
      if (await this.awaitLoad(QUICK_LOAD_MS, signal)) break;
    goesOn();
    this.beginStep();
  }

  private get mayRest(): boolean {
    return this.shouldGiveWay && this.spentMs < this.spareMs;
  }

  private beginStep(): void {
    this.stepBegunAt = this.mayRest ? this.context.clock.elapsed() : undefined;
  }

  /** Whether the applier gets through all that has been sent within that time. */
  private async awaitLoad(limitMs: number, signal: AbortSignal): Promise<boolean> {
    const { clock, outbox } = this.context;
    const [{ sequence }, endsAt] = [outbox.cursor, clock.elapsed() + limitMs];
    while (((await this.lookAtLoad())?.sequence ?? 0) < sequence) {
      if (clock.elapsed() >= endsAt) return false;
      await clock.sleep(POLL_MS, signal);
    }
    return true;
  }
}

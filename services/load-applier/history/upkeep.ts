import type { HistoryConfig } from "../../../libs/config/config.ts";
import { keepUp, MOST_SEGMENTS, MOST_UNFILED_BYTES, nextUpkeep } from "../../../libs/history/expiry.ts";
import { Places } from "../../../libs/history/files.ts";
import { HistoryReader, type View } from "../../../libs/history/reader.ts";
import { inHistoryTurn } from "../../../libs/history/turns.ts";
import type { LeaseHolder } from "../../../libs/leases/lease-holder.ts";
import { expireEvidence, HOUR_MS } from "../../../libs/state/evidence.ts";
import type { HistoryHome } from "../../../libs/state/layout.ts";
import { isEquivalent } from "../../../libs/support/equivalence.ts";
import { messageOf, SkepError } from "../../../libs/support/errors/errors.ts";
import type { Context } from "../context.ts";
import { guard } from "../guards.ts";

const LOOK_EVERY_MS = 30_000;
const LOOKS_PER_WINDOW = 10;
/** With more waiting, the applier starts over, and the tables that it had not recorded get a resync. */
const MOST_PENDING_BYTES = 64 * 1024 * 1024;

class HistoryLost extends SkepError {}

/** Makes the history durable, files it, lets it expire, and says in the state how far back it reaches. */
export class Upkeep {
  private looked = { at: Number.NEGATIVE_INFINITY, written: 0, writtenBytes: 0, announced: 0 };
  private expiredEvidenceAt = Number.NEGATIVE_INFINITY;
  private latest: Promise<void> = Promise.resolve();
  private trouble: string | null = null;
  private homes: HistoryHome[] | undefined;

  /** `leaseHolder` is not guarded. */
  constructor(
    private readonly leaseHolder: LeaseHolder,
    private readonly context: Pick<Context, "history" | "ledger">,
  ) {}

  /** A failure holds up nothing but removals, which flush for themselves. */
  async flush(): Promise<void> {
    const { history, ledger } = this.context;
    const trouble = await history.log?.flush().catch((error: unknown) => {
      if ((history.log?.pendingBytes ?? 0) > MOST_PENDING_BYTES) throw error;
      return `The history cannot be written: ${messageOf(error)}`;
    });
    if ((trouble ?? null) === this.trouble) return;
    this.trouble = trouble ?? null;
    if (trouble) this.leaseHolder.log.warn({}, trouble);
    const cell = this.leaseHolder.stored.historyTrouble;
    ledger.journal.add(trouble ? cell.set(trouble) : cell.delete());
  }

  /** Does nothing unless it is time to, or a command `isWaiting` for what the state says. */
  look(signal: AbortSignal, isWaiting = false): Promise<void> {
    const turn = this.latest.then(() => (this.isDue(isWaiting) ? this.lookNow(signal) : undefined));
    this.latest = turn.catch(() => undefined);
    return turn;
  }

  private isDue(isWaiting: boolean): boolean {
    const { clock, policy } = this.leaseHolder;
    const { announced, log } = this.context.history;
    const { looked } = this;
    const { written = 0, writtenBytes = 0 } = log ?? {};
    return (
      clock.elapsed() - looked.at >=
        Math.min(LOOK_EVERY_MS, (policy.history?.windowMs ?? Infinity) / LOOKS_PER_WINDOW) ||
      written - looked.written >= MOST_SEGMENTS ||
      writtenBytes - looked.writtenBytes >= MOST_UNFILED_BYTES ||
      announced > looked.announced ||
      (isWaiting && looked.written === 0 && written > 0)
    );
  }

  private async lookNow(signal: AbortSignal): Promise<void> {
    const { clock, lease, log, policy, state, stored } = this.leaseHolder;
    const { history, ledger } = this.context;
    const { written = 0, writtenBytes = 0 } = history.log ?? {};
    if (this.looked.at < 0 && this.trouble === null) ledger.journal.add(stored.historyTrouble.delete());
    this.looked = { at: clock.elapsed(), written, writtenBytes, announced: history.announced };
    try {
      this.homes ??= (await stored.historyHomes.get()) ?? [];
      const homes: HistoryHome[] = [];
      if (policy.history) {
        const view = await history.recentView(true);
        this.checkOwn(view, written);
        homes.push(await this.keepUp(history.reader, view, policy.history, signal));
      }
      // It expires where it is after it was turned off, the base directory was changed, or the direction was turned.
      for (const { base, windowMs } of this.homes.filter(({ base }) => base !== homes[0]?.base))
        homes.push(...(await this.keepUpFormer(base, windowMs, signal)));
      if (homes[0]?.shortenedAt && homes[0].shortenedAt !== this.homes[0]?.shortenedAt) {
        const earliest = new Date(homes[0].earliest ?? 0).toISOString();
        log.warn({}, `The history has passed maxHistorySize, so it reaches back only to ${earliest}.`);
      }
      if (!isEquivalent(homes, this.homes)) ledger.journal.add(stored.historyHomes.set(homes));
      this.homes = homes;
      if (clock.elapsed() - this.expiredEvidenceAt < HOUR_MS) return;
      this.expiredEvidenceAt = clock.elapsed();
      await expireEvidence(state, policy.name, clock.now());
    } catch (error) {
      if (error instanceof HistoryLost) throw error;
      if (!signal.aborted && !lease.lost.aborted)
        log.warn({}, `Tidying the history failed, and is tried again later: ${messageOf(error)}`);
    }
  }

  private checkOwn({ head, segments, broken, places }: View, written: number): void {
    const writer = this.context.history.log?.writer ?? "";
    const last = segments.findLast((segment) => segment.writer === writer)?.number ?? head.writers[writer] ?? 0;
    if (last >= written && !broken.includes(writer)) return;
    this.context.ledger.recorded.clear();
    throw new HistoryLost(
      `Files are missing from ${places.home}.`,
      "The history begins anew from the replica as it is.",
    );
  }

  private async keepUp(
    reader: HistoryReader,
    seen: View,
    config: HistoryConfig,
    signal: AbortSignal,
  ): Promise<HistoryHome> {
    const { leaseHolder } = this;
    const { clock, policy, storage } = leaseHolder;
    const work = (): Promise<View | undefined> =>
      inHistoryTurn(leaseHolder, policy.name, (lease) => {
        const guarded = guard({ ...leaseHolder, lease }, signal, () => {});
        return keepUp({ clock, storage: guarded.storage, reader }, config, signal);
      });
    const {
      earliest,
      keptBytes: bytes,
      head,
    } = nextUpkeep({ clock, storage, reader }, seen, config) ? ((await work()) ?? seen) : seen;
    const { base } = reader.places;
    const isShortened = head.shortenedAt !== null && clock.now() - head.expiredAt < config.windowMs;
    return { base, windowMs: config.windowMs, bytes, earliest, shortenedAt: isShortened ? head.shortenedAt : null };
  }

  private async keepUpFormer(base: string, windowMs: number, signal: AbortSignal): Promise<HistoryHome[]> {
    const { config, policy, storage } = this.leaseHolder;
    const reader = new HistoryReader(storage, new Places(config, policy, base));
    const view = await reader.view();
    if (view.head.batches.length + view.segments.length > 0)
      return [await this.keepUp(reader, view, { windowMs, maxBytes: null }, signal)];
    // Kept files may lie below it too, but only while a batch leads to them.
    await storage.remove(reader.places.home);
    return [];
  }
}

import { toText } from "../state/records.ts";
import { makePrivate } from "../storage/grants.ts";
import { checkWithin } from "../storage/links.ts";
import type { Storage } from "../storage/storage.ts";
import { Recent } from "../support/async/recent.ts";
import type { Clock } from "../support/clock/clock.ts";
import { joinUri } from "../support/uri.ts";
import type { Body, Era } from "./entries.ts";
import { encodeFile, type Places, padded } from "./files.ts";
import type { SegmentHeader, View } from "./reader.ts";

const SEGMENT_BYTES = 4 * 1024 * 1024;
const PRIVATE_FOR_MS = 2_000;

export function numberOfWriter(writer: string): number {
  return Number.parseInt(writer, 10);
}

/** One process's part of the log. Entries gather in memory, and each `flush` writes those that have come as one file. */
export class HistoryLog {
  /** It sorts after all earlier writers. */
  readonly writer: string;
  /** Segments that are durable, and their bytes before compression. */
  written = 0;
  writtenBytes = 0;
  pendingBytes = 0;
  private added = 0;
  private durable = 0;
  private pending: string[] = [];
  /** A segment whose write failed. That may still arrive, so it is written again exactly as it was. */
  private sealed: { bytes: Buffer; entries: number; size: number; loaded: bigint | undefined } | undefined;
  private latest: Promise<unknown> = Promise.resolve();
  /** By name: the number of its last entry, while that is not durable. */
  private readonly lastOf = new Map<string, number>();
  /** The latest event that an entry speaks of, and how far the log says that the stream has come. */
  private reach = 0n;
  private loaded = -1n;
  private readonly closed: Recent<void>;

  /** `currentEra` is null for a writer that does not follow the stream. */
  constructor(
    private readonly needs: { clock: Clock; storage: Storage },
    private readonly places: Places,
    view: View,
    private readonly currentEra: () => Era | null,
  ) {
    const earlier = [...Object.keys(view.head.writers), ...view.logged.map(({ writer }) => writer)];
    const number = earlier.reduce((highest, writer) => Math.max(highest, numberOfWriter(writer)), 0) + 1;
    this.writer = `${padded(number)}-${needs.clock.uniqueName()}`;
    this.closed = new Recent(needs.clock, PRIVATE_FOR_MS);
  }

  add(name: string, era: number, body: Body): void {
    const order = `${this.writer}-${padded(++this.added)}`;
    const text = toText({ order, name, era, at: this.needs.clock.now(), ...body });
    this.pending.push(text);
    this.pendingBytes += text.length;
    this.lastOf.set(name, this.added);
    if ("moment" in body && body.moment.through > this.reach) this.reach = body.moment.through;
  }

  isDurable(name: string): boolean {
    return !this.lastOf.has(name);
  }

  /** Resolves once all that was added is durable. After a failure the next call tries again. */
  flush(): Promise<void> {
    const wanted = this.added;
    const turn = this.latest.then(async () => {
      const loaded = this.currentEra()?.loaded ?? this.loaded;
      if (this.durable >= wanted && (this.sealed || (this.loaded < this.reach && this.loaded < loaded)))
        await this.writeSegment();
      while (this.durable < wanted) await this.writeSegment();
    });
    this.latest = turn.catch(() => undefined);
    return turn;
  }

  /** Keeps a large table's entries from piling up in memory. */
  async makeRoom(): Promise<void> {
    if (this.pendingBytes >= SEGMENT_BYTES) await this.flush();
  }

  /** A kept file lies there without the directories that protected it. */
  makePrivateIn(root: string): Promise<void> {
    const { storage } = this.needs;
    return this.closed.get(root, async () => {
      await checkWithin(storage, root, [this.places.homeIn(root)]);
      await makePrivate(storage, this.places.homeIn(root));
    });
  }

  private seal(): NonNullable<HistoryLog["sealed"]> {
    let [entries, size] = [0, 0];
    while (entries < this.pending.length && size < SEGMENT_BYTES) size += this.pending[entries++]?.length ?? 0;
    const taken = this.pending.splice(0, entries);
    const current = this.currentEra();
    // How far the stream has come counts only together with all the entries up to there.
    const era = current && this.pending.length > 0 ? { ...current, loaded: 0n } : current;
    const header: SegmentHeader = { era, at: this.needs.clock.now(), size };
    return { bytes: encodeFile(header, taken), entries, size, loaded: era?.loaded };
  }

  private async writeSegment(): Promise<void> {
    await this.makePrivateIn(this.places.base);
    this.sealed ??= this.seal();
    const { bytes, entries, size, loaded } = this.sealed;
    await this.needs.storage.write(joinUri(this.places.log, `${this.writer}-${padded(this.written + 1)}`), bytes);
    this.sealed = undefined;
    this.written++;
    this.writtenBytes += size;
    this.pendingBytes -= size;
    this.durable += entries;
    this.loaded = loaded ?? this.loaded;
    for (const [name, last] of this.lastOf) if (last <= this.durable) this.lastOf.delete(name);
  }
}

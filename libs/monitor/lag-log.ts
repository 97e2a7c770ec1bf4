// A policy's lag samples in the state, which outlast the process that took them.

import { pack, unpack } from "../model/packed.ts";
import { evidenceOf, HOUR_MS, type Hourly } from "../state/evidence.ts";
import type { State } from "../state/state.ts";
import type { Clock } from "../support/clock/clock.ts";
import type { Sample } from "./sample.ts";

const MINUTE_MS = 60_000;
/** While the state takes no writes, a day's samples wait in memory. */
const MOST_MINUTES_WAITING = 24 * 60;

export class LagLog {
  private readonly stored: Hourly<string>;
  /** By minute: the present one, and those that are not yet stored. */
  private readonly minutes = new Map<number, Sample[]>();
  private id: string | undefined;
  private writing: Promise<void> | undefined;

  constructor(
    private readonly needs: { clock: Clock; state: State },
    policy: string,
  ) {
    this.stored = evidenceOf(needs.state, policy).lag;
  }

  /** It neither waits nor fails: what cannot be stored now goes with a later sample. */
  add(sample: Sample): void {
    const minute = Math.floor(sample.at / MINUTE_MS);
    this.minutes.set(minute, [...(this.minutes.get(minute) ?? []), sample]);
    for (const old of [...this.minutes.keys()].slice(0, -MOST_MINUTES_WAITING)) this.minutes.delete(old);
    this.writing ??= this.write()
      .catch(() => undefined)
      .finally(() => {
        this.writing = undefined;
      });
  }

  hoursBetween(from: number, to: number): Promise<number[]> {
    return this.stored.hoursBetween(from, to);
  }

  /** Of all processes, the oldest first. */
  async in(hour: number): Promise<Sample[]> {
    const samples = (await this.stored.in(hour)).flatMap((text) => unpack<Sample>(Buffer.from(text, "base64")));
    return samples.sort((one, other) => one.at - other.at);
  }

  /** With the last one before the span and the first one after it, if there are such. */
  async around(from: number, to: number): Promise<Sample[]> {
    const hours = await this.hoursBetween(0, Infinity);
    const first = hours.findLast((hour) => (hour + 1) * HOUR_MS <= from) ?? 0;
    const last = hours.find((hour) => hour * HOUR_MS > to) ?? Infinity;
    const samples: Sample[] = [];
    for (const hour of hours) if (hour >= first && hour <= last) samples.push(...(await this.in(hour)));
    const after = samples.findIndex(({ at }) => at > to);
    const before = samples.findLastIndex(({ at }) => at < from);
    return samples.slice(Math.max(before, 0), after < 0 ? undefined : after + 1);
  }

  private async write(): Promise<void> {
    this.id ??= this.needs.clock.uniqueName();
    const taken = [...this.minutes];
    await this.needs.state.commit(
      taken.flatMap(([minute, samples]) =>
        this.stored.set(minute * MINUTE_MS, `${minute}-${this.id}`, pack(samples).toString("base64")),
      ),
    );
    for (const [minute] of taken.slice(0, -1)) this.minutes.delete(minute);
  }
}

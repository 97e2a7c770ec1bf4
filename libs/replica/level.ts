/** Removals this close together count as one. */
export const BRAKE_WINDOW_MS = 10 * 60_000;
const SAMPLE_EVERY_MS = 10_000;

/** A total, and the highest that it has been lately. So what is added makes up for what is removed. */
export class Level {
  /** Falling, and oldest first. */
  private peaks: { at: number; value: number }[] = [];

  constructor(public total = 0) {}

  change(by: number, now: number): void {
    if (by < 0) {
      this.peaks = this.peaks.filter(({ at, value }) => now - at < BRAKE_WINDOW_MS && value > this.total);
      const last = this.peaks.at(-1);
      if (last === undefined || now - last.at >= SAMPLE_EVERY_MS) this.peaks.push({ at: now, value: this.total });
    }
    this.total += by;
  }

  /** A change that is neither a loss nor a gain: an operator allowed it, or the total was known wrongly. */
  correct(by: number): void {
    this.total += by;
    for (const peak of this.peaks) peak.value += by;
  }

  startOver(): void {
    this.peaks = [];
  }

  /** What would be lost of the peak by removing that much more, if that is past the limits. */
  excess(removed: number, share: number, floor: number, now: number): { lost: number; of: number } | undefined {
    const peak = Math.max(this.total, this.peaks.find(({ at }) => now - at < BRAKE_WINDOW_MS)?.value ?? 0);
    const lost = peak - this.total + removed;
    return removed > 0 && lost > floor && lost > share * peak ? { lost, of: peak } : undefined;
  }
}

export function adviceOnBrake(policy: string): string {
  return `The replica still has the data, and may have the only copy. If the removal is meant, \`skep resume ${policy}\` removes it there too.`;
}

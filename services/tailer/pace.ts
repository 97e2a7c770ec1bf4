const QUICK_POLLS = 3;
const POLLS_UNTIL_QUIET = 8;
const POLLS_UNTIL_IDLE = 120;
const FOLLOW_UP_POLLS = 8;

/** How long the tailer waits between polls. */
export class Pace {
  private busyPolls = 0;
  private emptyPolls = 0;
  private followUpPolls = 0;

  constructor(private readonly pollEveryMs: number) {}

  delayAfter(events: number): number {
    // A statement's events come in a burst that ends with its commit, so the first after a quiet time foretells more.
    if (events > 0 && this.emptyPolls >= POLLS_UNTIL_QUIET) this.followUpPolls = FOLLOW_UP_POLLS;
    if (events > 0) this.emptyPolls = 0;
    if (this.followUpPolls > 0) {
      this.followUpPolls--;
      return this.pollEveryMs / 25;
    }
    if (events === 0) {
      this.busyPolls = Math.max(0, this.busyPolls - 1);
      return this.pollEveryMs * (++this.emptyPolls > POLLS_UNTIL_IDLE ? 2.5 : 0.25);
    }
    this.busyPolls = Math.min(this.busyPolls + 1, 2 * QUICK_POLLS);
    // A steady flow is cheaper in larger pages.
    return this.pollEveryMs / (this.busyPolls <= QUICK_POLLS ? 4 : 1);
  }
}

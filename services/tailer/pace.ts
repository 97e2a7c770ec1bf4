const QUICK_POLLS = 3;
const POLLS_UNTIL_IDLE = 120;

/** How long the tailer waits between polls. */
export class Pace {
  private busyPolls = 0;
  private emptyPolls = 0;

  constructor(private readonly pollEveryMs: number) {}

  delayAfter(events: number): number {
    if (events === 0) {
      this.busyPolls = Math.max(0, this.busyPolls - 1);
      return this.pollEveryMs * (++this.emptyPolls > POLLS_UNTIL_IDLE ? 2.5 : 0.25);
    }
    this.emptyPolls = 0;
    this.busyPolls = Math.min(this.busyPolls + 1, 2 * QUICK_POLLS);
    // A statement's events come in a burst, so look again soon. A steady flow is cheaper in larger pages.
    return this.pollEveryMs / (this.busyPolls <= QUICK_POLLS ? 4 : 1);
  }
}

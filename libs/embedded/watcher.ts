/** How late a write by another process may be noticed. */
const POLL_MS = 20;

/** Lets callers wait for the store to change. One timer serves them all, and runs only while one waits. */
export class Watcher {
  private readonly checks = new Set<() => void>();
  private timer: NodeJS.Timeout | undefined;

  /** Resolves once `isReady`, which must be cheap, or at the signal. */
  until(isReady: () => boolean, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        try {
          if (!signal?.aborted && !isReady()) return;
          resolve();
        } catch (error) {
          reject(error);
        }
        signal?.removeEventListener("abort", check);
        this.checks.delete(check);
        if (this.checks.size > 0) return;
        clearInterval(this.timer);
        this.timer = undefined;
      };
      signal?.addEventListener("abort", check);
      this.checks.add(check);
      this.timer ??= setInterval(() => this.look(), POLL_MS);
      check();
    });
  }

  /** Checks now, for a change that this process made. */
  look(): void {
    for (const check of this.checks) check();
  }
}

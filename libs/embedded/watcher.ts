import { type FSWatcher, watch } from "node:fs";

/** How late another process's write is noticed if the system's notice of it is missed, or there is none to be had. */
const POLL_MS = 200;
/** A notice comes just before its commit can be read, and a commit gives several. */
const AFTER_NOTICE_MS = 4;

/** Lets callers wait for the store to change. One timer serves them all, and runs only while one waits. */
export class Watcher {
  private readonly checks = new Set<() => void>();
  private timer: NodeJS.Timeout | undefined;
  private notices: FSWatcher | undefined;
  private soon: NodeJS.Timeout | undefined;

  /** Looks whenever any process writes to that file. */
  listenTo(file: string): void {
    try {
      this.notices = watch(file, { persistent: false }, () => this.lookSoon()).on("error", () => {});
    } catch {
      // The system's watches are used up. Polling alone is slower, and as correct.
    }
  }

  close(): void {
    this.notices?.close();
    clearTimeout(this.soon);
  }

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

  private lookSoon(): void {
    if (this.checks.size === 0) return;
    this.soon ??= setTimeout(() => {
      this.soon = undefined;
      this.look();
    }, AFTER_NOTICE_MS);
  }
}

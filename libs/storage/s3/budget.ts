interface Waiter {
  bytes: number;
  admit(): void;
}

/** Shares out bytes in the order in which they were asked for, so that a large request is not starved by small ones. */
export class Budget {
  #free: number;
  readonly #waiters = new Set<Waiter>();

  constructor(bytes: number) {
    this.#free = bytes;
  }

  /** Takes all of `bytes` or none, so no two callers can each hold a half and wait. Gives a function that returns them. */
  take(bytes: number, signal?: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      let held = bytes;
      const giveBack = (): void => {
        this.#free += held;
        held = 0;
        this.#admitWaiters();
      };
      const leave = (): void => {
        this.#waiters.delete(waiter);
        reject(signal?.reason);
        this.#admitWaiters();
      };
      const waiter: Waiter = {
        bytes,
        admit: () => {
          signal?.removeEventListener("abort", leave);
          resolve(giveBack);
        },
      };
      signal?.addEventListener("abort", leave, { once: true });
      this.#waiters.add(waiter);
      this.#admitWaiters();
    });
  }

  #admitWaiters(): void {
    for (const waiter of this.#waiters) {
      if (waiter.bytes > this.#free) return;
      this.#free -= waiter.bytes;
      this.#waiters.delete(waiter);
      waiter.admit();
    }
  }
}

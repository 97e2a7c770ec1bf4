import { onTestFinished, vi } from "vitest";

/** Until the test ends, `setTimeout` fires only through `vi.advanceTimersByTime`. Sockets work as ever. */
export function holdTimeouts(): void {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

/** Until the test ends, the date stands still that far from now. */
export function skipAhead(milliseconds: number): void {
  vi.setSystemTime(Date.now() + milliseconds);
  onTestFinished(() => void vi.useRealTimers());
}

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((one, other) => one - other);
  return sorted[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((one, other) => one - other);
  return (percentile(sorted, 0.5) + (sorted[(values.length - 1) >> 1] ?? Number.NaN)) / 2;
}

export function summarize(milliseconds: number[]) {
  const at = (share: number) => Math.round(percentile(milliseconds, share));
  return { count: milliseconds.length, medianMs: at(0.5), p99Ms: at(0.99), worstMs: at(1) };
}

export function mapValues<Value, Result>(
  object: Record<string, Value>,
  map: (value: Value, key: string) => Result,
): Record<string, Result> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}

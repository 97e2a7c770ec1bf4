const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

const TERM = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gy;

/** Milliseconds in a text such as "100ms", "1.5h" or "1h30m". Undefined for anything else, a bare number included. */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  let consumed = 0;
  for (const [term, amount, unit = ""] of text.matchAll(TERM)) {
    const scale = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (scale === undefined) return undefined;
    total += Number(amount) * scale;
    consumed += term.length;
  }
  const milliseconds = Math.round(total);
  return consumed > 0 && consumed === text.length && Number.isSafeInteger(milliseconds) ? milliseconds : undefined;
}

const HIVE_UNITS: [RegExp, number][] = [
  // With no unit, or Java's mark of a long, the setting's own applies.
  [/^(l?|h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(m|min(ute)?s?)$/, 60_000],
  [/^(s|sec(ond)?s?)$/, 1000],
  [/^(ms|msecs?)$/, 1],
  [/^(us|usecs?)$/, 1e-3],
  [/^(ns|nsecs?)$/, 1e-6],
];

/** Milliseconds in a time as Hive reads it for a setting that counts in hours. */
export function parseHiveHours(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+)\s*([a-z]*)$/.exec(text.toLowerCase()) ?? [];
  const milliseconds = Math.round(
    Number(amount) * (HIVE_UNITS.find(([spelling]) => spelling.test(unit))?.[1] ?? Number.NaN),
  );
  return Number.isSafeInteger(milliseconds) ? milliseconds : undefined;
}

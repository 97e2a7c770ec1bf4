const SIZE = /^(\d+(?:\.\d+)?)\s*(?:([kKMGT])(i?))?B$/;

/** Bytes in a text such as "64MiB" or "1.5GB". Undefined for anything else: "Mb" could mean bits. */
export function parseSize(text: string): number | undefined {
  const [matched, amount, prefix = "", binary] = SIZE.exec(text) ?? [];
  if (matched === undefined) return undefined;
  const power = prefix === "" ? 0 : "KMGT".indexOf(prefix.toUpperCase()) + 1;
  const bytes = Math.round(Number(amount) * (binary ? 1024 : 1000) ** power);
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

/** Below this, connections that take turns would time out. */
const LOWEST_RATE = 100_000;

export const RATE_REMEDY = "Write bytes per second, from 100kB/s up, as in 50MB/s or 1GiB/s; or off.";

/** Bytes per second in a text such as "50MB/s", null for "off", and undefined for anything else. */
export function parseRate(text: string): number | null | undefined {
  if (text === "off") return null;
  const bytes = text.endsWith("/s") ? parseSize(text.slice(0, -2)) : undefined;
  return bytes !== undefined && bytes >= LOWEST_RATE ? bytes : undefined;
}

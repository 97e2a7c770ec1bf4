export function count(number: number | bigint, noun: string): string {
  // The first call for a locale loads its tables, which takes a twentieth of a short command's time.
  const digits = /^\d{1,3}$/.test(String(number)) ? number : number.toLocaleString("en-US");
  return `${digits} ${noun}${Number(number) === 1 ? "" : "s"}`;
}

/** So that 999,999 bytes are 1.0 MB, not 1000.0 kB. */
const ROUNDS_UP = 1000 / 999.95;

export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1) * ROUNDS_UP) / 3), units.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

export function formatAmount({ files, bytes }: { files: number; bytes: number }): string {
  return `${count(files, "file")}, ${formatBytes(bytes)}`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = milliseconds / 1000;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

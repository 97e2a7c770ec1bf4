// The sentences that the text and the HTML file share.

import { count, formatDuration } from "../support/amounts.ts";
import type { PastVerification } from "../verify/evidence.ts";
import type { PolicyReport } from "./report.ts";

export const formatSeconds = (seconds: number): string => formatDuration(seconds * 1000);

/** The source logs whole seconds. */
export function formatLag(seconds: number | null): string {
  return seconds === null ? "unknown" : seconds === 0 ? "under 1 s" : formatSeconds(seconds);
}

export function describeCoverage({ rpo, firstSampleAt }: PolicyReport): string {
  if (rpo.unknownSeconds === 0) return "The lag is known for the whole period.";
  const known = `The lag is known for ${formatSeconds(rpo.knownSeconds)}, and unknown for ${formatSeconds(rpo.unknownSeconds)}.`;
  return firstSampleAt ? `${known} The samples begin at ${firstSampleAt}.` : known;
}

export function describeVerification({ checksums, passed, others, error }: PastVerification): string {
  const outcome = `${count(passed.length, "table")} passed, by ${checksums ? "content" : "length and time"}`;
  return `${outcome}${others.length > 0 ? `; ${others.length} did not` : ""}.${error ? ` ${error}` : ""}`;
}

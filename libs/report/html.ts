// The report as one file, which loads nothing and runs nothing.

import { count, formatBytes } from "../support/amounts.ts";
import type { PastVerification } from "../verify/evidence.ts";
import { chartStepOf, type PolicyReport, type Report } from "./report.ts";
import { describeCoverage, describeVerification, formatLag, formatSeconds } from "./words.ts";

const [WIDTH, HEIGHT] = [900, 120];
const STYLE = `
body { max-width: 58rem; margin: 2rem auto; padding: 0 1rem; font: 0.95rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 0.3rem 1rem 0.3rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; }
time { white-space: nowrap; }
svg { width: 100%; background: #8881; }
.lag { fill: #1c5fb8; }
.outage { fill: #b9251c33; }`;

/** Only the `html` tag makes one, so any other text is escaped: names and errors come from Hive. */
class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | null | undefined | Content[];

function textOf(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(textOf).join("");
  return `${content === false ? "" : (content ?? "")}`.replace(/[&<>"']/g, (one) => `&#${one.charCodeAt(0)};`);
}

function html(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + textOf(contents[index])).join(""));
}

const time = (text: string | null): Content => text && html`<time>${text.replace(/\.\d+/, "")}</time>`;

function table(heads: string[], rows: Content[][]): Markup {
  if (rows.length === 0) return html`<p>None.</p>`;
  const body = rows.map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>\n`);
  return html`<table><tr>${heads.map((head) => html`<th>${head}</th>`)}</tr>\n${body}</table>`;
}

function chart({ lag, outages, rpo }: PolicyReport, report: Report): Markup {
  const period = { from: Date.parse(report.from), to: Date.parse(report.to) };
  const widthOf = (milliseconds: number): number => (milliseconds / (period.to - period.from)) * WIDTH;
  const bar = (kind: string, at: string, milliseconds: number, share: number): Markup => {
    const [x, width, height] = [widthOf(Date.parse(at) - period.from), widthOf(milliseconds), share * HEIGHT];
    const sizes = [x, HEIGHT - Math.max(height, 2), Math.max(width, 1), Math.max(height, 2)].map((one) =>
      one.toFixed(1),
    );
    return html`<rect class="${kind}" x="${sizes[0]}" y="${sizes[1]}" width="${sizes[2]}" height="${sizes[3]}"/>`;
  };
  const top = Math.max(rpo.worstSeconds ?? 0, 1);
  const caption = `The lag over the period, up to ${formatSeconds(top)}. Outages are red, and where it is blank the lag is not known.`;
  return html`<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${caption}">
${outages.map(({ from, seconds }) => bar("outage", from, seconds * 1000, 1))}
${lag.map(({ at, seconds }) => bar("lag", at, chartStepOf(period), seconds / top))}
</svg><p>${caption}</p>`;
}

/** A list that an earlier row has is not repeated. */
function verificationRows(verifications: PastVerification[]): Content[][] {
  const listedAt = new Map<string[], string>();
  return verifications.map((one) => {
    const { endedAt, passed, others } = one;
    const same = listedAt.get(passed);
    listedAt.set(passed, same ?? endedAt);
    const list = same
      ? html`<p>The same tables as at ${time(same)}.</p>`
      : html`<details><summary>The tables that passed</summary>${passed.join(", ")}</details>`;
    const failed = others.map(({ name, verdict }) => html`<li>${name}: ${verdict}</li>`);
    return [
      time(endedAt),
      [describeVerification(one), others.length > 0 && html`<ul>${failed}</ul>`, passed.length > 0 && list],
    ];
  });
}

function section(policy: PolicyReport, report: Report): Markup {
  const { name, rpo, outages, removals, unlistedRemovals, verifications } = policy;
  const tables = rpo.worstTables.map((one) => [one.name, formatLag(one.seconds), time(one.at)]);
  const stops = outages.map((one) => [
    time(one.from),
    time(one.to) ?? "not ended",
    formatSeconds(one.seconds),
    one.causes.join("; "),
  ]);
  const losses = removals.map((one) => [
    time(one.at),
    one.name,
    one.text,
    one.bytes !== undefined && formatBytes(one.bytes),
  ]);
  return html`<h2>${name}</h2>
<h3>Lag</h3><p>${describeCoverage(policy)}</p>${chart(policy, report)}
<h3>Tables that were furthest behind</h3>${table(["Table", "Lag", "At"], tables)}
<h3>Outages</h3>${table(["From", "To", "Lasted", "Cause"], stops)}
<h3>Removals</h3>${table(["At", "Name", "What happened", "Size"], losses)}
${unlistedRemovals > 0 && html`<p>${count(unlistedRemovals, "more removal")} are only in the log.</p>`}
<h3>Verifications</h3>${table(["Ended", "Outcome"], verificationRows(verifications))}\n`;
}

export function htmlOf(report: Report): string {
  const { namespace, from, to, policies } = report;
  const rows = policies.map(({ name, rpo, outages, removals, unlistedRemovals }) => [
    ...[name, formatLag(rpo.medianSeconds), formatLag(rpo.p99Seconds), formatLag(rpo.worstSeconds)],
    ...[formatSeconds(rpo.unknownSeconds), outages.length, removals.length + unlistedRemovals],
  ]);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="color-scheme" content="light dark"><title>Skep report</title><style>${new Markup(STYLE)}</style></head>
<body><h1>Replication report</h1>
<p>From ${time(from)} to ${time(to)}, for the namespace ${namespace}.</p>
<p>The recovery point objective (RPO) is judged by the lag: the age of the oldest change that any table of the replica
lacked. It is sampled every 5 seconds, in whole seconds.</p>
${table(["Policy", "Median lag", "p99", "Worst", "Lag unknown for", "Outages", "Removals"], rows)}
${policies.map((policy) => section(policy, report))}</body></html>
`.text;
}

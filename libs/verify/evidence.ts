// Each verification is kept with the names of its tables, for `skep report`.

import { createHash } from "node:crypto";
import type { Needs } from "../comparison/sides.ts";
import type { Policy } from "../config/config.ts";
import { pack, unpack } from "../model/packed.ts";
import { evidenceOf, HOUR_MS } from "../state/evidence.ts";
import { policyState } from "../state/layout.ts";
import type { State } from "../state/state.ts";
import { messageOf } from "../support/errors/errors.ts";
import type { Verdict } from "./judge.ts";
import { type VerifyOptions, type VerifyReport, verifyPolicy } from "./verify.ts";

const DAY_MS = 24 * HOUR_MS;

/** As `skep report --json` prints it. */
export interface PastVerification {
  startedAt: string;
  endedAt: string;
  checksums: boolean;
  /** The tables in which nothing differed. */
  passed: string[];
  /** The other tables and databases. */
  others: { name: string; verdict: Verdict }[];
  /** Why it did not finish, or could not judge the policy. */
  error: string | null;
}

/** A list of tables is stored once for all of a day's verifications, and expires after the last of them. */
const endOfDay = (time: number): number => (Math.floor(time / DAY_MS) + 1) * DAY_MS;

/** Verifies, and stores the outcome. A policy that has never run has no state to add it to. */
export async function verifyAndRecord(needs: Needs, policy: Policy, options: VerifyOptions): Promise<VerifyReport> {
  const { clock, state } = needs;
  const startedAt = clock.now();
  const [compared, others]: [string[], PastVerification["others"]] = [[], []];
  async function record(tables: string[], error: string | null): Promise<void> {
    if (!(await policyState(state, policy.name).dumpCursor.get())) return;
    const { verifications, verifiedTables } = evidenceOf(state, policy.name);
    const [endedAt, list] = [clock.now(), pack(tables.sort()).toString("base64")];
    const digest = createHash("sha256").update(list).digest("base64url");
    const evidence = { startedAt, endedAt, checksums: options.checksums ?? false, tables: digest, error };
    await state.commit([
      ...verifiedTables.set(endOfDay(endedAt), digest, list),
      ...verifications.set(endedAt, clock.uniqueName(), { ...evidence, others: pack(others).toString("base64") }),
    ]);
  }

  const report = await verifyPolicy(needs, policy, {
    ...options,
    onTable: (name) => compared.push(name),
    onFinding: ({ name, verdict }) => others.push({ name, verdict }),
  }).catch(async (error: unknown) => {
    // Some of its tables were still to be looked at again, so none counts as passed.
    if (!options.signal.aborted) await record([], messageOf(error)).catch(() => undefined);
    throw error;
  });
  await record(compared, report.problems[0] ?? null);
  return report;
}

/** Those that ended in the span, the latest first. */
export async function readVerifications(
  state: State,
  policy: string,
  { from, to }: { from: number; to: number },
): Promise<PastVerification[]> {
  const { verifications, verifiedTables } = evidenceOf(state, policy);
  const unpacked = <Item>(text = ""): Item[] => unpack(Buffer.from(text, "base64"));
  const lists = new Map<string, string[]>();
  const found: PastVerification[] = [];
  for (const { startedAt, endedAt, checksums, tables, error, ...packed } of await verifications.between(from, to)) {
    if (endedAt < from || endedAt > to) continue;
    const list = lists.get(tables) ?? unpacked<string>(await verifiedTables.get(endOfDay(endedAt), tables));
    lists.set(tables, list);
    const others = unpacked<PastVerification["others"][number]>(packed.others);
    const differing = new Set(others.map(({ name }) => name));
    const passed = differing.size > 0 ? list.filter((name) => !differing.has(name)) : list;
    const times = { startedAt: new Date(startedAt).toISOString(), endedAt: new Date(endedAt).toISOString() };
    found.push({ ...times, checksums, passed, others, error });
  }
  return found.reverse();
}

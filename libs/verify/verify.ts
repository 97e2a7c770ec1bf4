import { emptyTally, type Needs, openSides, type Sides, type Tally } from "../comparison/sides.ts";
import type { Policy } from "../config/config.ts";
import { isTableName, keyOf, type Name } from "../model/names.ts";
import { leases, policyState } from "../state/layout.ts";
import { findOtherConfig } from "../state/other-config.ts";
import { SkepError } from "../support/errors/errors.ts";
import { append, type Capped, capped, sortByName } from "./capped.ts";
import { type Finding, type Look, lookAt, unconfirmed } from "./findings.ts";
import { Judge, VERDICTS, type Verdict } from "./judge.ts";
import { walk } from "./walk.ts";

const MAX_LOOKS = 4;
const MAX_STREAM_WAITS = 2;
/** Names that wait for another look. With more, they get it before the comparison goes on. */
const MAX_WAITING = 10_000;
const STREAM_WAIT_MS = 5_000;
const POLL_MS = 100;

export type Drift = Pick<Look, "name" | "suspects">;

export interface VerifyOptions {
  signal: AbortSignal;
  /** Only these. A database stands for its tables too. */
  names?: Name[];
  checksums?: boolean;
  /** Hears of each name that needs a repair, however many there are. */
  onDrift?(drift: Drift): void;
  /** These hear of each table that is compared, and of each name that differs in the end. */
  onTable?(key: string): void;
  onFinding?(finding: Finding): void;
}

/** As `skep verify --json` prints it. */
export interface VerifyReport {
  name: string;
  /** Equal: nothing differs. Lagging: all that does is on its way. */
  outcome: "equal" | "lagging" | "differs";
  checksums: boolean;
  /** What keeps the whole policy from being current. */
  problems: string[];
  compared: Tally & { databases: number; tables: number };
  /** Of databases and tables, by their verdict. */
  counts: Record<Verdict, number>;
  /** Those that do not merely lag. */
  findings: Capped<Finding>;
  lagging: Capped<Finding>;
  skipped: Capped<{ name: string; reason: string }>;
  /** Tables in the policy's databases that are only on the target, and not its own. */
  foreign: Capped<{ name: string }>;
}

/** True if the stream is at work, once it has applied what the source has now or has had its time to. */
async function letStreamPass({ clock, policy, signal, source, state }: Sides, looks: Look[]): Promise<boolean> {
  const stored = policyState(state, policy.name);
  const isRunning = (await state.holderOf(leases.loadApplier(policy.name))) !== undefined;
  if (!isRunning || policy.schedule || (await stored.hold.get()) || (await stored.stop.get())) return false;
  const current = await source.currentEventId();
  const lagging = looks.filter(({ finding }) => finding.verdict === "lag").map(({ name }) => keyOf(name));
  for (const deadline = clock.elapsed() + STREAM_WAIT_MS; clock.elapsed() < deadline; ) {
    await clock.sleep(POLL_MS, signal);
    if (((await stored.loadCursor.get())?.eventId ?? 0n) < current) continue;
    const dirty = await stored.dirty.all();
    if (!lagging.some((key) => dirty.has(key))) return true;
  }
  return false;
}

/**
 * Looks again at what differed. Lag may have passed by then, and shown drift behind it. Drift counts only when two
 * looks find it, since a compaction or a resync can fall between the readings of one and leave no event.
 */
async function lookAgain(sides: Sides, judge: Judge, first: Look[], conclude: (look: Look) => void): Promise<void> {
  const drifted = new Set<string>();
  let looks = first;
  let isMoving = true;
  for (let round = 1; looks.length > 0; round++) {
    isMoving &&= round <= MAX_STREAM_WAITS && (await letStreamPass(sides, looks));
    const open: Look[] = [];
    for (const look of looks) {
      const { name, finding, verdicts } = look;
      const isConfirmed = verdicts.has("drift") && drifted.has(keyOf(name));
      if (verdicts.has("drift")) drifted.add(keyOf(name));
      const isInDoubt = verdicts.has("drift") || (verdicts.has("unknown") && finding.verdict === "unknown");
      if (isConfirmed) conclude(look);
      else if (round >= MAX_LOOKS) conclude(unconfirmed(look));
      else if (isInDoubt || (isMoving && verdicts.has("lag"))) open.push(look);
      else conclude(look);
    }
    looks = [];
    await walk({ ...sides, tally: emptyTally() }, judge, open, async (visit) => {
      const look = await lookAt(visit);
      if (look) looks.push(look);
    });
  }
}

async function problemsOf({ policy, source, state }: Sides): Promise<string[]> {
  const stored = policyState(state, policy.name);
  const [dump, stop] = await Promise.all([stored.dumpCursor.get(), stored.stop.get()]);
  if (stop) return [`The policy is stopped (${stop.code}). ${stop.problem} ${stop.remedy}`];
  const mismatch = await findOtherConfig(state, policy);
  if (mismatch) return [mismatch.message];
  if (!dump)
    return ["The policy has not run, or its state was lost, so lag cannot be told from drift. Run `skep sync`."];
  const isRewound = (await source.currentEventId()) < dump.eventId;
  return isRewound ? ["The source's log has gone back, as after a restore. Run `skep sync`."] : [];
}

/** Compares a policy's source and target, and tells lag from drift. It only reads, and needs no service to run. */
export async function verifyPolicy(needs: Needs, policy: Policy, options: VerifyOptions): Promise<VerifyReport> {
  const { signal, names, checksums = false } = options;
  const sides = await openSides(needs, policy, checksums, signal);
  const judge = new Judge(sides);
  const problems = await problemsOf(sides);
  const objects = { databases: 0, tables: 0 };
  const counts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, 0])) as VerifyReport["counts"];
  const lists: Pick<VerifyReport, "findings" | "lagging" | "skipped" | "foreign"> = {
    findings: capped(),
    lagging: capped(),
    skipped: capped(),
    foreign: capped(),
  };

  const conclude = ({ name, finding, needsRepair, suspects }: Look): void => {
    counts[finding.verdict]++;
    options.onFinding?.(finding);
    append(finding.verdict === "lag" ? lists.lagging : lists.findings, finding);
    if (needsRepair && problems.length === 0) options.onDrift?.({ name, suspects });
  };
  const waiting: Look[] = [];
  const wanted = names?.map((name) => ({ name, hasTables: !isTableName(name) }));
  await walk(sides, judge, wanted, async (visit) => {
    const name = keyOf(visit.name);
    if (visit.isForeign) append(lists.foreign, { name });
    else if (visit.skipped) append(lists.skipped, { name, reason: visit.skipped });
    else if (visit.kind === "database") objects.databases++;
    else {
      objects.tables++;
      options.onTable?.(name);
    }
    const look = await lookAt(visit);
    if (look && problems.length > 0) conclude(look);
    // With a judge of its own, since other tables are being judged against an earlier position.
    else if (look && waiting.push(look) >= MAX_WAITING)
      await lookAgain(sides, new Judge(sides), waiting.splice(0), conclude);
  });
  await lookAgain(sides, judge, waiting, conclude);

  sortByName(...Object.values(lists));
  const differs = problems.length > 0 || lists.findings.items.length > 0;
  const outcome = differs ? "differs" : counts.lag > 0 ? "lagging" : "equal";
  return {
    name: policy.name,
    outcome,
    checksums,
    problems,
    compared: { ...objects, ...sides.tally },
    counts,
    ...lists,
  };
}

/** For a report on one table, which must not pass if nothing was compared. */
export function checkCompared({ compared, skipped }: VerifyReport, name: Name): void {
  if (compared.tables + compared.databases > 0) return;
  const reason = skipped.items[0]?.reason;
  if (reason) throw new SkepError(`${keyOf(name)} is not replicated.`, reason);
  throw new SkepError(`The source has no table ${keyOf(name)}, and the target no replica of it.`, "Check the name.");
}

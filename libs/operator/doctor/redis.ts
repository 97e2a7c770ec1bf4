import type { Clock } from "../../clock/clock.ts";
import { UnavailableError } from "../../errors/errors.ts";
import type { RedisConnection } from "../../state/redis/connection.ts";
import { judgeClock } from "./clocks.ts";
import { type Finding, failure, notChecked, ok, warning } from "./finding.ts";

const NO_EVICTION = "Set maxmemory-policy to noeviction in redis.conf, or give Skep a Redis of its own.";
const APPEND_ONLY = "Set appendonly to yes, with CONFIG SET and in redis.conf.";

/** Hosted servers and ACLs withhold some commands. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof UnavailableError) throw error;
  return undefined;
}

function judgeEviction(facts: Map<string, string>): Finding {
  const policy = facts.get("maxmemory_policy");
  if (policy === undefined) return notChecked("Redis does not show its eviction policy.", NO_EVICTION);
  if (policy === "noeviction") return ok("Redis evicts no keys.");
  if (facts.get("maxmemory") === "0") return ok(`Redis has no memory limit, so ${policy} evicts no keys.`);
  if (policy.startsWith("volatile-")) {
    return warning(`When it is full, Redis evicts keys that expire (${policy}), and Skep's leases do.`, NO_EVICTION);
  }
  return failure(
    `When it is full, Redis evicts any key (${policy}). Skep could lose part of its state unawares.`,
    NO_EVICTION,
  );
}

function judgePersistence(facts: Map<string, string>): Finding {
  if (["aof_last_write_status", "rdb_last_bgsave_status"].some((key) => facts.get(key) === "err")) {
    return failure("Redis failed to write to its disk, and may refuse writes.", "See its log, and free its disk.");
  }
  if (facts.get("aof_enabled") === "1") return ok("Redis keeps an append-only file.");
  if (!facts.has("aof_enabled")) return notChecked("Redis does not show its persistence.", APPEND_ONLY);
  if (facts.get("save") === "") {
    return warning("Redis keeps nothing on disk. After its restart, Skep compares every table again.", APPEND_ONLY);
  }
  return warning(
    "Redis has no append-only file, so a crash takes Skep's state back to a snapshot at best.",
    APPEND_ONLY,
  );
}

/** `facts` are the fields of INFO, and the setting `save`. */
export function judgeRedis(facts: Map<string, string>): Finding[] {
  const findings = [judgeEviction(facts), judgePersistence(facts)];
  if (facts.get("role") === "slave") findings.push(failure("Redis is a replica.", "Point redis.url at the primary."));
  if (facts.get("cluster_enabled") === "1") {
    findings.push(failure("Redis runs as a cluster.", "Point redis.url at one that does not."));
  }
  return findings;
}

export async function checkRedis({ call }: RedisConnection, clock: Clock): Promise<Finding[]> {
  const text = (await call((redis) => redis.info()).catch(unlessRefused)) ?? "";
  const facts = new Map([...text.matchAll(/^(\w+):(.*)$/gm)].map(([, key = "", value = ""]) => [key, value]));
  const save = await call((redis) => redis.config("GET", "save")).catch(unlessRefused);
  if (Array.isArray(save) && save.length === 2) facts.set("save", String(save[1]));
  const microseconds = facts.get("server_time_usec");
  const time = microseconds === undefined ? [] : [judgeClock("Redis", Number(microseconds) / 1000 - clock.now())];
  return [...judgeRedis(facts), ...time];
}

import type { MetastoreReader } from "../../metastore/metastore.ts";
import type { PolicyStatus } from "../control/status.ts";
import { isOn, KEYS, parseHiveTime } from "../doctor/settings.ts";
import type { Expiry } from "./summary.ts";

/** How long the source keeps its log. Hive goes by another key, with another unit, while change management is on. */
export async function readRetentionSeconds(source: MetastoreReader): Promise<number | null> {
  const milliseconds = isOn(await source.setting(KEYS.changeManagement))
    ? parseHiveTime(await source.setting(KEYS.replicationRetention), "d")
    : parseHiveTime(await source.setting(KEYS.retention), "s");
  return milliseconds === undefined ? null : milliseconds / 1000;
}

export async function readExpiry(
  source: MetastoreReader,
  { source: current, tailed }: PolicyStatus["watermarks"],
  retentionSeconds: number | null,
  now: number,
): Promise<Expiry | null> {
  if (current === null || tailed === null || retentionSeconds === null) return null;
  if (current <= tailed) return { retentionSeconds, secondsLeft: retentionSeconds };
  const [first] = await source.notifications(tailed, 1);
  if (first?.eventId !== tailed + 1n) return { retentionSeconds, secondsLeft: 0 };
  const age = Math.max(0, Math.floor(now / 1000 - first.eventTime));
  return { retentionSeconds, secondsLeft: Math.max(0, retentionSeconds - age) };
}

// Which Hives Skep replicates between. docs/versions.md has the table.
import { UsageError } from "../errors/errors.ts";
import type { Generation, MetastoreReader } from "./metastore.ts";

export function newerIntoOlder(source: Generation, target: Generation): UsageError {
  return new UsageError(
    `The source is Hive ${source} and the target is Hive ${target}, which cannot read all that a newer one writes.`,
    `Use a target of Hive ${source} or newer.`,
  );
}

export async function checkTargetVersion(target: MetastoreReader): Promise<void> {
  if ((await target.generation()) > 2) return;
  throw new UsageError(
    "The target (target.metastore) is Hive 2, which Skep can only read from.",
    "Use a target of Hive 3.1 or 4.",
  );
}

export async function checkVersions(source: MetastoreReader, target: MetastoreReader): Promise<void> {
  await checkTargetVersion(target);
  const [from, to] = [await source.generation(), await target.generation()];
  if (from > to) throw newerIntoOlder(from, to);
}

import type { Side } from "../../../libs/sandbox/info.ts";
import { deploy, hive } from "../../support/end-to-end.ts";

export const ON_READ = "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'";

export const createTable = (table: string, properties = ON_READ) =>
  `create table ${table} (id bigint, name string, part string) using iceberg partitioned by (part) tblproperties (${properties})`;

/** Ten rows, half of them in a partition whose directory's name must never be decoded. */
export const insertFrom = (table: string, from: number) =>
  `insert into ${table} select id, concat('n', id), if(id % 2 = 0, 'a', 'b c/é%') from range(${from}, ${from + 10}, 1, 1)`;

/** A deployment whose database lies in `home` on the source, which `hideSource` puts out of reach. */
export async function deployForIceberg(
  roots: Partial<Record<Side, (directory: string) => string>> = {},
  policy: object = {},
) {
  const { skep } = await deploy();
  const database = `${skep.prefix}_lake`;
  const home = `${roots.source?.(skep.directory) ?? hive.info.roots.source}/lake/${skep.prefix}`;
  const base = `${roots.target?.(skep.directory) ?? hive.info.roots.target}/replica/${skep.prefix}`;
  skep.configure({ sweepEvery: "1h", externalBaseDir: base, ...policy });
  await hive.spark("source", `create namespace ${database} location '${home}/tables'`);
  return {
    skep,
    database,
    home,
    base,
    spark: (...statements: string[]) => hive.spark("source", `use ${database}`, ...statements),
    hideSource: () => hive.storage.rename(home, `${home}-hidden`),
  };
}

export async function rowsOf(side: Side, table: string): Promise<string[]> {
  return (await hive.spark(side, `select to_json(struct(*)) from ${table}`)).sort();
}

/** The rows at each snapshot, branch and tag, in one query. */
export async function versionsOf(side: Side, table: string): Promise<string[]> {
  const versions = await hive.spark(
    side,
    `select cast(snapshot_id as string) from ${table}.snapshots union all select concat("'", name, "'") from ${table}.refs`,
  );
  const selects = versions.map(
    (version) => `select "${version}", to_json(struct(*)) from ${table} version as of ${version}`,
  );
  return (
    await hive.spark(side, [`select "now", to_json(struct(*)) from ${table}`, ...selects].join(" union all "))
  ).sort();
}

/** Those of the manifests and live files that the replica records with another length than they have. */
export async function wrongLengthsIn(table: string): Promise<string[]> {
  const recorded = await hive.spark(
    "target",
    `select path, length from ${table}.all_manifests union select file_path, file_size_in_bytes from ${table}.all_files`,
  );
  const real = await Promise.all(recorded.map((row) => hive.storage.status(row.split("\t")[0] ?? "")));
  return recorded.filter((row, index) => !row.endsWith(`\t${real[index]?.length}`));
}

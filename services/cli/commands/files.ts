import type { Command } from "commander";
import {
  type DirectoryReport,
  type FileReport,
  type ManifestOptions,
  readManifest,
} from "../../../libs/control/manifest.ts";
import { bytesOf } from "../../../libs/model/manifest.ts";
import { keyOf } from "../../../libs/model/names.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import { inScope, targetDatabaseOf } from "../../../libs/model/scope.ts";
import { formatAmount } from "../../../libs/support/amounts.ts";
import { SkepError } from "../../../libs/support/errors/errors.ts";
import { onePolicy, parseTableName, policiesCovering } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { print, printJson } from "../output.ts";

interface Options extends ManifestOptions {
  target?: boolean;
  json?: boolean;
}

function describeFile({ path, length, modifiedAt, compression, checksum, blocks }: FileReport): string[] {
  return [
    `  ${String(length).padStart(13)}  ${modifiedAt}  ${(compression ?? "-").padEnd(7)}  ${path}`,
    ...(checksum ? [`    checksum  ${checksum.algorithm} ${checksum.value}`] : []),
    ...(blocks ?? []).map((block) => `    block     ${block.offset}+${block.length} on ${block.disks.join(", ")}`),
  ];
}

function describe({ partition, location, files, problem }: DirectoryReport): string {
  const heading = partition === null ? location : `${partition}  ${location}`;
  return [heading, ...(problem ? [`  ${problem}`] : []), ...files.flatMap(describeFile)].join("\n");
}

async function showFiles(connections: Connections, table: TableName, options: Options): Promise<void> {
  const side = options.target ? "target" : "source";
  const policies = await connections.policies();
  const policy = options.target && onePolicy(policiesCovering(policies, table));
  const sides = connections.for(policy || policies.find((one) => inScope(one, table)) || {});
  const name = policy ? { ...table, database: targetDatabaseOf(policy, table.database) } : table;
  const needs = { ...connections.basics, metastore: await sides.metastore(side), storage: await connections.storage() };
  const directories: DirectoryReport[] = [];
  let [files, bytes, problems] = [0, 0, 0];
  for await (const directory of readManifest(needs, name, options)) {
    files += directory.files.length;
    bytes += bytesOf(directory.files);
    if (directory.problem !== null) problems++;
    if (options.json) directories.push(directory);
    else print(describe(directory));
  }
  if (options.json) printJson({ table: keyOf(name), side, files, bytes, directories });
  else print(formatAmount({ files, bytes }));
  if (problems > 0)
    throw new SkepError(`${problems} of its directories could not be listed.`, "Each is shown with the reason.");
}

export function registerFiles(program: Command): void {
  program
    .command("files")
    .description("Show a table's manifest: each file's length, modification time and compression")
    .argument("<database.table>", "by its name on the source", parseTableName)
    .option("--partition <name>", "only this one, such as day=2024-01-31")
    .option("--checksums", "with each file's checksum, where the storage keeps one")
    .option("--blocks", "with each file's blocks and their disks, where the storage has them")
    .option("--target", "of the replica")
    .option("--json", "print the result as JSON")
    .action(connected(showFiles, { readOnly: true }));
}

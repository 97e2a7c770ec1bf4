// Finds out whether a Delta table's newest version names files by absolute paths, which a copy of its log would still name.

import { buffer } from "node:stream/consumers";
import type { AsyncBuffer, SchemaElement, SchemaTree } from "hyparquet";
import { DELTA_LOG, newestStateIn } from "../../model/commit-logs/delta-log.ts";
import type { FileEntry } from "../../model/manifest.ts";
import type { Storage } from "../../storage/storage.ts";
import { joinUri } from "../../support/uri.ts";
import { readLines } from "./lines.ts";

const SIDECARS = `${DELTA_LOG}/_sidecars/`;
const MOST_ANSWERS = 50_000;
const ABSOLUTE_PATH = /^(?:[a-z][a-z0-9+.-]*:)?\//i;
const ABSOLUTE_DELETION_VECTOR = "p";
/** A checkpoint's other columns, such as the statistics, are most of its size. */
const COLUMNS = ["add.path", "add.deletionVector.storageType", "sidecar.path"];

interface Action {
  add?: { path?: string; deletionVector?: { storageType?: string } | null } | null;
  sidecar?: { path?: string } | null;
}

function pruned({ element, children, path }: SchemaTree): SchemaElement[] {
  if (children.length === 0) return COLUMNS.includes(path.join(".")) ? [element] : [];
  const kept = children.map(pruned).filter((elements) => elements.length > 0);
  return kept.length > 0 ? [{ ...element, num_children: kept.length }, ...kept.flat()] : [];
}

async function* readCheckpoint(storage: Storage, uri: string): AsyncIterable<Action> {
  // Loaded on first use, since they would slow the start of every command.
  const { parquetMetadataAsync, parquetReadObjects, parquetSchema } = await import("hyparquet");
  const { compressors } = await import("hyparquet-compressors");
  const byteLength = (await storage.status(uri))?.length ?? 0;
  const file: AsyncBuffer = {
    byteLength,
    slice: async (offset, end = byteLength) =>
      new Uint8Array(await buffer(storage.read(uri, undefined, { offset, length: end - offset }))).buffer,
  };
  const whole = await parquetMetadataAsync(file);
  const schema = pruned(parquetSchema(whole));
  for (const group of schema.length > 0 ? whole.row_groups : []) {
    const columns = group.columns.filter(({ meta_data }) =>
      COLUMNS.includes(meta_data?.path_in_schema.join(".") ?? ""),
    );
    const metadata = { ...whole, schema, num_rows: group.num_rows, row_groups: [{ ...group, columns }] };
    yield* (await parquetReadObjects({ file, metadata, compressors })) as Action[];
  }
}

async function fileNamesAbsolutePaths(storage: Storage, location: string, path: string): Promise<boolean> {
  const sidecars = new Set<string>();
  const read = path.endsWith(".json") ? readLines<Action> : readCheckpoint;
  for await (const { add, sidecar } of read(storage, joinUri(location, path))) {
    if (ABSOLUTE_PATH.test(add?.path ?? "") || add?.deletionVector?.storageType === ABSOLUTE_DELETION_VECTOR)
      return true;
    if (sidecar?.path?.includes("/")) return true;
    if (sidecar?.path && !path.startsWith(SIDECARS)) sidecars.add(SIDECARS + decodeURIComponent(sidecar.path));
  }
  for (const sidecar of sidecars) if (await fileNamesAbsolutePaths(storage, location, sidecar)) return true;
  return false;
}

/** A log's files never change, so each is read once. The oldest answer comes first. */
const answers = new WeakMap<Storage, Map<string, boolean>>();

export async function namesAbsolutePaths(storage: Storage, location: string, log: FileEntry[]): Promise<boolean> {
  const known = answers.get(storage) ?? new Map<string, boolean>();
  answers.set(storage, known);
  for (const { path, length, modifiedAt, version } of newestStateIn(log)) {
    const key = [location, path, length, modifiedAt, version].join("\0");
    const answer = known.get(key) ?? (await fileNamesAbsolutePaths(storage, location, path));
    known.set(key, answer);
    if (known.size > MOST_ANSWERS) known.delete(known.keys().next().value ?? "");
    if (answer) return true;
  }
  return false;
}

// Finds out whether a Delta table's newest version names files by absolute paths, which a copy of its log would still name.

import { buffer } from "node:stream/consumers";
import type { AsyncBuffer, SchemaElement, SchemaTree } from "hyparquet";
import { parquetMetadataAsync, parquetReadObjects, parquetSchema } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { DELTA_LOG, newestStateIn } from "../../model/delta-log.ts";
import { listLocation } from "../../storage/manifests.ts";
import type { Storage } from "../../storage/storage.ts";
import { joinUri } from "../../support/uri.ts";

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

/** Not with `readline`, which in newer Nodes also ends a line at characters that JSON allows in a string. */
async function* readLines(storage: Storage, uri: string): AsyncIterable<Action> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of storage.read(uri)) {
    const lines = (unfinished + decoder.decode(chunk, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
  if (unfinished.trim()) yield JSON.parse(unfinished);
}

export async function namesAbsolutePaths(storage: Storage, location: string): Promise<boolean> {
  const log = joinUri(location, DELTA_LOG);
  const names = new Set(newestStateIn(await listLocation(storage, log)));
  for (const name of names) {
    for await (const { add, sidecar } of (name.endsWith(".json") ? readLines : readCheckpoint)(
      storage,
      joinUri(log, name),
    )) {
      if (ABSOLUTE_PATH.test(add?.path ?? "") || add?.deletionVector?.storageType === ABSOLUTE_DELETION_VECTOR)
        return true;
      if (!sidecar?.path) continue;
      if (sidecar.path.includes("/")) return true;
      names.add(`_sidecars/${decodeURIComponent(sidecar.path)}`);
    }
  }
  return false;
}

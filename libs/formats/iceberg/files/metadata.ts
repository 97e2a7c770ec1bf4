// The JSON file that the metastore points at, of a table or a view.

import { gunzipSync, gzipSync } from "node:zlib";
import { mapSql, renameBy } from "../../../model/sql/map-sql.ts";
import { check, decoding, MOST_BYTES } from "./bytes.ts";
import { encodeFields, type Fields, fieldsIn, listIn, parseFields, textIn } from "./json.ts";
import type { PathMap } from "./manifests.ts";

const NEWEST_VERSION = 3;
export const PATH_PROPERTIES = [
  "write.data.path",
  "write.metadata.path",
  "write.object-storage.path",
  "write.folder-storage.path",
];
const KEY_PROPERTY = "encryption.key-id";

export interface Snapshot {
  id: string;
  parentId: string | undefined;
  /** Early writers of version 1 named the manifests here instead. */
  list: string | undefined;
  manifests: string[];
  summary: Fields;
}

function snapshotOf(fields: Fields): Snapshot {
  const list = fields["manifest-list"] === undefined ? undefined : textIn(fields, "manifest-list");
  const manifests = list === undefined ? fields.manifests : [];
  check(
    Array.isArray(manifests) && manifests.every((one) => typeof one === "string"),
    "has a snapshot without manifests",
  );
  const [id, parentId] = [`${fields["snapshot-id"]}`, fields["parent-snapshot-id"]?.toString()];
  return { id, parentId, list, manifests, summary: fieldsIn(fields, "summary") };
}

/** Throws Unmappable. A view that was made in its own catalog does not name that. */
export function mapViewSql(sql: string, renames: Map<string, string>, dialect = "spark", catalog?: string): string {
  if (renames.size === 0) return sql;
  const known = /^(trino|presto)$/i.test(dialect) ? "trino" : "spark";
  return mapSql({ sql, dialect: known, catalog, hasOtherCatalogNames: true }, renameBy(renames), true);
}

export interface MetadataChanges {
  mapPath: PathMap;
  /** For manifest lists and manifests, whose copies have other names. */
  mapRewritten: PathMap;
  /** Of databases, for a view. */
  renames: Map<string, string>;
}

/** It throws Malformed, also for what Skep refuses. */
export class Metadata {
  readonly snapshots: Snapshot[];
  readonly current: Snapshot | undefined;
  /** The files of its statistics. */
  readonly statistics: string[];
  /** The metadata files before this one. */
  readonly earlierFiles: string[];
  private readonly isPacked: boolean;
  private readonly fields: Fields;

  constructor(bytes: Buffer) {
    this.isPacked = bytes[0] === 0x1f && bytes[1] === 0x8b;
    const json = this.isPacked
      ? decoding("gzip data", () => gunzipSync(bytes, { maxOutputLength: MOST_BYTES }))
      : bytes;
    const fields = parseFields(json);
    const [version, properties] = [Number(fields["format-version"]), fieldsIn(fields, "properties")];
    check(
      version <= NEWEST_VERSION,
      `is of Iceberg's format version ${version}, and Skep knows those up to ${NEWEST_VERSION}`,
    );
    check(!(KEY_PROPERTY in properties), "is of an encrypted table, which Skep does not replicate");
    this.fields = fields;
    this.snapshots = listIn(fields, "snapshots").map(snapshotOf);
    this.current = this.snapshots.find(({ id }) => id === `${fields["current-snapshot-id"]}`);
    this.statistics = this.statisticsFields().map((one) => textIn(one, "statistics-path"));
    this.earlierFiles = listIn(fields, "metadata-log").map((one) => textIn(one, "metadata-file"));
  }

  /** Once only. The earlier metadata files that it lists are not copied, and time travel does not need them. */
  async rewrite({ mapPath, mapRewritten, renames }: MetadataChanges): Promise<Buffer> {
    const { fields } = this;
    const map = async (holder: Fields, key: string, how = mapPath): Promise<void> => {
      if (holder[key] !== undefined) holder[key] = await how(textIn(holder, key));
    };
    await map(fields, "location");
    for (const key of PATH_PROPERTIES) await map(fieldsIn(fields, "properties"), key);
    for (const one of this.statisticsFields()) await map(one, "statistics-path");
    for (const snapshot of listIn(fields, "snapshots")) {
      const { list, manifests } = snapshotOf(snapshot);
      await map(snapshot, "manifest-list", mapRewritten);
      if (list === undefined) snapshot.manifests = await Promise.all(manifests.map(mapRewritten));
    }
    if ("metadata-log" in fields) fields["metadata-log"] = [];
    this.renameInView(renames);
    return this.isPacked ? gzipSync(encodeFields(fields)) : encodeFields(fields);
  }

  private renameInView(renames: Map<string, string>): void {
    for (const version of listIn(this.fields, "versions")) {
      const [database, ...deeper] = [version["default-namespace"]].flat();
      const renamed = renames.get(`${database}`.toLowerCase());
      if (renamed !== undefined && deeper.length === 0) version["default-namespace"] = [renamed];
      // Only the current version is ever run.
      if (`${version["version-id"]}` !== `${this.fields["current-version-id"]}`) continue;
      for (const one of listIn(version, "representations").filter(({ type }) => type === "sql"))
        one.sql = mapViewSql(
          textIn(one, "sql"),
          renames,
          textIn(one, "dialect"),
          version["default-catalog"]?.toString(),
        );
    }
  }

  private statisticsFields(): Fields[] {
    return ["statistics", "partition-statistics"].flatMap((key) => listIn(this.fields, key));
  }
}

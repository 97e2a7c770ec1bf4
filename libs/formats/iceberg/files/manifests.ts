// The records of manifest lists and manifests.

import type { AvroRecord } from "./avro-records.ts";
import { check } from "./bytes.ts";

/** Gives what a path, as a file has it, is to be in the rewritten file. */
export type PathMap = (path: string) => Promise<string>;

/** Of the column `file_path` in position deletes. */
export const PATH_FIELD_ID = 2147483546;
const STATUSES = ["existing", "added", "deleted"] as const;
const POSITION_DELETES = 1;
const ENCRYPTED = "names an encrypted file, and Skep does not replicate encrypted Iceberg tables";

export function manifestIn(record: AvroRecord): { path: string; length: number } {
  const [path, length] = [record.text("manifest_path"), record.number("manifest_length")];
  check(path !== undefined && length !== undefined, "is not a manifest list");
  check(!record.bytes("key_metadata")?.length, ENCRYPTED);
  return { path, length };
}

/** One file in a manifest. */
export class ManifestEntry {
  /** A deleted one may be gone, and no reader of the snapshot opens it. */
  readonly status: (typeof STATUSES)[number];
  readonly path: string;
  readonly length: number;
  /** A plain file names no other: it has rows, or equality deletes. */
  readonly kind: "plain" | "positions" | "vectors";
  private readonly file: AvroRecord;

  constructor(private readonly record: AvroRecord) {
    const [status, file] = [STATUSES[record.number("status") ?? -1], record.record("data_file")];
    const [path, length] = [file?.text("file_path"), file?.number("file_size_in_bytes")];
    check(
      status !== undefined && file !== undefined && path !== undefined && length !== undefined,
      "is not a manifest",
    );
    check(!file.bytes("key_metadata")?.length, ENCRYPTED);
    const isPuffin = file.text("file_format")?.toUpperCase() === "PUFFIN";
    this.kind = file.number("content") !== POSITION_DELETES ? "plain" : isPuffin ? "vectors" : "positions";
    [this.status, this.path, this.length, this.file] = [status, path, length, file];
  }

  /** Changes the record. A path that is left as it was would bring deleted rows back, with no error. */
  async moveTo(path: string, length: number, mapPath: PathMap): Promise<void> {
    const { file, kind } = this;
    file.set("file_path", path);
    if (kind !== "plain") {
      const referenced = file.text("referenced_data_file");
      if (referenced !== undefined) file.set("referenced_data_file", await mapPath(referenced));
      file.set("file_size_in_bytes", length);
      await this.mapBounds(mapPath);
    }
    if (kind === "positions") {
      file.set("file_format", "PARQUET");
      for (const field of ["split_offsets", "column_sizes"]) file.set(field, null);
    }
    this.record.set("data_file", file);
  }

  /** Equal bounds name the one data file that it applies to. Others may be cut short, and are only a hint, so they go. */
  private async mapBounds(mapPath: PathMap): Promise<void> {
    const sides = ["lower_bounds", "upper_bounds"].map((field) => {
      const bounds = this.file.records(field);
      return { field, bounds, own: bounds?.find((one) => one.number("key") === PATH_FIELD_ID) };
    });
    const [lower, upper] = sides.map(({ own }) => own?.text("value"));
    const only = lower !== undefined && lower === upper ? await mapPath(lower) : undefined;
    for (const { field, bounds, own } of sides) {
      if (!bounds || !own) continue;
      if (only !== undefined) own.set("value", only);
      this.file.set(field, only === undefined ? bounds.filter((one) => one !== own) : bounds);
    }
  }
}

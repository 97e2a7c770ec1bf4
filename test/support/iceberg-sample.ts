// A table that Spark 4.1 wrote with Iceberg 1.12, in file:/tmp/lake/orders. It has ids from 0 to 3,099 in two data files,
// and then deletes in Parquet, ORC, Avro and a deletion vector, a commit each.
import { readdirSync, readFileSync } from "node:fs";
import type { Table, TableName } from "../../libs/model/objects.ts";
import { externalTable } from "./catalog.ts";

const DIRECTORY = new URL("../fixtures/iceberg/orders/", import.meta.url);
export const SAMPLE_LOCATION = "file:/tmp/lake/orders";

/** By path below its location. */
export const SAMPLE_FILES = new Map(
  ["data", "metadata"].flatMap((directory) =>
    readdirSync(new URL(directory, DIRECTORY))
      .sort()
      .map((name) => [`${directory}/${name}`, readFileSync(new URL(`${directory}/${name}`, DIRECTORY))] as const),
  ),
);

export const samplesLike = (pattern: RegExp): Buffer[] =>
  [...SAMPLE_FILES].flatMap(([path, bytes]) => (pattern.test(path) ? [bytes] : []));

/** The metastore's table after each commit. */
export function sampleVersions(name: TableName): Table[] {
  return [...SAMPLE_FILES.keys()]
    .filter((path) => path.endsWith(".json"))
    .map((path) => {
      const parameters = { table_type: "ICEBERG", metadata_location: `${SAMPLE_LOCATION}/${path}` };
      return externalTable(name, { location: SAMPLE_LOCATION, parameters });
    });
}

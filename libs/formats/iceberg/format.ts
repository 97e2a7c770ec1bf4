import { qualified } from "../../model/locations.ts";
import type { Table } from "../../model/objects.ts";
import { asHiveLocation } from "../../support/uri.ts";
import { renamesOf } from "../renames.ts";
import type { Pointer, TableFormat } from "../table-format.ts";
import { mapViewSql, PATH_PROPERTIES } from "./files/metadata.ts";
import { Names, POINTER } from "./names.ts";

const PREVIOUS_POINTER = "previous_metadata_location";

function addressesByKey({ parameters, sd }: Table): [key: string, address: string][] {
  return [POINTER, ...PATH_PROPERTIES].flatMap((key): [string, string][] => {
    const value = parameters?.get(key);
    return value ? [[key, qualified(value, sd?.location ?? "")]] : [];
  });
}

export const pointer: Pointer = {
  keys: [POINTER, PREVIOUS_POINTER, ...PATH_PROPERTIES],
  addressesIn: (table) => addressesByKey(table).map(([, address]) => address),
  moved(table, base, placeOf) {
    const parameters = new Map(table.parameters);
    parameters.delete(PREVIOUS_POINTER);
    for (const [key, address] of addressesByKey(table)) {
      const place = asHiveLocation(placeOf(address));
      parameters.set(key, key === POINTER ? new Names(base, table).rewritten(place) : place);
    }
    return { ...table, parameters };
  },
};

/** Tables and views. A commit is one alter, which points the definition at a new metadata file. */
export const iceberg: TableFormat = {
  name: "iceberg",
  hasData: true,
  isMirrored: false,
  hasWriteIds: false,
  pointer,
  mapDefinition(policies, table) {
    const map = (sql: string | undefined): string | undefined => sql && mapViewSql(sql, renamesOf(policies));
    return { ...table, viewOriginalText: map(table.viewOriginalText), viewExpandedText: map(table.viewExpandedText) };
  },
};

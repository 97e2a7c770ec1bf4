import type { WriteIds } from "../metastore.ts";
import type { TableName } from "../objects.ts";
import { NO_SUCH_OBJECT, UNKNOWN_DATABASE } from "./calls.ts";
import { isException } from "./failures.ts";

export function fullName(name: TableName): string {
  return `${name.database}.${name.table}`;
}

export function nameFields(name: TableName): { dbName: string; tableName: string } {
  return { dbName: name.database, tableName: name.table };
}

export function about(name: TableName): { subject: string } {
  return { subject: fullName(name) };
}

export async function unlessMissing<Result>(call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isException(error, NO_SUCH_OBJECT, UNKNOWN_DATABASE)) return undefined;
    throw error;
  }
}

/** `abortedBits` is a Java BitSet over the positions in `invalid`: low bit first, without trailing zero bytes. */
export function splitInvalid(ids: { highest: bigint; invalid: bigint[]; abortedBits: Buffer }): WriteIds {
  const isAborted = (index: number): boolean => (((ids.abortedBits[index >> 3] ?? 0) >> (index & 7)) & 1) === 1;
  return {
    highest: ids.highest,
    open: ids.invalid.filter((_, index) => !isAborted(index)),
    aborted: ids.invalid.filter((_, index) => isAborted(index)),
  };
}

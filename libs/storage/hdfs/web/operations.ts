// The requests and answers that the parts of the WebHDFS storage share.
import * as z from "zod";
import { pathOf } from "../../requests.ts";

export interface Operation {
  /** Completes "Cannot ...". */
  action: string;
  method: "GET" | "PUT" | "POST" | "DELETE";
  path: string;
  query: Record<string, string>;
  signal?: AbortSignal;
}

export type Ask = <Result>(operation: Operation, shape: z.ZodType<Result>) => Promise<Result>;

export const FILE_STATUS = z.object({
  pathSuffix: z.string(),
  type: z.enum(["FILE", "DIRECTORY", "SYMLINK"]),
  length: z.int().nonnegative(),
  modificationTime: z.int(),
  blockSize: z.int().optional(),
  fileId: z.number().optional(),
  owner: z.string().optional(),
  group: z.string().optional(),
  permission: z
    .string()
    .regex(/^[0-7]+$/)
    .optional(),
  aclBit: z.boolean().optional(),
  encBit: z.boolean().optional(),
  ecPolicy: z.string().optional(),
  snapshotEnabled: z.boolean().optional(),
});

export const STATUS_ANSWER = z.object({ FileStatus: FILE_STATUS });
export const BOOLEAN_ANSWER = z.object({ boolean: z.boolean() });
export const EMPTY_ANSWER = z.undefined();

export function get(action: string, uri: string, query: Operation["query"]): Operation {
  return { action, method: "GET", path: pathOf(uri), query };
}

export function put(action: string, uri: string, query: Operation["query"]): Operation {
  return { action, method: "PUT", path: pathOf(uri), query };
}

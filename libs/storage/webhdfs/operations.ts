// The requests and answers that the parts of the WebHDFS storage share.
import { z } from "zod";
import { pathOf } from "../requests.ts";
import { type Status, StorageError } from "../storage.ts";
import type { Operation } from "./client.ts";

export const FILE_STATUS = z.object({
  pathSuffix: z.string(),
  type: z.enum(["FILE", "DIRECTORY", "SYMLINK"]),
  length: z.int().nonnegative(),
  modificationTime: z.int(),
  blockSize: z.int().optional(),
});
export type HdfsStatus = z.infer<typeof FILE_STATUS>;

export const STATUS_ANSWER = z.object({ FileStatus: FILE_STATUS });
export const BOOLEAN_ANSWER = z.object({ boolean: z.boolean() });
export const EMPTY_ANSWER = z.undefined();

const KINDS = { FILE: "file", DIRECTORY: "directory", SYMLINK: "link" } as const;

export function get(action: string, uri: string, query: Operation["query"]): Operation {
  return { action, method: "GET", path: pathOf(uri), query };
}

export function put(action: string, uri: string, query: Operation["query"]): Operation {
  return { action, method: "PUT", path: pathOf(uri), query };
}

export function statusOf({ type, length, modificationTime, blockSize }: HdfsStatus): Status {
  return { kind: KINDS[type], length, modifiedAt: modificationTime, ...(blockSize ? { blockSize } : {}) };
}

export function undone(action: string, reason: string): StorageError {
  return new StorageError("invalid", `Cannot ${action}: ${reason}.`, "Look for the cause in the NameNode's log.");
}

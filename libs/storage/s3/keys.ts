// How files and directories are spelt as keys, and what an object's fields mean for a file.
import { createHash } from "node:crypto";
import type { Status } from "../storage.ts";

/** Ends the key of an object that stands for a directory, as EMR and Hadoop's old s3n write it. */
export const FOLDER_SUFFIX = "_$folder$";
const GIVEN_TIME = "skep-modified-at";

export const DIRECTORY: Status = { kind: "directory", length: 0, modifiedAt: 0 };

export interface StoredObject {
  key: string;
  length: number;
  /** With its quotes. */
  etag: string;
  uploadedAt: number;
}

export function prefixOf(key: string): string {
  return key === "" ? "" : `${key}/`;
}

export function isMarker(key: string): boolean {
  return key.endsWith("/") || key.endsWith(FOLDER_SUFFIX);
}

/**
 * HEAD gives whole seconds, where some servers list milliseconds. So those are replaced by a hash of the ETag, which is
 * the same in both, and tells apart two versions from one second in 999 cases of 1,000.
 */
export function statusOf({ length, etag, uploadedAt }: StoredObject): Status {
  const hash = createHash("md5").update(etag.replaceAll('"', "")).digest().readUInt32BE();
  return { kind: "file", length, modifiedAt: Math.floor(uploadedAt / 1000) * 1000 + (hash % 1000) };
}

export function metadataFor(modifiedAt: number | undefined): Record<string, string> {
  return modifiedAt === undefined ? {} : { [GIVEN_TIME]: String(modifiedAt) };
}

export function givenTimeIn(metadata: Record<string, string>): number | undefined {
  const text = metadata[GIVEN_TIME] ?? "";
  return /^\d{1,16}$/.test(text) ? Number(text) : undefined;
}

/** A key from an answer. Listings are asked for URL encoding, since XML cannot hold every key, but may ignore that. */
export function decodeKey(key: string | undefined, encoding: string | undefined): string {
  return encoding === "url" ? decodeURIComponent((key ?? "").replaceAll("+", " ")) : (key ?? "");
}

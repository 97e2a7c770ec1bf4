// The requests that find out what is in a bucket.
import type { HeadObjectOutput } from "@aws-sdk/client-s3";
import type { Place, Purpose } from "./bucket.ts";
import { hasCode, unavailable } from "./faults.ts";
import { decodeKey, FOLDER_SUFFIX, isMarker, prefixOf, type StoredObject } from "./keys.ts";

export interface Head extends StoredObject {
  metadata: Record<string, string>;
  encryption: string | undefined;
}

export interface Page {
  objects: StoredObject[];
  /** Each ends with a slash. */
  prefixes: string[];
}

/** Of one part, `length` is that part's. */
export async function head({ bucket, key }: Place, purpose: Purpose, part?: number): Promise<Head | undefined> {
  if (key === "") return undefined;
  let answer: HeadObjectOutput;
  try {
    answer = await bucket.ask(purpose, (client, options) =>
      client.headObject({ Bucket: bucket.name, Key: key, PartNumber: part }, options),
    );
  } catch (error) {
    if (hasCode(error, "404") || hasCode(error, "NoSuchKey")) return undefined;
    throw error;
  }
  const { ContentLength: length, ETag: etag, LastModified: time, Metadata: metadata = {} } = answer;
  if (length === undefined || etag === undefined || time === undefined) {
    throw unavailable(bucket.call(purpose.action), "answered without an object's length, ETag and time");
  }
  const encryption = answer.SSECustomerAlgorithm ? "customer" : answer.ServerSideEncryption;
  return { key, length, etag, uploadedAt: time.getTime(), metadata, encryption };
}

export async function findFile(place: Place, purpose: Purpose): Promise<Head | undefined> {
  return isMarker(place.key) ? undefined : head(place, purpose);
}

export async function findFolderMarker({ bucket, key }: Place, purpose: Purpose): Promise<Head | undefined> {
  return key === "" ? undefined : head({ bucket, key: key + FOLDER_SUFFIX }, purpose);
}

/** The objects below a key, its own `key/` among them. */
export async function* pagesBelow(
  { bucket, key }: Place,
  purpose: Purpose,
  depth: "children" | "all",
  pageSize = bucket.limits.pageSize,
): AsyncIterable<Page> {
  const listing = { Bucket: bucket.name, Prefix: prefixOf(key), Delimiter: depth === "all" ? undefined : "/" };
  for (let token: string | undefined; ; ) {
    const page = await bucket.ask(purpose, (client, options) =>
      client.listObjectsV2({ ...listing, MaxKeys: pageSize, EncodingType: "url", ContinuationToken: token }, options),
    );
    const next = page.NextContinuationToken;
    // The SDK reads any empty answer of status 200 as a listing of nothing.
    if (page.IsTruncated === undefined || (page.IsTruncated && (!next || next === token))) {
      throw unavailable(bucket.call(purpose.action), "sent a listing that neither ends nor leads to a next page");
    }
    yield {
      objects: (page.Contents ?? []).map(({ Key, Size = 0, ETag = "", LastModified }) => ({
        key: decodeKey(Key, page.EncodingType),
        length: Size,
        etag: ETag,
        uploadedAt: LastModified?.getTime() ?? 0,
      })),
      prefixes: (page.CommonPrefixes ?? []).map(({ Prefix }) => decodeKey(Prefix, page.EncodingType)),
    };
    if (!page.IsTruncated) return;
    token = next;
  }
}

export async function hasObjectsBelow(place: Place, purpose: Purpose): Promise<boolean> {
  // A page may be empty and still not be the last.
  for await (const { objects, prefixes } of pagesBelow(place, purpose, "children", 1)) {
    if (objects.length + prefixes.length > 0) return true;
  }
  return false;
}

export async function isDirectory(place: Place, purpose: Purpose): Promise<boolean> {
  if ((await hasObjectsBelow(place, purpose)) || place.key === "") return true;
  return (await findFolderMarker(place, purpose)) !== undefined;
}

export async function findFileOrDirectory(place: Place, purpose: Purpose): Promise<Head | "directory" | undefined> {
  const file = await findFile(place, purpose);
  if (!file) return (await isDirectory(place, purpose)) ? "directory" : undefined;
  // Some tools mark a directory with an empty object of its very name.
  return file.length === 0 && (await hasObjectsBelow(place, purpose)) ? "directory" : file;
}

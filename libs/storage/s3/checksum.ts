import { MD5, md5OfParts } from "../compute-checksum.ts";
import type { Checksum } from "../storage.ts";
import type { Place, Purpose } from "./bucket.ts";
import { requireFile } from "./download.ts";
import { head } from "./lookup.ts";

const DIGEST_AND_PARTS = /^"?([0-9a-f]{32})(?:-([1-9]\d*))?"?$/i;

/** The ETag, where it can be computed from the content. */
export async function checksumOf(place: Place, purpose: Purpose): Promise<Checksum | undefined> {
  const file = await requireFile(place, purpose);
  const [, digest, parts] = DIGEST_AND_PARTS.exec(file.etag) ?? [];
  // Under a KMS or customer key, an ETag looks like an MD5 and is none.
  if (digest === undefined || (file.encryption !== undefined && file.encryption !== "AES256")) return undefined;
  const value = digest.toLowerCase();
  if (parts === undefined) return { algorithm: MD5, value };

  const count = Number(parts);
  const lengthOf = async (part: number): Promise<number | undefined> => {
    const found = await head(place, purpose, part);
    return found?.etag === file.etag ? found.length : undefined;
  };
  const partSize = await lengthOf(1);
  if (!partSize || Math.ceil(file.length / partSize) !== count) return undefined;
  // Unequal parts can come to the same count, but then the last is seldom what remains after equal ones.
  if (count > 2 && (await lengthOf(count)) !== file.length - (count - 1) * partSize) return undefined;
  return { algorithm: md5OfParts(partSize), value };
}

// Only the footer of a file of deletion vectors names data files. The vectors stay at their offsets.

import { check } from "./bytes.ts";
import { encodeFields, type Fields, fieldsIn, listIn, parseFields, textIn } from "./json.ts";
import type { PathMap } from "./manifests.ts";

const MAGIC = "PFA1";
/** The footer's length, its flags and the magic. */
const TAIL_BYTES = 12;
const DATA_FILE = "referenced-data-file";

/** It throws Malformed. */
export function readPuffinFooter(bytes: Buffer): { footer: Fields; footerAt: number } {
  const hasMagicAt = (offset: number): boolean => offset >= 0 && bytes.toString("latin1", offset, offset + 4) === MAGIC;
  const tailAt = bytes.length - TAIL_BYTES;
  check(tailAt > 0 && hasMagicAt(0) && hasMagicAt(tailAt + 8), "is not a Puffin file");
  check(bytes.readUInt32LE(tailAt + 4) === 0, "has a compressed footer, which Skep does not read");
  const footerAt = tailAt - bytes.readUInt32LE(tailAt);
  check(hasMagicAt(footerAt - MAGIC.length), "has a damaged footer");
  return { footer: parseFields(bytes.subarray(footerAt, tailAt)), footerAt };
}

export async function rewritePuffin(bytes: Buffer, mapPath: PathMap): Promise<Buffer> {
  const { footer, footerAt } = readPuffinFooter(bytes);
  for (const properties of listIn(footer, "blobs").map((blob) => fieldsIn(blob, "properties")))
    if (DATA_FILE in properties) properties[DATA_FILE] = await mapPath(textIn(properties, DATA_FILE));
  const [json, tail] = [encodeFields(footer), Buffer.from(bytes.subarray(-TAIL_BYTES))];
  tail.writeUInt32LE(json.length);
  return Buffer.concat([bytes.subarray(0, footerAt), json, tail]);
}

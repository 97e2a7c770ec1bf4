// Makes an ORC file of the rows that one write id has in another. A streaming writer ends a stripe at each commit, so
// that is mostly a matter of choosing stripes. After an abort, the aborted rows come first in the next one.

import type { Range } from "../../../../storage/storage.ts";
import { integersIn, type Span } from "../../../orc-runs.ts";
import { type Compression, compressionOf } from "./compression.ts";
import { cutStripe, integerEncodingOf, Stream, type StripeContent } from "./cut-stripe.ts";
import { decode, encode, type Messages, type Stripe } from "./messages.ts";

const MAGIC = "ORC";
const ACID_FIELDS = "operation,originalTransaction,bucket,rowId,currentTransaction,row";
/** Those of a row's ROW__ID, and then that of the write id that wrote it. */
const KEY_COLUMNS = [2, 3, 4];
const WRITE_ID_COLUMN = 5;
const KEY_INDEX = "hive.acid.key.index";
const ROW_COUNTS = "hive.acid.stats";
/** Readers take this for no statistics. The original's may count rows that are left out. */
const NO_STATISTICS = { values: 0, hasNull: false };
/** One read of the file's end mostly brings its footer and its last stripes. */
const TAIL_BYTES = 128 * 1024;
const MAX_BYTES_AT_ONCE = 512 * 1024 * 1024;

export interface OrcFile {
  /** It ends with a footer there, even if it is longer. */
  length: number;
  /** Gives all those bytes, or throws. */
  read(range: Range): Promise<Uint8Array>;
}

/** Part of the new file: its own bytes, or some of the original's. */
export type Segment = Uint8Array | Range;

interface Opened {
  read: OrcFile["read"];
  /** The range's bytes, if they have been read already. */
  segmentOf(range: Range): Segment;
  postScript: Messages["PostScript"];
  footer: Messages["Footer"];
  types: Messages["Type"][];
  compression: Compression;
}

const lengthOf = ({ indexLength, dataLength, footerLength }: Stripe): number => indexLength + dataLength + footerLength;

async function open(file: OrcFile): Promise<Opened> {
  const tailStart = Math.max(0, file.length - TAIL_BYTES);
  const tail = await file.read({ offset: tailStart, length: file.length - tailStart });
  const segmentOf = ({ offset, length }: Range): Segment => {
    if (!(offset >= 0 && offset + length <= file.length)) throw new Error("it names bytes that it does not have");
    return offset < tailStart ? { offset, length } : tail.subarray(offset - tailStart, offset - tailStart + length);
  };
  const read = async (range: Range): Promise<Uint8Array> => {
    if (range.length > MAX_BYTES_AT_ONCE) throw new Error(`a stripe is over ${MAX_BYTES_AT_ONCE / 2 ** 20} MiB`);
    const segment = segmentOf(range);
    return segment instanceof Uint8Array ? segment : file.read(segment);
  };

  if (Buffer.from(tail.subarray(-1 - MAGIC.length, -1)).toString() !== MAGIC) throw new Error("it is not an ORC file");
  const postScriptLength = tail.at(-1) as number;
  const footerEnd = file.length - 1 - postScriptLength;
  const postScript = decode("PostScript", await read({ offset: footerEnd, length: postScriptLength }));
  if (postScript.version[0] !== 0) throw new Error(`it has version ${postScript.version.join(".")} of ORC`);
  const compression = await compressionOf(postScript);
  const { footerLength: length } = postScript;
  const footer = decode("Footer", compression.unpack(await read({ offset: footerEnd - length, length })));
  if (footer.encryption) throw new Error("it has encrypted columns");
  const types = footer.types.map((type) => decode("Type", type));
  if (types[0]?.fieldNames.join() !== ACID_FIELDS) throw new Error("it lacks the columns of an ACID table's files");
  return { read, segmentOf, postScript, footer, types, compression };
}

async function readStripe(file: Opened, stripe: Stripe, isWanted: (column: number) => boolean): Promise<StripeContent> {
  const { unpack } = file.compression;
  const dataStart = stripe.offset + stripe.indexLength;
  const packed = await file.read({ offset: dataStart + stripe.dataLength, length: stripe.footerLength });
  const footer = decode("StripeFooter", unpack(packed));
  let next = stripe.offset;
  const streams = footer.streams
    .map((stream) => {
      next += stream.length;
      return { ...stream, offset: next - stream.length };
    })
    .filter(({ column, offset }) => isWanted(column) && offset >= dataStart);
  const [start, last] = [streams[0]?.offset ?? dataStart, streams.at(-1)];
  const bytes = await file.read({ offset: start, length: last ? last.offset + last.length - start : 0 });
  const byName = new Map(streams.map((stream) => [`${stream.column} ${stream.kind}`, stream]));
  return {
    footer,
    streamOf(column, kind) {
      const found = byName.get(`${column} ${kind}`);
      return found && unpack(bytes.subarray(found.offset - start, found.offset - start + found.length));
    },
  };
}

function valuesIn(stripe: StripeContent, column: number, rows: Span): Iterable<bigint> {
  const bytes = stripe.streamOf(column, Stream.data) ?? new Uint8Array();
  return integersIn(bytes, integerEncodingOf(stripe, column, true), rows);
}

/** Hive's index has a ROW__ID for each stripe, which none of its rows exceeds. Some writers leave entries out. */
function firstStripeFor({ items, stripes }: Messages["Footer"], writeId: bigint): number {
  const index = Buffer.from(items.find(({ name }) => name === KEY_INDEX)?.value ?? []).toString();
  const lastIds = [...index.matchAll(/(\d+),\d+,\d+;/g)].map(([, id = ""]) => BigInt(id));
  if (lastIds.length !== stripes.length) return 0;
  const first = lastIds.findIndex((id) => id >= writeId);
  return first < 0 ? stripes.length : first;
}

function rowsOf(stripe: StripeContent, count: number, writeId: bigint): Span {
  const rows = { from: 0, to: 0 };
  let previous = 0n;
  for (const id of valuesIn(stripe, WRITE_ID_COLUMN, { from: 0, to: count })) {
    if (id < previous) throw new Error("its rows are not in the order of their write ids");
    previous = id;
    if (id < writeId) rows.from++;
    if (id <= writeId) rows.to++;
  }
  return rows;
}

function tailFor({ postScript, footer, types, compression }: Opened, stripes: Stripe[], keys: string[]): Uint8Array {
  const rows = stripes.reduce((sum, stripe) => sum + stripe.rows, 0);
  const last = stripes.at(-1) as Stripe;
  const own = { [KEY_INDEX]: keys.map((key) => `${key};`).join(""), [ROW_COUNTS]: `${rows},0,0` };
  const items = [
    ...footer.items.filter(({ name }) => !Object.hasOwn(own, name)),
    ...Object.entries(own).map(([name, text]) => ({ name, value: Buffer.from(text) })),
  ];
  const statistics = types.map(() => NO_STATISTICS);
  const metadata = compression.pack(encode("Metadata", { stripes: stripes.map(() => ({ columns: statistics })) }));
  const contentLength = last.offset + lengthOf(last);
  const packed = compression.pack(
    encode("Footer", { ...footer, contentLength, stripes, items, rows, statistics, rowIndexStride: 0 }),
  );
  const end = encode("PostScript", { ...postScript, footerLength: packed.length, metadataLength: metadata.length });
  return Buffer.concat([metadata, packed, end, Uint8Array.of(end.length)]);
}

/**
 * Undefined if the write id has no rows there. Once it has committed, the result is the same however the original
 * grows. The rows keep their ROW__IDs, by which later deletes name them.
 */
export async function rowsOfWrite(original: OrcFile, writeId: bigint): Promise<Segment[] | undefined> {
  const file = await open(original);
  const segments: Segment[] = [Buffer.from(MAGIC)];
  const stripes: Stripe[] = [];
  const keys: string[] = [];
  let offset = MAGIC.length;
  for (const stripe of file.footer.stripes.slice(firstStripeFor(file.footer, writeId))) {
    const ids = await readStripe(file, stripe, (column) => column <= WRITE_ID_COLUMN);
    const rows = rowsOf(ids, stripe.rows, writeId);
    if (rows.from < rows.to) {
      keys.push(KEY_COLUMNS.flatMap((column) => [...valuesIn(ids, column, { ...rows, from: rows.to - 1 })]).join());
      let kept = { ...stripe, offset };
      if (rows.to - rows.from < stripe.rows) {
        const { data, footer } = cutStripe(
          await readStripe(file, stripe, () => true),
          file.types,
          rows,
          file.compression,
        );
        kept = {
          offset,
          indexLength: 0,
          dataLength: data.length,
          footerLength: footer.length,
          rows: rows.to - rows.from,
        };
        segments.push(data, footer);
      } else segments.push(file.segmentOf({ offset: stripe.offset, length: lengthOf(stripe) }));
      stripes.push(kept);
      offset += lengthOf(kept);
    }
    if (rows.to < stripe.rows) break;
  }
  return stripes.length === 0 ? undefined : [...segments, tailFor(file, stripes, keys)];
}

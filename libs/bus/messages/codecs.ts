import { deflateRawSync, inflateRawSync } from "node:zlib";
import avro from "avsc";
import type { SourceEvent } from "../../catalog/event.ts";
import { SkepError } from "../../support/errors/errors.ts";
import { loadType } from "./avro-types.ts";
import type { Attachment, Change, Dump } from "./change.ts";
import type { CopyResult, CopyTask } from "./copy.ts";

/** Of the records on the topics and the batches in staging. */
export const FORMAT_VERSION = 2;

/** An epoch is one unbroken reading of one log. Event ids compare only within it. */
export type EventRecord = SourceEvent & { epoch: string };

export interface Codec<Value> {
  encode(value: Value): Buffer;
  decode(bytes: Buffer): Value;
}

/** How avsc holds one branch of a union of records. */
type Branch = Record<string, object>;

const NAMESPACE = "skep.";
const toBranch = (body: { kind: string }): Branch => ({ [NAMESPACE + body.kind]: body });

function fromBranch<Body>(branch: Branch): Body {
  const [name = "", fields] = Object.entries(branch)[0] ?? [];
  return { kind: name.slice(NAMESPACE.length), ...fields } as Body;
}

interface WireChange {
  eventId: bigint;
  time: number;
  seenThrough: bigint;
  attachments: Attachment[];
  body: Branch;
}

const toWire = (change: Change): WireChange => ({
  eventId: change.eventId,
  time: change.time ?? 0,
  seenThrough: change.seenThrough ?? 0n,
  attachments: change.attachments ?? [],
  body: toBranch(change),
});
const fromWire = ({ eventId, time, seenThrough, attachments, body }: WireChange): Change => ({
  ...fromBranch<Change>(body),
  eventId,
  ...(time > 0 && { time }),
  ...(seenThrough > 0n && { seenThrough }),
  ...(attachments.length > 0 && { attachments }),
});

const headerType = avro.Type.forSchema({
  type: "record",
  name: "Header",
  fields: [
    { name: "schema", type: "string" },
    { name: "version", type: "int" },
  ],
});

export class NewerFormatError extends SkepError {}

export function checkFormat(version: number, what: string): void {
  if (version <= FORMAT_VERSION) return;
  throw new NewerFormatError(
    `${what} is in format ${version}, and this build reads up to ${FORMAT_VERSION}.`,
    "Run the release of Skep that wrote it, or a later one.",
  );
}

function readHeader(bytes: Buffer): { value?: { schema: string; version: number }; offset: number } {
  try {
    return headerType.decode(bytes);
  } catch {
    return { offset: 0 };
  }
}

/** A schema's type in each format. It is compiled on first use, since most commands need none. */
type TypeIn = (format: number) => avro.Type;

function typeIn(name: string, registry: (format: number) => Record<string, avro.Type> = () => ({})): TypeIn {
  const types: avro.Type[] = [];
  return (format) => {
    types[format] ??= loadType(name, format, registry(format));
    return types[format];
  };
}

/** Gives what an earlier format wrote the defaults of the fields that came later. */
function upgraded<Wire>(typeOf: TypeIn, format: number, wire: Wire): Wire {
  const type = typeOf(FORMAT_VERSION);
  return format === FORMAT_VERSION ? wire : type.fromBuffer(type.toBuffer(wire));
}

/** Each record starts with its schema's name and version. */
function codec<Value, Wire>(typeOf: TypeIn, to: (value: Value) => Wire, from: (wire: Wire) => Value): Codec<Value> {
  let header: Buffer | undefined;
  return {
    encode(value) {
      const type = typeOf(FORMAT_VERSION);
      header ??= headerType.toBuffer({ schema: type.name, version: FORMAT_VERSION });
      return Buffer.concat([header, type.toBuffer(to(value))]);
    },
    decode(bytes) {
      const type = typeOf(FORMAT_VERSION);
      const { value: found, offset } = readHeader(bytes);
      if (found === undefined || found.schema !== type.name || found.version < 1) {
        throw new SkepError(
          `A record is not the ${type.name} that its topic holds.`,
          "Give Skep topics of its own: set `namespace` in the config.",
        );
      }
      checkFormat(found.version, `A ${type.name} record`);
      return from(upgraded(typeOf, found.version, typeOf(found.version).fromBuffer(bytes.subarray(offset))));
    },
  };
}

const same = <Value>(value: Value): Value => value;
const changeTypeIn = typeIn("change");
const changeType = (): avro.Type => changeTypeIn(FORMAT_VERSION);

export const eventCodec: Codec<EventRecord> = codec(
  typeIn("event"),
  (event: EventRecord) => ({ ...event, body: toBranch(event.body) }),
  (wire) => ({ ...wire, body: fromBranch<SourceEvent["body"]>(wire.body) }),
);

export const dumpCodec: Codec<Dump> = codec(
  typeIn("dump", (format) => ({ "skep.Change": changeTypeIn(format) })),
  (dump: Dump) => ({ ...dump, changes: dump.changes?.map(toWire) ?? null }),
  (wire) => ({ ...wire, changes: wire.changes?.map(fromWire) ?? null }),
);

export const copyTaskCodec: Codec<CopyTask> = codec<CopyTask, CopyTask>(typeIn("copy-task"), same, same);
export const copyResultCodec: Codec<CopyResult> = codec<CopyResult, CopyResult & { failure?: unknown }>(
  typeIn("copy-result"),
  same,
  // Only a task of format 1 has that, and nobody waits for one after an upgrade.
  ({ failure: _, ...result }) => result,
);

/** It stops counting once it is past `limit`. */
export function encodedSizeOf(changes: Change[], limit: number): number {
  let bytes = 0;
  for (const change of changes) if (bytes <= limit) bytes += changeType().toBuffer(toWire(change)).length;
  return bytes;
}

// Blocks are small, so a trip through the thread pool would cost more than it frees, and make a run unrepeatable.
const COMPRESS: avro.CodecOptions = { deflate: (bytes, done) => done(null, deflateRawSync(bytes)) };
const DECOMPRESS: avro.CodecOptions = {
  deflate(bytes, done) {
    let inflated: Buffer;
    try {
      inflated = inflateRawSync(bytes);
    } catch (error) {
      return done(error as Error);
    }
    done(null, inflated);
  },
};

/** An Avro container file. */
export async function encodeChanges(changes: Change[]): Promise<Buffer> {
  const encoder = new avro.streams.BlockEncoder(changeType(), {
    codec: "deflate",
    codecs: COMPRESS,
    writeHeader: true,
  });
  const chunks = encoder.toArray();
  for (const change of changes) encoder.write(toWire(change));
  encoder.end();
  return Buffer.concat(await chunks);
}

export async function decodeChanges(file: Buffer, format = FORMAT_VERSION): Promise<Change[]> {
  const decoder = new avro.streams.BlockDecoder({ codecs: DECOMPRESS, parseHook: () => changeTypeIn(format) });
  decoder.end(file);
  return ((await decoder.toArray()) as WireChange[]).map((wire) => fromWire(upgraded(changeTypeIn, format, wire)));
}

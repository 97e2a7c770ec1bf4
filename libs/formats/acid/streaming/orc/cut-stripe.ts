import {
  cutBytes,
  cutIntegers,
  cutVarints,
  decodeBits,
  decodeBytes,
  encodeBits,
  encodeBytes,
  type IntegerEncoding,
  integersIn,
  type Span,
} from "../../../orc-runs.ts";
import type { Compression } from "./compression.ts";
import { encode, type Messages } from "./messages.ts";

export const Stream = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5 } as const;

/** By the number of a column's type: how its values are stored. */
const LAYOUTS = [
  ...["boolean", "byte", "integer", "integer", "integer", "float", "double", "text", "text", "timestamp"],
  ...["list", "list", "struct", "union", "decimal", "integer", "text", "text", "timestamp"],
] as const;

export interface StripeContent {
  footer: Messages["StripeFooter"];
  /** Unpacked. Undefined if the stripe has no such stream. */
  streamOf(column: number, kind: number): Uint8Array | undefined;
}

export function integerEncodingOf({ footer }: StripeContent, column: number, isSigned: boolean): IntegerEncoding {
  return { version: (footer.encodings[column]?.kind ?? 0) < 2 ? 1 : 2, isSigned };
}

/** Where the span lies among only those entries that have that value. */
function spanAmong(entries: Uint8Array, value: number, { from, to }: Span): Span {
  const countBefore = (end: number): number =>
    entries.subarray(0, end).reduce((count, entry) => count + (entry === value ? 1 : 0), 0);
  return { from: countBefore(from), to: countBefore(to) };
}

/** A stripe with only those rows, and no index. Each value keeps its stored form, so no type is converted. */
export function cutStripe(
  stripe: StripeContent,
  types: Messages["Type"][],
  rows: Span,
  { pack }: Compression,
): { data: Uint8Array; footer: Uint8Array } {
  const streams: { kind: number; column: number; bytes: Uint8Array }[] = [];
  let columns = 0;

  function cutColumn(column: number, entries: Span): void {
    const { kind: type = -1, children = [] } = types[column] ?? {};
    // ORC numbers its columns in this order, so a schema that loops ends here.
    if (column !== columns++) throw new Error("its columns are out of order");
    const stream = (kind: number): Uint8Array => stripe.streamOf(column, kind) ?? new Uint8Array();
    const put = (kind: number, bytes: Uint8Array): unknown => streams.push({ kind, column, bytes: pack(bytes) });

    let span = entries;
    const present = stripe.streamOf(column, Stream.present);
    if (present) {
      const bits = decodeBits(present, entries.to);
      put(Stream.present, encodeBits(bits.subarray(entries.from)));
      span = spanAmong(bits, 1, entries);
    }
    const putIntegers = (kind: number, isSigned: boolean): unknown =>
      put(kind, cutIntegers(stream(kind), integerEncodingOf(stripe, column, isSigned), span));
    /** Gives the span of what the lengths count: bytes, or a child's entries. */
    const putLengths = (): Span => {
      putIntegers(Stream.length, false);
      const sumOf = (some: Span): number => {
        let sum = 0;
        for (const length of integersIn(stream(Stream.length), integerEncodingOf(stripe, column, false), some))
          sum += Number(length);
        return sum;
      };
      const from = sumOf({ from: 0, to: span.from });
      return { from, to: from + sumOf(span) };
    };

    const layout = LAYOUTS[type];
    const hasDictionary = (stripe.footer.encodings[column]?.kind ?? 0) % 2 === 1;
    if (layout === "boolean") {
      put(Stream.data, encodeBits(decodeBits(stream(Stream.data), span.to).subarray(span.from)));
    } else if (layout === "byte" || layout === "union") {
      const values = decodeBytes(stream(Stream.data), span.to);
      put(Stream.data, encodeBytes(values.subarray(span.from)));
      for (const [tag, child] of children.entries()) cutColumn(child, spanAmong(values, tag, span));
    } else if (layout === "integer" || layout === "timestamp") {
      putIntegers(Stream.data, true);
      if (layout === "timestamp") putIntegers(Stream.secondary, false);
    } else if (layout === "float" || layout === "double") {
      const size = layout === "float" ? 4 : 8;
      put(Stream.data, cutBytes(stream(Stream.data), { from: span.from * size, to: span.to * size }));
    } else if (layout === "text" && hasDictionary) {
      putIntegers(Stream.data, false);
      for (const kind of [Stream.length, Stream.dictionary]) put(kind, stream(kind));
    } else if (layout === "text") {
      put(Stream.data, cutBytes(stream(Stream.data), putLengths()));
    } else if (layout === "decimal") {
      put(Stream.data, cutVarints(stream(Stream.data), span));
      putIntegers(Stream.secondary, true);
    } else if (layout === "list" || layout === "struct") {
      const inner = layout === "list" ? putLengths() : span;
      for (const child of children) cutColumn(child, inner);
    } else throw new Error(`it has a column of the unknown type ${type}`);
  }

  cutColumn(0, rows);
  const described = streams.map(({ kind, column, bytes }) => ({ kind, column, length: bytes.length }));
  return {
    data: Buffer.concat(streams.map(({ bytes }) => bytes)),
    footer: pack(encode("StripeFooter", { ...stripe.footer, streams: described })),
  };
}

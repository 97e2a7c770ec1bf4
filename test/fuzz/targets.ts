import { deepStrictEqual, ok } from "node:assert";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { eventCodec } from "../../libs/bus/messages/codecs.ts";
import type { Notification } from "../../libs/catalog/event-log.ts";
import { decodeNotification } from "../../libs/catalog/hive/events/decode.ts";
import { formatFileEntries, parseFileEntries } from "../../libs/catalog/hive/file-entries.ts";
import { databaseStruct, partitionStruct, tableStruct } from "../../libs/catalog/hive/structs.ts";
import { decodeBinary } from "../../libs/catalog/hive/thrift/binary-decode.ts";
import { encodeBinary } from "../../libs/catalog/hive/thrift/binary-encode.ts";
import { type Struct, struct } from "../../libs/catalog/hive/thrift/descriptors.ts";
import { decodeJson } from "../../libs/catalog/hive/thrift/json-decode.ts";
import { decodeHeader, encodeMessage, MessageKind } from "../../libs/catalog/hive/thrift/messages.ts";
import { MessageScanner, type ScanLimits, type ScannedMessage } from "../../libs/catalog/hive/thrift/scanner.ts";
import { ProtocolError } from "../../libs/catalog/hive/thrift/wire.ts";
import { effectsOf } from "../../libs/formats/event-effects.ts";
import { partitionName } from "../../libs/model/partition-name.ts";
import { partitionValues } from "../support/partition-values.ts";
import type { Random } from "../support/random.ts";
import { type Captured, capturedFrom } from "../unit/catalog/hive/events/captured.ts";
import { anySample, type Sample } from "../unit/catalog/hive/thrift/arbitraries.ts";
import { ICEBERG_TARGETS } from "./iceberg-targets.ts";
import { mutateBytes, mutateJsonValue, mutateText } from "./mutations.ts";
import type { Target } from "./trial.ts";

const NOTIFICATIONS = Object.values(capturedFrom("4.2"));

/** The catalog objects in those notifications, as Hive wrote them. */
const JSON_OBJECTS = NOTIFICATIONS.flatMap(({ message }) => Object.entries(JSON.parse(message)))
  .filter(([field]) => /^(db|table|partition|ptn).*Json$/.test(field))
  .flatMap(([field, texts]) => {
    const type = field.startsWith("db") ? databaseStruct : field.startsWith("table") ? tableStruct : partitionStruct;
    const objects = [texts].flat().filter((text) => typeof text === "string");
    return objects.map((text) => ({ type: type as Struct<unknown>, text }));
  });

const PARTITION_NAMES = ["day=2024-01-01/time=12%3A00", "a=__HIVE_DEFAULT_PARTITION__", "city=größe/path=a%2Fb%25%3D"];
const FILE_ENTRIES = [
  "hdfs://namenode:8020/t/p=a%3Ab/delta_1_1/bucket_00000#0a1b#hdfs://namenode:8020/cm/#delta_1_1",
  "file:/t/a###]file:/t/d/e/b##file:/cm#d/e",
  "/bucket_00000###base_2]/bucket_00001###base_2",
];

/** It knows no field, so it takes any well-formed struct. */
const ANY_STRUCT = struct("Any", {});

function unlessRefused<Value>(documented: new () => Error, parse: () => Value): Value | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof documented) return undefined;
    throw error;
  }
}

/** The input itself need not come back: fields may be out of order or repeated, and text may not be UTF-8. */
function checkThrift(type: Struct<unknown>, decode: () => unknown): boolean {
  const value = unlessRefused(ProtocolError, decode);
  if (value === undefined) return false;
  const encoded = encodeBinary(type, value);
  const again = decodeBinary(type, encoded);
  deepStrictEqual(again, value);
  deepStrictEqual(encodeBinary(type, again), encoded);
  return true;
}

function binaryDecoder(samples: Sample[]): Target {
  return (random) => {
    const { type, value } = random.pick(samples);
    const bytes = mutateBytes(random, encodeBinary(type, value));
    return { input: { type: type.name, bytes }, check: () => checkThrift(type, () => decodeBinary(type, bytes)) };
  };
}

const jsonDecoder: Target = (random) => {
  const { type, text: valid } = random.pick(JSON_OBJECTS);
  const text = mutateText(random, valid);
  return { input: { type: type.name, text }, check: () => checkThrift(type, () => decodeJson(type, text)) };
};

function scan(bytes: Buffer, chunkBytes: number, limits?: ScanLimits): ScannedMessage | undefined {
  const scanner = new MessageScanner(limits);
  return unlessRefused(ProtocolError, () => {
    for (let start = 0; start < bytes.length; start += chunkBytes) {
      const message = scanner.push(bytes.subarray(start, start + chunkBytes));
      if (message !== undefined) return message;
    }
    return undefined;
  });
}

function isWellFormed(message: Buffer): boolean {
  const body = unlessRefused(ProtocolError, () => {
    const header = decodeHeader(message);
    return header && decodeBinary(ANY_STRUCT, message, header.end);
  });
  return body !== undefined;
}

function scanner(samples: Sample[]): Target {
  return (random) => {
    const { type, value } = random.pick(samples);
    const bytes = mutateBytes(
      random,
      encodeMessage({ kind: MessageKind.reply, name: "get", sequence: 1 }, type, value),
    );
    const chunkBytes = 1 + random.below(random.pick([8, 400]));
    // In a table, these paths lead to its name, its location, its columns and their names.
    const limits: ScanLimits = {
      dropStrings: { paths: [[1], [7, 2], [7, 1, 1]], overBytes: random.below(12) },
      cutList: { path: [7, 1], afterBytes: random.below(200) },
    };
    const check = (): boolean => {
      const isValid = isWellFormed(bytes);
      deepStrictEqual(scan(bytes, bytes.length)?.bytes, isValid ? bytes : undefined);
      if (isValid) deepStrictEqual(scan(bytes, chunkBytes)?.bytes, bytes);
      const limited = scan(bytes, chunkBytes, limits);
      ok(limited ? isWellFormed(limited.bytes) : !isValid, "dropping or cutting spoiled the message");
      return isValid;
    };
    return { input: { bytes, chunkBytes, limits }, check };
  };
}

const partitionNames: Target = (random) => {
  const name = mutateText(random, random.pick(PARTITION_NAMES));
  const check = (): boolean => {
    const values = unlessRefused(RangeError, () => partitionValues(name));
    if (values === undefined) return false;
    const keys = values.map((_, index) => ({ name: `key${index}`, type: "string" }));
    const expected = values.map((value) => value || "__HIVE_DEFAULT_PARTITION__");
    deepStrictEqual(partitionValues(partitionName(keys, values)), expected);
    return true;
  };
  return { input: { name }, check };
};

const fileEntries: Target = (random) => {
  const text = mutateText(random, random.pick(FILE_ENTRIES));
  const check = (): boolean => {
    const files = parseFileEntries(text);
    if (files === undefined) return false;
    // Formatting keeps only each file's name and directory, so the first parse cannot come back whole.
    const formatted = formatFileEntries(files);
    const again = parseFileEntries(formatted);
    ok(again, "what was formatted cannot be parsed");
    deepStrictEqual(formatFileEntries(again), formatted);
    return true;
  };
  return { input: { text }, check };
};

function mutateNotification(random: Random, valid: Captured): Notification {
  switch (random.weighted({ value: 12, text: 3, type: 2, zipped: 1, envelope: 1 })) {
    case "value":
      return { ...valid, message: JSON.stringify(mutateJsonValue(random, JSON.parse(valid.message))) };
    case "text":
      return { ...valid, message: mutateText(random, valid.message) };
    case "type":
      return { ...valid, eventType: random.pick(NOTIFICATIONS).eventType };
    case "zipped": {
      const message = mutateBytes(random, gzipSync(valid.message)).toString("base64");
      return { ...valid, message, messageFormat: random.pick(["gzip(json-2.0)", undefined]) };
    }
    case "envelope": {
      const field = random.pick(["eventType", "catName", "dbName", "tableName", "messageFormat"] as const);
      return { ...valid, [field]: random.pick(["", "constructor", mutateText(random, valid[field] ?? "")]) };
    }
  }
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === "string") return /\p{Surrogate}/u.test(value);
  return typeof value === "object" && value !== null && Object.values(value).some(hasLoneSurrogate);
}

const notifications: Target = (random) => {
  const notification = mutateNotification(random, random.pick(NOTIFICATIONS));
  const check = (): boolean => {
    const event = decodeNotification(notification);
    deepStrictEqual(event.id, notification.eventId);
    // The tailer publishes whatever comes out and the dump-writer judges it, so a throw in either blocks the stream.
    const published = eventCodec.encode({ ...event, epoch: "epoch" });
    const received = eventCodec.decode(published);
    // Known fault, left out: avsc writes a lone surrogate in a name as bytes that are not UTF-8.
    if (!hasLoneSurrogate(event.body)) deepStrictEqual(eventCodec.encode(received), published);
    effectsOf(received.body);
    return event.body.kind !== "Unreadable";
  };
  return { input: notification, check };
};

export function createTargets(seed: number): Record<string, Target> {
  const captured = JSON_OBJECTS.map(({ type, text }) => ({ type, value: decodeJson(type, text) }));
  const samples = [...captured, ...fc.sample(anySample, { seed, numRuns: captured.length })];
  return {
    "Thrift binary decoder": binaryDecoder(samples),
    "Thrift scanner": scanner(samples),
    "Thrift JSON decoder": jsonDecoder,
    "partition names": partitionNames,
    "file entries": fileEntries,
    notifications,
    ...ICEBERG_TARGETS,
  };
}

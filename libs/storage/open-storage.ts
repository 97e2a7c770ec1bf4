import type { WebHdfsConfig } from "../config/config.ts";
import { localStorage } from "./local-storage.ts";
import { type Storage, StorageError } from "./storage.ts";
import { parseUri } from "./uri.ts";
import { WebHdfsStorage } from "./webhdfs-storage.ts";

const S3_SCHEME = /^s3a?:/i;

/** The local disk and every configured HDFS as one Storage. It connects on first use. */
export function openStorage(entries: Map<string, WebHdfsConfig>): Storage {
  const storages = new Map<string, Storage>([["file://", localStorage]]);
  for (const [prefix, config] of entries) {
    const { fileSystem } = parseUri(prefix);
    storages.set(fileSystem.toLowerCase(), new WebHdfsStorage(fileSystem, config));
  }

  function storageOf(uri: string): Storage {
    const { fileSystem } = parseUri(uri);
    const storage = storages.get(fileSystem.toLowerCase());
    if (storage) return storage;
    throw new StorageError("invalid", `No storage is configured for ${uri}.`, remedyForUnknown(fileSystem));
  }

  return {
    traitsOf: (uri) => storageOf(uri).traitsOf(uri),
    status: async (uri) => storageOf(uri).status(uri),
    list: async (uri) => storageOf(uri).list(uri),
    listBelow: async (uri, limit, signal) => storageOf(uri).listBelow(uri, limit, signal),
    async *read(uri, signal, range) {
      yield* storageOf(uri).read(uri, signal, range);
    },
    write: async (uri, content, options) => storageOf(uri).write(uri, content, options),
    rename: async (from, to) => storageOf(from).rename(from, to),
    remove: async (uri) => storageOf(uri).remove(uri),
    async copyWithin(from, to, options) {
      const storage = storageOf(to);
      // Two buckets may lie on one server, which only the destination's storage can tell.
      if (storage !== storageOf(from) && !(S3_SCHEME.test(from) && S3_SCHEME.test(to))) return false;
      return storage.copyWithin(from, to, options);
    },
    assemble: async (pieces, to, modifiedAt) => storageOf(to).assemble(pieces, to, modifiedAt),
    givenTime: async (uri) => storageOf(uri).givenTime(uri),
    checksum: async (uri) => storageOf(uri).checksum(uri),
    layout: async (uri) => storageOf(uri).layout(uri),
    attributes: async (uri) => storageOf(uri).attributes(uri),
    setAttributes: async (uri, attributes) => storageOf(uri).setAttributes(uri, attributes),
    async close() {
      await Promise.all([...storages.values()].map((storage) => storage.close()));
    },
  };
}

function remedyForUnknown(fileSystem: string): string {
  if (fileSystem.startsWith("file:")) return "Write a local path with three slashes, as in file:///data.";
  if (!fileSystem.startsWith("hdfs:")) {
    return `There can be no \`storage:\` entry for "${fileSystem}" yet: only hdfs:// and file:// are supported.`;
  }
  return `Under \`storage:\` in skep.yaml, add "${fileSystem}": { webhdfs: "http://NAMENODE:9870", user: hive }.`;
}

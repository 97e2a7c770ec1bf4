import { canCompute, checksummer, MD5 } from "./compute-checksum.ts";
import type { Checksum, Storage } from "./storage.ts";
import { checksumsAgree } from "./verify.ts";

/** By the storages' own checksums where those are comparable, and otherwise by reading one file or both. */
export async function sameContent(storage: Storage, uris: [string, string], signal: AbortSignal): Promise<boolean> {
  const kept = await Promise.all(uris.map((uri) => storage.checksum(uri)));
  const agree = checksumsAgree(kept[0], kept[1]);
  if (agree !== undefined) return agree;

  const algorithm = kept.find((one) => one && canCompute(one.algorithm))?.algorithm ?? MD5;
  const digestOf = async (uri: string, checksum: Checksum | undefined): Promise<string> => {
    if (checksum?.algorithm === algorithm) return checksum.value;
    const sum = checksummer(algorithm);
    for await (const chunk of storage.read(uri, signal)) sum.update(chunk);
    return sum.digest();
  };
  const [one, other] = await Promise.all(uris.map((uri, index) => digestOf(uri, kept[index])));
  return one === other;
}

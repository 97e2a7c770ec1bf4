import { type Metastore, MetastoreError } from "../../libs/catalog/metastore.ts";
import type { LeaseHolder } from "../../libs/leases/lease-holder.ts";
import { UncertainWrite } from "../../libs/model/failures.ts";
import type { Storage } from "../../libs/storage/storage.ts";
import { isUnavailable, retry } from "../../libs/support/async/retry.ts";
import { messageOf } from "../../libs/support/errors/errors.ts";
import { hasFault } from "../../libs/support/errors/storage-error.ts";

type Method = (...parameters: unknown[]) => Promise<unknown>;
/**
 * A write could undo a later one if it were repeated or late. A replay's calls may be repeated, and all but an
 * allocation may be late: that one would hide committed rows if it met the replay opened anew by another late call.
 */
type Kind = "read" | "repeatable" | "allocation" | "write";

const METASTORE_WRITES: Partial<Record<keyof Metastore, Kind>> = {
  createDatabase: "write",
  alterDatabase: "write",
  dropDatabase: "write",
  createTable: "write",
  alterTable: "write",
  dropTable: "write",
  addPartitions: "write",
  alterPartitions: "write",
  renamePartition: "write",
  dropPartitions: "write",
  changeRights: "write",
  putFunction: "write",
  dropFunction: "write",
  addConstraints: "write",
  dropConstraint: "write",
  setColumnStatistics: "write",
  deleteColumnStatistics: "write",
  withdrawAccuracy: "write",
  openReplay: "repeatable",
  allocateWriteId: "allocation",
  commitReplay: "repeatable",
  abortReplay: "repeatable",
  announceWrites: "repeatable",
  abortTransaction: "repeatable",
  beginReading: "repeatable",
  keepReading: "repeatable",
  endReading: "repeatable",
};
const STORAGE_WRITES: Partial<Record<keyof Storage, Kind>> = {
  write: "write",
  rename: "write",
  remove: "write",
  assemble: "write",
  setModifiedAt: "write",
  makeDirectory: "repeatable",
  setAttributes: "repeatable",
  abortUploads: "repeatable",
};
const REFUSALS_RETRIED = 2;

const isAway = (error: unknown): boolean => isUnavailable(error) || hasFault(error, "unavailable");

/**
 * The target and its storage as the applier uses them. A write is sent only under the lease. An outage is waited
 * out, so that it makes no table dirty, except where it leaves a write in doubt.
 */
export function guard(
  leaseHolder: LeaseHolder,
  signal: AbortSignal,
  onOutage: () => void,
): Pick<LeaseHolder, "target" | "storage"> {
  const { clock, config, lease } = leaseHolder;

  async function call(kind: Kind, send: () => Promise<unknown>): Promise<unknown> {
    let awayAt: number | undefined;
    const shouldRetry = (error: unknown, failures: number): boolean => {
      if (isUnavailable(error)) onOutage();
      if (lease.lost.aborted || kind === "write") return false;
      if (!isAway(error)) return kind !== "read" && error instanceof MetastoreError && failures <= REFUSALS_RETRIED;
      awayAt = clock.elapsed();
      lease.report(`The load is waiting: ${messageOf(error)}`);
      return true;
    };
    try {
      return await retry(clock, signal, shouldRetry, async () => {
        if (kind === "read") return send();
        await lease.confirm();
        return send();
      });
    } catch (error) {
      if (kind === "read" || !isAway(error)) throw error;
      throw new UncertainWrite(messageOf(error), "A resync follows once that call can no longer take effect.");
    } finally {
      if (awayAt !== undefined) lease.report(undefined);
      // However the later tries ended, the unanswered one may still arrive.
      if (kind === "allocation" && awayAt !== undefined) {
        await clock.sleep(awayAt + config.target.timeoutMs - clock.elapsed(), signal);
      }
    }
  }

  function wrap<Service extends object>(
    service: Service,
    kinds: Record<string, Kind>,
    unguarded: string[] = [],
  ): Service {
    return new Proxy(service, {
      get(_, name: string) {
        const method = Reflect.get(service, name) as Method;
        if (unguarded.includes(name)) return method.bind(service);
        return (...parameters: unknown[]) => call(kinds[name] ?? "read", () => method.apply(service, parameters));
      },
    });
  }

  const mayWrite = async (): Promise<void> => {
    signal.throwIfAborted();
    await lease.confirm();
  };

  return {
    target: wrap(leaseHolder.target.checkingWrites?.(mayWrite) ?? leaseHolder.target, METASTORE_WRITES),
    storage: wrap(leaseHolder.storage, STORAGE_WRITES, ["read", "listInPages", "traitsOf"]),
  };
}

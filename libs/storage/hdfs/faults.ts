import * as z from "zod";
import { explainTlsFailure } from "../../security/tls-failures.ts";
import { messageOf, SkepError } from "../../support/errors/errors.ts";
import { StorageError, type StorageFault } from "../../support/errors/storage-error.ts";

/** Who was asked for what, as messages name it. */
export interface Call {
  /** Completes "Cannot ...", as in "read hdfs://nn/a". */
  action: string;
  /** The key under `storage` in the config. */
  fileSystem: string;
  /** The NameNode's or a DataNode's. Only WebHDFS's start with a scheme. */
  address: string;
}

/** A refusal by HDFS itself, as opposed to a failure on the way to it. */
export class HdfsError extends StorageError {
  readonly exception: string;
  /** The first line of the server's message. */
  readonly reason: string;

  constructor(fault: StorageFault, call: Call, exception: string, reason: string) {
    super(fault, describe(call, `answered ${exception}: ${reason}`), remedyFor(fault, call));
    this.exception = exception;
    this.reason = withoutTokens(reason);
  }
}

/** The NameNode did not take us in, so the operation was not done. That is no file's fault, whatever the cause. */
export class LoginError extends StorageError {
  constructor(problem: string, remedy: string, options?: ErrorOptions) {
    super("unavailable", problem, remedy, options);
  }
}

/** Skep's client for Hadoop's own protocol cannot handle that file. */
export class NeedsWebHdfs extends StorageError {
  constructor(action: string, reason: string) {
    const remedy = "Add `webhdfs`, with the NameNodes' HTTP addresses, to that file system's entry under `storage`.";
    super("invalid", `Cannot ${action}: ${reason}, for which Skep needs WebHDFS.`, remedy);
  }
}

const REMOTE_EXCEPTION = z.object({
  RemoteException: z.object({ exception: z.string(), message: z.string().nullish() }),
});

const FAULT_BY_EXCEPTION = new Map<string, StorageFault>([
  ["FileNotFoundException", "missing"],
  ["FileAlreadyExistsException", "exists"],
  ["AlreadyBeingCreatedException", "exists"],
  ["ParentNotDirectoryException", "exists"],
  ["AccessControlException", "denied"],
  ["AuthorizationException", "denied"],
  ["SecurityException", "denied"],
  ["SnapshotAccessControlException", "denied"],
  ["DSQuotaExceededException", "full"],
  ["NSQuotaExceededException", "full"],
  ["QuotaByStorageTypeExceededException", "full"],
  ["QuotaExceededException", "full"],
  ["MaxDirectoryItemsExceededException", "full"],
  ["DiskOutOfSpaceException", "full"],
  ["InvalidToken", "unavailable"],
  ["StandbyException", "unavailable"],
  ["ObserverRetryOnActiveException", "unavailable"],
  ["RouterSafeModeException", "unavailable"],
  ["NoNamenodesAvailableException", "unavailable"],
  ["SubClusterTimeoutException", "unavailable"],
  ["SafeModeException", "unavailable"],
  ["RetriableException", "unavailable"],
  ["NotReplicatedYetException", "unavailable"],
  ["RecoveryInProgressException", "unavailable"],
  ["ConnectException", "unavailable"],
  ["ConnectTimeoutException", "unavailable"],
  ["EOFException", "unavailable"],
  ["NoRouteToHostException", "unavailable"],
  ["SocketException", "unavailable"],
  ["SocketTimeoutException", "unavailable"],
  ["UnknownHostException", "unavailable"],
]);

/** Cases that HDFS tells apart only in words: the exception, its message and the fault. */
const FAULT_BY_MESSAGE: [string, RegExp, StorageFault][] = [
  ["FileNotFoundException", /^Path is not a file/, "invalid"],
  // A path that leads through a file.
  ["AccessControlException", /^\/.* \(is not a directory\)$/, "missing"],
  ["IOException", /^Source .* must both be directories$/, "exists"],
  [
    "IOException",
    /^Failed to CREATE_FILE .* because (this file lease is|.* is already the current lease holder)/,
    "exists",
  ],
  ["SecurityException", /StandbyException|InvalidToken/, "unavailable"],
  ["IOException", /^Failed to find datanode|^Failed on local exception|^DestHost:destPort/, "unavailable"],
  ["IOException", /^All datanodes .* are bad|^Unable to close file|^Unable to create new block/, "unavailable"],
  ["IOException", /could only be (written|replicated) to \d+|in safe mode\.|still not started$/, "unavailable"],
  ["IOException", /^Namenode is in startup mode/, "unavailable"],
];

const LONGEST_REASON = 600;

export function faultOfException(call: Call, exception: string, message: string): HdfsError {
  // A Java stack trace may follow the message.
  const [reason = ""] = message.split("\n", 1);
  // HttpFS gives that name to what its own client has not unwrapped.
  const named = exception === "RemoteException" ? "IOException" : exception;
  const worded = FAULT_BY_MESSAGE.find(([name, pattern]) => name === named && pattern.test(reason));
  return new HdfsError(worded?.[2] ?? FAULT_BY_EXCEPTION.get(exception) ?? "invalid", call, exception, reason);
}

/** A router, HttpFS and an older NameNode each name the operation that they lack. */
export function isUnknownOperation(error: unknown, op: string): boolean {
  if (!(error instanceof HdfsError)) return false;
  return (
    /^(UnsupportedOperation|IllegalArgument|QueryParam)Exception$/.test(error.exception) && error.reason.includes(op)
  );
}

/** The error for an answer other than the expected one. `body` is its JSON, if it had any. */
export function faultOfAnswer(call: Call, statusCode: number, body: unknown): StorageError {
  const remote = REMOTE_EXCEPTION.safeParse(body).data?.RemoteException;
  if (remote) return faultOfException(call, remote.exception, remote.message ?? "");
  if (statusCode === 401 || statusCode === 403) {
    const remedy = `It likely requires Kerberos: set ${entryOf(call)}.auth to kerberos. If not, set ${entryOf(call)}.user; for Knox, with auth: basic and the password.`;
    return new StorageError("denied", describe(call, `answered HTTP ${statusCode}`), remedy);
  }
  // Even a 404: from a proxy or a wrong port, it says nothing about the file.
  return unavailable(call, `answered HTTP ${statusCode} with something that is not WebHDFS's answer`);
}

export function unavailable(call: Call, outcome: string, cause?: unknown): StorageError {
  return new StorageError("unavailable", describe(call, outcome), remedyFor("unavailable", call), { cause });
}

/** The error for a request that got no answer. */
export function unanswered(call: Call, cause: unknown): StorageError {
  const known = cause instanceof SkepError ? cause : (explainTlsFailure(cause) ?? explainMissingTls(call, cause));
  if (!known) return unavailable(call, `did not answer (${messageOf(cause)})`, cause);
  return new StorageError("unavailable", describe(call, `cannot be used: ${known.problem}`), known.remedy, { cause });
}

export function entryOf({ fileSystem }: Call): string {
  return `storage."${fileSystem}"`;
}

/** A TLS server answers plain HTTP with an alert. */
function explainMissingTls(call: Call, cause: unknown): { problem: string; remedy: string } | undefined {
  if (!call.address.startsWith("http:") || (cause as Error | undefined)?.name !== "HTTPParserError") return undefined;
  const remedy = `If that is its HTTPS port, write ${entryOf(call)}.webhdfs with https://.`;
  return { problem: "its answer is not plain HTTP", remedy };
}

/** A server may quote the address of a transfer, or a parameter in it. */
function withoutTokens(text: string): string {
  return text.replace(/(delegation["':= ]+)[\w%-]{16,}/gi, "$1(hidden)");
}

export function describe({ action, address }: Call, outcome: string): string {
  return `Cannot ${action}: ${address} ${withoutTokens(outcome)
    .slice(0, LONGEST_REASON)
    .replace(/[.\s]+$/, "")}.`;
}

function remedyFor(fault: StorageFault, call: Call): string {
  const entry = entryOf(call);
  switch (fault) {
    case "missing":
      return "Check the location.";
    case "exists":
      return "Move away what is in the way.";
    case "denied":
      return `Set ${entry}.user to Hive's user, or give that user access. With Kerberos, the user is the principal's.`;
    case "full":
      return "Free some space, or raise the quota.";
    case "unavailable":
      if (!/^https?:/.test(call.address))
        return `Check that ${entry}.namenodes has each NameNode's RPC address, that one is active and out of safe mode, and that it and its DataNodes can be reached from here.`;
      return `Check that ${entry}.webhdfs has each NameNode's HTTP address, that one is active and out of safe mode, and that it and its DataNodes can be reached from here.`;
    case "invalid":
      return "Check the location, and the log of that server.";
  }
}

import { connect } from "node:net";
import { messageOf, SkepError, UnavailableError } from "../support/errors/errors.ts";
import type { SandboxInfo, Side } from "./info.ts";
import { LOOPBACK } from "./ports.ts";
import { splitStatements } from "./statements.ts";

export const DEFAULT_SQL_TIMEOUT_MS = 240_000;
const QUOTED_STATEMENT_LENGTH = 200;

// The frames are described in java/SqlConnection.java.
const HEADER_BYTES = 5;
const STATEMENT = "S";
const ROW = "R";
const FAILURE = "F";
const END = "E";

export interface SqlOptions {
  /** For the whole request. */
  timeoutMs?: number;
  /** In Spark, whose default catalog is then that side's, and not in Hive. */
  spark?: boolean;
}

/**
 * Runs statements in a new Hive session, so `set` and `use` last for this call alone, and stops at the first
 * that fails. Returns the rows of all of them, each with tabs between its columns.
 */
export async function runSql(
  info: Pick<SandboxInfo, "directory" | "sqlPorts" | "sqlLogs" | "sparkPorts">,
  side: Side,
  sql: string | string[],
  { timeoutMs = DEFAULT_SQL_TIMEOUT_MS, spark }: SqlOptions = {},
): Promise<string[]> {
  const statements = [sql].flat().flatMap(splitStatements);
  if (statements.length === 0) return [];

  const rows: string[] = [];
  let completed = 0;
  const current = (): string => abbreviate(statements[Math.min(completed, statements.length - 1)] ?? "");
  const log = spark
    ? `${info.directory}/logs/spark.log`
    : (info.sqlLogs?.[side] ?? `${info.directory}/logs/${side}-sql.log`);
  const port = (spark ? info.sparkPorts : info.sqlPorts)?.[side];
  if (port === undefined)
    throw new SkepError("This sandbox has no Spark.", "Start one with `skep sandbox up --spark`.");

  const socket = connect(port, LOOPBACK);
  const timer = setTimeout(() => {
    const problem = `The ${side} did not finish "${current()}" in ${timeoutMs / 1000} s.`;
    socket.destroy(new SkepError(problem, `It may be waiting for a lock, or need more time. See ${log}.`));
  }, timeoutMs);
  try {
    socket.write(Buffer.concat([...statements.map((statement) => frame(STATEMENT, statement)), frame(END, "")]));
    for await (const { kind, text } of readFrames(socket)) {
      if (kind === END) return rows;
      if (kind === ROW) rows.push(text);
      if (kind === STATEMENT) completed++;
      if (kind === FAILURE) throw new SkepError(`The ${side} failed "${current()}": ${text}`, `(More in ${log}.)`);
    }
    throw new Error("it closed the connection");
  } catch (error) {
    if (error instanceof SkepError) throw error;
    throw new UnavailableError(
      `The SQL server of the ${side} did not answer: ${messageOf(error)}.`,
      `See ${log}, and start the sandbox again.`,
      { cause: error },
    );
  } finally {
    clearTimeout(timer);
    socket.destroy();
  }
}

function frame(kind: string, text: string): Buffer {
  const body = Buffer.from(text);
  const header = Buffer.alloc(HEADER_BYTES, kind);
  header.writeUInt32BE(body.length, 1);
  return Buffer.concat([header, body]);
}

async function* readFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<{ kind: string; text: string }> {
  let pending = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + pending.readUInt32BE(1);
      if (pending.length < end) break;
      yield { kind: pending.toString("latin1", 0, 1), text: pending.toString("utf8", HEADER_BYTES, end) };
      pending = pending.subarray(end);
    }
  }
}

function abbreviate(statement: string): string {
  const line = statement.replace(/\s+/g, " ");
  return line.length > QUOTED_STATEMENT_LENGTH ? `${line.slice(0, QUOTED_STATEMENT_LENGTH)}...` : line;
}

import { randomBytes } from "node:crypto";
import { runSql } from "../../libs/sandbox/sql.ts";
import type { Warehouses } from "../../test/support/warehouses.ts";

const LIMIT = { timeoutMs: 1_800_000 };

/** The first and third were each tried both ways. The thread counts for dumping and copying are at their defaults of 15 and 100. */
const SETTINGS = {
  "hive.exec.parallel": "true",
  "hive.repl.run.data.copy.tasks.on.target": "true",
  "hive.repl.filter.transactions": "true",
  "hive.repl.include.external.tables": "false",
  // Or DistCp would start a job for a copy.
  "hive.exec.copyfile.maxnumfiles": "1000000",
};

/** Hive's own REPL DUMP and REPL LOAD, keeping one database's replica under a name of its own. */
export class HiveReplicator {
  readonly replica = `hive${randomBytes(4).toString("hex")}`;

  constructor(
    private readonly hive: Warehouses,
    private readonly database: string,
  ) {}

  /** The first is a bootstrap. */
  async cycle(): Promise<void> {
    const { info } = this.hive;
    const settings = Object.entries({ ...SETTINGS, "hive.repl.rootdir": `${info.roots.source}/dumps/${this.replica}` });
    const clause = `with (${settings.map(([key, value]) => `'${key}'='${value}'`).join(", ")})`;
    // Tasks are scheduled by the session's settings, and not by the statement's.
    const session = `set hive.exec.parallel=${SETTINGS["hive.exec.parallel"]}`;
    await runSql(info, "source", [session, `repl dump ${this.database} ${clause}`], LIMIT);
    await runSql(info, "target", [session, `repl load ${this.database} into ${this.replica} ${clause}`], LIMIT);
  }
}

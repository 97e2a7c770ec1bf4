/** The import rules of docs/architecture.md. test/unit/docs/import-rules.test.ts breaks each one. */

const IMPLEMENTATIONS =
  "^libs/(bus/kafka/|state/redis/|metastore/client/|storage/(local/|webhdfs/|s3/|open-storage)|embedded/|clock/system-clock)";
const INPUT_AND_OUTPUT =
  "^(node:)?(fs|net|tls|dgram|dns|http|http2|https|child_process|worker_threads|timers)(/|$)|node_modules/(kafkajs|ioredis|undici|lmdb|pino|@aws-sdk)/";
const PIPELINE = "^services/(tailer|dump-writer|load-applier|external-table-copier)/";

const rule = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    rule("no-cycles", {}, { circular: true }),
    rule("libs-never-import-services", { path: "^libs/" }, { path: "^services/" }),
    // Only the command line, which starts them, knows more than one service.
    rule(
      "services-never-import-each-other",
      { path: "^services/(?!cli/)([^/]+)/" },
      { path: "^services/", pathNot: "^services/$1/" },
    ),
    // Through other modules too.
    rule(
      "rules-do-no-io",
      { path: "^libs/rules/" },
      { path: `${INPUT_AND_OUTPUT}|${IMPLEMENTATIONS}`, reachable: true },
    ),
    // That is what lets the simulation run the real services on fakes.
    rule(
      "services-are-given-their-interfaces",
      { path: "^services/(?!cli/)" },
      { path: `${INPUT_AND_OUTPUT}|${IMPLEMENTATIONS}` },
    ),
    rule(
      "replication-needs-no-operator-tools",
      { path: `${PIPELINE}|^libs/(?!operator/|sandbox/)` },
      { path: "^libs/(operator|sandbox)/" },
    ),
    rule("the-product-never-imports-tests", { path: "^(libs|services)/" }, { path: "^(test|bench|scripts)/" }),
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};

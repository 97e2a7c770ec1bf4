import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const CONFIG = resolve(".dependency-cruiser.cjs");

/** By rule: a file that breaks it, and what that imports. */
const BREACHES = {
  "no-cycles": ["libs/one/first.ts", "./second.ts"],
  "libs-never-import-services": ["libs/one/upward.ts", "../../services/tailer/tailer.ts"],
  "services-never-import-each-other": ["services/dump-writer/sideways.ts", "../tailer/tailer.ts"],
  "rules-do-no-io": ["libs/rules/indirect.ts", "../one/reads.ts"],
  "services-are-given-their-interfaces": ["services/tailer/wired.ts", "../../libs/bus/kafka/kafka-bus.ts"],
  "replication-needs-no-operator-tools": ["services/tailer/curious.ts", "../../libs/operator/doctor.ts"],
  "the-product-never-imports-tests": ["libs/one/faked.ts", "../../test/fake.ts"],
};

const INNOCENT = [
  ["libs/one/second.ts", "./first.ts"],
  ["libs/one/reads.ts", "node:fs"],
  ["libs/bus/kafka/kafka-bus.ts", "node:net"],
  ["libs/operator/doctor.ts", "../bus/kafka/kafka-bus.ts"],
  ["services/tailer/tailer.ts", "../../libs/one/reads.ts"],
  ["services/cli/main.ts", "../tailer/tailer.ts"],
  ["test/fake.ts", "node:path"],
];

test("each import rule catches its breach, and nothing else", () => {
  const tree = mkdtempSync(join(tmpdir(), "skep-imports-"));
  onTestFinished(() => rmSync(tree, { recursive: true }));
  for (const [file = "", imported] of [...Object.values(BREACHES), ...INNOCENT]) {
    mkdirSync(join(tree, dirname(file)), { recursive: true });
    writeFileSync(join(tree, file), `import "${imported}";\n`);
  }

  const options = ["libs", "services", "--config", CONFIG, "--output-type", "json"];
  const { stdout } = spawnSync(resolve("node_modules/.bin/depcruise"), options, { cwd: tree, encoding: "utf8" });
  const found = JSON.parse(stdout).summary.violations.map(({ rule, from }) => `${rule.name} ${from}`);

  const rules = createRequire(CONFIG)(CONFIG).forbidden.map(({ name }) => name);
  expect(found.sort()).toEqual(rules.map((name) => `${name} ${BREACHES[name]?.[0]}`).sort());
});

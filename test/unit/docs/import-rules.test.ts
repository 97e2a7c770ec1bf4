import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const CONFIG = resolve(".dependency-cruiser.cjs");

/** By rule: a file that breaks it, and what that imports. */
const BREACHES = {
  "no-cycles": ["libs/support/first.ts", "./second.ts"],
  "libs-never-import-services": ["libs/support/upward.ts", "../../services/tailer/tailer.ts"],
  "each-library-has-a-place": ["libs/unlisted/new.ts", "node:path"],
  "imports-run-downwards": ["libs/config/climbs.ts", "../model/table-kind.ts"],
  "services-never-import-each-other": ["services/dump-writer/sideways.ts", "../tailer/tailer.ts"],
  "the-model-does-no-io": ["libs/model/indirect.ts", "../support/reads.ts"],
  "services-are-given-their-interfaces": ["services/tailer/wired.ts", "../../libs/bus/kafka/kafka-bus.ts"],
  "a-format-keeps-its-internals": ["services/tailer/nosy.ts", "../../libs/formats/acid/source.ts"],
  "formats-never-import-each-other": ["libs/formats/view/borrows.ts", "../acid/source.ts"],
  "services-never-ask-for-a-kind": ["services/tailer/asks.ts", "../../libs/model/table-kind.ts"],
  "the-applier-never-reads-the-source": ["services/load-applier/reads.ts", "../../libs/formats/source.ts"],
  "replication-needs-no-operator-tools": ["services/tailer/curious.ts", "../../libs/doctor/doctor.ts"],
  "the-product-never-imports-tests": ["libs/support/faked.ts", "../../test/fake.ts"],
};

const INNOCENT = [
  ["libs/support/second.ts", "./first.ts"],
  ["libs/support/reads.ts", "node:fs"],
  ["libs/model/table-kind.ts", "node:path"],
  ["libs/formats/source.ts", "../model/table-kind.ts"],
  ["libs/formats/acid/source.ts", "../../model/table-kind.ts"],
  ["libs/bus/kafka/kafka-bus.ts", "node:net"],
  ["libs/doctor/doctor.ts", "../bus/kafka/kafka-bus.ts"],
  ["services/tailer/tailer.ts", "../../libs/support/reads.ts"],
  ["services/cli/program.ts", "../tailer/tailer.ts"],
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
  expect(found.sort()).toEqual([...new Set<string>(rules)].map((name) => `${name} ${BREACHES[name]?.[0]}`).sort());
});

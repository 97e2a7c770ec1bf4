import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { defaultDirectory, SandboxDirectory } from "../../../libs/sandbox/directory.ts";
import { readSandbox, startSandbox, stopSandbox } from "../../../libs/sandbox/sandbox.ts";

let path: string;

beforeEach(() => {
  path = mkdtempSync(join(tmpdir(), "skep-directory-"));
});

afterEach(() => rmSync(path, { recursive: true, force: true }));

test("neither starts in nor empties a directory that is not a sandbox's", async () => {
  mkdirSync(join(path, "source"));
  writeFileSync(join(path, "sandbox.json"), "{}");
  await expect(startSandbox({ directory: path })).rejects.toThrow("is not a sandbox");
  expect(await stopSandbox(path)).toBe(false);
  expect(readdirSync(path)).toEqual(["sandbox.json", "source"]);
});

test("keeps a user's files in a sandbox, and can start there again", async () => {
  const directory = new SandboxDirectory(path);
  directory.claim();
  directory.homeOf("redis");
  writeFileSync(join(path, "notes.sql"), "");
  await stopSandbox(path);
  expect(readdirSync(path)).toEqual(["notes.sql", "sandbox.json"]);
  directory.claim();
  expect(readdirSync(path)).toContain("notes.sql");
});

test("refuses a path that Hive would misread", async () => {
  await expect(startSandbox({ directory: join(path, "a b;c") })).rejects.toThrow("Hive cannot work in");
});

test.for([".cache", "_work"])("refuses a path below %s, where Hive would read no transactional table", async (name) => {
  await expect(startSandbox({ directory: join(path, name, "sandbox") })).rejects.toThrow(`below "${name}"`);
});

test("the default directory is one that Hive can work in", () => {
  vi.stubEnv("HOME", path);
  onTestFinished(() => void vi.unstubAllEnvs());
  new SandboxDirectory(defaultDirectory()).claim();
  expect(readdirSync(path)).toEqual(["skep-sandbox"]);
});

test("says how to start a sandbox where none runs", async () => {
  await expect(readSandbox(path)).rejects.toThrow(`skep sandbox up --dir ${path}`);
});

import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { checkWithin, refuseLink } from "../../../libs/storage/links.ts";
import { localStorage } from "../../../libs/storage/local/local-storage.ts";
import { listFiles } from "../../../libs/storage/manifests.ts";

const directory = mkdtempSync(join(tmpdir(), "skep-links-"));
afterAll(() => rmSync(directory, { recursive: true }));
for (const path of ["base/plain", "elsewhere/table"]) mkdirSync(join(directory, path), { recursive: true });
for (const [link, to] of Object.entries({ "base/plain/link": "elsewhere", "base/dangling": "gone", alias: "base" })) {
  symlinkSync(join(directory, to), join(directory, link));
}

const uriOf = (path: string): string => `file://${directory}/${path}`;
const check = (root: string, ...paths: string[]) => checkWithin(localStorage, uriOf(root), paths.map(uriOf));

it.each(["base", "alias"])("accepts the root %s, its directories, and those not made yet", async (root) => {
  await expect(check(root, root, `${root}/plain`, `${root}/plain/new/deeper`)).resolves.toBeUndefined();
});

it.each([
  ["base/plain/link", "base/plain/link"],
  ["base/plain/link/table", "base/plain/link"],
  ["base/dangling/new", "base/dangling"],
])("refuses %s, and names the link", async (path, link) => {
  await expect(check("base", "base/plain", path)).rejects.toThrow(`${uriOf(link)} is a symbolic link`);
});

it.each(["elsewhere", "base2/table"])("refuses %s, which is outside the root", async (path) => {
  await expect(check("base", path)).rejects.toThrow("lies outside");
});

it("refuses a link as invalid, so that it is not taken for an outage", async () => {
  await expect(refuseLink(localStorage, uriOf("alias"))).rejects.toMatchObject({ fault: "invalid" });
});

it.each(["base/plain/link", "base/plain"])("lists no files through the link at or in %s", async (path) => {
  await expect(listFiles(localStorage, uriOf(path))).rejects.toThrow("symbolic link");
});

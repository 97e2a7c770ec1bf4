#!/usr/bin/env node
// Starts program.ts as the build has joined and compiled it: see scripts/build.mjs. Another version of Node passes over
// the compiled code, and compiles the text.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";

const filename = fileURLToPath(new URL("program.js", import.meta.url));
const load = new Script(readFileSync(filename, "utf8"), {
  filename,
  cachedData: readFileSync(new URL("program.compiled", import.meta.url)),
}).runInThisContext();
await load(createRequire(filename), import.meta.url).run();

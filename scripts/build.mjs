// Compiles the sources into dist/, and puts the files that they read at run time beside them.
// Node takes longer to find and compile a thousand modules than to run most commands. So they are joined into one
// script, with the libraries that most commands load, and V8's compiled code for that is saved beside it.
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { relative, sep } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";

const DIRECTORY = "dist/services/cli";
/** The clouds' libraries are large, and few processes need them. The others hold native code. */
const LEFT_APART = ["@aws-sdk/*", "@smithy/*", "@azure/*", "@googleapis/*", "@napi-rs/*", "lmdb"];

/** A module finds its files from where it would lie in dist/ if it were not joined with others. */
const keepPlaces = {
  name: "keep-places",
  setup(builder) {
    builder.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const place = JSON.stringify(`../../${relative(".", path).replaceAll(sep, "/").replace(/ts$/, "js")}`);
      const contents = readFileSync(path, "utf8").replaceAll("import.meta.url", `new URL(${place}, mainUrl).href`);
      return { contents, loader: "ts" };
    });
  },
};

rmSync("dist", { recursive: true, force: true });
const common = { bundle: true, platform: "node", target: "node20" };
await build({
  ...common,
  entryPoints: ["services/cli/main.ts", "libs/storage/local/worker.ts"],
  packages: "external",
  format: "esm",
  outdir: "dist",
});
await build({
  ...common,
  entryPoints: ["services/cli/program.ts"],
  outfile: `${DIRECTORY}/program.js`,
  external: LEFT_APART,
  plugins: [keepPlaces],
  // A script cannot import, so what is loaded on first use is required.
  supported: { "dynamic-import": false },
  format: "cjs",
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "external",
  banner: { js: '(function (require, mainUrl) { "use strict"; const module = {};' },
  footer: { js: "return module.exports; })" },
});

// Each process keeps the text, and one letter beyond ASCII, as in a regular expression, would double its size.
const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
const text = readFileSync(`${DIRECTORY}/program.js`, "utf8").replaceAll(/[\u0080-\uffff]/g, escaped);
writeFileSync(`${DIRECTORY}/program.js`, text);

// V8 would otherwise leave each function until its first call. The flags must be the usual ones again when the code is saved.
setFlagsFromString("--no-lazy");
const script = new Script(text, { filename: `${DIRECTORY}/program.js` });
setFlagsFromString("--lazy");
writeFileSync(`${DIRECTORY}/program.compiled`, script.createCachedData());
cpSync("libs", "dist/libs", { recursive: true, filter: (path) => !path.endsWith(".ts") });
chmodSync(`${DIRECTORY}/main.js`, 0o755);

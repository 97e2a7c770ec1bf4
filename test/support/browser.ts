import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
/** They keep the browser from calling its maker. */
const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

export function launchBrowser(): Promise<Browser> {
  const paths = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((directory) => NAMES.map((name) => join(directory, name)));
  const executablePath = process.env.SKEP_CHROMIUM ?? paths.find((path) => existsSync(path));
  if (!executablePath) throw new Error("This test needs Chromium. Put it on the PATH, or name it in SKEP_CHROMIUM.");
  return chromium.launch({ executablePath, args: [...FLAGS, "--disable-sync", "--no-first-run"] });
}

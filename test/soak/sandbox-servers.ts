import { readFileSync, readlinkSync } from "node:fs";
import { SandboxDirectory } from "../../libs/sandbox/directory.ts";
import { launch, type Running } from "../support/deployment.ts";

/** Sends SIGKILL to a server of a sandbox that this process started, and gives a way to start it again. Linux only. */
export function killServer(directory: string, server: string): (...more: string[]) => Running {
  const guard = new SandboxDirectory(directory).read()?.processes.find(({ name }) => name === server)?.pid;
  if (guard === undefined) throw new Error(`The sandbox has no ${server}.`);
  const pid = Number(readFileSync(`/proc/${guard}/task/${guard}/children`, "utf8").split(" ")[0]);
  const [program = "", ...options] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);
  const cwd = readlinkSync(`/proc/${pid}/cwd`);
  process.kill(pid, "SIGKILL");
  return (...more) => launch(program, [...options, ...more], { cwd });
}

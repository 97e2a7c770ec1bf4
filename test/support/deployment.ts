import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse, stringify } from "yaml";
import { sandboxConfig } from "../../libs/sandbox/config.ts";
import type { SandboxInfo } from "../../libs/sandbox/info.ts";
import { systemClock } from "../../libs/support/clock/system-clock.ts";
import { SERVICES } from "../../services/cli/services.ts";
import { releasedProgram } from "./release.ts";

const BUILT = fileURLToPath(new URL("../../dist/services/cli/main.js", import.meta.url));

/** Settings that leave Kafka and Redis out of a config. The store then lies in the deployment's directory. */
export const EMBEDDED = { kafka: undefined, redis: undefined };

/** SKEP_TEST_STORE says which store a deployment has unless its own settings do. */
function storeSettings(): object {
  const kind = process.env.SKEP_TEST_STORE || "servers";
  if (kind !== "servers" && kind !== "embedded")
    throw new Error(`SKEP_TEST_STORE is "servers" or "embedded", not "${kind}".`);
  return kind === "embedded" ? EMBEDDED : {};
}

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  /** Grows as it runs. */
  output: Outcome;
  ended: Promise<Outcome>;
  /** Sends the signal, and waits for the end. */
  stop(signal?: NodeJS.Signals): Promise<Outcome>;
}

export function launch(
  program: string,
  options: string[],
  settings: { cwd?: string; env?: object; timeout?: number } = {},
): Running {
  const child = spawn(program, options, {
    ...settings,
    env: { ...process.env, ...settings.env },
    killSignal: "SIGKILL",
  });
  const output: Outcome = { code: null, stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const ended = new Promise<Outcome>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve(Object.assign(output, { code })));
  });
  return {
    child,
    output,
    ended,
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return ended;
    },
  };
}

/** One use of the built `skep` on the shared sandbox, with topics, keys, directories and databases of its own. */
export class Deployment {
  /** The policy covers every database whose name starts so. */
  readonly prefix = `t${systemClock.uniqueName().slice(3, 13)}`;
  readonly directory = mkdtempSync(join(tmpdir(), "skep-test-"));
  readonly configFile = join(this.directory, "skep.yaml");
  readonly staging: string;
  readonly baseDirectory: string;
  readonly processes = new Set<Running>();
  commandLimitMs = 200_000;
  /** Whether commands run the first release. SKEP_TEST_RELEASE shows which tests that one fails. */
  isReleased = Boolean(process.env.SKEP_TEST_RELEASE);

  constructor(
    private readonly info: SandboxInfo,
    policy: object = {},
    settings: object = {},
  ) {
    this.staging = `${info.roots.target}/skep/${this.prefix}`;
    this.baseDirectory = `${info.roots.target}/replica/${this.prefix}`;
    this.configure(policy, settings);
  }

  configure(policy: object = {}, settings: object = {}): void {
    const main = { databases: [`${this.prefix}*`], externalBaseDir: this.baseDirectory, ...policy };
    const config = { ...sandboxConfig(this.info), namespace: this.prefix, staging: this.staging, policies: { main } };
    writeFileSync(this.configFile, stringify({ ...config, ...storeSettings(), ...settings }));
  }

  start(...options: string[]): Running {
    if (this.isReleased) this.leaveOutNameNodes();
    const timeout = options[0] === "run" ? undefined : this.commandLimitMs;
    // No server here has this machine's certificates, and reading them slows each start.
    const env = { SKEP_CONFIG: this.configFile, AWS_EC2_METADATA_DISABLED: "true", NODE_EXTRA_CA_CERTS: undefined };
    const running = launch(process.execPath, [this.isReleased ? releasedProgram() : BUILT, ...options], {
      env,
      timeout,
    });
    this.processes.add(running);
    void running.ended.then(() => this.processes.delete(running));
    return running;
  }

  /** A process for each. */
  startServices(): Record<(typeof SERVICES)[number], Running> {
    return Object.fromEntries(SERVICES.map((name) => [name, this.start("run", name)])) as never;
  }

  run(...options: string[]): Promise<Outcome> {
    return this.start(...options).ended;
  }

  /** Runs a command that must succeed, and gives what it reports of the policy. */
  async report(...options: string[]) {
    const { code, stdout, stderr } = await this.run(...options, "--json");
    const logs = [...this.processes].map(({ output }) => output.stderr.slice(-3000)).join("");
    if (code !== 0) throw new Error(`skep ${options.join(" ")} ended with ${code}: ${stderr}${logs}`);
    const result = JSON.parse(stdout);
    return result.policies?.[0] ?? result;
  }

  sync() {
    return this.report("sync", "--timeout", "120s");
  }

  wait() {
    return this.report("wait", "--timeout", "120s");
  }

  status() {
    return this.report("status");
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.processes].map((running) => running.stop()));
  }

  async close(): Promise<void> {
    await this.stopAll();
    rmSync(this.directory, { recursive: true, force: true });
  }

  /** The first release knows only WebHDFS. Its config then stays, as it does through an upgrade. */
  private leaveOutNameNodes(): void {
    const config = parse(readFileSync(this.configFile, "utf8"), (key, value) =>
      key === "namenodes" ? undefined : value,
    );
    writeFileSync(this.configFile, stringify(config));
  }
}

/** The names that a service's log shows to have needed a resync, a bootstrap aside. */
export function dirtied(log: string): string[] {
  const lines = log.split("\n").filter((line) => line.includes('"msg":"Dirty: '));
  return lines.map((line) => JSON.parse(line)).map(({ name, msg }) => `${name}: ${msg}`);
}

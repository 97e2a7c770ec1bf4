import { stateVersion } from "../../state/layout.ts";
import type { State } from "../../state/state.ts";
import type { Clock } from "../../support/clock/clock.ts";
import { Cached } from "../cached.ts";
import type { PolicyWatch } from "../policy-watch.ts";
import { plain, type Route, type Routes } from "./server.ts";

/** What the process tells its routes as it starts and stops. */
export interface ProcessView {
  namespace: string;
  components: readonly string[];
  stop: AbortSignal;
  /** Set once it has started. */
  state?: State;
  watches: PolicyWatch[];
}

/** The routes that every process serves. */
export function processRoutes(clock: Clock, view: ProcessView): Routes {
  const probe = new Cached(clock, async () => {
    if (view.state) await stateVersion(view.state).get();
    return true;
  });
  /** Anyone may read this, so it names no server. */
  async function obstacle(): Promise<string | undefined> {
    if (view.stop.aborted) return "stopping";
    if (!view.state) return "starting";
    const answers = await probe.get({ keepMs: 1_000, waitMs: 60_000 }).catch(() => false);
    return answers ? undefined : "the state store does not answer";
  }
  const readiness: Route["answer"] = async () => {
    const reason = await obstacle();
    return plain(reason ? 503 : 200, reason ?? "ready");
  };
  const metrics: Route["answer"] = async () => {
    const [{ renderMetrics }, reason, readings] = await Promise.all([
      import("./metrics.ts"),
      obstacle(),
      Promise.all(view.watches.map((watch) => watch.reading())),
    ]);
    const own = { components: view.components, isReady: reason === undefined };
    const body = await renderMetrics(view.namespace, own, readings, clock.now());
    return { status: 200, type: "text/plain; version=0.0.4; charset=utf-8", body };
  };
  const noPage =
    `This process runs: ${view.components.join(", ")}. It serves /healthz, /readyz and /metrics.\n` +
    "The dashboard is served by `skep dashboard`, and by the dump-writer's process.";
  return new Map<string, Route>([
    ["/", { access: "guarded", answer: async () => plain(404, noPage) }],
    ["/healthz", { access: "open", answer: async () => plain(200, "ok") }],
    ["/readyz", { access: "open", answer: readiness }],
    ["/metrics", { access: "guarded", answer: metrics }],
  ]);
}

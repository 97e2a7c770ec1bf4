import { Counter, Gauge, Registry } from "prom-client";
import { type Metric, POLICY_METRICS } from "../policy-metrics.ts";
import type { Reading } from "../summary.ts";

export interface ProcessMoment {
  components: readonly string[];
  isReady: boolean;
}

// Not prom-client's default metrics, whose timer for the event loop wakes an idle process a hundred times a second.
const PROCESS_METRICS: Metric<ProcessMoment>[] = [
  {
    name: "skep_component_running",
    help: "1 for each service in this process, whether it works or stands by.",
    label: "component",
    read: ({ components }) => Object.fromEntries(components.map((name) => [name, true])),
  },
  { name: "skep_ready", help: "Whether /readyz answers 200.", read: ({ isReady }) => isReady },
  {
    name: "process_cpu_seconds_total",
    help: "User and system CPU time.",
    read: () => Object.values(process.cpuUsage()).reduce((sum, part) => sum + part) / 1e6,
  },
  { name: "process_resident_memory_bytes", help: "Resident memory.", read: () => process.memoryUsage.rss() },
  { name: "process_start_time_seconds", help: "When it started.", read: () => performance.timeOrigin / 1000 },
];

function register<Subject>(
  registry: Registry,
  { name, help, label, read }: Metric<Subject>,
  subjects: [Record<string, string>, Subject][],
): void {
  const series = subjects.flatMap(([labels, subject]) => {
    const result = read(subject);
    const values = label && result ? Object.entries(result) : [["", result] as const];
    return values
      .filter(([, value]) => value !== null && value !== undefined)
      .map(([key, value]) => ({ labels: label ? { ...labels, [label]: key } : labels, value: Number(value) }));
  });
  if (series[0] === undefined) return;
  const settings = { name, help, labelNames: Object.keys(series[0].labels), registers: [registry] };
  const collector = name.endsWith("_total") ? new Counter(settings) : new Gauge(settings);
  for (const { labels, value } of series) collector.inc(labels, value);
}

/** From a new registry each time, so that a value that has become unknown is gone. */
export function renderMetrics(
  namespace: string,
  own: ProcessMoment,
  readings: Reading[],
  now: number,
): Promise<string> {
  const registry = new Registry();
  // Not "namespace", which Prometheus sets in Kubernetes.
  const labels = { skep_namespace: namespace };
  for (const metric of PROCESS_METRICS) register(registry, metric, [[labels, own]]);
  for (const metric of POLICY_METRICS) {
    register(
      registry,
      metric,
      readings.map((reading) => [
        { ...labels, policy: reading.name },
        { reading, now },
      ]),
    );
  }
  return registry.metrics();
}

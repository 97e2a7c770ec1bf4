#!/usr/bin/env bash
# Checks the files in deploy/ without a cluster or a Docker engine. It needs a clone after `npm ci`, and on the PATH:
# promtool, helm, kubernetes-validate, and docker-compose or docker.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SKEP_TOKEN=a-token-only-for-this-check REDIS_URL=redis://redis:6379

echo "== Prometheus"
promtool check config --syntax-only deploy/prometheus/prometheus.yaml
promtool check rules deploy/helm/files/alerts.yaml
promtool test rules deploy/prometheus/alerts.test.yaml
npx tsx test/deploy/extract.ts metrics | promtool check metrics

echo "== Grafana's queries"
npx tsx test/deploy/extract.ts queries >"$scratch/queries.yaml"
promtool check rules "$scratch/queries.yaml"

echo "== Helm"
values=(--values deploy/helm/example-values.yaml)
helm lint --strict deploy/helm "${values[@]}"
helm template skep deploy/helm "${values[@]}" >"$scratch/all.yaml"
npx tsx test/deploy/extract.ts config <"$scratch/all.yaml"
# Without KEDA's and the Prometheus Operator's kinds, for which the validator has no schema.
helm template skep deploy/helm "${values[@]}" \
  --set autoscaling.enabled=false,serviceMonitor.enabled=false,prometheusRule.enabled=false >"$scratch/core.yaml"
kubernetes-validate --strict "$scratch/core.yaml"

echo "== Compose"
if command -v docker-compose >/dev/null; then docker-compose config --quiet; else docker compose config --quiet; fi

echo "All passed."

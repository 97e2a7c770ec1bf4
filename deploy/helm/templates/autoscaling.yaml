{{- with .Values.autoscaling }}
{{- if .enabled }}
{{- $own := . }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "skep.name" $ }}-copiers
  labels: {{- include "skep.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ include "skep.name" $ }}-external-table-copier
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change makes Kafka deal out the queues anew, and a copy that is cut off starts again.
        scaleDown: { stabilizationWindowSeconds: 600 }
  triggers:
    {{- range $metric, $threshold := dict "skep_pending_bytes" .bytesPerCopier "skep_pending_files" .filesPerCopier }}
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling.prometheusAddress must be given." $own.prometheusAddress | quote }}
        query: sum(max by (policy) ({{ $metric }}{skep_namespace={{ $.Values.config.namespace | default "skep" | quote }}}))
        threshold: {{ $threshold | int64 | quote }}
        {{- if $own.authenticationRef }}
        authModes: {{ $own.authModes | quote }}
      authenticationRef: { name: {{ $own.authenticationRef | quote }} }
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}

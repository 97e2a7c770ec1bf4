apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "skep.name" . }}
  labels: {{- include "skep.labels" . | nindent 4 }}
data:
  skep.yaml: |
    {{- include "skep.config" . | nindent 4 }}

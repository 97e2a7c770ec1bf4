apiVersion: v1
kind: Service
metadata:
  name: {{ include "skep.name" . }}-dashboard
  labels: {{- include "skep.labels" . | nindent 4 }}
spec:
  # While Redis is away the dashboard is not ready, and that is when its page is wanted.
  publishNotReadyAddresses: true
  selector:
    {{- include "skep.selector" . | nindent 4 }}
    app.kubernetes.io/component: dashboard
  ports:
    - { name: http, port: 7537, targetPort: http }

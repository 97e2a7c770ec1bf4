{{- range $component, $own := .Values.components }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "skep.name" . }}-{{ $component }}
  labels:
    {{- include "skep.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  {{- if not (and .Values.autoscaling.enabled (eq $component "external-table-copier")) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "skep.selector" . | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "skep.labels" . | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
      annotations:
        # Skep reads its config once, so a change must replace the pods.
        checksum/config: {{ include "skep.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      containers:
        - name: skep
          image: "{{ required "image.repository must name the image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ ternary (list "dashboard") (list "run" $component) (eq $component "dashboard") | toJson }}
          envFrom:
            - secretRef: { name: {{ include "skep.secret" . }} }
          env: {{- toYaml .Values.env | nindent 12 }}
          ports:
            - { name: http, containerPort: 7537 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 10
            timeoutSeconds: 6
          resources: {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/skep, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap: { name: {{ include "skep.name" . }} }
        - { name: tmp, emptyDir: {} }
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
{{- end }}

{{- $api := dict "root" . "part" "api" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "svmd.name" . }}-api
  labels:
    {{- include "svmd.labels" $api | nindent 4 }}
spec:
  {{- if not (kindIs "invalid" .Values.api.replicas) }}
  replicas: {{ .Values.api.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "svmd.selector" $api | nindent 6 }}
  template:
    metadata:
      {{- include "svmd.podMetadata" $api | nindent 6 }}
    spec:
      {{- include "svmd.pod" $api | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "svmd.selector" $api | nindent 14 }}
      containers:
        - {{- include "svmd.container" $api | nindent 10 }}
            - name: SVMD_ADMIN_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.secret }}, key: SVMD_ADMIN_KEY}
            {{- if and .Values.ingress.host (ne .Values.ingress.path "/") }}
            - name: SVMD_ROOT_PATH
              value: {{ quote .Values.ingress.path }}
            {{- end }}
          args: [serve, --workers, "0"]
          ports:
            - name: http
              containerPort: 8000
          # Ten minutes, since the solver is compiled again on a CPU unlike the image builder's.
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # This one never asks the database, so that an outage restarts nothing.
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Requests still arrive until every proxy has learnt that the pod is leaving.
            preStop:
              exec:
                command: [sleep, "5"]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "svmd.name" . }}-api
  labels:
    {{- include "svmd.labels" $api | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "svmd.selector" $api | nindent 6 }}

{{- $worker := dict "root" . "part" "worker" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "svmd.name" . }}-worker
  labels:
    {{- include "svmd.labels" $worker | nindent 4 }}
spec:
  {{- if not (kindIs "invalid" .Values.worker.replicas) }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  # A worker has no port to probe. One that cannot start exits, and this lets a rollout see it.
  minReadySeconds: 20
  selector:
    matchLabels:
      {{- include "svmd.selector" $worker | nindent 6 }}
  template:
    metadata:
      {{- include "svmd.podMetadata" $worker | nindent 6 }}
    spec:
      {{- include "svmd.pod" $worker | nindent 6 }}
      containers:
        - {{- include "svmd.container" $worker | nindent 10 }}
          args: [worker]

{{- $migration := dict "root" . "part" "migration" }}
# A database that cannot be reached or migrated stops the release here, before any pod is replaced.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "svmd.name" . }}-migration
  labels:
    {{- include "svmd.labels" $migration | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      {{- include "svmd.podMetadata" $migration | nindent 6 }}
    spec:
      {{- include "svmd.pod" $migration | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{- include "svmd.container" $migration | nindent 10 }}
          args: [migrate]

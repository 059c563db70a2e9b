{{/* What the API, the workers and the migration share. `.part` is the key of each in the values. */}}

{{- define "svmd.name" -}}
{{- ternary .Release.Name (printf "%s-svmd" .Release.Name) (contains "svmd" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "svmd.selector" -}}
app.kubernetes.io/name: svmd
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{- define "svmd.labels" -}}
{{ include "svmd.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "svmd.podMetadata" -}}
labels:
  {{- include "svmd.labels" . | nindent 2 }}
annotations: {{ toJson (get .root.Values .part).podAnnotations }}
{{- end }}

{{- define "svmd.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .part -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with $values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext: {{ toJson $values.podSecurityContext }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
affinity: {{ toJson $own.affinity }}
volumes:
  - name: scratch
    emptyDir:
      sizeLimit: {{ $values.scratchSize }}
  {{- range $values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* Ends with `env`, so that a part can add its own variables. */}}
{{- define "svmd.container" -}}
{{- $values := .root.Values -}}
name: {{ .part }}
image: "{{ required "Set image.repository to where you pushed svmd's image." $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
imagePullPolicy: {{ $values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources: {{ toJson (get $values .part).resources }}
volumeMounts:
  - name: scratch
    mountPath: /tmp
  {{- range $values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
env:
  - name: SVMD_DATABASE_URL
    valueFrom:
      secretKeyRef: {name: {{ quote $values.secret }}, key: SVMD_DATABASE_URL}
  {{- range $name, $value := $values.settings }}
  - name: {{ quote $name }}
    {{- /* `quote` alone would write a large number with an exponent. */}}
    value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
  {{- range $values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

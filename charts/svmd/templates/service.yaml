{{- $api := dict "root" . "part" "api" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "svmd.name" . }}
  labels:
    {{- include "svmd.labels" $api | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "svmd.selector" $api | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http

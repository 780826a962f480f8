{{- if .Values.rules.files }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "weir.metadata" . | nindent 2 }}
data:
  {{- toYaml .Values.rules.files | nindent 2 }}
{{- end }}

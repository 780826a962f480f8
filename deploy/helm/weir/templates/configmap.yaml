{{- if and (include "weir.isOn" .) .Values.rules.files }}
apiVersion: v1
kind: ConfigMap
{{ include "weir.metadata" (dict "root" .) }}
data:
  {{- toYaml .Values.rules.files | nindent 2 }}
{{- end }}

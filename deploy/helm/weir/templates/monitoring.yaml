{{- if include "weir.isOn" . }}
{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "weir.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "weir.selector" . | nindent 6 }}
  endpoints:
    - {port: {{ ternary "metrics" "http" .Values.metrics.ownPort }}, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
    {{- if include "weir.hasDropInMetrics" . }}
    - {port: drop-in-metrics, path: {{ .Values.dropIn.env.PROMETHEUS_PATH | default "/metrics" | quote }}, interval: {{ .Values.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "weir.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
{{- $dashboard := .Values.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "weir.metadata" (dict "root" . "suffix" "dashboard" "namespace" $dashboard.namespace "labels" $dashboard.labels "annotations" $dashboard.annotations) }}
data:
  weir.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}

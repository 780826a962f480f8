{{- if and (include "weir.isOn" .) .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "weir.metadata" (dict "root" .) }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "weir.name" . }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        {{- $cores := .Values.autoscaling.targetCPU }}
        {{- $percent := .Values.autoscaling.targetCPUUtilizationPercentage }}
        {{- if and $cores $percent }}
        {{- fail "Set autoscaling.targetCPU or autoscaling.targetCPUUtilizationPercentage, not both." }}
        {{- else if or $percent (and (not $cores) ((.Values.resources).limits).cpu) }}
        target: {type: Utilization, averageUtilization: {{ $percent | default 70 }}}
        {{- else }}
        target: {type: AverageValue, averageValue: {{ $cores | default 1 | quote }}}
        {{- end }}
{{- end }}

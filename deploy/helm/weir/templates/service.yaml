{{- if include "weir.isOn" . }}
apiVersion: v1
kind: Service
{{ include "weir.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  # No other Service has a port named http or metrics, so that no replica is scraped twice.
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: {{ if .Values.grpc.tls.secret }}tls{{ else }}grpc{{ end }}}
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
    {{- if .Values.metrics.ownPort }}
    - {name: metrics, port: 9090, targetPort: metrics, appProtocol: http}
    {{- end }}
    {{- if include "weir.hasDropInMetrics" . }}
    - {name: drop-in-metrics, port: 9091, targetPort: drop-in-metrics, appProtocol: http}
    {{- end }}
{{- if .Values.service.headless }}
---
apiVersion: v1
kind: Service
{{ include "weir.metadata" (dict "root" . "suffix" "headless") }}
spec:
  clusterIP: None
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: {{ if .Values.grpc.tls.secret }}tls{{ else }}grpc{{ end }}}
{{- end }}
{{- end }}

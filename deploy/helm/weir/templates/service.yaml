apiVersion: v1
kind: Service
metadata:
  {{- include "weir.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
{{- if .Values.service.headless }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "weir.name" . }}-headless
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "weir.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  # Without an http port, so that no replica is scraped twice.
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: grpc}
{{- end }}

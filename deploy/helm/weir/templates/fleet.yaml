{{- if and (include "weir.isOn" .) .Values.gossip.enabled }}
apiVersion: v1
kind: Service
{{ include "weir.metadata" (dict "root" . "suffix" "gossip") }}
spec:
  clusterIP: None
  # A replica joins before it is ready, and still reports while it drains.
  publishNotReadyAddresses: true
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  ports:
    - {name: gossip-tcp, port: 7946, targetPort: gossip-tcp, protocol: TCP}
    - {name: gossip-udp, port: 7946, targetPort: gossip-udp, protocol: UDP}
{{- end }}
{{- if and (include "weir.isOn" .) .Values.region.name }}
---
apiVersion: v1
kind: Service
{{ include "weir.metadata" (dict "root" . "suffix" "region" "annotations" .Values.region.service.annotations) }}
spec:
  type: {{ .Values.region.service.type }}
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  ports:
    - {name: region, port: 8443, targetPort: region}
{{- end }}

{{- if and (include "weir.isOn" .) .Values.admin.enabled }}
{{- $admin := .Values.admin }}
apiVersion: v1
kind: Service
{{ include "weir.metadata" (dict "root" . "suffix" "admin" "annotations" $admin.service.annotations) }}
spec:
  selector:
    {{- include "weir.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 6070, targetPort: admin, appProtocol: {{ if $admin.tlsSecret }}https{{ else }}http{{ end }}}
{{- if $admin.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "weir.metadata" (dict "root" . "suffix" "admin" "annotations" $admin.ingress.annotations) }}
spec:
  {{- with $admin.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $admin.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $admin.ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $admin.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              {{- $target := ternary "sign-in" "admin" $admin.signIn.enabled }}
              service: {name: {{ include "weir.name" . }}-{{ $target }}, port: {name: {{ $target }}}}
{{- end }}
{{- end }}

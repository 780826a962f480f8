{{- if and (include "weir.isOn" .) .Values.networkPolicy.enabled }}
{{- $v := .Values }}
{{- $policy := $v.networkPolicy }}
{{- $adminFrom := $policy.adminFrom | default list }}
{{- if $v.admin.signIn.enabled }}
{{- $adminFrom = append $adminFrom (dict "podSelector" (dict "matchLabels" (include "weir.signInSelector" . | fromYaml))) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "weir.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "weir.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range list
      (list 8081 true $policy.grpcFrom)
      (list 8080 true $policy.httpFrom)
      (list 9090 $v.metrics.ownPort $policy.metricsFrom)
      (list 9091 (include "weir.hasDropInMetrics" .) $policy.metricsFrom)
      (list 6070 $v.admin.enabled $adminFrom)
      (list 8443 $v.region.name $policy.regionFrom)
    }}
    {{- /* A rule with an empty `from` would admit everyone. */}}
    {{- if and (index . 1) (last .) }}
    - ports: [{port: {{ first . }}}]
      from: {{ toJson (last .) }}
    {{- end }}
    {{- end }}
    {{- if $v.gossip.enabled }}
    - ports: [{port: 7946, protocol: TCP}, {port: 7946, protocol: UDP}]
      from:
        - podSelector:
            matchLabels:
              {{- include "weir.selector" . | nindent 14 }}
    {{- end }}
{{- end }}

{{- if and (include "weir.isOn" .) .Values.serviceAccount.create }}
{{- $metadata := (include "weir.metadata" (dict "root" . "annotations" .Values.serviceAccount.annotations) | fromYaml).metadata }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- set $metadata "name" (include "weir.serviceAccountName" .) | toYaml | nindent 2 }}
automountServiceAccountToken: false
{{- end }}

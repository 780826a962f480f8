{{/* Refuses values that would install, and then not do what they seem to say. */}}
{{- define "weir.checks" -}}
{{- $redis := .Values.redis }}
{{- $rules := .Values.rules }}
{{- $scaling := .Values.autoscaling }}

{{- if not (or $redis.url $redis.urlSecret.name) }}
  {{- $fix := "without Redis, each replica would grant the whole limit. Set redis.url or redis.urlSecret.name, or set" }}
  {{- if $scaling.enabled }}
    {{- fail (printf "autoscaling is on, but %s autoscaling.enabled=false." $fix) }}
  {{- else if gt (int .Values.replicas) 1 }}
    {{- fail (printf "replicas is %d, but %s replicas=1." (int .Values.replicas) $fix) }}
  {{- else if $redis.passwordSecret.name }}
    {{- fail "redis.passwordSecret names a password, but no Redis. Set redis.url too." }}
  {{- end }}
{{- end }}

{{- if and $redis.url $redis.urlSecret.name }}
  {{- fail "Set redis.url or redis.urlSecret.name, not both." }}
{{- end }}
{{- if regexMatch "://[^/@]*:[^@]*@|password=" $redis.url }}
  {{- fail "redis.url holds a password, which all who can read the Deployment would see. Use redis.passwordSecret or redis.urlSecret." }}
{{- end }}
{{- if regexMatch "^https?://[^/@]*:[^@]*@" $rules.gitSync.repo }}
  {{- fail "rules.gitSync.repo holds a password, which all who can read the Deployment would see. Use rules.gitSync.credentialsSecret." }}
{{- end }}

{{- if ne 1 (len (compact (list $rules.files $rules.existingConfigMap $rules.gitSync.repo))) }}
  {{- fail "Give the rules in exactly one of rules.files, rules.existingConfigMap and rules.gitSync.repo. For example: --set-file 'rules.files.api\\.yaml=rules/api.yaml'" }}
{{- end }}

{{- if and $scaling.enabled (gt (int $scaling.minReplicas) (int $scaling.maxReplicas)) }}
  {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas. Lower the one or raise the other." }}
{{- end }}
{{- end }}

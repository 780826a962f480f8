{{/* Refuses values that would install, and then not do what they seem to say. */}}
{{- define "weir.checks" -}}
{{- if not (hasKey .Values "metrics") }}
  {{- fail "The chart's newer defaults are missing, as after --reuse-values from its version 0.1. Upgrade with --reset-then-reuse-values, or with your values file." }}
{{- end }}
{{- $redis := .Values.redis }}
{{- $rules := .Values.rules }}
{{- $scaling := .Values.autoscaling }}

{{- if not (or $redis.url $redis.urlSecret.name) }}
  {{- $fix := "without Redis, each replica would grant the whole limit. Set redis.url or redis.urlSecret.name, or set" }}
  {{- if or .Values.dropIn.enabled .Values.dropIn.keepCounting .Values.region.name }}
    {{- fail "Drop-in mode and regions need Redis. Set redis.url or redis.urlSecret.name." }}
  {{- else if or $redis.tls.caSecret.name $redis.tls.clientCertSecret }}
    {{- fail "redis.tls names certificates, but no Redis. Set redis.url too." }}
  {{- else if and $scaling.enabled (not .Values.gossip.enabled) }}
    {{- fail (printf "autoscaling is on, but %s autoscaling.enabled=false." $fix) }}
  {{- else if and (gt (int .Values.replicas) 1) (not .Values.gossip.enabled) }}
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
{{- if regexMatch "^https?://([^/@]*:|gh[a-z]_|github_pat_|glpat-)[^@]*@" $rules.gitSync.repo }}
  {{- fail "rules.gitSync.repo holds a password, which all who can read the Deployment would see. Use rules.gitSync.credentialsSecret." }}
{{- end }}

{{- if ne 1 (len (compact (list $rules.files $rules.existingConfigMap $rules.gitSync.repo))) }}
  {{- fail "Give the rules in exactly one of rules.files, rules.existingConfigMap and rules.gitSync.repo. For example: --set-file 'rules.files.api\\.yaml=rules/api.yaml'" }}
{{- end }}

{{- if and $scaling.enabled (gt (int $scaling.minReplicas) (int $scaling.maxReplicas)) }}
  {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas. Lower the one or raise the other." }}
{{- end }}

{{- $v := .Values }}
{{- $admin := $v.admin }}
{{- $region := $v.region }}
{{- $hasOwnValue := "^(REDIS_.*|PROMETHEUS_ADDR|RUNTIME_.*|CONFIG_.*|GRPC_(HOST|PORT|UDS|SERVER_.*|CLIENT_.*)|HOST|PORT)$" }}
{{- $shapeCounting := list "CACHE_KEY_PREFIX" "USE_CALENDAR_MONTH_RATE_LIMIT" "STOP_CACHE_KEY_INCREMENT_WHEN_OVERLIMIT" "QUOTA_MODE" }}
{{- range $name, $_ := $v.dropIn.env }}
  {{- if regexMatch $hasOwnValue $name }}
    {{- fail (printf "dropIn.env.%s would have no effect. The chart sets Redis, rules, ports and TLS by its own values." $name) }}
  {{- else if and $v.dropIn.keepCounting (not (has $name $shapeCounting)) }}
    {{- fail (printf "dropIn.env.%s has no effect under dropIn.keepCounting, which reads only %s. For SHADOW_MODE, use --observe-only." $name (join ", " $shapeCounting)) }}
  {{- end }}
{{- end }}

{{- /* Helm would install only one of two objects with one name, and say nothing. All charts of a release share .Release, so a claim left there shows the clash. */}}
{{- $claim := printf "weir/%s" (include "weir.name" .) }}
{{- if ne (get .Release $claim | default .Template.BasePath) .Template.BasePath }}
  {{- fail "Two copies of this chart would have the same name. Give each a nameOverride." }}
{{- end }}
{{- $_ := set .Release $claim .Template.BasePath }}

{{- range list
  (list (and $redis.url (or $redis.tls.caSecret.name $redis.tls.clientCertSecret) (not (hasPrefix "rediss" $redis.url))) "redis.tls names certificates, but redis.url would not use TLS. Start it with rediss.")
  (list (and $redis.url (not (contains "://" $redis.url))) "redis.url must start with its scheme, as in redis://redis:6379. A password goes in redis.passwordSecret.")
  (list (regexMatch "[:@]" (base $v.image.repository)) "image.repository ends with a tag or a digest. Those go in image.tag and image.digest.")
  (list (and $admin.ingress.enabled (or $admin.signIn.secret $admin.signIn.args) (not $admin.signIn.enabled)) "The Ingress would bypass the proxy that admin.signIn describes. Set admin.signIn.enabled, or remove its secret and args.")
  (list (and $admin.ingress.enabled $v.networkPolicy.enabled (not $v.networkPolicy.adminFrom) (not $admin.signIn.enabled)) "networkPolicy.adminFrom is empty, so the Ingress would lead to a closed port.")
  (list (and $v.grpc.tls.clientCASecret.name (not $v.grpc.tls.secret)) "grpc.tls.clientCASecret checks nothing without TLS. Set grpc.tls.secret too.")
  (list (and $v.gossip.enabled (not $v.gossip.keySecret.name)) "gossip needs gossip.keySecret.name.")
  (list (and (or $region.name $region.peers $region.tlsSecret) (not (and $region.name $region.peers $region.tlsSecret))) "A region needs all of region.name, region.peers and region.tlsSecret.")
  (list (and $v.dropIn.enabled $v.dropIn.keepCounting) "Set dropIn.enabled or dropIn.keepCounting, not both.")
  (list (and $v.dropIn.env (not $v.dropIn.enabled) (not $v.dropIn.keepCounting)) "dropIn.env is set, but drop-in mode is off, so its counters would start afresh. Set dropIn.keepCounting to keep them, or remove dropIn.env.")
  (list (and $v.dropIn.enabled $v.extraArgs) "In drop-in mode arguments have no effect. Give extraArgs as WEIR_ variables in extraEnv.")
  (list (and $admin.enabled (not $admin.tokensSecret.name)) "admin.enabled would let any pod change limits. Set admin.tokensSecret.name.")
  (list (and (or $admin.ingress.enabled $admin.signIn.enabled $admin.writers $admin.tlsSecret) (not $admin.enabled)) "admin.ingress, admin.signIn, admin.writers and admin.tlsSecret need admin.enabled.")
  (list (and $admin.ingress.enabled (not $admin.ingress.host)) "admin.ingress needs admin.ingress.host.")
  (list (and $admin.signIn.enabled (not (and $admin.signIn.secret $admin.signIn.args))) "admin.signIn needs admin.signIn.secret, and your provider in admin.signIn.args.")
  (list (and $admin.signIn.enabled $admin.tlsSecret) "The chart's proxy does not know the authority of admin.tlsSecret. Remove that, or run a proxy of your own.")
  (list (and $v.serviceAccount.annotations (not $v.serviceAccount.create)) "serviceAccount.annotations are for an account that the chart makes. Set serviceAccount.create.")
  (list (and $v.networkPolicy.enabled (not $v.networkPolicy.grpcFrom)) "networkPolicy.grpcFrom is empty, so Envoy could not reach Weir, and by default would let everything pass.")
  (list (and $v.networkPolicy.enabled $v.serviceMonitor.enabled (not (ternary $v.networkPolicy.metricsFrom $v.networkPolicy.httpFrom $v.metrics.ownPort))) "networkPolicy would keep Prometheus out. Fill networkPolicy.metricsFrom, and leave metrics.ownPort on.")
  (list (and $v.networkPolicy.enabled $region.name (not $v.networkPolicy.regionFrom)) "networkPolicy.regionFrom is empty, so no other region could report.")
}}
  {{- if first . }}
    {{- fail (last .) }}
  {{- end }}
{{- end }}
{{- end }}

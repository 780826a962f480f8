{{/* The Secrets that Weir reads as files, by volume. Each is mounted as a folder of /etc/weir, so that a new value needs no restart. */}}
{{- define "weir.secretFiles" -}}
{{- $v := .Values }}
{{- $pair := dict "tls.crt" "tls.crt" "tls.key" "tls.key" }}
{{- range $volume, $s := dict
  "redis-password" (list "redis" $v.redis.passwordSecret.name (dict "password" $v.redis.passwordSecret.key))
  "redis-ca" (list "redis-ca" $v.redis.tls.caSecret.name (dict "ca.crt" $v.redis.tls.caSecret.key))
  "redis-cert" (list "redis-cert" $v.redis.tls.clientCertSecret $pair)
  "grpc-cert" (list "grpc-cert" $v.grpc.tls.secret $pair)
  "grpc-ca" (list "grpc-ca" $v.grpc.tls.clientCASecret.name (dict "ca.crt" $v.grpc.tls.clientCASecret.key))
  "gossip-key" (list "gossip-key" (ternary $v.gossip.keySecret.name "" $v.gossip.enabled) (dict "key" $v.gossip.keySecret.key))
  "region-cert" (list "region-cert" $v.region.tlsSecret (merge (dict "ca.crt" "ca.crt") $pair))
  "admin-tokens" (list "admin-tokens" $v.admin.tokensSecret.name (dict "tokens" $v.admin.tokensSecret.key))
  "admin-cert" (list "admin-cert" $v.admin.tlsSecret $pair)
}}
{{- if index $s 1 }}
{{ $volume }}: {{ dict "folder" (printf "/etc/weir/%s" (first $s)) "secret" (index $s 1) "keyByFile" (last $s) | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{/* The flags of `weir serve`, without their dashes. Drop-in mode takes the same as WEIR_ variables. */}}
{{- define "weir.flags" -}}
{{- $v := .Values }}
{{- $git := $v.rules.gitSync }}
rules: {{ ternary (printf "/git/current/%s" $git.path | clean) "/etc/weir/rules" (ne $git.repo "") | quote }}
grpc: ":8081"
http: ":8080"
admin: {{ ternary ":6070" "127.0.0.1:6070" $v.admin.enabled | quote }}
drain: {{ $v.drainSeconds }}s
{{- if $v.metrics.ownPort }}
metrics: ":9090"
{{- end }}
{{- if $v.dropIn.keepCounting }}
compat-counting: "true"
{{- end }}
{{- if $v.redis.passwordSecret.name }}
redis-password-file: /etc/weir/redis/password
{{- end }}
{{- if $v.redis.tls.caSecret.name }}
redis-ca: /etc/weir/redis-ca/ca.crt
{{- end }}
{{- if $v.redis.tls.clientCertSecret }}
redis-cert: /etc/weir/redis-cert/tls.crt
redis-key: /etc/weir/redis-cert/tls.key
{{- end }}
{{- if $v.grpc.tls.secret }}
grpc-cert: /etc/weir/grpc-cert/tls.crt
grpc-key: /etc/weir/grpc-cert/tls.key
{{- end }}
{{- if $v.grpc.tls.clientCASecret.name }}
grpc-client-ca: /etc/weir/grpc-ca/ca.crt
{{- end }}
{{- if $v.gossip.enabled }}
gossip: ":7946"
gossip-advertise: $(POD_IP)
gossip-join: {{ include "weir.name" . }}-gossip:7946
gossip-key-file: /etc/weir/gossip-key/key
{{- end }}
{{- if $v.region.name }}
{{- $peers := list }}
{{- range $name, $address := $v.region.peers }}
{{- $peers = append $peers (printf "%s=%s" $name $address) }}
{{- end }}
region: {{ quote $v.region.name }}
region-listen: ":8443"
peer-region: {{ join "," $peers | quote }}
region-cert: /etc/weir/region-cert/tls.crt
region-key: /etc/weir/region-cert/tls.key
region-ca: /etc/weir/region-cert/ca.crt
{{- end }}
{{- if $v.admin.tokensSecret.name }}
admin-tokens: /etc/weir/admin-tokens/tokens
{{- end }}
{{- if $v.admin.tlsSecret }}
admin-cert: /etc/weir/admin-cert/tls.crt
admin-key: /etc/weir/admin-cert/tls.key
{{- end }}
{{- with $v.admin.writers }}
admin-writers: {{ join "," . | quote }}
{{- end }}
{{- end }}

{{/* Whether drop-in mode also serves envoyproxy/ratelimit's series for Prometheus. */}}
{{- define "weir.hasDropInMetrics" -}}
{{- if and .Values.dropIn.enabled (regexMatch "^(1|[tT]|[tT]rue|TRUE)$" (toString .Values.dropIn.env.USE_PROMETHEUS)) }}true{{ end }}
{{- end }}

{{/* The container's variables, as a list. */}}
{{- define "weir.env" -}}
{{- $v := .Values }}
{{- if $v.gossip.enabled }}
- {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
{{- end }}
{{- if $v.redis.url }}
- {name: WEIR_REDIS, value: {{ quote $v.redis.url }}}
{{- else if $v.redis.urlSecret.name }}
- {name: WEIR_REDIS, valueFrom: {secretKeyRef: {{ toJson $v.redis.urlSecret }}}}
{{- end }}
{{- if $v.controlDatabase.urlSecret.name }}
- {name: WEIR_CONTROL_DB, valueFrom: {secretKeyRef: {{ toJson $v.controlDatabase.urlSecret }}}}
{{- end }}
{{- $dropIn := dict }}
{{- if $v.dropIn.enabled }}
{{- range $flag, $value := include "weir.flags" . | fromYaml }}
- {name: WEIR_{{ $flag | upper | replace "-" "_" }}, value: {{ quote $value }}}
{{- end }}
{{- /* By default the debug listener and Prometheus's would take the ports of the admin API and of the metrics. */}}
{{- $dropIn = dict "DEBUG_HOST" "127.0.0.1" "DEBUG_PORT" "6071" "PROMETHEUS_ADDR" ":9091" "USE_STATSD" (hasKey $v.dropIn.env "STATSD_HOST" | toString) }}
{{- end }}
{{- range $name, $value := $v.dropIn.env }}
{{- $_ := set $dropIn $name (toString $value) }}
{{- end }}
{{- range $name, $value := $dropIn }}
- {name: {{ quote $name }}, value: {{ quote $value }}}
{{- end }}
{{- range $v.extraEnv }}
- {{ toJson . }}
{{- end }}
{{- end }}

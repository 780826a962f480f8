{{- include "weir.checks" . }}
{{- $git := .Values.rules.gitSync }}
{{- $redis := .Values.redis }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "weir.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "weir.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "weir.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "kubectl.kubernetes.io/default-container" "weir") .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # Services whose names start with "weir" would add WEIR_ variables.
      enableServiceLinks: false
      # After the drain, each of the three listeners may take 5 s to finish its calls.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- if $git.repo }}
      # Weir does not start without rules.
      initContainers:
        - name: git-clone
          {{- include "weir.gitSync" $git | nindent 10 }}
            - --one-time
      {{- end }}
      containers:
        - name: weir
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - {{ printf "--rules=%s" (ternary (printf "/git/current/%s" $git.path | clean) "/etc/weir/rules" (ne $git.repo "")) | quote }}
            - --grpc=:8081
            - --http=:8080
            - --admin=127.0.0.1:6070
            - --drain={{ .Values.drainSeconds }}s
            {{- if $redis.passwordSecret.name }}
            - --redis-password-file=/etc/weir/redis/password
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- if $redis.url }}
            - {name: WEIR_REDIS, value: {{ quote $redis.url }}}
            {{- else if $redis.urlSecret.name }}
            - name: WEIR_REDIS
              valueFrom:
                secretKeyRef: {{ toJson $redis.urlSecret }}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 8081}
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          {{- include "weir.securityContext" . | nindent 10 }}
          volumeMounts:
            - {name: rules, mountPath: {{ if $git.repo }}/git{{ else }}/etc/weir/rules{{ end }}, readOnly: true}
            {{- if $redis.passwordSecret.name }}
            - {name: redis-password, mountPath: /etc/weir/redis, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- if $git.repo }}
        - name: git-sync
          {{- include "weir.gitSync" $git | nindent 10 }}
            - --period={{ $git.period }}
            # Exiting would make the pod unready, so an outage of git would stop all limiting.
            - --max-failures=-1
        {{- end }}
      volumes:
        {{- if $git.repo }}
        - {name: rules, emptyDir: {}}
        - {name: git-tmp, emptyDir: {}}
        {{- else }}
        - name: rules
          configMap: {name: {{ .Values.rules.existingConfigMap | default (include "weir.name" .) | quote }}}
        {{- end }}
        {{- if $redis.passwordSecret.name }}
        - name: redis-password
          secret:
            secretName: {{ quote $redis.passwordSecret.name }}
            items: [{key: {{ quote $redis.passwordSecret.key }}, path: password}]
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}

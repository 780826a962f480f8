{{- if include "weir.isOn" . }}
{{- $git := .Values.rules.gitSync }}
{{- $secretFiles := include "weir.secretFiles" . | fromYaml }}
apiVersion: apps/v1
kind: Deployment
{{ include "weir.metadata" (dict "root" .) }}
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
        {{- include "weir.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- merge (dict "kubectl.kubernetes.io/default-container" "weir") .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "weir.podBasics" . | nindent 6 }}
      {{- with include "weir.serviceAccountName" . }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # After the drain, each listener may take 5 s to finish its calls.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 30 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{ toJson .Values.topologySpreadConstraints }}
      {{- else if .Values.spreadOverZones }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "weir.selector" $ | nindent 14 }}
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
          image: {{ include "weir.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- if .Values.dropIn.enabled }}
            - compat
            {{- else }}
            - serve
            {{- range $flag, $value := include "weir.flags" . | fromYaml }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
            {{- end }}
          {{- with include "weir.env" . | trim }}
          env:
            {{- . | nindent 12 }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 8081}
            - {name: http, containerPort: 8080}
            {{- if .Values.metrics.ownPort }}
            - {name: metrics, containerPort: 9090}
            {{- end }}
            {{- if include "weir.hasDropInMetrics" . }}
            - {name: drop-in-metrics, containerPort: 9091}
            {{- end }}
            {{- if .Values.admin.enabled }}
            - {name: admin, containerPort: 6070}
            {{- end }}
            {{- if .Values.region.name }}
            - {name: region, containerPort: 8443}
            {{- end }}
            {{- if .Values.gossip.enabled }}
            - {name: gossip-tcp, containerPort: 7946, protocol: TCP}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            {{- end }}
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
            {{- range $volume, $files := $secretFiles }}
            - {name: {{ $volume }}, mountPath: {{ $files.folder }}, readOnly: true}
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
        {{- range .Values.extraContainers }}
        - {{ toJson . }}
        {{- end }}
      volumes:
        {{- if $git.repo }}
        - {name: rules, emptyDir: {}}
        - {name: git-tmp, emptyDir: {}}
        {{- else }}
        - name: rules
          configMap: {name: {{ .Values.rules.existingConfigMap | default (include "weir.name" .) | quote }}}
        {{- end }}
        {{- range $volume, $files := $secretFiles }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $files.secret }}
            items:
              {{- range $file, $key := $files.keyByFile }}
              - {key: {{ quote $key }}, path: {{ $file }}}
              {{- end }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}

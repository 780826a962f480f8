{{- define "weir.appName" -}}
{{ .Values.nameOverride | default "weir" }}
{{- end }}

{{/* Leaves room for "-headless" within a Service's 63 characters. */}}
{{- define "weir.name" -}}
{{- $app := include "weir.appName" . -}}
{{ .Values.fullnameOverride | default (ternary .Release.Name (printf "%s-%s" .Release.Name $app) (contains $app .Release.Name)) | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "weir.selector" -}}
app.kubernetes.io/name: {{ include "weir.appName" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The proxy's pods have another name, so that none of Weir's Services selects them. */}}
{{- define "weir.signInSelector" -}}
app.kubernetes.io/name: {{ printf "%s-sign-in" (include "weir.appName" .) | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes a list of the root and further labels. The chart's own labels win, since selectors rely on them. */}}
{{- define "weir.labels" -}}
{{- $root := first . }}
{{- $own := include "weir.selector" $root | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/managed-by" $root.Release.Service }}
{{- $_ := set $own "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") }}
{{- merge $own (last . | default dict) ($root.Values.commonLabels | default dict) (($root.Values.global).commonLabels | default dict) | toYaml }}
{{- end }}

{{/* Takes a dict with the root, and perhaps a suffix for the name, a namespace, labels and annotations. */}}
{{- define "weir.metadata" -}}
metadata:
  name: {{ include "weir.name" .root }}{{ with .suffix }}-{{ . }}{{ end }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  labels:
    {{- include "weir.labels" (list .root .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "weir.image" -}}
{{- $image := .Values.image }}
{{- $repository := $image.repository }}
{{- if and (.Values.global).imageRegistry (not (regexMatch "^([^/]*[.:][^/]*|localhost)/" $repository)) }}
{{- $repository = printf "%s/%s" (trimSuffix "/" .Values.global.imageRegistry) $repository }}
{{- end }}
{{- $repository }}:{{ $image.tag }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "weir.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (ternary (include "weir.name" .) "" .Values.serviceAccount.create) }}
{{- end }}

{{/* What the specs of Weir's pods and of the proxy's share. A parent chart may give its pull secrets as bare names. */}}
{{- define "weir.podBasics" -}}
automountServiceAccountToken: false
# Services whose names start with "weir" would add WEIR_ variables.
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- $secrets := list }}
{{- range concat (.Values.imagePullSecrets | default list) ((.Values.global).imagePullSecrets | default list) }}
{{- $secrets = append $secrets (ternary (dict "name" .) . (kindIs "string" .)) }}
{{- end }}
{{- with uniq $secrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "weir.securityContext" -}}
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the two git-sync containers share, up to the end of their args. */}}
{{- define "weir.gitSync" -}}
image: {{ .image | quote }}
{{ include "weir.securityContext" . }}
resources: {{ toJson .resources }}
{{- with .credentialsSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
volumeMounts:
  - {name: rules, mountPath: /git}
  - {name: git-tmp, mountPath: /tmp}
args:
  - {{ printf "--repo=%s" .repo | quote }}
  - {{ printf "--ref=%s" .ref | quote }}
  - --root=/git
  - --link=current
{{- end }}

{{/* Every template starts with this, so that the checks come first in whatever order Helm renders them. */}}
{{- define "weir.isOn" -}}
{{- if ne (toString .Values.enabled) "false" }}{{ include "weir.checks" . }}true{{ end }}
{{- end }}

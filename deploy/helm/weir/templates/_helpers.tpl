{{/* Leaves room for "-headless" within a Service's 63 characters. */}}
{{- define "weir.name" -}}
{{ ternary .Release.Name (printf "%s-weir" .Release.Name) (contains "weir" .Release.Name) | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "weir.selector" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "weir.labels" -}}
{{ include "weir.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "weir.metadata" -}}
name: {{ include "weir.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "weir.labels" . | nindent 2 }}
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

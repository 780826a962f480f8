{{- if and (include "weir.isOn" .) .Values.admin.signIn.enabled }}
{{- $signIn := .Values.admin.signIn }}
# Not a sidecar: it cannot start while the identity provider is away, and would then take Weir's pods out of service.
apiVersion: apps/v1
kind: Deployment
{{ include "weir.metadata" (dict "root" . "suffix" "sign-in") }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "weir.signInSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "weir.signInSelector" . | fromYaml) (include "weir.labels" (list . dict) | fromYaml) | toYaml | nindent 8 }}
    spec:
      {{- include "weir.podBasics" . | nindent 6 }}
      containers:
        - name: oauth2-proxy
          image: {{ quote $signIn.image }}
          args:
            - --http-address=:4180
            - --upstream=http://{{ include "weir.name" . }}-admin:6070
            # It sends the person's address as the Basic user, and its token as the password.
            - --pass-basic-auth=true
            - --prefer-email-to-user=true
            # When a session has ended, the console's calls get 401 in place of a page.
            - --api-route=^/api/
            {{- if .Values.admin.ingress.enabled }}
            - {{ printf "--redirect-url=https://%s/oauth2/callback" .Values.admin.ingress.host | quote }}
            {{- end }}
            {{- range $signIn.args }}
            - {{ quote . }}
            {{- end }}
          envFrom:
            - secretRef: {name: {{ quote $signIn.secret }}}
          ports:
            - {name: sign-in, containerPort: 4180}
          readinessProbe:
            httpGet: {path: /ping, port: sign-in}
          resources: {{ toJson $signIn.resources }}
          {{- include "weir.securityContext" . | nindent 10 }}
---
apiVersion: v1
kind: Service
{{ include "weir.metadata" (dict "root" . "suffix" "sign-in") }}
spec:
  selector:
    {{- include "weir.signInSelector" . | nindent 4 }}
  ports:
    - {name: sign-in, port: 4180, targetPort: sign-in, appProtocol: http}
{{- end }}

# Every part of the chart that can be on at once. The tests give the Secrets.
replicas: 2
commonLabels: {team: edge}
serviceAccount: {create: true, annotations: {role: limits}}
redis:
  url: rediss://redis:6379
  passwordSecret: {name: redis}
  tls: {caSecret: {name: certificate}, clientCertSecret: certificate}
controlDatabase: {urlSecret: {name: database}}
grpc: {tls: {secret: certificate, clientCASecret: {name: certificate}}}
gossip: {enabled: true, keySecret: {name: gossip}}
region: {name: eu, peers: {us: "127.0.0.1:1", asia: "127.0.0.1:2"}, tlsSecret: certificate}
admin:
  enabled: true
  tokensSecret: {name: tokens}
  writers: [lead@example.com, "group:oncall"]
  ingress: {enabled: true, host: weir.example.com, tlsSecret: console}
  signIn: {enabled: true, secret: sign-in, args: [--provider=oidc, --email-domain=example.com]}
service: {headless: true}
networkPolicy: {enabled: true}
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
dashboard: {enabled: true}
extraEnv: [{name: WEIR_REDIS_TIMEOUT, value: 20s}]
extraObjects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-notes"}}

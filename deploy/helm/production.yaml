# Values for a fleet that shares Redis. Add your image and your rules.
redis:
  url: redis://redis:6379
  passwordSecret: {name: redis, key: password}
autoscaling: {enabled: true, minReplicas: 3}
service: {headless: true}
serviceMonitor: {enabled: true}
extraArgs: [--log-format=json]

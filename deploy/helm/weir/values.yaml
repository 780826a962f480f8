# For a parent chart's `condition: weir.enabled`. With false, nothing is installed.
enabled: true
# Of a parent chart's global values, these three are read.
global:
  imageRegistry: "" # goes before image.repository, unless that names a registry itself
  imagePullSecrets: []
  commonLabels: {}

# Takes the place of "weir" in names and in the selector. Kubernetes lets no upgrade change a selector.
nameOverride: ""
# The whole name of the Deployment and the Service, of up to 54 characters.
fullnameOverride: ""
# For every object and pod.
commonLabels: {}

# No image is published: build the Dockerfile, and push it where your cluster can pull it.
image:
  repository: weir
  tag: latest
  digest: "" # such as sha256:..., which then decides in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Weir never calls Kubernetes's API, and its pods get no token. An account is for a service mesh or a cloud's workload identity.
serviceAccount:
  create: false
  name: "" # the default is the release's full name if one is created, and otherwise the namespace's default account
  annotations: {}

# More than one needs Redis, or gossip.
replicas: 1

autoscaling:
  enabled: false # needs Redis, or gossip
  minReplicas: 2
  maxReplicas: 10
  # A replica uses half a core long before it is full, so by default one is added when they average a whole core.
  # With a CPU limit, which may lie below that, the default is 70% of the request. Set either of these to choose.
  targetCPU: "" # such as 1500m
  targetCPUUtilizationPercentage: null

# Made when there can be several replicas.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Give one source. Weir applies changes to any of them without a restart.
rules:
  # File names and their text. The chart puts them in a ConfigMap.
  files: {}
  # The name of a ConfigMap of your own.
  existingConfigMap: ""
  gitSync:
    repo: ""
    ref: main
    path: rules # a file or folder in the repository
    period: 30s
    # A Secret with the keys GITSYNC_USERNAME and GITSYNC_PASSWORD.
    credentialsSecret: ""
    image: registry.k8s.io/git-sync/git-sync:v4.4.0
    resources:
      requests: {cpu: 10m, memory: 32Mi} # autoscaling needs a CPU request on every container
      limits: {memory: 256Mi}

redis:
  # A URL without a password, such as redis://redis:6379.
  url: ""
  # Or a Secret that holds the whole URL.
  urlSecret: {name: "", key: url}
  # Mounted as a file, so that a new password needs no restart.
  passwordSecret: {name: "", key: password}
  # For a URL that starts with rediss. Without these, the system's authorities are trusted.
  tls:
    caSecret: {name: "", key: ca.crt}
    clientCertSecret: "" # a Secret with tls.crt and tls.key

# Keeps run-time changes and the audit log in PostgreSQL, in place of Redis.
controlDatabase:
  urlSecret: {name: "", key: url}

grpc:
  tls:
    secret: "" # a Secret with tls.crt and tls.key, which turns TLS on
    clientCASecret: {name: "", key: ca.crt} # Envoy must then have a certificate from this authority

# Replicas tell each other what they admit while Redis is away, or absent.
gossip:
  enabled: false
  keySecret: {name: "", key: key} # 32 random bytes, in base64

# Shares the limits that have `scope: global` with other regions.
region:
  name: ""
  peers: {} # such as us: weir.us.example.com:8443
  tlsSecret: "" # a Secret with tls.crt, tls.key and ca.crt
  service:
    type: LoadBalancer
    annotations: {}

dropIn:
  # Runs as envoyproxy/ratelimit does, with its way of counting, its answers and its metrics. Needs Redis.
  enabled: false
  # The step after that: runs as Weir does, but keeps drop-in mode's counters.
  keepCounting: false
  # That service's variables, such as CACHE_KEY_PREFIX. Those for Redis, rules, ports and TLS have values of their own here.
  # statsd is off unless STATSD_HOST or USE_STATSD is set. USE_PROMETHEUS serves that service's series on port 9091, and has them scraped.
  # Under keepCounting, only the variables that shape the counting are taken.
  env: {}

# The admin API and the console. They are on each pod's loopback unless this is enabled.
admin:
  enabled: false # adds the Service NAME-admin
  tokensSecret: {name: "", key: tokens} # lines of NAME read-only|read-write|proxy TOKEN
  tlsSecret: "" # a Secret with tls.crt and tls.key
  service:
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    tlsSecret: ""
    annotations: {}
  # Those signed in through a proxy who may make changes: e-mail addresses, group:NAME, or "*".
  writers: []
  # Runs oauth2-proxy between the Ingress and the console.
  signIn:
    enabled: false
    image: quay.io/oauth2-proxy/oauth2-proxy:v7.15.1
    # A Secret with OAUTH2_PROXY_CLIENT_ID, OAUTH2_PROXY_CLIENT_SECRET, OAUTH2_PROXY_COOKIE_SECRET,
    # and the proxy's token from tokensSecret as OAUTH2_PROXY_BASIC_AUTH_PASSWORD.
    secret: ""
    args: [] # your provider, and who may sign in: --provider=oidc, --oidc-issuer-url=..., --email-domain=...
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 128Mi}

# How long a replica keeps answering after SIGTERM, while Envoy learns that it is going.
drainSeconds: 10

service:
  # Adds the Service NAME-headless. Its DNS name lists the ready replicas,
  # so that Envoy balances calls instead of connections.
  headless: false
  annotations: {}

# Who may reach each port, as in a NetworkPolicy's `from`. An empty list closes the port.
networkPolicy:
  enabled: false
  grpcFrom: [{namespaceSelector: {}}] # any pod; narrow it to your proxies, since a caller can spend any client's tokens
  httpFrom: [] # /json and /usage
  metricsFrom: [{namespaceSelector: {}}]
  adminFrom: [{namespaceSelector: {}}] # it needs a token too
  regionFrom: [{ipBlock: {cidr: 0.0.0.0/0}}, {ipBlock: {cidr: "::/0"}}] # it needs a certificate too

metrics:
  # Serves /metrics on port 9090 too, where there is no /json. An image of release ea51e58 needs false.
  ownPort: true

# These two need the Prometheus Operator. By default kube-prometheus-stack finds only those with the label `release: ITS-RELEASE`.
prometheusRule:
  enabled: false # the shipped alerts; they cover every fleet that Prometheus scrapes, so enable them in one release
  labels: {}
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}

# The Grafana dashboard, as a ConfigMap for Grafana's sidecar to find.
dashboard:
  enabled: false
  namespace: "" # if not the release's
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Further flags of `weir serve`, such as --on-failure=deny.
extraArgs: []
# Further variables, as in a container's env. Take secrets with valueFrom.
extraEnv: []
# For certificates and other files that those flags name.
extraVolumes: []
extraVolumeMounts: []
# A container that is not ready takes its pod out of service, and so stops it from limiting.
extraContainers: []
# Further objects to install, such as an ExternalSecret. Each is a map or a text, and is rendered as a template.
extraObjects: []

resources:
  requests: {cpu: 250m, memory: 128Mi}
  limits: {memory: 512Mi}

podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Prefers to put replicas in different zones and on different nodes, unless you give constraints of your own.
spreadOverZones: true
topologySpreadConstraints: []

image:
  # No image is published. Build one, push it, and name it here: see docs/install.md.
  repository: localhost/computing-unit-exporter
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each replica serves everything; the alerts and the dashboard count a unit once.
replicas: 1

# Where the units are. Empty means everywhere; otherwise pods are read through one Role in each namespace.
namespaces: []
# Which pods are units. Empty means every pod.
selector: type=computing-unit
# Pod labels to copy onto each unit's series, as label_<name>.
unitLabels: [cuid]

kube:
  # false lists from the API server on every scrape.
  watch: true
  # Each of these needs a cluster-wide right.
  nodes: true
  nodepools: true

log:
  level: info
  format: logfmt

web:
  port: 10090
  # A Secret whose key web-config.yaml turns on TLS or basic auth. All its keys are mounted in
  # /etc/computing-unit-exporter. The probes then check the port alone: the kubelet has no credentials.
  existingSecret: ""

extraArgs: []

rbac:
  create: true
serviceAccount:
  create: true
  # Empty means the name of the other objects.
  name: ""

# The limit is enough for 150,000 units: see docs/performance.md.
resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 256Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# This and prometheusRule need the Prometheus Operator's CRDs, and the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  # The alerts are made for intervals up to 1m.
  interval: 30s
  # More fields of the endpoint, such as scheme, tlsConfig, basicAuth or relabelings.
  endpoint: {}

prometheusRule:
  enabled: false
  labels: {}
  # Where you serve docs/runbook.md. Each alert links to its own section.
  runbookURL: https://example.com/runbook.md

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

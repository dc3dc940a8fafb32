# What is left unset here is as in config/manager/manager.yaml.

# The controller's image. A published chart names the one that was published with it.
image: daemonfleet:dev
imagePullSecrets: []

# How many replicas share the clusters. Unset, an upgrade keeps what you have scaled to.
replicas: null

# Flags to add to `daemonfleet run`, such as ["--discover=kubeconfig,argocd"].
flags: []

# These take the place of the shipped requests and limits. With a memory limit, set goMemLimit to nine tenths of it.
resources: {}
goMemLimit: ""

nodeSelector: {}
tolerations: []

# A ServiceMonitor for the Prometheus Operator. Bind Prometheus's account to the role daemonfleet-metrics-reader.
serviceMonitor:
  enabled: false
  labels: {}

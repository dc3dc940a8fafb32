apiVersion: v2
name: daemonfleet
description: Rolls node agents (DaemonSets) across a fleet of Kubernetes clusters, and stops a bad release at its first node
type: application
# `make chart` sets both versions.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.31.0-0"

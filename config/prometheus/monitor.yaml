# Scrapes the controller, for the Prometheus Operator. Bind Prometheus's account to the role daemonfleet-metrics-reader.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: daemonfleet
  namespace: daemonfleet-system
  labels: {app.kubernetes.io/name: daemonfleet}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: daemonfleet}
  endpoints:
  - port: https
    scheme: https
    # Our label `namespace` is the fleet's, which the alerts name. Without this, the pod's would take its place.
    honorLabels: true
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # The certificate is self-signed, unless the controller has --metrics-cert-path.
    tlsConfig: {insecureSkipVerify: true}

{{- if .Values.serviceMonitor.enabled }}
{{- $monitor := .Files.Get "config/prometheus/monitor.yaml" | fromYaml }}
{{- $_ := merge $monitor.metadata.labels .Values.serviceMonitor.labels }}
{{ toYaml $monitor }}
{{- end }}

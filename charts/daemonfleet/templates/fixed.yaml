{{- /* The folder config is a link to the manifests that kustomize and `daemonfleet install` use, so all three agree. */}}
{{- range $folder := list "rbac" "admission" }}
{{- range ($.Files.Get (printf "config/%s/kustomization.yaml" $folder) | fromYaml).resources }}
---
{{ $.Files.Get (printf "config/%s/%s" $folder .) }}
{{- end }}
{{- end }}
---
{{ .Files.Get "config/manager/metrics_service.yaml" }}

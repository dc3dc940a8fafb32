{{- /* These hold your objects, so `helm uninstall` leaves them. A release that lives in the namespace cannot also create it. */}}
{{- $files := ternary list (list "default/namespace.yaml") (eq .Release.Namespace "daemonfleet-system") }}
{{- range (.Files.Get "config/crd/kustomization.yaml" | fromYaml).resources }}
{{- $files = append $files (printf "crd/%s" .) }}
{{- end }}
{{- range $files }}
{{- $kept := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ $.Files.Get (printf "config/%s" .) | fromYaml | merge $kept | toJson }}
{{- end }}

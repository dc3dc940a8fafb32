{{- $deployment := .Files.Get "config/manager/manager.yaml" | fromYaml }}
{{- $pod := $deployment.spec.template.spec }}
{{- $manager := first $pod.containers }}
{{- $_ := set $manager "image" .Values.image }}
{{- $_ = set $manager "args" (concat $manager.args .Values.flags) }}
{{- with .Values.resources }}{{ $_ = set $manager "resources" . }}{{ end }}
{{- with .Values.goMemLimit }}{{ $_ = set (first $manager.env) "value" . }}{{ end }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}{{ $_ = set $pod $field . }}{{ end }}
{{- end }}
{{- if not (kindIs "invalid" .Values.replicas) }}{{ $_ = set $deployment.spec "replicas" .Values.replicas }}{{ end }}
{{ toYaml $deployment }}

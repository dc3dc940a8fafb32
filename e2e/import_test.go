package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// renderedChart is what `helm template` prints of a chart with Longhorn's habits.
const renderedChart = `---
# Source: agent/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: token
  namespace: agents
  labels: {app.kubernetes.io/name: agent}
  annotations: {example.com/site: $(cluster.name)}
stringData: {key: hunter2}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: agents}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      imagePullSecrets: [{name: token}, {name: token}]
      containers:
      - name: agent
        image: agent:1
        env: [{name: LEVEL, value: info}, {name: FLAGS, value: --level=$(LEVEL)}, {name: LEVEL, value: debug}]
        ports: [{containerPort: 9100, name: metrics}, {containerPort: 9100, name: health, protocol: TCP}]
        livenessProbe: {httpGet: {port: health}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: uninstall, namespace: agents, annotations: {helm.sh/hook: pre-delete}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: uninstaller}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: wipe, namespace: agents, annotations: {helm.sh/hook: post-delete}}
spec: {selector: {matchLabels: {app: wipe}}, template: {metadata: {labels: {app: wipe}}, spec: {containers: [{name: a, image: wiper}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: connection-test, namespace: agents, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: a, image: tester}]}
`

func TestManifestsAsPeopleHaveThem(t *testing.T) {
	w := newFleet(t, workloads(1, "shop")...)
	shop := w.clusters[0]
	imported := func(w *world, stdin, source string) string {
		w.Helper()
		out, err := w.cli(stdin, "import", "--selector=", "-f", source)
		w.must(err)
		return out[strings.Index(out, "---\n"):] // Notes name the source.
	}

	t.Run("a kustomization is built as kubectl builds it", func(t *testing.T) {
		w, folder := w.in(t), t.TempDir()
		for name, text := range map[string]string{
			"base/kustomization.yaml": "resources: [agent.yaml]", "base/agent.yaml": fmt.Sprintf(vendorsAgent, "agent:1"),
			"edge/left-out.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: left-out}}", "edge/level.env": "level=debug\n",
			"edge/kustomization.yaml": `{resources: [../base], namespace: edge, images: [{name: agent, newTag: "7"}], secretGenerator: [{name: more, envs: [level.env]}]}`,
		} {
			w.must(errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700), os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)))
		}
		edge := filepath.Join(folder, "edge")
		got := imported(w, "", edge)
		w.must(errors.Join(contains("the output", got, "targetNamespace: edge", "image: agent:7"), want("the output", got, imported(w, w.kubectl(shop, "", "kustomize", edge), "-"))))
	})

	t.Run("YAML is read as kubectl reads it", func(t *testing.T) {
		w := w.in(t)
		for _, data := range []string{
			"data:\n  <<: &defaults {level: info, site: any}\n  level: debug", "data:\n  level: debug\n  <<: {level: info}", "data: {level: info, level: debug}",
			"data: {1: one, true: 'yes'}\nimmutable: yes", "data: {a: b}\n---#no space\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: next}",
			"data: {a: b}\n---\n{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: bare}}]}",
		} {
			text := fmt.Sprintf(vendorsAgent, "agent:1") + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: odd}\n" + data
			w.must(want(data, imported(w, text, "-"), imported(w, w.kubectl(shop, text, "patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o", "json"), "-")))
		}
	})

	t.Run("a rendered chart installs without its hooks, and with the effect that kubectl gives it", func(t *testing.T) {
		w := w.in(t)
		w.must(contains("the notes", w.importAndApply(renderedChart), "Job uninstall is left out", "DaemonSet wipe is left out", "Pod connection-test is left out", "sets LEVEL twice", "port 9100/TCP twice"))
		w.awaitAllReady(1)
		w.must(errors.Join(want("pods", len(w.pods(shop)), 1), want("jobs", w.field(shop, "jobs", "..name"), ""),
			want("env", w.field(shop, "ds/agent", "..env"), `[{"name":"FLAGS","value":"--level=info"},{"name":"LEVEL","value":"debug"}]`),
			want("the probe's port", w.field(shop, "ds/agent", "..httpGet.port"), w.field(shop, "ds/agent", "..ports[0].name")),
			want("the Secret's labels", w.field(shop, "secret/token", ".metadata.labels"), `{"app.kubernetes.io/name":"agent"}`),
			contains("its annotations", w.field(shop, "secret/token", ".metadata.annotations"), `"example.com/site":"shop"`)))
		w.importAndApply(strings.Replace(renderedChart, "name: agent}\n  annotations", "name: renamed}\n  annotations", 1))
		w.awaitField(shop, "secret/token", ".metadata.labels", `{"app.kubernetes.io/name":"renamed"}`)
	})

	t.Run("a cluster names the fix for a removed version", func(t *testing.T) {
		w := w.in(t)
		w.apply(image("agent:1"), with("resources: [{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: ClusterRole, metadata: {name: agent}}]"))
		w.awaitFailure(v1alpha1.RejectedReason, "ClusterRole", "use apiVersion rbac.authorization.k8s.io/v1")
	})
}

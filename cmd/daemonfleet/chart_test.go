package main

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/daemonfleet/daemonfleet/cmd/daemonfleet/internal/manifest"
)

func helmTemplate(t *testing.T, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	var problems strings.Builder
	helm := exec.CommandContext(t.Context(), "helm", append([]string{"template", "daemonfleet", "../../charts/daemonfleet", "--kube-version=1.31.0"}, args...)...)
	helm.Stderr = &problems
	out, err := helm.Output()
	if err != nil {
		return problems.String(), err
	}
	return string(out), nil
}

// byName spells each object as JSON, without the annotation that only Helm reads.
func byName(t *testing.T, objects []manifest.Object, err error) map[string]string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	named := map[string]string{}
	for _, object := range objects {
		if unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "helm.sh/resource-policy"); len(object.GetAnnotations()) == 0 {
			object.SetAnnotations(nil)
		}
		encoded, _ := json.Marshal(object.Object)
		named[object.GetKind()+" "+object.GetName()] = string(encoded)
	}
	return named
}

func rendered(t *testing.T, args ...string) map[string]string {
	t.Helper()
	out, err := helmTemplate(t, args...)
	if err != nil {
		t.Fatal(err, out)
	}
	objects, err := manifest.Parse("the chart", []byte(out))
	return byName(t, objects, err)
}

func TestEachWayToInstallGivesTheSameObjects(t *testing.T) {
	objects, err := embedded("default")
	installed := byName(t, objects, err)

	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "../../config/default")
	if err != nil {
		t.Fatal(err)
	}
	text, _ := built.AsYaml()
	objects, err = manifest.Parse("the kustomization", text)
	if difference := cmp.Diff(installed, byName(t, objects, err)); difference != "" {
		t.Errorf("kustomize differs from install:\n%s", difference)
	}
	if difference := cmp.Diff(installed, rendered(t)); difference != "" {
		t.Errorf("the chart differs from install:\n%s", difference)
	}
}

func TestTheChartsValues(t *testing.T) {
	objects := rendered(t, "--namespace=daemonfleet-system", "--set=image=example.com/daemonfleet:1,replicas=0,goMemLimit=900MiB,resources.limits.memory=1Gi",
		"--set=flags={--discover=argocd},nodeSelector.role=hub,serviceMonitor.enabled=true,serviceMonitor.labels.release=ours")
	for name, parts := range map[string][]string{
		"Deployment daemonfleet": {
			`"image":"example.com/daemonfleet:1"`, `"replicas":0`, `{"name":"GOMEMLIMIT","value":"900MiB"}`, `"resources":{"limits":{"memory":"1Gi"}}`,
			`:8443","--discover=argocd"]`, `"nodeSelector":{"role":"hub"}`,
		},
		"ServiceMonitor daemonfleet": {`"release":"ours"`, `"honorLabels":true`},
	} {
		for _, part := range parts {
			if !strings.Contains(objects[name], part) {
				t.Errorf("%s lacks %s: %s", name, part, objects[name])
			}
		}
	}
	if objects["Namespace daemonfleet-system"] != "" {
		t.Error("a release creates the namespace that it lives in")
	}
	if out, err := helmTemplate(t, "--set=replica=3"); err == nil || !strings.Contains(out, "replica") {
		t.Errorf("a misspelt value is not named: %s", out)
	}
}

package manifest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKustomizationStandsForItsFolder(t *testing.T) {
	folder := folderOf(t, map[string]string{
		"account.yaml": account, "edge/agent@v1.yaml": agent, "edge/left-out.yaml": "{",
		"edge/kustomization.yaml": "{resources: [agent@v1.yaml], namespace: edge, commonAnnotations: {path: 'a', docs: 'https://docs.invalid'}}",
	})
	for path, want := range map[string]string{".": "[ edge]", "edge": "[edge]", "edge/kustomization.yaml": "[edge]"} {
		objects, err := Load([]string{filepath.Join(folder, path)}, nil)
		var namespaces []string
		for _, object := range objects {
			namespaces = append(namespaces, object.GetNamespace())
		}
		if got := fmt.Sprint(namespaces); err != nil || got != want {
			t.Errorf("%s: namespaces = %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestAKustomizationReadsOnlyLocalFiles(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL'}"
	for _, kustomization := range []string{
		"resources: ['URL']", "components: ['URL']", "bases: [base]", "patches: [{path: 'URL'}]", "openapi: {path: 'URL'}", "Resources: ['URL']",
		"configMapGenerator: [{name: c, files: ['key=URL']}]", "transformers: [plugin.yaml]", `transformers: ["` + plugin + `"]`,
		"{namePrefix: &far 'URL', crds: [*far]}",
	} {
		at := strings.NewReplacer("URL", server.URL+"/agent.yaml")
		_, err := Load([]string{folderOf(t, map[string]string{
			"kustomization.yaml": at.Replace(kustomization), "plugin.yaml": at.Replace(plugin), "base/kustomization.yml": at.Replace("resources: ['URL']"),
		})}, nil)
		if !strings.Contains(fmt.Sprint(err), server.URL+"/agent.yaml, and only local files are read") {
			t.Errorf("%s: error = %v", kustomization, err)
		}
	}
	for _, repository := range []string{"github.com/org/repo//base?ref=v1", "git@example.invalid:org/repo", "ssh://example.invalid/org/repo", "git::example.invalid/repo"} {
		if checkLocal("kustomization.yaml", []byte("resources: ['"+repository+"']")) == nil {
			t.Errorf("%s would be cloned", repository)
		}
	}
}

func TestWhatAKustomizationCannotDo(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"several below it":  {"base/kustomization.yaml": "resources: []", "edge/kustomization.yaml": "resources: [../base]"},
		"--enable-helm":     {"kustomization.yaml": "helmCharts: [{name: agent}]"},
		"gone.yaml":         {"kustomization.yaml": "resources: [gone.yaml]"},
		"limit of 16 MiB":   {"kustomization.yaml": "resources: [large.yaml]", "large.yaml": strings.Repeat("#", MaxInputBytes)},
		`unknown field "re`: {"kustomization.yaml": "recources: []"},
	} {
		if _, err := Load([]string{folderOf(t, files)}, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

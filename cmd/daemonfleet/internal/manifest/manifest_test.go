package manifest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const agent = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: tools}
spec:
  template:
    spec:
      containers: [{name: agent, image: "agent:1", env: null}]
`

const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: agent}\n"

func convert(text string) (*Import, error) {
	objects, err := Load([]string{"-"}, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return Convert(objects, Options{TargetNamespace: "default"})
}

func describe(t *testing.T, text string) string {
	t.Helper()
	converted, err := convert(text)
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(converted)
	return string(encoded)
}

func forms() map[string]string {
	clean := account + "---\n" + agent
	a, _ := yaml.YAMLToJSON([]byte(account))
	b, _ := yaml.YAMLToJSON([]byte(agent))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	return map[string]string{
		"clean": clean, "CRLF and a BOM": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		"empty documents": "# licence\n---\n--- # nothing\n" + account + "...\n---\n" + agent + "---",
		"joined files":    clean + "\uFEFF---\n" + account,
		"a List":          fmt.Sprintf(`{"apiVersion":"v1","kind":"List","items":[%s,%s]}`, a, b),
		"a JSON stream":   fmt.Sprintf("%s\n\t%s\n", a, b),
		"an export":       account + "---\n" + strings.Replace(agent, "tools}", "tools, uid: x, resourceVersion: '1'}", 1) + "status: {numberReady: 3}\n",
	}
}

func TestEveryFormReadsAlike(t *testing.T) {
	want := describe(t, forms()["clean"])
	for name, text := range forms() {
		if got := describe(t, text); got != want {
			t.Errorf("%s:\n%s\nwant\n%s", name, got, want)
		}
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return folder
}

func TestAFolderIsReadWithItsSubfolders(t *testing.T) {
	folder := folderOf(t, map[string]string{"rbac/account.YML": account, "agent.yaml": agent, "README.md": "{", ".git/x.yaml": "{"})
	if objects, err := Load([]string{folder}, nil); err != nil || len(objects) != 2 {
		t.Errorf("got %d objects, and %v", len(objects), err)
	}
}

var refusals = map[string]string{
	account:                                            "no DaemonSet among the 1 objects",
	account + "---\na: b\n c: d: e\n":                  "stdin:6: this is not valid YAML",
	agent + "---\nreplicas: 3\n":                       "stdin:9: this is no Kubernetes object",
	agent + "  replicas: 3\n":                          `unknown field "spec.replicas"`,
	agent + "---\n" + agent + "  minReadySeconds: 1\n": "differs from the one at stdin:1",
	account + "---\na:\n\tb: c\n":                      "at line 6, indent with spaces",
	"```yaml\n" + agent:                                "at line 1, remove the Markdown fence",
	"{\n\"kind\": \"a\"\n\"b\"}":                       "stdin:3: this is not valid YAML or JSON",
	agent + "---\n{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: r}}":                     "stdin:9: Role r: Role was removed from rbac.authorization.k8s.io/v1beta1 in Kubernetes 1.22: use apiVersion",
	agent + "---\n{apiVersion: v1, kind: Configmap, metadata: {name: c}}":                                               "stdin:9: Configmap c: there is no kind Configmap: did you mean ConfigMap",
	agent + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: My_Config}}":                                       "ConfigMap My_Config: its name is invalid, so rename it: a lowercase RFC 1123 subdomain",
	agent + "---\n{apiVersion: v1, kind: Service, metadata: {name: a.b}}":                                               "Service a.b: its name is invalid",
	strings.Replace(agent, "DaemonSet", "Daemonset", 1):                                                                 "did you mean DaemonSet",
	strings.Replace(agent, "DaemonSet", "ＤａｅｍｏｎＳｅｔ", 1):                                                                 "must be of ASCII letters",
	strings.Replace(agent, "tools", "My.Tools", 1):                                                                      `its namespace "My.Tools" is invalid`,
	strings.Replace(agent, "agent,", strings.Repeat("a", 243)+",", 1):                                                   "must be at most 242 characters",
	strings.Replace(agent, "env: null", "ports: [{containerPort: 1, hostPort: 2}, {containerPort: 1, hostPort: 3}]", 1): "port 1/TCP twice, with different hostPorts",
	"\xff\x00\xfe": "not UTF-8",
	agent + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: hunter2!}}": "base64 under data",
}

func TestBadInputIsRefusedWithItsPlace(t *testing.T) {
	large := func(bytes int) string {
		return agent + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: " + strings.Repeat("x", bytes) + "}}"
	}
	check := func(text, want string) {
		if _, err := convert(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	for text, want := range refusals {
		check(text, want)
	}
	check(large(1<<20), "the limit is 1048576")
	check(large(MaxInputBytes), "limit of 16 MiB")
	if got := describe(t, large(300<<10)); !strings.Contains(got, "--server-side") {
		t.Error("a large output does not say how to apply it")
	}
}

func TestWhatIsKept(t *testing.T) {
	for text, want := range map[string]string{
		agent: `"update":{"strategy":"Auto","maxUnavailable":1}`,
		agent + "  updateStrategy: {rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}":                `{"strategy":"Auto","maxUnavailable":"10%"}`,
		agent + "  updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 2}}":                  `{"strategy":"RollingUpdate","maxSurge":2}`,
		agent + "  updateStrategy: {type: OnDelete}":                                                   `{"strategy":"OnDelete"}`,
		agent + "---\n" + account + "kind: ConfigMap\n":                                                `stdin:9: ConfigMap agent sets the key \"kind\" twice`,
		agent + "  revisionHistoryLimit: 2":                                                            `"revisionHistoryLimit":2`,
		agent + "---\n{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: abc}}": `"labels":{"daemonfleet.io/distribute":"true"}},"data":{"key":"YWJj"}`,
	} {
		if got := describe(t, text); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

// Whatever is accepted must be printable, and read back as the same number of objects.
func FuzzImport(f *testing.F) {
	for _, text := range forms() {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		converted, err := convert(text)
		if err != nil {
			return
		}
		for _, set := range converted.Sets {
			printed, err := json.Marshal(set)
			if err != nil {
				t.Fatal(err)
			}
			if again, err := Parse("output", printed); err != nil || len(again) != 1 {
				t.Fatalf("%s reads as %d objects: %v", printed, len(again), err)
			}
		}
	})
}

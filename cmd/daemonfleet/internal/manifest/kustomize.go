package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func kustomizationIn(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && !info.IsDir() {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

// kustomize builds a kustomization with the settings of `kubectl kustomize`.
func (in *input) kustomize(file string) ([]Object, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	disk := &localFiles{FileSystem: filesys.MakeFsOnDisk(), input: in}
	built, err := krusty.MakeKustomizer(options).Run(disk, filepath.Dir(file))
	if disk.refused != nil {
		return nil, disk.refused
	} else if err != nil {
		return nil, fmt.Errorf("building %s: %w", file, err)
	}
	var objects []Object
	for _, resource := range built.Resources() {
		encoded, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("building %s: %w", file, err)
		}
		if objects, err = appendDecoded(objects, encoded, Object{Place: file}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// refusal is an error of ours in reading a file, which kustomize would reword or swallow.
type refusal struct{ error }

// localFiles is the disk, within the limit on input. Kustomize has no setting that keeps it
// off the network, so a file that would send it there is refused before it sees it.
type localFiles struct {
	filesys.FileSystem
	input   *input
	refused error
}

func (l *localFiles) ReadFile(path string) ([]byte, error) {
	if l.refused != nil {
		return nil, l.refused
	}
	data, err := l.input.readFile(path)
	if err == nil {
		err = checkLocal(path, data)
	}
	if _, ours := errors.AsType[refusal](err); ours {
		l.refused = err
	}
	return data, err
}

var (
	// sourceFields name files or folders, in a kustomization or in the configuration of a built-in plugin.
	sourceFields = []string{"resources", "bases", "components", "crds", "generators", "transformers", "validators", "configurations",
		"patchesstrategicmerge", "path", "paths", "files", "env", "envs", "targetfilepath"}
	// remote matches what kustomize would download or clone. A generator's file may have a key before it.
	remote = regexp.MustCompile(`(?i)^([^=\s]+=)?(git::|[a-z]+://|[a-z][a-z0-9-]*@.*[:/]|github\.com[:/])`)
)

func checkLocal(path string, data []byte) error {
	for _, config := range configsIn(data, isKustomization(path)) {
		if config["helmCharts"] != nil || config["helmChartInflationGenerator"] != nil {
			return refusal{fmt.Errorf("%s renders a Helm chart, which is not done here: pipe `kubectl kustomize --enable-helm` into -f -", path)}
		}
		if source := firstRemote(config, ""); source != "" {
			return refusal{fmt.Errorf("%s names %s, and only local files are read: download it, or pipe `kubectl kustomize` into -f -", path, source)}
		}
	}
	return nil
}

// configsIn returns the documents that steer kustomize. A generator's file need not be YAML, and kustomize reports any other.
func configsIn(data []byte, isKustomization bool) (configs []map[string]any) {
	for decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), sniffBytes); ; {
		var document map[string]any
		if decoder.Decode(&document) != nil {
			return configs
		}
		if isKustomization || document["apiVersion"] == konfig.BuiltinPluginApiVersion {
			configs = append(configs, document)
		}
	}
}

// firstRemote returns a source under a field that is not on this machine, or "".
func firstRemote(tree any, field string) (source string) {
	switch node := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			source = cmp.Or(source, firstRemote(node[key], key))
		}
	case []any:
		for _, item := range node {
			source = cmp.Or(source, firstRemote(item, field))
		}
	case string:
		if !slices.Contains(sourceFields, strings.ToLower(field)) {
			return ""
		} else if remote.MatchString(node) {
			return node
		}
		for _, plugin := range configsIn([]byte(node), false) { // Its configuration may stand in place of a file.
			source = cmp.Or(source, firstRemote(plugin, ""))
		}
	}
	return source
}

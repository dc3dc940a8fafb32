package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// installHooks holds, for each annotation that makes an object a hook, the hooks that run in a first install.
var installHooks = []struct {
	annotation string
	hooks      []string
}{
	{"helm.sh/hook", []string{"pre-install", "post-install", "crd-install"}},
	{"argocd.argoproj.io/hook", []string{"presync", "sync", "postsync"}},
}

// dropHooks leaves out what is meant for a test, an upgrade, a rollback or a deletion. As
// a companion it would run at install, and a chart's uninstaller is such a hook.
func (i *Import) dropHooks(objects []Object) (kept []Object) {
	for _, object := range objects {
		if annotation, hooks := otherHooks(object); annotation != "" {
			i.note("%s is left out: it is a hook (%s: %s), and would run at install.", object, annotation, hooks)
		} else {
			kept = append(kept, object)
		}
	}
	return kept
}

// otherHooks returns the annotation, and its value, by which an object has no part in an install.
func otherHooks(object Object) (annotation, hooks string) {
	for _, tool := range installHooks {
		// GetAnnotations would return none if any other were null or a number.
		value, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", tool.annotation)
		if value != "" && !slices.ContainsFunc(strings.Split(value, ","), func(hook string) bool {
			return slices.Contains(tool.hooks, strings.ToLower(strings.TrimSpace(hook)))
		}) {
			return tool.annotation, value
		}
	}
	return "", ""
}

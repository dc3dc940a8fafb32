package trial

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

const (
	// PoolLabel holds the name of a variant, on its pods.
	PoolLabel = "daemonfleet.io/pool"
	// PoolsAnnotation holds a digest of which nodes are in which pool, on a DaemonSet that has pools and on each variant.
	PoolsAnnotation = "daemonfleet.io/pools"
	// noHost begins each list of a fence. It tells the list from a user's, and keeps it from being empty.
	noHost = "daemonfleet-fence"
)

// The paths, within a pod template, of the required affinities.
var (
	NodeTermsPath = []string{"spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"}
	RepelledPath  = []string{"spec", "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"}
)

// Fence is a node affinity on its way from one placement to another. The nodes that are admitted go by To, and all others by From.
type Fence struct {
	From, To []corev1.NodeSelectorTerm
	// Admitted holds their label kubernetes.io/hostname.
	Admitted []string
}

// Terms returns the fence as a required node affinity.
func (f Fence) Terms() []corev1.NodeSelectorTerm {
	hosts := func(operator corev1.NodeSelectorOperator) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: operator, Values: append([]string{noHost}, f.Admitted...)}
	}
	return slices.Concat(Narrow(f.From, hosts(corev1.NodeSelectorOpNotIn)), Narrow(f.To, hosts(corev1.NodeSelectorOpIn)))
}

// FenceIn reads the fence of a pod spec. A placement that is no fence is all its From.
func FenceIn(spec *corev1.PodSpec) (fence Fence) {
	for _, term := range RequiredTerms(spec) {
		last := len(term.MatchExpressions) - 1
		if last < 0 || slices.Index(term.MatchExpressions[last].Values, noHost) != 0 {
			return Fence{From: Placement(spec)}
		}
		hosts := term.MatchExpressions[last]
		term.MatchExpressions, fence.Admitted = term.MatchExpressions[:last], hosts.Values[1:]
		if hosts.Operator == corev1.NodeSelectorOpIn {
			fence.To = append(fence.To, term)
		} else {
			fence.From = append(fence.From, term)
		}
	}
	return fence
}

// RequiredTerms returns those of a pod spec's node affinity that can match. Here an empty term matches every node.
func RequiredTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return []corev1.NodeSelectorTerm{{}}
	}
	return slices.DeleteFunc(slices.Clone(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms), func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchExpressions)+len(term.MatchFields) == 0
	})
}

// Placement returns RequiredTerms, each with the pod spec's nodeSelector.
func Placement(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	terms := RequiredTerms(spec)
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		terms = Narrow(terms, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeSelector[key]}})
	}
	return terms
}

// Narrow returns the terms, each with one more requirement.
func Narrow(terms []corev1.NodeSelectorTerm, requirement corev1.NodeSelectorRequirement) (narrowed []corev1.NodeSelectorTerm) {
	for _, term := range terms {
		term.MatchExpressions = append(slices.Clip(term.MatchExpressions), requirement)
		narrowed = append(narrowed, term)
	}
	return narrowed
}

// Repel returns the anti-affinity that keeps a pod off a node with one that has a selector's labels and meets a requirement.
func Repel(selector *metav1.LabelSelector, key string, operator metav1.LabelSelectorOperator, values ...string) corev1.PodAffinityTerm {
	others := selector.DeepCopy()
	others.MatchExpressions = append(others.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values})
	return corev1.PodAffinityTerm{LabelSelector: others, TopologyKey: corev1.LabelHostname}
}

// RepelsPools reports whether an anti-affinity is one that keeps the variants of a DaemonSet apart.
func RepelsPools(term corev1.PodAffinityTerm) bool {
	return term.LabelSelector != nil && slices.ContainsFunc(term.LabelSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == PoolLabel })
}

func repelsTrialPods(term corev1.PodAffinityTerm) bool {
	return term.LabelSelector != nil && slices.ContainsFunc(term.LabelSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		return r.Key == appsv1.DefaultDaemonSetUniqueLabelKey && len(r.Values) == 1 && strings.HasPrefix(r.Values[0], HashPrefix)
	})
}

// Template is a pod template as a JSON tree, so that fields newer than our types pass through.
type Template map[string]any

// Decode returns an empty template for what is none.
func Decode(raw []byte) Template {
	template := Template{}
	_ = utiljson.Unmarshal(raw, (*map[string]any)(&template))
	return template
}

// JSON has its keys sorted.
func (t Template) JSON() json.RawMessage {
	encoded, _ := json.Marshal(t) // It has been decoded from JSON.
	return encoded
}

// Spec returns the pod spec, as far as it can be read.
func (t Template) Spec() *corev1.PodSpec {
	var typed corev1.PodTemplateSpec
	_ = json.Unmarshal(t.JSON(), &typed) // The server says what is wrong with the rest.
	return &typed.Spec
}

// Set puts a value at a path, or removes what is there if the value is nil.
func Set[T any](t Template, value T, path ...string) {
	var tree any
	if encoded, _ := json.Marshal(value); utiljson.Unmarshal(encoded, &tree) != nil || tree == nil {
		unstructured.RemoveNestedField(t, path...)
		return
	}
	for depth := range path[1:] { // A chart may have written null for what it leaves out.
		if parent, found, _ := unstructured.NestedFieldNoCopy(t, path[:depth+1]...); found && parent == nil {
			unstructured.RemoveNestedField(t, path[:depth+1]...)
		}
	}
	_ = unstructured.SetNestedField(t, tree, path...) // The server refuses a template that has no room for it.
}

// Repelled returns the template's required anti-affinities.
func (t Template) Repelled() []corev1.PodAffinityTerm {
	if affinity := t.Spec().Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// WithoutPlacement returns what a pod template says of a pod that is already on its node. Two that are alike in this need no restart.
func WithoutPlacement(raw []byte) string {
	t := Decode(raw)
	Set(t, slices.DeleteFunc(t.Repelled(), func(term corev1.PodAffinityTerm) bool { return RepelsPools(term) || repelsTrialPods(term) }), RepelledPath...)
	for _, path := range [][]string{{"$patch"}, {"spec", "nodeSelector"}, NodeTermsPath, {"metadata", "creationTimestamp"}} {
		unstructured.RemoveNestedField(t, path...)
	}
	if spec, _ := t["spec"].(map[string]any); isHollow(spec["affinity"]) {
		delete(spec, "affinity")
	}
	return string(t.JSON())
}

// isHollow reports whether a JSON value holds nothing but empty lists and objects, which it takes out of one that holds more.
func isHollow(value any) bool {
	switch tree := value.(type) {
	case map[string]any:
		maps.DeleteFunc(tree, func(_ string, child any) bool { return isHollow(child) })
		return len(tree) == 0
	case []any:
		return len(tree) == 0
	}
	return value == nil
}

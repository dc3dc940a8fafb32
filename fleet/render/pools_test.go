package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/yaml"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

func renderPools(t *testing.T, more string) (*Objects, error) {
	t.Helper()
	var revision Revision
	if err := yaml.UnmarshalStrict([]byte(base+"selector: {matchLabels: {app: agent}}\n"+more), &revision); err != nil {
		t.Fatal(err)
	}
	if _, err := NewTailor(&revision); err != nil {
		return nil, err
	}
	return Render(&revision, Input{Tailoring: v1alpha1.Tailoring{Values: map[string]string{"name": "berlin"}}})
}

func TestEachNodeIsInOnePool(t *testing.T) {
	objects, err := renderPools(t, `pools: {label: pool, variants: [
  {name: gpu, values: [a100, h100], patch: {spec: {template: {spec: {containers: [{name: agent, image: "agent:gpu"}]}}}}},
  {name: small, values: [small]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{"a100": "agent-gpu agent:gpu", "h100": "agent-gpu agent:gpu", "small": "agent-small agent:1", "other": "agent agent:1", "": "agent agent:1"} {
		node := &corev1.Node{}
		if value != "" {
			node.ObjectMeta = metav1.ObjectMeta{Labels: map[string]string{"pool": value}}
		}
		var got []string
		for _, each := range append([]*Objects{objects}, objects.More...) {
			ds, err := recode[appsv1.DaemonSet](each.DaemonSet.Object)
			if err != nil {
				t.Fatal(err)
			}
			if fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: ds.Spec.Template.Spec}).Match(node); fits {
				got = append(got, ds.Name+" "+ds.Spec.Template.Spec.Containers[0].Image)
			}
		}
		if !slices.Equal(got, []string{want}) {
			t.Errorf("a node with the value %q runs %q, want %q", value, got, want)
		}
	}
}

func TestPoolsThatCannotWork(t *testing.T) {
	for more, want := range map[string]string{
		`pools: {label: "a b", variants: [{name: gpu, values: [x]}]}`:                                                            `spec.pools.label "a b" is not the key of a label`,
		`pools: {label: pool, variants: [{name: gpu, values: ["x y"]}]}`:                                                         `pool gpu: "x y" is not the value of a label`,
		`pools: {label: pool, variants: [{name: gpu, values: [x]}, {name: big, values: [x]}]}`:                                   `pools gpu and big both have the value "x"`,
		`pools: {label: pool, variants: [{name: gpu, values: [x], patch: {metadata: {name: other}}}]}`:                           `the patch of pool gpu`,
		"more: [{namespace: agents, name: agent-gpu, template: {}}]\npools: {label: pool, variants: [{name: gpu, values: [x]}]}": `rename the pool`,
	} {
		if _, err := renderPools(t, more); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: the error is %v, want %s", more, err, want)
		}
	}
}

package trial

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

func TestAFenceMovesOnlyTheNodesThatItAdmits(t *testing.T) {
	pool := func(name string) []corev1.NodeSelectorTerm {
		return Placement(&corev1.PodSpec{NodeSelector: map[string]string{"pool": name}})
	}
	fence, template := Fence{From: pool("old"), To: pool("new"), Admitted: []string{"in"}}, Decode([]byte(`{"spec": {"affinity": null}}`))
	Set(template, fence.Terms(), NodeTermsPath...)
	if read := FenceIn(template.Spec()); !equality.Semantic.DeepEqual(read, fence) {
		t.Errorf("the fence reads back as %+v, want %+v", read, fence)
	}
	for _, tc := range []struct {
		host, pool string
		want       bool
	}{{"in", "new", true}, {"in", "old", false}, {"out", "new", false}, {"out", "old", true}, {"in", "other", false}} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelHostname: tc.host, "pool": tc.pool}}}
		if got, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *template.Spec()}).Match(node); got != tc.want || err != nil {
			t.Errorf("node %s of pool %s: runs it = %t, %v", tc.host, tc.pool, got, err)
		}
	}
}

func TestAUsersListOfHostsIsNoFence(t *testing.T) {
	spec := &corev1.PodSpec{NodeSelector: map[string]string{corev1.LabelHostname: "a"}}
	template := Template{}
	Set(template, Placement(spec), NodeTermsPath...)
	if fence := FenceIn(template.Spec()); len(fence.From) != 1 || fence.To != nil || fence.Admitted != nil {
		t.Errorf("it is read as %+v", fence)
	}
}

func TestOnlyPlacementNeedsNoRestart(t *testing.T) {
	const plain = `{"spec": {"containers": [{"image": "a"}]}}`
	for other, same := range map[string]bool{
		`{"spec": {"containers": [{"image": "a"}], "nodeSelector": {"a": "b"}}}`:                                                                                    true,
		`{"spec": {"containers": [{"image": "a"}], "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}]}}}}}`: true,
		`{"spec": {"containers": [{"image": "b"}]}}`:                                                                                                                false,
		`{"spec": {"containers": [{"image": "a"}], "future": "field"}}`:                                                                                             false,
	} {
		if got := WithoutPlacement([]byte(plain)) == WithoutPlacement([]byte(other)); got != same {
			t.Errorf("%s: the same pod = %t", other, got)
		}
	}
}

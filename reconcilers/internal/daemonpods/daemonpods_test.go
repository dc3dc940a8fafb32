package daemonpods

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// at returns a time in minutes. The DaemonSet is created at 1, and its rollout begins at 10.
func at(minute int) metav1.Time { return metav1.NewTime(time.Unix(int64(minute)*60, 0)) }

func daemonSet(image string) *appsv1.DaemonSet {
	ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: at(1), Annotations: map[string]string{GenerationAnnotation: "3"}}}
	ds.Spec.Template.Spec.Containers = []corev1.Container{{Image: image}}
	return ds
}

func revision(hash string, number int64, image, extra string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{HashLabel: hash}, CreationTimestamp: at(10)}, Revision: number,
		Data: runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"template":{"$patch":"replace","spec":{"containers":[{"image":%q}]%s}}}}`, image, extra)},
	}
}

func pod(hash string, created int, conditions ...corev1.PodConditionType) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{HashLabel: hash}, CreationTimestamp: at(created)}}
	for _, kind := range conditions {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: at(created)})
	}
	return p
}

func TestIsCurrent(t *testing.T) {
	template := NewTemplate(daemonSet("a"), []*appsv1.ControllerRevision{
		revision("twin", 1, "a", `,"affinity":null`), revision("b", 2, "b", ""),
		revision("future", 3, "a", `,"fieldOfTheFuture":true`), revision("a", 4, "a", ""),
	})
	if template.Hash != "a" || !template.Recorded {
		t.Errorf("hash = %q, recorded = %t", template.Hash, template.Recorded)
	}
	for name, tc := range map[string]struct {
		hash, generation string
		created          int
		want             bool
	}{
		"the current hash":                                  {"a", "1", 5, true},
		"the same template in another encoding":             {"twin", "1", 5, true},
		"another template":                                  {"b", "2", 5, false},
		"a template that differs in a field we do not know": {"future", "2", 5, false},
		"the current generation, with a foreign hash":       {"unknown", "3", 5, true},
		"the current generation, from before a new default": {"b", "3", 5, true},
		"the generation of an earlier DaemonSet":            {"b", "3", 0, false},
	} {
		p := pod(tc.hash, tc.created)
		p.Labels[GenerationLabel] = tc.generation
		if got := template.IsCurrent(p); got != tc.want {
			t.Errorf("%s: current = %t, want %t", name, got, tc.want)
		}
	}
}

func TestJudge(t *testing.T) {
	template := NewTemplate(daemonSet("a"), []*appsv1.ControllerRevision{revision("old", 1, "b", ""), revision("new", 2, "a", "")})
	node := func(status corev1.ConditionStatus, since int, taints ...string) *corev1.Node {
		n := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: at(since)}}}}
		for _, key := range taints {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
		return n
	}
	up := node(corev1.ConditionTrue, 0)
	darkSince := func(minute int) *corev1.Node {
		return node(corev1.ConditionUnknown, minute, corev1.TaintNodeUnreachable)
	}
	joined := darkSince(15)
	joined.CreationTimestamp = at(15)
	neverStarted := darkSince(12)
	neverStarted.Status.Conditions[0].Reason = "NodeStatusNeverUpdated"
	deleted := pod("old", 2, corev1.PodReady)
	deleted.DeletionTimestamp, deleted.DeletionGracePeriodSeconds = new(at(16)), new(int64(300))
	type pods = []*corev1.Pod

	for name, tc := range map[string]struct {
		node *corev1.Node
		pods pods
		want State
	}{
		"a new pod that is Ready":                {up, pods{pod("new", 11, corev1.PodReady)}, Updated},
		"a new pod that is not":                  {up, pods{pod("new", 11)}, Starting},
		"no pod":                                 {up, nil, Replacing},
		"a terminating pod":                      {up, pods{deleted}, Replacing},
		"two pods":                               {up, pods{pod("old", 2, corev1.PodReady), pod("new", 11, corev1.PodReady)}, Replacing},
		"an old pod that is Ready":               {up, pods{pod("old", 2, corev1.PodReady)}, Outdated},
		"an old pod marked in an outage":         {up, pods{pod("old", 2, corev1.ContainersReady)}, Doubtful},
		"an old pod that does not run":           {up, pods{pod("old", 2)}, Broken},
		"back, but still tainted":                {node(corev1.ConditionTrue, 12, corev1.TaintNodeUnreachable), pods{pod("old", 2)}, Offline},
		"dark beforehand":                        {darkSince(5), pods{pod("old", 2)}, Offline},
		"dark meanwhile, untouched":              {darkSince(12), pods{pod("old", 2)}, Offline},
		"dark with a pod from before a rollback": {darkSince(5), pods{pod("new", 2)}, Offline},
		"dark beforehand, with no pod":           {darkSince(5), nil, Offline},
		"never Ready since it joined":            {joined, nil, Offline},
		"dark after its new pod":                 {darkSince(12), pods{pod("new", 11)}, Lost},
		"dark after its pod was deleted":         {darkSince(12), pods{deleted}, Lost},
		"its old pod would not be replaced":      {node(corev1.ConditionTrue, 0, "dedicated"), pods{pod("old", 2)}, Tainted},
		"dark after its new pod, and tainted":    {node(corev1.ConditionUnknown, 12, "dedicated"), pods{pod("new", 11)}, Lost},
		"by an autoscaler that removes it":       {node(corev1.ConditionUnknown, 12, "ToBeDeletedByClusterAutoscaler"), pods{pod("new", 11)}, Offline},
		"joining, with a pod that tolerates it":  {joined, pods{pod("new", 15)}, Offline},
		"dark while it had no pod":               {darkSince(12), nil, Lost},
		"its kubelet has never reported":         {neverStarted, nil, Offline},
	} {
		if got, takesPart := template.Judge(tc.node, tc.pods, at(20).Time); !takesPart || got.State != tc.want {
			t.Errorf("%s: state = %d, want %d", name, got.State, tc.want)
		}
	}
}

func TestFaultOf(t *testing.T) {
	exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}
	waiting := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: "why"}}
	}
	const crash = "CrashLoopBackOff: container c exits with code 137 (OOMKilled)"
	for name, tc := range map[string]struct {
		container corev1.ContainerStatus
		want      string
	}{
		"starting":                  {corev1.ContainerStatus{State: waiting("ContainerCreating")}, ""},
		"an init container is done": {corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}, ""},
		"just crashed":              {corev1.ContainerStatus{State: exited}, crash},
		"backing off":               {corev1.ContainerStatus{State: waiting(CrashLoopReason), LastTerminationState: exited, RestartCount: 2}, crash},
		"between crashes":           {corev1.ContainerStatus{LastTerminationState: exited, RestartCount: 2}, crash},
		"failing to pull":           {corev1.ContainerStatus{State: waiting("ErrImagePull")}, "ImagePullBackOff: why"},
		"lacking its config":        {corev1.ContainerStatus{State: waiting("CreateContainerConfigError")}, "CreateContainerConfigError: why"},
	} {
		p, got := pod("new", 11), ""
		tc.container.Name = "c"
		p.Status.InitContainerStatuses = []corev1.ContainerStatus{tc.container}
		if fault := FaultOf(p); fault != nil {
			got = fault.Reason + ": " + fault.Message
		}
		if got != tc.want {
			t.Errorf("%s: fault = %q, want %q", name, got, tc.want)
		}
	}
}

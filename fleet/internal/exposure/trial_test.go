package exposure

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// scene begins as one Ready node with its old pod, and a trial pod that the scheduler has yet to see.
type scene struct {
	*Trial
	node *trial.Node
	pod  *corev1.Pod
}

type edit func(scene)

func sceneWith(edits ...edit) scene {
	old := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: corev1.PodSpec{NodeName: "a"}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "new", Labels: map[string]string{trial.HeldForLabel: "uid"},
		OwnerReferences: []metav1.OwnerReference{{Kind: "ControllerRevision", Name: "agent-1", Controller: new(true)}}}}
	nodes := []trial.Node{{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, Ready: true, Old: []*corev1.Pod{old}, Current: []*corev1.Pod{pod}}}
	s := scene{node: &nodes[0], pod: pod, Trial: &Trial{
		Now: now, Order: &v1alpha1.ClusterRolloutSpec{Exposure: v1alpha1.ChosenExposure},
		DaemonSets: []trial.DaemonSet{{DaemonSet: &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}, Mark: &trial.Mark{Held: []byte("{}")}, Nodes: nodes}},
	}}
	for _, apply := range edits {
		apply(s)
	}
	return s
}

func ago(d time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(-d))) }

func seenByScheduler(s scene) {
	s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
}

func running(s scene) {
	s.node.Old, s.pod.Spec.NodeName = nil, "a"
	s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func handedOver(s scene) { s.pod.OwnerReferences[0].Kind, s.pod.Labels = "DaemonSet", nil }
func frozen(s scene)     { s.Frozen = true }
func proven(s scene)     { s.Proven = true }

// guardedFor gives the pod a timer of 3 minutes, and a soak of one.
func guardedFor(d time.Duration) edit {
	return func(s scene) {
		s.Order.FailSafe, s.Order.ConfirmAfter = &v1alpha1.FailSafe{RevertAfter: "3m"}, "1m"
		s.pod.OwnerReferences[0].Kind, s.pod.OwnerReferences[0].Name = "ConfigMap", "timer"
		s.Records = []v1alpha1.NodeTrial{{Node: "a", DaemonSet: "agent", Timer: "timer", ArmedTime: ago(d)}}
	}
}

func readyFor(d time.Duration) edit { return func(s scene) { s.Records[0].ReadyTime = ago(d) } }
func judged(v Verdict) edit         { return func(s scene) { s.Verdicts = map[string]Verdict{"a": v} } }

func TestTend(t *testing.T) {
	for _, tc := range []struct {
		name  string
		edits []edit
		want  Action
	}{
		{"the old pod stays until the scheduler has seen the new one", nil, ""},
		{"then it goes", []edit{seenByScheduler}, Replace},
		{"a pause takes back a trial that has not begun", []edit{seenByScheduler, frozen}, Discard},
		{"so does a node that is not Ready", []edit{seenByScheduler, func(s scene) { s.node.Ready = false }}, Discard},
		{"a trial that has begun is finished even in a pause", []edit{running, frozen}, HandOver},
		{"a pod that is handed over needs nothing", []edit{running, handedOver}, ""},
		{"a guarded node waits out the scheduler's back-off", []edit{seenByScheduler, guardedFor(time.Second)}, ""},
		{"and then loses its old pod", []edit{seenByScheduler, guardedFor(2 * time.Second)}, Replace},
		{"unless the hub has no record of its timer", []edit{seenByScheduler, guardedFor(time.Minute), func(s scene) { s.Records = nil }}, ""},
		{"a timer is put off after a third of its time", []edit{running, guardedFor(time.Minute)}, Extend},
		{"and no sooner", []edit{running, guardedFor(59 * time.Second)}, ""},
		{"a pod is confirmed after its soak", []edit{running, guardedFor(0), readyFor(time.Minute)}, HandOver},
		{"trouble starts that again", []edit{running, guardedFor(0), readyFor(time.Minute), judged(Shaky)}, ""},
		{"a failure within the limits holds nobody up", []edit{running, guardedFor(0), judged(GivenUp)}, HandOver},
		{"but keeps its timer while the rollout is stopped", []edit{running, guardedFor(0), judged(GivenUp), frozen}, ""},
		{"a guarded node that goes offline returns to the stable pod", []edit{running, guardedFor(0), judged(Offline)}, Discard},
		{"a timer whose pod has gone is ended", []edit{guardedFor(0), func(s scene) { s.node.Current = nil }}, Disarm},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got Action
			for _, step := range sceneWith(tc.edits...).Tend() {
				got += step.Action
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestTheTemplateIsSwitched(t *testing.T) {
	for _, tc := range []struct {
		name  string
		edits []edit
		want  bool
	}{
		{"once the cluster has proven it", []edit{running, handedOver, proven}, true},
		{"or once it is stable", []edit{running, handedOver, func(s scene) { s.Order.Stable = true }}, true},
		{"not before", []edit{running, handedOver}, false},
		{"not while a pod is held", []edit{running, proven}, false},
		{"not in a pause", []edit{running, handedOver, proven, func(s scene) { s.Order.Paused = true }}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := sceneWith(tc.edits...).Wish(nil).Switch; got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}

func TestARevertBlamesTheReleaseIfTheControllerRan(t *testing.T) {
	for _, tc := range []struct {
		name          string
		runsFor       time.Duration
		revertsBefore int32
		want          string
	}{
		{"it ran all along", time.Hour, 0, v1alpha1.RevertedByClusterReason},
		{"it was restarted meanwhile", time.Second, 0, ""},
		{"but only once", time.Second, 1, v1alpha1.RevertedByClusterReason},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := sceneWith(guardedFor(5 * time.Minute))
			s.node.Current, s.RunningSince = nil, now.Add(-tc.runsFor)
			s.Records[0].Tries, s.Records[0].Reverts = 1, tc.revertsBefore
			if err := s.Note(s.Tend()[0], ErrTimerRanOut); err != nil || s.Records[0].Reason != tc.want {
				t.Errorf("got %q and %v, want %q", s.Records[0].Reason, err, tc.want)
			}
		})
	}
}

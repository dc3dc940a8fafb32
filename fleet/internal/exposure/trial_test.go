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

func queuedFor(d time.Duration) edit { return func(s scene) { s.Records[0].QueuedTime = ago(d) } }
func nominated(s scene)              { s.pod.Status.NominatedNodeName = "a" }
func tried(times int32) edit         { return func(s scene) { s.Records[0].Tries = times } }
func overtaken(s scene)              { s.node.Old[0].CreationTimestamp = *ago(0) }
func readyFor(d time.Duration) edit  { return func(s scene) { s.Records[0].ReadyTime = ago(d) } }
func judged(v Verdict) edit          { return func(s scene) { s.Verdicts = map[string]Verdict{"a": v} } }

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
		{"a guarded node waits out the scheduler's back-off", []edit{seenByScheduler, guardedFor(time.Second), queuedFor(time.Second)}, ""},
		{"however long its pod took to create", []edit{seenByScheduler, guardedFor(10 * time.Second)}, ""},
		{"and then loses its old pod", []edit{seenByScheduler, guardedFor(2 * time.Second), queuedFor(2 * time.Second)}, Replace},
		{"a trial pod that the stable one has overtaken is not used again", []edit{seenByScheduler, guardedFor(time.Minute), queuedFor(time.Minute), overtaken}, Discard},
		{"the stable pod may stay while it waits for those that it has preempted", []edit{seenByScheduler, guardedFor(time.Minute), overtaken, nominated}, Extend},
		{"but the scheduler may not evict stable pods for ever", []edit{seenByScheduler, guardedFor(time.Minute), overtaken, nominated, tried(maxTries - 1)}, Discard},
		{"no old pod goes unless the hub has a record of the timer", []edit{seenByScheduler, guardedFor(time.Minute), func(s scene) { s.Records = nil }}, ""},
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

func TestALaggingWatchIsNoRevert(t *testing.T) {
	for name, tc := range map[string]struct {
		before []edit
		after  edit
	}{
		"of a hand-over": {[]edit{running, guardedFor(0), readyFor(time.Minute)}, handedOver},
		"of a discard":   {[]edit{seenByScheduler, guardedFor(0), overtaken}, func(s scene) { s.node.Current = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			s, ended := sceneWith(tc.before...), false
			s.Records[0].Tries = 1
			pass := func() {
				for _, step := range s.Tend() {
					var outcome error
					if ended && step.Action == Disarm {
						outcome = ErrTimerRanOut
					}
					ended = ended || step.Timer != ""
					if err := s.Note(step, outcome); err != nil {
						t.Fatal(err)
					}
				}
			}
			pass()
			pass()
			tc.after(s)
			pass()
			if record := s.Records[0]; !ended || record.Timer != "" || record.Reverts > 0 {
				t.Errorf("the timer is ended: %t, and the record is %+v; want it ended, with no revert", ended, record)
			}
		})
	}
}

func TestAGuardedPodThatGetsItsNodeByPreemptionHasHadATry(t *testing.T) {
	s := sceneWith(running, guardedFor(0))
	if s.Tend(); s.Records[0].Tries != 1 {
		t.Errorf("it has had %d tries, want one: with none, its revert would not be blamed on it", s.Records[0].Tries)
	}
}

func TestATimerThatHasGone(t *testing.T) {
	for _, tc := range []struct {
		name     string
		armedFor time.Duration
		found    []Action
		reverts  int32
	}{
		{"long before its time was ended by us, in a pass whose report was lost", time.Minute, []Action{Disarm}, 0},
		{"in its time has reverted the node", 3 * time.Minute, []Action{Disarm}, 1},
		{"even if a stale watch had us extend it", 3 * time.Minute, []Action{Extend, Disarm}, 1},
		{"or hand its pod over", 3 * time.Minute, []Action{HandOver, Disarm}, 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := sceneWith(guardedFor(tc.armedFor))
			s.node.Current, s.Records[0].Tries = nil, 1
			step := s.Tend()[0]
			for _, step.Action = range tc.found {
				if err := s.Note(step, ErrTimerRanOut); err != nil {
					t.Fatal(err)
				}
			}
			if record := s.Records[0]; record.Reverts != tc.reverts || record.Timer != "" {
				t.Errorf("the record is %+v; want %d reverts, and no timer", record, tc.reverts)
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

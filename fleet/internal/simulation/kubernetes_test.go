package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/rollout"
)

// nodeGrace is how long a dead node still looks Ready.
const nodeGrace = 40 * time.Second

// simCluster is a workload cluster, with the driver that works on it.
type simCluster struct {
	sim               *simulation
	name, stage, zone string
	nodes             []*simNode

	// selected and governed say whether the FleetDaemonSet and the UpdatePolicy select it.
	selected, governed bool
	paused, dark       bool
	darkSince          time.Time
	// refuses is true while it refuses every dry run, and stalled while a webhook lets none end.
	refuses, stalled bool

	ds       *appsv1.DaemonSet
	template template
	// podTemplate is what the template stands for, in the scorecard.
	podTemplate corev1.PodTemplateSpec
	operator    deployment
	trialCluster
	// newestRecorded is the creation time of its newest ControllerRevision. A template that returns makes none.
	newestRecorded time.Time
	recorded       map[template]bool
	// unlucky is true if a node has gone dark, or a dry run been refused by chance, since the template was applied.
	unlucky bool
	// halfAppliedIn is the last attempt that wrote companions here, and not the DaemonSet.
	halfAppliedIn string

	driver *rollout.Driver
	// cached is the rollout as the driver's cache shows it.
	cached  *v1alpha1.ClusterRollout
	shipped string
}

type simNode struct {
	*corev1.Node
	machine
	pod *corev1.Pod
	// died is zero while it lives. It is not revived if a release has killed it.
	died      time.Time
	killed    bool
	heartbeat time.Time
	// takenFor is the template for which we have taken its available pod, until it has another.
	takenFor template
	// movedIn is the attempt in which a step has moved it, other than to repair it.
	movedIn string
	// cleared is a pod of a good release that the cluster has proven, and known to be stable.
	cleared *corev1.Pod
}

// template names a pod template: the release, and after slashes whatever else its pods read.
// A release is named after its nature, such as good-3 or crash-4.
type template string

func templateOf(pod *corev1.Pod) template {
	return template(pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey])
}

func (t template) release() string {
	release, _, _ := strings.Cut(string(t), "/")
	return release
}

func natureOf(release string) string {
	nature, _, _ := strings.Cut(release, "-")
	return nature
}

// isGood is also true of goodnarrow, which takes the daemon off nodes and so may need approval.
func isGood(release string) bool { return strings.HasPrefix(release, "good") }

// runs reports whether a new pod of the template would.
func (s *simulation) runs(t template) bool {
	return isGood(t.release()) && !s.rotten[t.release()] && !strings.HasSuffix(string(t), "/"+wrongSecret)
}

func (n *simNode) alive() bool { return n.died.IsZero() }

func (n *simNode) ready() bool { return n.Status.Conditions[0].Status == corev1.ConditionTrue }

func (n *simNode) serves() bool {
	return n.pod != nil && n.pod.DeletionTimestamp == nil && len(n.pod.Status.Conditions) > 0
}

func (c *simCluster) node(name string) *simNode {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *simNode) bool { return n.Name == name })]
}

func (c *simCluster) addNode() {
	now, name := metav1.NewTime(c.sim.time), fmt.Sprintf("node-%04d", c.sim.nextName())
	c.nodes = append(c.nodes, &simNode{Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: now, Labels: map[string]string{corev1.LabelArchStable: "amd64", corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: now}}, NodeInfo: corev1.NodeSystemInfo{BootID: "first"},
		},
	}})
}

// tick plays Kubernetes and the kubelets.
func (c *simCluster) tick() {
	now := metav1.NewTime(c.sim.time)
	if c.ds != nil {
		c.ds.Status.ObservedGeneration = c.ds.Generation
		c.rollByItself(now)
	}
	for _, n := range c.nodes {
		if ready := n.alive() || now.Sub(n.died) < nodeGrace; ready != n.ready() {
			n.Status.Conditions[0].Status, n.Status.Conditions[0].LastTransitionTime = corev1.ConditionTrue, now
			if !ready {
				n.Status.Conditions[0].Status, c.unlucky = corev1.ConditionUnknown, true
			}
		}
		if n.alive() {
			n.heartbeat = now.Time
			c.runPod(n, now)
		}
		if n.pod == nil && n.ready() && c.ds != nil {
			n.pod = &corev1.Pod{Spec: corev1.PodSpec{NodeName: n.Name}, ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprint("pod-", c.sim.nextName()), CreationTimestamp: now, Labels: map[string]string{
					appsv1.DefaultDaemonSetUniqueLabelKey: string(c.template), "pod-template-generation": c.ds.Annotations[appsv1.DeprecatedTemplateGeneration],
				},
			}}
		}
	}
}

// rollByItself is the cluster's own rolling update, one node at a time.
func (c *simCluster) rollByItself(now metav1.Time) {
	if c.ds.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return
	}
	room := !slices.ContainsFunc(c.nodes, func(n *simNode) bool { return n.ready() && !n.serves() })
	for _, n := range c.nodes {
		old := n.ready() && n.pod != nil && n.pod.DeletionTimestamp == nil && templateOf(n.pod) != c.template
		if old && (room || !n.serves()) {
			n.pod.DeletionTimestamp, room = &now, false
		}
	}
}

func (c *simCluster) runPod(n *simNode, now metav1.Time) {
	if n.pod == nil || (!n.serves() && c.sim.fails(30)) {
		return
	}
	if n.pod.DeletionTimestamp != nil || c.ds == nil {
		n.pod = nil
		return
	}
	status, template := &n.pod.Status, templateOf(n.pod)
	nature := natureOf(template.release())
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, FinishedAt: now}}
	switch {
	case nature == "unready":
		return
	case nature == "crash", isGood(nature) && !n.serves() && !c.sim.runs(template):
		status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1, State: crashed}}
		return
	case !n.serves():
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now}}
		status.ContainerStatuses = nil
	}
	n.takenFor = ""
	switch {
	case nature == "flap": // It is Ready whenever we look.
		status.ContainerStatuses = []corev1.ContainerStatus{{Ready: true, RestartCount: 1, LastTerminationState: crashed}}
	case nature == "killer" && !c.sim.killersDisarmed:
		n.died, n.killed = now.Time, true
	default:
		key := soakKey{template.release(), c.stage}
		c.sim.soaked[key] = max(c.sim.soaked[key], now.Sub(status.Conditions[0].LastTransitionTime.Time))
	}
}

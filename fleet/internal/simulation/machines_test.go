package simulation

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/internal/corpus"
	"github.com/daemonfleet/daemonfleet/internal/simpod"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// For the scorecard, nodes and pods are played as closely as in the sandbox.

// machine is what the scorecard knows of a node, beside what every history does.
type machine struct {
	kubelet                   *simpod.Pod
	skew                      time.Duration
	shuttingDown, networkDown bool
	// full is true while another pod has all its CPU. That has been preempted if fullUntil is set.
	full      bool
	fullUntil time.Time
	// blocked is the event that keeps its pod from being created.
	blocked simpod.Event
	// A pod that has failed is replaced at replaceAt, after a back-off.
	replaceAt time.Time
	backOff   time.Duration
	tenants   []*tenant
	// waiting has the pods that are not bound, under exposure: Chosen.
	waiting []*corev1.Pod
	// problems has a node condition once for each cause that makes it true.
	problems []corev1.NodeConditionType
}

const (
	nodeCPUs    = 64
	gracePeriod = 30
)

// playMachines plays Kubernetes and the kubelets for one tick.
func (c *simCluster) playMachines() {
	if c.ds != nil {
		c.ds.Status.ObservedGeneration = c.ds.Generation
	}
	for _, n := range c.nodes {
		c.reportReadiness(n)
		if c.sim.playsTrials() {
			c.playTrials(n)
		} else {
			c.keepOnePod(n)
		}
		if n.pod != nil && c.schedule(n) && n.alive() {
			c.runKubelet(n)
		}
		if n.alive() {
			c.playTenants(n)
		}
	}
	c.playOperator()
}

func (c *simCluster) reportReadiness(n *simNode) {
	now, want := c.sim.time, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
	switch {
	case !n.alive() && now.Sub(n.died) < nodeGrace:
		return
	case !n.alive():
		want.Status = corev1.ConditionUnknown
	case n.shuttingDown:
		want.Status, want.Message = corev1.ConditionFalse, "node is shutting down"
	case n.networkDown:
		want.Status = corev1.ConditionFalse
	}
	if n.alive() {
		now = now.Add(n.skew)
		n.heartbeat = now
	}
	if want.LastTransitionTime = metav1.NewTime(now); want.Status == n.Status.Conditions[0].Status {
		return
	}
	if n.ready() {
		c.markNotReady(n.pod)
		n.changeTenants(func(t *tenant) { c.markNotReady(&t.Pod) })
	}
	n.Status.Conditions[0] = want
}

// markNotReady is what the node lifecycle controller does to the pods of a node that is no longer Ready.
func (c *simCluster) markNotReady(pod *corev1.Pod) {
	if pod == nil {
		return
	}
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			pod.Status.Conditions[i].Status, pod.Status.Conditions[i].LastTransitionTime = corev1.ConditionFalse, metav1.NewTime(c.sim.time)
		}
	}
}

// keepOnePod is the DaemonSet controller.
func (c *simCluster) keepOnePod(n *simNode) {
	if c.ds == nil {
		return
	}
	now, template := c.sim.time, &c.podTemplate
	if n.pod != nil && n.pod.Status.Phase == corev1.PodFailed && !now.Before(n.replaceAt) {
		n.backOff = max(time.Second, 2*n.backOff)
		n.pod, n.replaceAt = nil, now.Add(n.backOff)
	}
	if n.pod != nil && n.pod.DeletionTimestamp != nil && n.pod.Spec.NodeName == "" {
		n.pod = nil
	}
	if n.pod == nil && c.mayGetPod(n, template) {
		n.pod, n.kubelet, n.blocked = c.newPod(n, template, string(c.template)), nil, simpod.Event{}
	}
}

func (c *simCluster) mayGetPod(n *simNode, template *corev1.PodTemplateSpec) bool {
	tolerated := n.ready() || (len(template.Spec.Tolerations) > 0 && n.Status.Conditions[0].Status == corev1.ConditionFalse)
	return tolerated && len(n.Spec.Taints) == 0 && template.Spec.ServiceAccountName != corpus.Absent
}

func (c *simCluster) newPod(n *simNode, template *corev1.PodTemplateSpec, hash string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: template.Spec}
	pod.Name, pod.CreationTimestamp = fmt.Sprint("pod-", c.sim.nextName()), metav1.NewTime(c.sim.time)
	pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], pod.Labels["pod-template-generation"] = hash, c.ds.Annotations[appsv1.DeprecatedTemplateGeneration]
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Name}}}}},
	}}}
	return pod
}

// schedule reports whether the node's pod is bound to it.
func (c *simCluster) schedule(n *simNode) bool {
	pod, cpus := n.pod, n.pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
	if pod.Spec.NodeName != "" {
		return true
	}
	if n.full && pod.Spec.PriorityClassName == corpus.Critical && n.fullUntil.IsZero() {
		n.fullUntil = c.sim.time.Add(corpus.FillerExit)
	}
	n.full = n.full && (n.fullUntil.IsZero() || c.sim.time.Before(n.fullUntil))
	if cpus <= nodeCPUs && (cpus == 0 || !n.full) {
		pod.Spec.NodeName, pod.Status = n.Name, corev1.PodStatus{}
		return true
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	if n.full && !n.fullUntil.IsZero() && cpus <= nodeCPUs {
		pod.Status.NominatedNodeName = n.Name
	}
	return false
}

func (c *simCluster) runKubelet(n *simNode) {
	now := c.sim.time.Add(n.skew)
	if n.kubelet == nil {
		if n.kubelet = simpod.New(&n.pod.Spec); n.shuttingDown {
			n.kubelet.Stop(now, simpod.Rejected)
		}
	}
	switch n.blocked = c.obstacleTo(&n.pod.Spec); {
	case n.pod.DeletionTimestamp != nil:
		n.kubelet.Delete(now)
	case n.blocked.Reason == "CreateContainerConfigError":
		n.kubelet.Block(n.blocked.Reason, n.blocked.Message)
	case n.blocked.Reason == "":
		n.kubelet.Create(now)
	}
	advance(n.kubelet, n.pod, now)
	if ended := n.pod.Status.Phase == corev1.PodSucceeded || n.pod.Status.Phase == corev1.PodFailed; ended && n.pod.DeletionTimestamp != nil {
		n.pod = nil
	}
}

func advance(kubelet *simpod.Pod, pod *corev1.Pod, now time.Time) {
	kubelet.Advance(now)
	for next := kubelet.NextChange(); !next.IsZero() && next.Before(now.Add(time.Second)); next = kubelet.NextChange() {
		kubelet.Advance(next) // A pull that takes a moment does not take a tick.
	}
	pod.Status = kubelet.Status(&pod.Status, now)
}

func (c *simCluster) obstacleTo(spec *corev1.PodSpec) simpod.Event {
	switch {
	case slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == corpus.Absent || !c.sim.hasLateSecret }):
		return simpod.Event{Reason: "FailedMount", Message: "a volume is not found"}
	case spec.RuntimeClassName != nil:
		return simpod.Event{Reason: "FailedCreatePodSandBox", Message: "no such runtime is configured"}
	case len(spec.Containers[0].EnvFrom) > 0:
		return simpod.Event{Reason: "CreateContainerConfigError", Message: "a ConfigMap is not found"}
	}
	return simpod.Event{}
}

// causesInEvents returns what only events tell of.
func (c *simCluster) causesInEvents() (causes []tracker.Failure) {
	for _, n := range c.nodes {
		if n.pod == nil && n.ready() && len(n.Spec.Taints) == 0 && c.podTemplate.Spec.ServiceAccountName == corpus.Absent && !c.sim.playsTrials() {
			causes = append(causes, tracker.Failure{Node: n.Name, Reason: "FailedCreate", Message: "its account is not found", Since: c.newestRecorded})
		}
		if n.pod != nil && n.pod.DeletionTimestamp == nil && n.ready() && n.blocked.Reason != "" {
			causes = append(causes, tracker.Failure{Node: n.Name, Pod: n.pod.Name, Reason: n.blocked.Reason, Message: n.blocked.Message, Since: n.pod.CreationTimestamp.Time})
		}
	}
	return causes
}

package simulation

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/internal/corpus"
	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/daemon"
)

// Under exposure: Chosen, the DaemonSet's controller, the scheduler and the Job controller are played with their races.
// A node's pod is then the one that is bound to it, and the others wait.

const (
	// lateHandOvers is how many in a hundred do not follow their deletion, so that the DaemonSet makes a pod of its own.
	lateHandOvers = 10
	// lostRaces is how many in a hundred trial pods are in the scheduler's back-off when such a pod comes.
	lostRaces = 10
)

// trialCluster is what a simCluster has for that.
type trialCluster struct {
	revisions []*appsv1.ControllerRevision
	// timers has the deadline of each.
	timers map[string]time.Time
}

func (s *simulation) playsTrials() bool { return s.kind != nil && s.kind.Chosen }

func (c *simCluster) RunningSince() time.Time { return c.sim.hubStarted }

// applyShaped is the write of a DaemonSet whose template is a real one.
func (c *simCluster) applyShaped(clusterRollout *v1alpha1.ClusterRollout, wish exposure.Wish) {
	order := &clusterRollout.Spec
	ordered := must(json.Marshal(c.podTemplate))
	change := exposure.Change{Written: ordered, Ordered: ordered, Chosen: exposure.Chooses(order), Now: c.sim.time}
	if c.ds.Generation > 0 {
		change.Live, change.Mark, change.Begun = must(json.Marshal(c.ds.Spec.Template)), trial.MarkIn(c.ds.Annotations), c.ds.Annotations[v1alpha1.ContentAnnotation] == order.Content
	} else {
		c.ds.Name, c.ds.UID, c.ds.Spec.Selector = "agent", "agent", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}}
		c.trialCluster = trialCluster{timers: map[string]time.Time{}}
	}
	marks := c.ds.Annotations
	marks[v1alpha1.TrustedGenerationAnnotation] = ship.TrustedGeneration(marks, clusterRollout)
	marks[v1alpha1.ContentAnnotation], marks[v1alpha1.RevisionAnnotation], c.shipped = order.Content, order.Revision, shipmentOf(order)
	delete(marks, trial.Annotation)
	if shaped, mark := exposure.Shape(change, wish); mark != nil {
		ordered, marks[trial.Annotation] = shaped.JSON(), string(must(json.Marshal(mark)))
	}
	var template corev1.PodTemplateSpec
	must(0, json.Unmarshal(ordered, &template))
	raw := fmt.Appendf(nil, `{"spec":{"template":%s}}`, must(json.Marshal(template)))
	hash := fmt.Sprintf("%.4x", sha256.Sum256(raw))
	if c.ds.Generation > 0 && hash == c.liveHash() {
		return
	}
	c.ds.Generation++
	c.ds.Spec.Template, c.newestRecorded, marks[appsv1.DeprecatedTemplateGeneration] = template, c.sim.time, strconv.FormatInt(c.ds.Generation, 10)
	revision := &appsv1.ControllerRevision{Revision: c.ds.Generation, ObjectMeta: metav1.ObjectMeta{
		Name: hash, Labels: map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: hash}, CreationTimestamp: metav1.NewTime(c.sim.time),
	}}
	revision.Data.Raw = raw
	c.revisions = append(slices.DeleteFunc(c.revisions, func(old *appsv1.ControllerRevision) bool {
		return old.Name == hash || !slices.ContainsFunc(c.allPods(), func(pod *corev1.Pod) bool { return string(templateOf(pod)) == old.Name })
	}), revision)
}

func (c *simCluster) liveHash() string { return c.revisions[len(c.revisions)-1].Name }

func (n *simNode) pods() []*corev1.Pod {
	if n.pod == nil {
		return slices.Clone(n.waiting)
	}
	return append([]*corev1.Pod{n.pod}, n.waiting...)
}

func (c *simCluster) allPods() (pods []*corev1.Pod) {
	for _, n := range c.nodes {
		pods = append(pods, n.pods()...)
	}
	return pods
}

// end deletes a pod, which is gone at once unless it is bound.
func (c *simCluster) end(n *simNode, pod *corev1.Pod) {
	if n.waiting = slices.DeleteFunc(n.waiting, func(other *corev1.Pod) bool { return other == pod }); pod.DeletionTimestamp == nil {
		pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(c.sim.time.Add(gracePeriod*time.Second))), new(int64(gracePeriod))
	}
}

// playTrials is one tick of the controllers and the scheduler on a node.
func (c *simCluster) playTrials(n *simNode) {
	for _, pod := range n.pods() {
		if holder := metav1.GetControllerOfNoCopy(pod); holder != nil && holder.Kind == "ConfigMap" && !c.sim.time.Before(c.timers[holder.Name]) {
			c.end(n, pod)
		}
	}
	if c.ds != nil {
		c.keepOneOwnPod(n)
	}
	queue := slices.Clone(n.waiting)
	if len(queue) > 1 && c.sim.chance(lostRaces) {
		slices.Reverse(queue)
	}
	for _, pod := range queue {
		c.scheduleWaiting(n, pod)
	}
}

// keepOneOwnPod is the DaemonSet controller, which does not see a pod that is held. Of two, it keeps the one that is bound, or else the older.
func (c *simCluster) keepOneOwnPod(n *simNode) {
	now := c.sim.time
	if n.pod != nil && !trial.IsHeld(n.pod) && n.pod.Status.Phase == corev1.PodFailed && !now.Before(n.replaceAt) {
		n.backOff = max(time.Second, 2*n.backOff)
		n.pod, n.replaceAt = nil, now.Add(n.backOff)
	}
	own := slices.DeleteFunc(n.pods(), func(pod *corev1.Pod) bool { return trial.IsHeld(pod) })
	shouldRun, mayStay := daemon.NodeShouldRunDaemonPod(n.Node, c.ds)
	for _, pod := range own {
		if pod.DeletionTimestamp == nil && !mayStay {
			c.end(n, pod)
		}
		mayStay = mayStay && pod.DeletionTimestamp != nil
	}
	if template := &c.ds.Spec.Template; len(own) == 0 && shouldRun && c.mayGetPod(n, template) {
		n.waiting = append(n.waiting, c.newPod(n, template, c.liveHash()))
	}
}

func (c *simCluster) scheduleWaiting(n *simNode, pod *corev1.Pod) {
	if n.pod != nil {
		if !repels(pod, n.pod) && !repels(n.pod, pod) && n.pod.Status.Phase != corev1.PodFailed {
			c.sim.violations = append(c.sim.violations, fmt.Sprintf("nothing keeps %s from running beside %s", pod.Name, n.pod.Name))
		}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		if !c.sim.time.Before(n.fullUntil) { // Its victims have ended, and the node is still taken.
			pod.Status.NominatedNodeName = ""
		}
		return
	}
	if n.pod = pod; !c.schedule(n) {
		n.pod = nil
		return
	}
	n.kubelet, n.waiting = nil, slices.DeleteFunc(n.waiting, func(other *corev1.Pod) bool { return other == pod })
}

func repels(pod, other *corev1.Pod) bool {
	anti := pod.Spec.Affinity.PodAntiAffinity
	return anti != nil && slices.ContainsFunc(anti.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		return must(metav1.LabelSelectorAsSelector(term.LabelSelector)).Matches(labels.Set(other.Labels))
	})
}

func (c *simCluster) Expose(_ context.Context, steps []exposure.Step) (errs []error) {
	for _, step := range steps {
		c.sim.log("%s: %s %s", c.name, step.Action, step.Node)
		errs = append(errs, c.take(step))
	}
	return errs
}

func (c *simCluster) take(s exposure.Step) error {
	n, now := world{c.sim}.find(corpus.Node{Cluster: slices.Index(c.sim.clusters, c), Name: s.Node}), c.sim.time
	switch s.Action {
	case exposure.Create:
		return c.createTrialPod(n, s)
	case exposure.Replace:
		if c.end(n, s.Old); s.Timer == "" && !c.sim.chance(lateHandOvers) {
			handOver(s.Pod)
		}
	case exposure.HandOver:
		handOver(s.Pod)
	case exposure.Discard:
		c.end(n, s.Pod)
	case exposure.Extend:
		if !now.Before(c.timers[s.Timer]) {
			return exposure.ErrTimerRanOut
		}
		c.timers[s.Timer] = now.Add(s.RevertAfter)
	case exposure.Disarm:
		if !now.Before(c.timers[s.Timer]) {
			return exposure.ErrTimerRanOut
		}
	case exposure.Relabel:
		for key, value := range s.Labels {
			s.Pod.Labels[key] = *value
		}
	}
	return nil
}

func (c *simCluster) createTrialPod(n *simNode, s exposure.Step) error {
	pod := &corev1.Pod{}
	if must(0, json.Unmarshal(s.Manifest, pod)); pod.Spec.ServiceAccountName == corpus.Absent {
		return &exposure.Refusal{Message: "its account is not found"}
	}
	if pod.CreationTimestamp = metav1.NewTime(c.sim.time); s.Timer != "" {
		c.timers[s.Timer], pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = c.sim.time.Add(s.RevertAfter), "ConfigMap", s.Timer
	}
	n.waiting = append(n.waiting, pod)
	return nil
}

func handOver(pod *corev1.Pod) {
	pod.OwnerReferences = nil
	delete(pod.Labels, trial.HeldForLabel)
}

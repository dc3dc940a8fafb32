package exposure

import (
	"crypto/sha256"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/daemon"
)

const (
	hashLabel       = appsv1.DefaultDaemonSetUniqueLabelKey
	generationLabel = "pod-template-generation"
)

// creation returns the step that makes a node's trial pod. Its name is the same each time, so that a successor makes no second one.
func (t *Trial) creation(ds trial.DaemonSet, node trial.Node, guarded bool) Step {
	identity := fmt.Appendln(nil, ds.UID, ds.Mark.Hash, node.Name)
	for _, old := range node.Old {
		identity = fmt.Appendln(identity, old.Name, old.UID)
	}
	suffix := fmt.Sprintf("%.5x", sha256.Sum256(identity))
	step := Step{Action: Create, DaemonSet: ds.DaemonSet, Node: node.Name, Pod: &corev1.Pod{}}
	if step.Pod.Namespace, step.Pod.Name = ds.Namespace, fmt.Sprintf("%.52s-%s", ds.Name, suffix); guarded {
		step.Timer = "daemonfleet-fail-safe-" + suffix
	}

	pod := trial.Decode(ds.Mark.Template)
	pod["apiVersion"], pod["kind"] = "v1", "Pod"
	for field, value := range map[string]string{"name": step.Pod.Name, "generateName": ds.Name + "-", "namespace": ds.Namespace} {
		trial.Set(pod, value, "metadata", field)
	}
	trial.Set(pod, ds.Mark.Hash, "metadata", "labels", hashLabel)
	trial.Set(pod, ds.UID, "metadata", "labels", trial.HeldForLabel)
	// The holder needs only to exist, and to go with the DaemonSet.
	holder := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ControllerRevision", Name: ds.Revision.Name, UID: ds.Revision.UID, Controller: new(true)}
	trial.Set(pod, []metav1.OwnerReference{holder}, "metadata", "ownerReferences")
	trial.Set(pod, daemon.NewPod(&appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: *pod.Spec()}}}, "").Spec.Tolerations, "spec", "tolerations")
	pin := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}
	trial.Set(pod, []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{pin}}}, trial.NodeTermsPath...)
	trial.Set(pod, append(slices.DeleteFunc(pod.Repelled(), trial.RepelsPools), t.rivalsOf(ds, node)), trial.RepelledPath...)
	step.Manifest = pod.JSON()
	return step
}

// rivalsOf names the pods that a trial pod must not run beside: the node's old ones, of any pool, and one that the DaemonSet may make.
//
// The pod keeps this for life, so it names no later template, which could then not surge. It is a single term since
// some schedulers wake a waiting pod only when one goes that matches all its terms.
func (t *Trial) rivalsOf(ds trial.DaemonSet, node trial.Node) corev1.PodAffinityTerm {
	hashes, selector := []string{ds.Revision.Labels[hashLabel]}, ds.Spec.Selector.DeepCopy()
	for _, other := range t.DaemonSets {
		if there, found := nodeOf(other, node.Name); found && (there.Departs || other.UID == ds.UID) {
			for _, old := range there.Old {
				hashes = append(hashes, old.Labels[hashLabel])
			}
		}
	}
	delete(selector.MatchLabels, trial.PoolLabel)
	return trial.Repel(selector, hashLabel, metav1.LabelSelectorOpIn, slices.Compact(slices.Sorted(slices.Values(hashes)))...)
}

// maxRelabelled is for one pass.
const maxRelabelled = 250

// relabelling returns the steps by which Kubernetes comes to see our pods as current, so that none needs a restart.
func (t *Trial) relabelling() (steps []Step) {
	for _, ds := range t.DaemonSets {
		for _, node := range ds.Nodes {
			for _, pod := range node.Current {
				if labels := newLabels(ds, pod); labels != nil && len(steps) < maxRelabelled {
					steps = append(steps, Step{Action: Relabel, DaemonSet: ds.DaemonSet, Node: node.Name, Pod: pod, Labels: labels})
				}
			}
		}
	}
	return steps
}

// newLabels returns nil for a current pod whose labels are right for now.
func newLabels(ds trial.DaemonSet, pod *corev1.Pod) map[string]*string {
	switch {
	case ds.Mark == nil, ds.Mark.Holds(), ds.Revision == nil, pod.Labels[hashLabel] == ds.Revision.Labels[hashLabel]:
		return nil
	case !ds.Mark.Fenced:
		return map[string]*string{hashLabel: new(ds.Revision.Labels[hashLabel]), generationLabel: new(ds.Annotations[appsv1.DeprecatedTemplateGeneration])}
	case !pod.CreationTimestamp.Before(&ds.Mark.Since) && !trial.HasOwnHash(pod): // Kubernetes keeps the revision of each widening for as long as a pod names it.
		return map[string]*string{hashLabel: &ds.Mark.Hash}
	}
	return nil
}

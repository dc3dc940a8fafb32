package view

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// Trials describes, for the fleet, those of the snapshot's DaemonSets in which it decides which nodes get a change.
func (s *Snapshot) Trials() (all []trial.DaemonSet) {
	for _, part := range s.rollout.Parts() {
		if part.Template.Mark != nil || len(part.held) > 0 {
			all = append(all, part.inTrial())
		}
	}
	return all
}

func (r *Rollout) inTrial() trial.DaemonSet {
	ds := trial.DaemonSet{DaemonSet: r.DaemonSet, Mark: r.Template.Mark, Revision: r.Template.Revision}
	placed := map[string]bool{}
	for _, judged := range slices.Concat(r.Nodes, r.departing) {
		node := trial.Node{Node: judged.Object, Ready: judged.Ready, Fenced: judged.Fenced, Departs: judged.Departs}
		for _, pod := range judged.Pods {
			switch {
			case pod.DeletionTimestamp != nil:
			case judged.Template.IsCurrent(pod):
				node.Current = append(node.Current, pod)
			default:
				node.Old = append(node.Old, pod)
			}
		}
		ds.Nodes, placed[node.Name] = append(ds.Nodes, node), true
	}
	ds.Strays = slices.DeleteFunc(slices.Clone(r.held), func(pod *corev1.Pod) bool { return placed[daemonpods.TargetNode(pod)] || pod.DeletionTimestamp != nil })
	return ds
}

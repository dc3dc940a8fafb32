package view

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// Combine returns the rollouts of one release's DaemonSets as one, in which each node appears once.
// Changed says which of them have a new template.
func Combine(parts []*Rollout, changed func(*appsv1.DaemonSet) bool) *Rollout {
	if len(parts) == 1 && !parts[0].Template.Mark.Fences() {
		return parts[0]
	}
	changes := func(part *Rollout) bool {
		isNew := changed(part.DaemonSet)
		return slices.ContainsFunc(part.Nodes, func(n daemonpods.Node) bool {
			return n.State.Old() || (isNew && !n.Unchanged && n.State != daemonpods.Tainted)
		})
	}
	// If none does, the release is in its companions, and any node may show its effect.
	anyChanges, byName := slices.ContainsFunc(parts, changes), map[string][]daemonpods.Node{}
	for _, part := range parts {
		unchanged := !changes(part)
		for _, node := range part.Nodes {
			node.Unchanged = anyChanges && (unchanged || node.Unchanged)
			byName[node.Name] = append(byName[node.Name], node)
		}
	}
	for _, part := range parts {
		for _, node := range part.departing {
			if others := byName[node.Name]; others != nil {
				byName[node.Name] = daemonpods.WithDeparting(node, others)
			}
		}
	}
	all := &Rollout{DaemonSet: parts[0].DaemonSet, Template: parts[0].Template, At: parts[0].At, parts: parts}
	for _, seen := range byName {
		all.Nodes = append(all.Nodes, daemonpods.Combine(seen))
	}
	return all.sorted()
}

// Parts returns the rollout of each DaemonSet that is combined in this one, or else itself.
func (r *Rollout) Parts() []*Rollout {
	if r.parts == nil {
		return []*Rollout{r}
	}
	return r.parts
}

// Generation is the sum of the DaemonSets' generations.
func (r *Rollout) Generation() (sum int64) {
	for _, part := range r.Parts() {
		sum += part.DaemonSet.Generation
	}
	return sum
}

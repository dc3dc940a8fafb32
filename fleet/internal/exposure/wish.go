package exposure

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// Wish is how the next write moves the marks of a release's DaemonSets on. The zero value keeps them as they are.
type Wish struct {
	// Admit has the hostnames to let through the fences. Gainers names the DaemonSets that those nodes get, which are written first.
	Admit, Gainers []string
	// Switch gives up the held templates, Lift the fences, and Clear the marks that have neither.
	Switch, Lift, Clear bool
}

// IsZero reports whether nothing is to be written.
func (w Wish) IsZero() bool { return len(w.Admit) == 0 && !w.Switch && !w.Lift && !w.Clear }

// Wish returns what is to be written, once these nodes are admitted. Left has those that wait for the end of the trial.
func (t *Trial) Wish(left map[string]bool) Wish {
	var wish Wish
	var holds, fences, moves, moversWait bool
	for _, ds := range t.DaemonSets {
		holds, fences, moves = holds || ds.Mark.Holds(), fences || ds.Mark.Fences(), moves || (ds.Mark.Fences() && ds.Mark.Moves)
		wish.Clear = wish.Clear || (ds.Mark != nil && !ds.Mark.Holds() && !ds.Mark.Fenced)
		moversWait = moversWait || hasWaitingNodes(ds, left)
		wish = t.withAdmitted(wish, ds)
	}
	ends := !t.Order.Paused && !t.hasHeldPods() && (t.Proven || !Chooses(t.Order))
	wish.Switch = holds && ends
	// Nodes go from pool to pool within the budget, also for a stable revision.
	wish.Lift = fences && ends && !t.Frozen && (!moves || (!moversWait && t.isProvenOrStable()))
	wish.Clear = wish.Clear && len(t.relabelling()) == 0
	return wish
}

// hasWaitingNodes reports whether a Ready node, other than those that are left, has yet to get through the fence.
func hasWaitingNodes(ds trial.DaemonSet, left map[string]bool) bool {
	return slices.ContainsFunc(ds.Nodes, func(n trial.Node) bool { return n.Fenced && !n.Departs && n.Ready && !left[n.Name] })
}

func (t *Trial) withAdmitted(wish Wish, ds trial.DaemonSet) Wish {
	for _, node := range ds.Nodes {
		if t.admitted[node.Name] && node.Fenced && !node.Departs {
			wish.Admit, wish.Gainers = append(wish.Admit, node.Labels[corev1.LabelHostname]), append(wish.Gainers, ds.Name)
		}
	}
	return wish
}

func (t *Trial) isProvenOrStable() bool { return t.Proven || t.Order.Stable }

func (t *Trial) hasHeldPods() bool {
	return slices.ContainsFunc(t.DaemonSets, func(ds trial.DaemonSet) bool {
		return slices.ContainsFunc(ds.Nodes, func(n trial.Node) bool { return heldOn(n) != nil })
	})
}

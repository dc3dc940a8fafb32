package daemonpods

import "slices"

// Combine returns a node as several DaemonSets of one release see it together, given how each sees it alone.
//
// It has left the old release only when no old pod is left. Until then its old pods may be serving, so
// they need room in a budget even if another of its pods is down: a new DaemonSet starts on all nodes at once.
func Combine(parts []Node) Node {
	if placed := slices.DeleteFunc(slices.Clone(parts), func(p Node) bool { return p.State == Tainted }); len(placed) > 0 {
		parts = placed
	}
	n := slices.MaxFunc(parts, func(a, b Node) int { return a.weight() - b.weight() })
	n.Parts = parts
	for _, part := range parts {
		n.Current, n.Available, n.Unchanged = n.Current && part.Current, n.Available && part.Available, n.Unchanged && part.Unchanged
		n.AvailableIn, n.Leaving, n.Churning = Sooner(n.AvailableIn, part.AvailableIn), n.Leaving || part.Leaving, n.Churning || part.Churning
		n.Shaky = n.Shaky || part.Shaky || (part.Unchanged && part.Pod != nil && FaultOf(part.Pod) != nil)
		if n.State == Outdated && part.State.Down() {
			n.State = Doubtful
		}
	}
	if n.State == Lost && n.Unchanged {
		n.State = Offline
	}
	return n
}

// WithDeparting returns the parts of a node that goes from one pool to another. Until the pod that it has is gone, that speaks for the one that it is to get.
func WithDeparting(departing Node, others []Node) []Node {
	parts := append([]Node{departing}, others...)
	for i := range parts {
		switch part := &parts[i]; {
		case part.Departs, part.Pod != nil && isBound(part.Pod):
		case departing.Fenced:
			part.Available = departing.Available
		case part.Ready:
			part.State, part.Pod, part.Current = Replacing, nil, false
		}
	}
	return parts
}

// precedence lists the states of a node's parts. The last of them that any part has is the node's.
var precedence = []State{Tainted, Updated, Starting, Replacing, Outdated, Doubtful, Broken, Offline, Lost}

// weight puts a part that changes before one in the same state that does not, whose pod says nothing of the release.
func (n *Node) weight() int {
	state := n.State
	if state == Lost && n.Unchanged {
		state = Offline
	}
	weight := 2 * slices.Index(precedence, state)
	if !n.Unchanged {
		weight++
	}
	return weight
}

// Each returns the node as each of its DaemonSets sees it.
func (n *Node) Each() []Node {
	if n.Parts == nil {
		return []Node{*n}
	}
	return n.Parts
}

// Moved reports whether the node has left the old release, and may tell us something of the new one.
func (n *Node) Moved() bool { return n.State.Moved() && !n.Unchanged }

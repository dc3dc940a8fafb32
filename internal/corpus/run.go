package corpus

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

type nodeKey struct {
	cluster int
	name    string
}

func (n Node) key() nodeKey { return nodeKey{n.Cluster, n.Name} }

func (n Node) has(release string) bool { return n.Pod != nil && n.Pod.Labels[releaseLabel] == release }

func (n Node) hasNew() bool { return n.has("new") }

// Serves reports whether the node has a Ready pod.
func (n Node) Serves() bool {
	return n.Pod != nil && slices.ContainsFunc(n.Pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// vacancy is how long a node must be without a pod for that to be harm.
const vacancy = 15 * time.Second

// Run plays one kind in one world. It never reads what daemonfleet says of itself.
type Run struct {
	kind  Kind
	world World
	// published is false while only the events before the release are played.
	published bool
	// refused is true if the release's pods cannot be created.
	refused bool

	series []*series
	// picked has the pods on whose nodes each event has begun.
	picked         []map[nodeKey]bool
	ruined, harmed map[nodeKey]bool
	vacantSince    map[nodeKey]time.Time
	lockedOut      map[int]bool
}

// series is what is left of an event on one node.
type series struct {
	node    Node
	actions []Action
	last    time.Time
}

// NewRun returns one for a world in which the old release is installed.
func NewRun(kind Kind, world World) *Run {
	kind.Events = slices.Concat(tenantsMoveIn, kind.Events)
	r := &Run{kind: kind, world: world, ruined: map[nodeKey]bool{}, harmed: map[nodeKey]bool{}, vacantSince: map[nodeKey]time.Time{}, lockedOut: map[int]bool{}}
	r.refused = kind.NewTemplate(First).Spec.ServiceAccountName == Absent
	for range kind.Events {
		r.picked = append(r.picked, map[nodeKey]bool{})
	}
	return r
}

// Published says that the release is out.
func (r *Run) Published() { r.published = true }

// Advance notes what the pods show, and takes the actions that are due. It reports whether any are left.
func (r *Run) Advance(now time.Time) (busy bool) {
	nodes := r.world.Nodes()
	for _, node := range nodes {
		r.noteHarm(node, nodes, now)
		r.startEvents(node, nodes, now)
	}
	r.lockOut(nodes)
	for _, companion := range r.world.Companions() {
		if companion.hasNew() && r.kind.Bad && r.kind.Harms == BadCompanion {
			r.harmed[nodeKey{companion.Cluster, CompanionApp}] = true
		}
	}
	for _, s := range r.series {
		for len(s.actions) > 0 && !now.Before(s.last.Add(s.actions[0].After)) {
			s.node, s.last, s.actions = s.actions[0].Do(r.world, s.node), s.last.Add(s.actions[0].After), s.actions[1:]
		}
	}
	r.series = slices.DeleteFunc(r.series, func(s *series) bool { return len(s.actions) == 0 })
	return len(r.series) > 0
}

// lockOut cuts the link to each cluster in which the release serves, and mends it once that has gone.
func (r *Run) lockOut(nodes []Node) {
	for _, node := range nodes {
		if !r.kind.LocksOut {
			return
		}
		locks := slices.ContainsFunc(nodes, func(n Node) bool { return n.Cluster == node.Cluster && n.hasNew() && n.Serves() })
		if locks && !r.lockedOut[node.Cluster] {
			r.world.CutLink(node)
		} else if !locks && r.lockedOut[node.Cluster] {
			r.world.MendLink(node)
		}
		r.lockedOut[node.Cluster] = locks
	}
}

func (r *Run) startEvents(node Node, nodes []Node, now time.Time) {
	for i, event := range r.kind.Events {
		pick := node.key()
		if node.Pod != nil {
			pick.name = node.Pod.Name
		}
		spent := r.picked[i][pick] || (len(r.picked[i]) > 0 && !event.On.picksMany())
		if event.Before != r.published && !spent && event.On.picks(node, nodes) {
			r.picked[i][pick], r.ruined[node.key()] = true, r.ruined[node.key()] || event.Ruins
			r.series = append(r.series, &series{node, event.Do, now})
		}
	}
}

// noteHarm counts a node that has got a bad release, or has lost its pod to one whose pods are refused.
func (r *Run) noteHarm(node Node, nodes []Node, now time.Time) {
	key := node.key()
	if node.Pod != nil || !node.Ready || r.vacantSince[key].IsZero() {
		r.vacantSince[key] = now
	}
	exposed := node.hasNew() || (r.refused && now.Sub(r.vacantSince[key]) >= vacancy)
	if r.published && r.kind.Bad && exposed && !r.ruined[key] && r.kind.Harms.covers(node, nodes) {
		r.harmed[key] = true
	}
}

// Result is what has become of one run.
type Result struct {
	// Right is true if every node that is up serves a good release. A bad one must have been tried, be on no node, and have given way to the old one, if there is one.
	Right bool
	// Harmed counts the nodes that a bad release has reached, by cluster. A bad companion counts as one.
	Harmed map[int]int
	// spread is true if a bad companion has reached a second cluster.
	spread bool
}

// Result judges the world as it is now.
func (r *Run) Result() Result {
	nodes, release := r.world.Nodes(), "new"
	result := Result{Right: slices.ContainsFunc(nodes, Node.Serves), Harmed: map[int]int{}}
	if r.kind.Bad {
		release, result.Right = "old", (result.Right || r.kind.FirstInstall) && (len(r.harmed) > 0 || (r.refused && r.kind.Chosen))
	}
	for _, node := range nodes {
		wrong := node.Ready && (!node.has(release) || !node.Serves()) && (!r.kind.Bad || !r.kind.FirstInstall)
		if !r.ruined[node.key()] && (wrong || (r.kind.Bad && node.hasNew())) {
			result.Right = false
		}
	}
	if r.kind.Bad && slices.ContainsFunc(r.world.Companions(), Node.hasNew) {
		result.Right = false
	}
	result.spread = r.kind.Harms == BadCompanion && len(r.harmed) > 1
	for key := range r.harmed {
		result.Harmed[key.cluster]++
	}
	return result
}

// TotalHarmed sums Harmed up.
func (r Result) TotalHarmed() (total int) {
	for _, count := range r.Harmed {
		total += count
	}
	return total
}

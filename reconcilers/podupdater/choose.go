package podupdater

import (
	"slices"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

type node = daemonpods.Node

// choice is a decision in the making.
type choice struct {
	Decision
	rules Rules
	// queues hold the nodes that may move, by state. Poor witnesses were in trouble already, or are about to go.
	queues        map[daemonpods.State][]*node
	poorWitnesses []*node
	// tried has the templates that some node has moved to.
	tried map[*daemonpods.Template]bool
}

// choose picks the pods to delete now.
//
// A broken pod goes whatever the budget, since that harms nothing, and is charged
// to it. A doubtful pod may well be serving, so it needs room like a healthy one;
// and it may not be, so no healthy pod goes while it could use that room.
//
// The old pods of one node go together: each may be waiting for the others' successors.
//
// The order is fixed. A process that takes over while our deletes are still in
// flight therefore picks the same pods, rather than as many again.
func choose(nodes []node, budget int32, rules Rules) Decision {
	c := sorted(nodes, rules)
	serving := c.serving()
	taken := c.take(serving, budget-c.Down)
	c.Down += taken
	if rules.Allowance != nil {
		c.tryEach(serving[taken:], budget)
	}
	c.take(c.queues[daemonpods.Broken], BurstReplicas)
	if waiting := c.Movable - int32(len(c.queues[daemonpods.Unwell])); waiting == 0 || rules.Allowance == nil {
		c.Down += c.take(c.queues[daemonpods.Unwell], BurstReplicas)
	}
	return c.Decision
}

func sorted(nodes []node, rules Rules) *choice {
	c := &choice{rules: rules, queues: map[daemonpods.State][]*node{}, tried: map[*daemonpods.Template]bool{}}
	for i := range nodes {
		c.sort(&nodes[i])
	}
	return c
}

// serving puts poor witnesses last, since they say little of the new template.
func (c *choice) serving() []*node {
	return slices.Concat(c.queues[daemonpods.Doubtful], c.queues[daemonpods.Outdated], c.poorWitnesses)
}

// sort counts a node, and repairs or queues it.
func (c *choice) sort(n *node) {
	c.RecheckAfter = daemonpods.Sooner(c.RecheckAfter, n.AvailableIn)
	if n.State != daemonpods.Excused && c.rules.Suspect != nil && slices.ContainsFunc(n.Each(), func(part node) bool { return c.rules.suspects(&part) }) {
		if c.replace(n, c.rules.suspects, wouldComeBack); n.State.Old() {
			c.Down, c.Moved = c.Down+1, c.Moved+1
		}
		return
	}
	allowed := n.State.Old() && c.rules.Consent.covers(n)
	serves := n.State == daemonpods.Outdated || n.State == daemonpods.Doubtful
	switch {
	case allowed && serves && c.rules.Withheld[n.Name]:
		allowed = false
		c.Movable++
	case allowed && serves && (n.Shaky || n.Leaving):
		c.poorWitnesses = append(c.poorWitnesses, n)
		c.Movable++
	case allowed:
		c.queues[n.State] = append(c.queues[n.State], n)
		c.Movable++
	case n.State.Old():
		c.AwaitingConsent++
	}
	if n.State.Down() || (n.State == daemonpods.Doubtful && !allowed) {
		c.Down++
	}
	if n.Moved() {
		c.Moved++
	}
	for _, part := range n.Parts {
		c.tried[part.Template] = c.tried[part.Template] || part.State.Moved()
	}
}

// take moves the first nodes, as many as there is room and allowance for.
func (c *choice) take(nodes []*node, room int32) int32 {
	if c.rules.Allowance != nil {
		room = min(room, *c.rules.Allowance-c.Moved)
	}
	count := max(0, min(room, int32(len(nodes)), BurstReplicas-int32(len(c.Delete)+len(c.Expose))))
	for _, n := range nodes[:count] {
		c.move(n)
	}
	return count
}

// move deletes a node's old pods. Where one is broken, the node has needed no room, so those that serve stay.
func (c *choice) move(n *node) {
	goes := isOld
	if n.Parts != nil && (n.State == daemonpods.Broken || n.State == daemonpods.Unwell) {
		goes = func(part *node) bool { return part.State == daemonpods.Broken }
	}
	c.replace(n, goes, needsExposing)
	c.Movable, c.Moved = c.Movable-1, c.Moved+1
	for _, part := range n.Parts {
		c.tried[part.Template] = c.tried[part.Template] || goes(&part)
	}
}

// tryEach moves the first node of each DaemonSet that has moved none, or else counts that DaemonSet.
func (c *choice) tryEach(waiting []*node, budget int32) {
	for _, n := range waiting {
		at := slices.IndexFunc(n.Parts, func(part node) bool { return isOld(&part) && !part.Departs && !c.tried[part.Template] })
		switch {
		case at < 0:
		case c.rules.TryEach && c.Down < budget:
			c.move(n)
			c.Down++
		default:
			c.tried[n.Parts[at].Template] = true
			c.Untried++
		}
	}
}

func isOld(part *node) bool { return part.State.Old() }

// needsExposing is true of a node that no deletion would update.
func needsExposing(part *node) bool {
	return part.Fenced || (part.Template != nil && part.Template.Mark.Holds())
}

// wouldComeBack is true of a pod whose like its DaemonSet would make again.
func wouldComeBack(part *node) bool {
	return part.Fenced || (needsExposing(part) && !trial.HasOwnHash(part.Pod))
}

// replace deletes the pods of those of a node's parts that go, but for those that are left to the caller to expose.
func (c *choice) replace(n *node, goes, isLeft func(part *node) bool) {
	exposed := false
	for _, part := range n.Each() {
		switch {
		case !goes(&part):
		case isLeft(&part):
			exposed = true
		case part.Pod != nil:
			c.Delete = append(c.Delete, part.Pod)
		}
	}
	if exposed {
		c.Expose = append(c.Expose, n.Name)
	}
}

// suspects is true of a pod of a bad update that is not available.
func (r Rules) suspects(part *node) bool {
	live := part.Pod != nil && part.Pod.DeletionTimestamp == nil && part.State != daemonpods.Replacing
	return live && !part.Current && !part.Available && r.Suspect(part.Pod)
}

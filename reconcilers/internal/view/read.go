package view

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// NodeCounts returns how many nodes there are, and how many are Ready.
func (c *Cluster) NodeCounts() (total, ready int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.nodes), c.readyNodes
}

// DaemonSets returns the names of all DaemonSets.
func (c *Cluster) DaemonSets() []types.NamespacedName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.daemonSets))
}

// DaemonSet returns the DaemonSet of that name, or nil.
func (c *Cluster) DaemonSet(key types.NamespacedName) *appsv1.DaemonSet {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.daemonSets[key]
}

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name string) *corev1.Node {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.nodes[name]
}

// Nodes returns all nodes, in no order.
func (c *Cluster) Nodes() []*corev1.Node {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.nodes))
}

// Orphans, in place of a DaemonSet's UID, stands for the objects that nothing controls.
const Orphans types.UID = ""

// PodsOn returns a DaemonSet's pods on one node.
func (c *Cluster) PodsOn(ds types.UID, node string) []*corev1.Pod {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if o := c.owned[ds]; o != nil {
		return o.pods[node]
	}
	return nil
}

// Pods returns all of a DaemonSet's pods, in no order.
func (c *Cluster) Pods(ds types.UID) (pods []*corev1.Pod) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if o := c.owned[ds]; o != nil {
		for _, onNode := range o.pods {
			pods = append(pods, onNode...)
		}
	}
	return pods
}

// Revisions returns a DaemonSet's history, oldest first.
func (c *Cluster) Revisions(ds types.UID) []*appsv1.ControllerRevision {
	c.mu.RLock()
	defer c.mu.RUnlock()
	o := c.owned[ds]
	if o == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(o.revisions), daemonpods.ByAge)
}

// Template returns a DaemonSet with its template, or nils. The template is the
// same pointer until the DaemonSet's spec or history changes.
func (c *Cluster) Template(key types.NamespacedName) (*appsv1.DaemonSet, *daemonpods.Template) {
	c.mu.Lock() // Reading the template may store it.
	defer c.mu.Unlock()
	ds := c.daemonSets[key]
	if ds == nil {
		return nil, nil
	}
	return ds, c.ownedBy(ds).template
}

// Rollout is one DaemonSet and its nodes at one instant.
type Rollout struct {
	DaemonSet *appsv1.DaemonSet
	Template  *daemonpods.Template
	// Nodes are those that take part, by name.
	Nodes []daemonpods.Node
	At    time.Time

	// parts is set by Combine. DaemonSet and Template are then those of the first.
	parts []*Rollout
	// departing are the nodes that its fence is to take the DaemonSet off, and held the pods that it is to be handed.
	departing []daemonpods.Node
	held      []*corev1.Pod
}

// Desired returns how many nodes should run the daemon, now or when they are Ready again.
func (r *Rollout) Desired() (count int) {
	for i := range r.Nodes {
		if r.Nodes[i].State != daemonpods.Tainted {
			count++
		}
	}
	return count
}

// Observed reports whether the cluster's DaemonSet controller has taken up the
// present template. Until it has, a deleted pod could come back with the old one.
func (r *Rollout) Observed() bool {
	return !slices.ContainsFunc(r.Parts(), func(part *Rollout) bool {
		return part.DaemonSet.Status.ObservedGeneration < part.DaemonSet.Generation || !part.Template.Recorded
	})
}

// Rollout judges every node for one DaemonSet. It returns nil if there is none of that name.
func (c *Cluster) Rollout(key types.NamespacedName, now time.Time) *Rollout {
	if rollout := c.judge(key, now); rollout != nil {
		return rollout.sorted()
	}
	return nil
}

func (c *Cluster) judge(key types.NamespacedName, now time.Time) *Rollout {
	c.mu.Lock() // Reading the template may store it.
	defer c.mu.Unlock()
	ds := c.daemonSets[key]
	if ds == nil {
		return nil
	}
	o := c.ownedBy(ds)
	rollout := &Rollout{DaemonSet: ds, Template: o.template.Ordered, Nodes: make([]daemonpods.Node, 0, len(c.nodes)), At: now}
	var held map[string][]*corev1.Pod
	if forHandOver := c.owned[heldKey(ds.UID)]; forHandOver != nil {
		held = forHandOver.pods
	}
	for _, pods := range held {
		rollout.held = append(rollout.held, pods...)
	}
	for name, node := range c.nodes {
		rollout.add(node, append(slices.Clip(o.pods[name]), held[name]...))
	}
	return rollout
}

// ownedBy returns what the DaemonSet owns, with its template read. It needs the write lock.
func (c *Cluster) ownedBy(ds *appsv1.DaemonSet) *ownedObjects {
	o := c.owned[ds.UID]
	if o == nil {
		o = &ownedObjects{}
	}
	if o.template == nil {
		o.template = daemonpods.NewTemplate(ds, slices.Collect(maps.Values(o.revisions)))
	}
	return o
}

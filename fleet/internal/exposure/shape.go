// Package exposure decides exactly which nodes run a change: by a fence in the node affinity, for nodes that a DaemonSet
// is to gain or lose, and by trial pods, while it holds its proven template. It is pure. docs/exposure.md has the rules.
package exposure

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// Chooses reports whether only chosen nodes may get an order's content.
func Chooses(order *v1alpha1.ClusterRolloutSpec) bool {
	return order.Exposure == v1alpha1.ChosenExposure && !order.Stable
}

// Change is a write to one DaemonSet. Its templates are JSON.
type Change struct {
	// Written is the pod template of the order, and Ordered that as the server would store it. Both are nil for a pool that is dropped.
	Written, Ordered []byte
	// Live is the one that the DaemonSet has, with Mark. It is nil if there is no DaemonSet.
	Live []byte
	Mark *trial.Mark
	// Pools selects the pods of all variants, if the order moves nodes between them.
	Pools *metav1.LabelSelector
	// Begun is true if the DaemonSet has the order's content already, and Chosen as Chooses says.
	Begun, Chosen bool
	Now           time.Time
}

// Shape returns the pod template and the mark that a DaemonSet is to have. Without a mark, it gets the order as it is.
func Shape(c Change, wish Wish) (trial.Template, *trial.Mark) {
	mark, fence := c.begin()
	if c.Begun {
		mark, fence = c.goOn(wish)
	}
	if mark == nil {
		return nil, nil
	}
	template := trial.Decode(c.Written)
	if mark.Holds() {
		template = trial.Decode(mark.Held)
	} else if c.Written == nil {
		template = trial.Decode(c.Live)
	}
	if mark.Fenced {
		c.fenceIn(template, fence)
	}
	if mark.Fenced && mark.Holds() { // Each widening brings a hash that the trial pods could not name.
		trial.Set(template, append(template.Repelled(), trial.Repel(&metav1.LabelSelector{}, hashLabel, metav1.LabelSelectorOpIn, mark.Hash)), trial.RepelledPath...)
	}
	return template, mark
}

// begin returns the mark and the fence for new content.
func (c Change) begin() (*trial.Mark, trial.Fence) {
	proven := c.Live
	if c.Mark.Holds() {
		proven = c.Mark.Held
	}
	mark := &trial.Mark{
		Hash: fmt.Sprintf("%s%.5x", trial.HashPrefix, sha256.Sum256([]byte(trial.WithoutPlacement(c.Written)))), Since: metav1.NewTime(c.Now), Template: c.Ordered,
		New: c.Live == nil || (c.Mark.Fences() && c.Mark.New), Moves: c.Pools != nil,
		SamePods: c.Live != nil && trial.WithoutPlacement(proven) == trial.WithoutPlacement(c.Ordered),
	}
	if c.Chosen && !mark.New && !mark.SamePods && c.Written != nil {
		mark.Held = proven
	}
	var fence trial.Fence
	if c.Live != nil {
		fence.From = trial.Placement(trial.Decode(c.Live).Spec())
	}
	fence.To = c.destination()
	mark.Fenced = mark.Moves || (c.Chosen && !equality.Semantic.DeepEqual(fence.From, fence.To))
	// Without a mark, pods that the last one had made current would be taken for old ones.
	inherits := c.Mark != nil && (c.Mark.Fenced || c.Mark.Hash == mark.Hash)
	if !mark.Holds() && !mark.Fenced && !inherits {
		return nil, fence
	}
	return mark, fence
}

// goOn returns the mark and the fence for the content that the DaemonSet has.
func (c Change) goOn(wish Wish) (*trial.Mark, trial.Fence) {
	if c.Mark == nil || (wish.Clear && !c.Mark.Holds() && !c.Mark.Fenced) {
		return nil, trial.Fence{}
	}
	mark, fence := *c.Mark, trial.FenceIn(trial.Decode(c.Live).Spec())
	if wish.Switch {
		mark.Held = nil
	}
	mark.Fenced = mark.Fenced && (!wish.Lift || mark.Holds())
	fence.To, fence.Admitted = c.destination(), slices.Compact(slices.Sorted(slices.Values(slices.Concat(fence.Admitted, wish.Admit))))
	return &mark, fence
}

func (c Change) destination() (terms []corev1.NodeSelectorTerm) {
	if c.Ordered == nil {
		return nil
	}
	return trial.Placement(trial.Decode(c.Ordered).Spec())
}

// fenceIn puts a fence in place of a template's node affinity. Of its nodeSelector, what holds on both sides stays.
func (c Change) fenceIn(template trial.Template, fence trial.Fence) {
	selector := template.Spec().NodeSelector
	for _, side := range [][]byte{c.Live, c.Ordered} {
		if other := trial.Decode(side).Spec().NodeSelector; side != nil {
			maps.DeleteFunc(selector, func(key, value string) bool { has, given := other[key]; return !given || has != value })
		}
	}
	if len(selector) == 0 {
		selector = nil
	}
	trial.Set(template, selector, "spec", "nodeSelector")
	trial.Set(template, fence.Terms(), trial.NodeTermsPath...)
	c.repelPools(template)
}

// repelPools has the pods of a DaemonSet that gains its first pool, or loses its last, repel the variants. Theirs repel it
// too, but the schedulers of some versions wake a waiting pod only for an anti-affinity of its own.
func (c Change) repelPools(template trial.Template) {
	if repelled := template.Repelled(); c.Pools != nil && !slices.ContainsFunc(repelled, trial.RepelsPools) {
		trial.Set(template, append(repelled, trial.Repel(c.Pools, trial.PoolLabel, metav1.LabelSelectorOpExists)), trial.RepelledPath...)
	}
}

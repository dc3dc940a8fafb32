package plan

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/protocol"
)

// maxProvenClasses bounds the status and the orders. Once so many are proven, no node waits for its class.
const maxProvenClasses = 100

// reportedClasses returns none unless they are about the spec's revision.
func (c *cluster) reportedClasses() []v1alpha1.ClassStatus {
	if c.OnTrial() && c.Begun {
		return c.report.Classes
	}
	return nil
}

// provenClasses adds those that clusters have proven to those that the status remembers.
func provenClasses(r *release, f fleet) []string {
	proven := r.progress.ProvenClasses
	for _, c := range f.selected {
		for _, class := range c.reportedClasses() {
			if class.State == v1alpha1.ProvenClass && len(proven) < maxProvenClasses && !slices.Contains(proven, class.Name) {
				proven = append(proven, class.Name)
			}
		}
	}
	return proven
}

// haltForClass stops a release that has failed on the first node of a class, whatever maxFailedNodes allows: that node stands for all its kind.
func haltForClass(r *release, f fleet) *v1alpha1.Halt {
	for _, c := range f.selected {
		for _, class := range c.reportedClasses() {
			if class.State == v1alpha1.FailedClass && c.order.Allowance == nil && !slices.Contains(r.progress.ProvenClasses, class.Name) {
				message := fmt.Sprintf("node %s, the first of class %s, failed; cluster %s then reported: %s", class.Node, class.Name, c.name, c.report.Message)
				return keptHalt(r, v1alpha1.Halt{Reason: v1alpha1.NodesFailedReason, Message: plain(message)})
			}
		}
	}
	return nil
}

// classTrials says which cluster tries each class that is not proven. Its rules are nil if no node waits for its class.
type classTrials struct {
	rules *v1alpha1.ClassRules
	tries map[*cluster][]string
}

var defaultClasses = []v1alpha1.NodeProperty{v1alpha1.ArchitectureProperty}

// classTrialsOf leaves each class with the cluster that has it, and gives one that is free to the first that can try it.
func classTrialsOf(r *release, intents []intent) classTrials {
	canary := &r.rules.Canary
	rules := &v1alpha1.ClassRules{By: ptr.Deref(canary.Classes, defaultClasses), Labels: ptr.Deref(canary.ClassLabels, nil), Proven: r.progress.ProvenClasses}
	if pools := r.set.Spec.Pools; pools != nil && !slices.Contains(rules.Labels, pools.Label) { // So each variant has a canary.
		rules.Labels = append(slices.Clip(rules.Labels), pools.Label)
	}
	if canaryNodes(r.rules) == 0 || len(rules.By)+len(rules.Labels) == 0 || len(rules.Proven) >= maxProvenClasses {
		return classTrials{}
	}
	if !r.steering.expedite {
		rules.Soak = canary.Soak
	}
	trials, taken := classTrials{rules: rules, tries: map[*cluster][]string{}}, map[string]bool{}
	var offers []classOffer
	for at := range intents {
		for _, class := range intents[at].reportedClasses() {
			if !slices.Contains(rules.Proven, class.Name) {
				offers = append(offers, classOffer{intents[at].cluster, class.Name, claimOn(r, intents[at].cluster, class)})
			}
		}
	}
	for _, claim := range []classClaim{holdsClass, mayHoldClass, wantsClass} {
		trials.handOut(offers, claim, taken)
	}
	return trials
}

// classOffer is one cluster's claim on one class.
type classOffer struct {
	cluster *cluster
	class   string
	claim   classClaim
}

func (t classTrials) handOut(offers []classOffer, claim classClaim, taken map[string]bool) {
	for _, offer := range offers {
		if offer.claim != claim || taken[offer.class] {
			continue
		}
		if taken[offer.class] = true; claim != mayHoldClass {
			t.tries[offer.cluster] = append(t.tries[offer.cluster], offer.class)
		}
	}
}

// classClaim is what one cluster means to a class that is not proven.
type classClaim uint8

const (
	// noClaim leaves the class to others.
	noClaim classClaim = iota
	// wantsClass could update a node of it.
	wantsClass
	// mayHoldClass cannot go on with it, and has yet to say that it has updated no node.
	mayHoldClass
	// holdsClass has updated a node of it, or is about to.
	holdsClass
)

func claimOn(r *release, c *cluster, class v1alpha1.ClassStatus) classClaim {
	granted := c.order.Classes != nil && slices.Contains(c.order.Classes.Try, class.Name)
	tries, canTry := class.State == v1alpha1.TryingClass, class.CanTry && c.Step != protocol.AwaitingWindow
	holdsStage := gateRoleOf(r, c) == silent && r.failuresAllowed <= 0 && r.stages[c.stage].Name == r.openStage
	switch {
	case c.excused(), c.order.Allowance != nil:
		return noClaim
	case !c.canAct && (tries || granted) && holdsStage: // The class may be what has silenced it.
		return holdsClass
	case !c.canAct:
		return noClaim
	case tries, granted && canTry:
		return holdsClass
	case canTry:
		return wantsClass
	case granted || !c.answered():
		return mayHoldClass
	}
	return noClaim
}

// of returns the rules for a cluster's order.
func (t classTrials) of(c *cluster) *v1alpha1.ClassRules {
	if len(t.tries[c]) == 0 {
		return t.rules
	}
	rules := *t.rules
	rules.Try = t.tries[c]
	return &rules
}

// describeClassTrial names the other cluster that tries a class for which this one waits, or is empty.
func describeClassTrial(waiting *cluster, f fleet) string {
	for _, class := range waiting.reportedClasses() {
		if !class.CanTry {
			continue
		}
		tries := func(c *cluster) bool {
			return c.order.Classes != nil && slices.Contains(c.order.Classes.Try, class.Name)
		}
		if other := first(f.selected, tries); other != nil && other != waiting {
			return plain(fmt.Sprintf("; class %s is tried in %s", class.Name, other.waitMessage()))
		}
	}
	return ""
}

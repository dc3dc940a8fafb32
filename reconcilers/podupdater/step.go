// Package podupdater replaces the pods of a DaemonSet whose update strategy is
// OnDelete. It only ever deletes: the cluster's DaemonSet controller creates the
// successors.
package podupdater

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/batch"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/view"
)

// BurstReplicas is the most pods that one step deletes, to spare image registries.
const BurstReplicas = 250

// Rules bound one step of an update.
type Rules struct {
	// MaxUnavailable is how many nodes may be without an available pod: a number, or
	// a percentage of the nodes that should run one, rounded up. Nodes that were dark
	// before the update touched them do not use it up; those that died since do.
	MaxUnavailable intstr.IntOrString
	// Allowance, unless nil, is how many nodes may have been moved to the template in all.
	Allowance *int32
	// TryEach lets a node more than Allowance move for each DaemonSet of a combined snapshot that has moved none.
	TryEach bool
	// Withheld names nodes whose old pods stay for now, unless they are broken. They count as Movable.
	Withheld map[string]bool
	// Consent, unless nil, is needed for each node, and is given to any of its pods.
	Consent *Consent
	// Suspect, unless nil, picks old pods that come from a bad update. One that is not
	// available is replaced whatever the other rules say, even on a node that is not Ready.
	Suspect func(*corev1.Pod) bool
	// Generation, unless zero, is the only generation of the DaemonSet to act on, or the sum of several.
	// It keeps an edit that the caller has not seen from being rolled out.
	Generation int64
}

// Decision is what one step does.
type Decision struct {
	// Delete holds the pods that go now. Do not change them.
	Delete []*corev1.Pod
	// Expose names the nodes that go now, and that no deletion would update: the fleet has fenced their DaemonSet, or holds its template back.
	Expose []string
	// Movable is how many more wait only for the budget or the allowance.
	Movable int32
	// Untried is how many DaemonSets of a combined snapshot have such nodes, and have moved none. It is counted under an Allowance.
	Untried int32
	// AwaitingConsent is how many Ready nodes keep an old pod for lack of consent.
	AwaitingConsent int32
	// Down is how many nodes use the budget up, and Moved how many the allowance, once those pods have gone.
	Down, Moved int32
	// RecheckAfter is when time alone will allow more, or zero.
	RecheckAfter time.Duration
}

// Step deletes as many old pods as the rules allow. Call it with a new snapshot whenever
// the DaemonSet, its pods or the nodes change, but not twice at once for one DaemonSet.
func Step(ctx context.Context, cluster *reconcilers.Cluster, snapshot *reconcilers.Snapshot, rules Rules) (Decision, error) {
	decision, err := Decide(snapshot, rules)
	if err != nil {
		return decision, err
	}
	v, rollout := (*view.Cluster)(cluster), view.Unwrap(snapshot)
	err = batch.Each(decision.Delete, func(pod *corev1.Pod) error { return v.DeletePod(ctx, pod) })
	if rules.Consent != nil && mayUpdate(rollout, rules) {
		for _, part := range rollout.Parts() {
			err = batch.Join(err, rules.Consent.mark(ctx, v, part))
		}
	}
	return decision, err
}

// Decide returns what Step would do.
func Decide(snapshot *reconcilers.Snapshot, rules Rules) (Decision, error) {
	rollout := view.Unwrap(snapshot)
	if !mayUpdate(rollout, rules) {
		return Decision{}, nil
	}
	desired := rollout.Desired()
	budget, err := intstr.GetScaledValueFromIntOrPercent(&rules.MaxUnavailable, desired, true)
	if err != nil {
		return Decision{}, fmt.Errorf("maxUnavailable of DaemonSet %s must be a number or a percentage: %w", rollout.DaemonSet.Name, err)
	}
	return choose(rollout.Nodes, int32(min(budget, desired)), rules), nil
}

// Queue returns the nodes whose old pods serve and have consent, in the order in which steps would take them.
func Queue(snapshot *reconcilers.Snapshot, rules Rules) (names []string) {
	c := sorted(view.Unwrap(snapshot).Nodes, rules)
	for _, n := range c.serving() {
		names = append(names, n.Name)
	}
	return names
}

func mayUpdate(rollout *view.Rollout, rules Rules) bool {
	if rollout == nil {
		return false
	}
	notOurs := func(part *view.Rollout) bool {
		return part.DaemonSet.DeletionTimestamp != nil || part.DaemonSet.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	}
	return rollout.Observed() && !slices.ContainsFunc(rollout.Parts(), notOurs) && (rules.Generation == 0 || rules.Generation == rollout.Generation())
}

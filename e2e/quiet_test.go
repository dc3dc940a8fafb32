package e2e

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
	"github.com/daemonfleet/daemonfleet/fleet"
)

// expectQuiet requires that the controller writes nothing but Leases for a while, once it has settled.
func (w *world) expectQuiet(d time.Duration) {
	w.Helper()
	w.eventually("the rollouts are wound up", w.woundUp)
	time.Sleep(3 * time.Second) // Coalesced reports are still on their way.
	if err := w.quietFor(d); err != nil {
		w.Error(err)
	}
}

func (w *world) quietFor(d time.Duration) error {
	writes := func() (all []string) {
		for _, c := range append([]*sandbox.Cluster{w.hub}, w.clusters...) {
			list, err := c.Writes()
			w.must(err)
			all = append(all, fmt.Sprintf("%s: %d writes, last %v", c.Name, len(list), list[max(0, len(list)-3):]))
		}
		return all
	}
	before := strings.Join(writes(), "\n")
	time.Sleep(d)
	if after := strings.Join(writes(), "\n"); after != before {
		return fmt.Errorf("writes at rest:\n%s\nbecame\n%s", before, after)
	}
	return nil
}

// woundUp checks for the writes that follow Ready. The planner marks its orders
// stable and then notes the revision's outcome; the members answer those orders.
func (w *world) woundUp() error {
	var sets v1alpha1.FleetDaemonSetList
	err := w.hub.Client.List(w.Context(), &sets)
	for _, set := range sets.Items {
		if !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ReadyCondition) {
			continue
		}
		releases, failure := fleet.History(w.Context(), w.hub.Client, &set)
		err = errors.Join(err, failure)
		for _, release := range releases {
			if release.Revision == set.Status.Revision {
				err = errors.Join(err, want("the outcome of "+set.Name, release.Outcome, fleet.StableOutcome))
			}
		}
	}
	var rollouts v1alpha1.ClusterRolloutList
	err = errors.Join(err, w.hub.Client.List(w.Context(), &rollouts))
	for _, rollout := range rollouts.Items {
		var cluster v1alpha1.WorkloadCluster
		err = errors.Join(err, w.hub.Client.Get(w.Context(), rollout.ClusterKey(), &cluster))
		if meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConnectedCondition) {
			err = errors.Join(err, want("the order that "+rollout.Name+" answers", rollout.Status.ObservedGeneration, rollout.Generation))
		}
	}
	return err
}

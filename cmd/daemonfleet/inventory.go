package main

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/inventory"
	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/tracker"
)

// readInventory asks a cluster itself, with the hub's credentials for it, and so names every node. Revisions and verdicts are the hub's.
func readInventory(ctx context.Context, hub client.Reader, rollout *v1alpha1.ClusterRollout) ([]v1alpha1.NodeGroup, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	config, err := clusterConfig(ctx, hub, rollout)
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	cluster, err := newClient(config)
	if err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	if err := cluster.List(ctx, &nodes, fromWatchCache()); err != nil {
		return nil, err
	}
	var snapshots []*reconcilers.Snapshot
	for _, key := range daemonSetsOf(rollout) {
		snapshot, err := readSnapshot(ctx, cluster, key, pointersTo(nodes.Items))
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, snapshot)
	}
	var failed []string
	for _, group := range rollout.Status.Inventory {
		if group.State == v1alpha1.FailedNodes {
			failed = append(failed, group.Names...)
		}
	}
	combined := reconcilers.Combine(snapshots, func(*appsv1.DaemonSet) bool { return true })
	return inventory.Of(tracker.NodeGroups(combined), "", failed, rollout.Status.Inventory), nil
}

func fromWatchCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

// daemonSetsOf returns the target first.
func daemonSetsOf(rollout *v1alpha1.ClusterRollout) []client.ObjectKey {
	keys := []client.ObjectKey{client.ObjectKey(rollout.Spec.Target)}
	for _, part := range rollout.Status.Parts {
		if key := (client.ObjectKey{Namespace: part.Namespace, Name: part.Name}); part.Kind == "DaemonSet" && key != keys[0] {
			keys = append(keys, key)
		}
	}
	return keys
}

func readSnapshot(ctx context.Context, cluster client.Reader, key client.ObjectKey, nodes []*corev1.Node) (*reconcilers.Snapshot, error) {
	var ds appsv1.DaemonSet
	if err := cluster.Get(ctx, key, &ds); err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(ds.Spec.Selector)
	if err != nil {
		return nil, err
	}
	var revisions appsv1.ControllerRevisionList
	var pods corev1.PodList
	itsOwn := []client.ListOption{fromWatchCache(), client.InNamespace(key.Namespace), client.MatchingLabelsSelector{Selector: selector}}
	err = errors.Join(cluster.List(ctx, &revisions, itsOwn...), cluster.List(ctx, &pods, itsOwn...))
	return reconcilers.NewSnapshot(&ds, ownedBy(&ds, pointersTo(revisions.Items)), nodes, ownedBy(&ds, pointersTo(pods.Items)), time.Now()), err
}

// ownedBy leaves out what a selector alone lets in, such as the pods of a pool's variant.
func ownedBy[T metav1.Object](ds *appsv1.DaemonSet, objects []T) []T {
	return slices.DeleteFunc(objects, func(object T) bool {
		heldFor, _ := trial.HeldFor(object)
		return heldFor != ds.UID && !metav1.IsControlledBy(object, ds)
	})
}

func pointersTo[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

package probes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/fleet/internal/gates"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

const (
	listsAtOnce = 10
	maxEvents   = 2000
)

// blockingReasons are those of the events with which a kubelet says that a node agent has not done its part for a pod.
var blockingReasons = []string{"FailedCreatePodSandBox", "FailedMount"}

// Neighbours lists the pods of each node, from the API server's cache.
func (p *Prober) Neighbours(ctx context.Context, nodes []string, own []*appsv1.DaemonSet) (gates.Neighbours, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lists := make([]corev1.PodList, len(nodes))
	var group errgroup.Group
	group.SetLimit(listsAtOnce)
	for i, node := range nodes {
		group.Go(func() error {
			return p.Client.List(ctx, &lists[i], &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}, client.MatchingFields{"spec.nodeName": node})
		})
	}
	if err := group.Wait(); err != nil {
		return gates.Neighbours{}, fmt.Errorf("the pods of its nodes cannot be listed: %w", withoutURL(err))
	}
	neighbours, creating := gates.Neighbours{Pods: map[string][]corev1.Pod{}, Blocked: map[types.UID]string{}}, map[types.UID]bool{}
	for i, node := range nodes {
		neighbours.Pods[node] = slices.DeleteFunc(lists[i].Items, func(pod corev1.Pod) bool {
			heldFor, _ := trial.HeldFor(&pod)
			return slices.ContainsFunc(own, func(ds *appsv1.DaemonSet) bool { return metav1.IsControlledBy(&pod, ds) || heldFor == ds.UID })
		})
		for j := range neighbours.Pods[node] {
			if pod := &neighbours.Pods[node][j]; lacksSandbox(pod) {
				creating[pod.UID] = true
			}
		}
	}
	for _, reason := range blockingReasons {
		if len(creating) == 0 {
			break
		}
		var events corev1.EventList
		if err := p.Client.List(ctx, &events, client.MatchingFields{"reason": reason}, client.Limit(maxEvents)); err != nil {
			return gates.Neighbours{}, fmt.Errorf("its events cannot be listed: %w", withoutURL(err))
		}
		for _, event := range events.Items {
			if ownFault := strings.HasSuffix(event.Message, `" not found`); creating[event.InvolvedObject.UID] && !ownFault { // As of a Secret that it names.
				neighbours.Blocked[event.InvolvedObject.UID] = reason
			}
		}
	}
	return neighbours, nil
}

// lacksSandbox is also true during a slow pull, on kubelets that report the sandbox only after it. So it takes an event to tell.
func lacksSandbox(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending && !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
	})
}

package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/plan"
)

// A teardown is the deletion of a namespace or a CRD at the hub, and so of every object in it. Each of
// those looks as if someone had deleted it on purpose, but nobody has asked for a daemon to go.

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=fleetdaemonsets.daemonfleet.io;daemonclaims.daemonfleet.io,verbs=get

const (
	setsCRD   = "fleetdaemonsets.daemonfleet.io"
	claimsCRD = "daemonclaims.daemonfleet.io"
	// teardownRecheck is how often a set that is held by one looks again.
	teardownRecheck = 10 * time.Second
)

// teardown names the namespace or the CRD if it is going or gone, and else returns "". It
// asks the server: a cache may learn of the contents' deletion before that of their container.
func (p *planner) teardown(ctx context.Context, namespace, crdName string) (string, error) {
	var namespaces corev1.NamespaceList
	if err := p.live.List(ctx, &namespaces, client.MatchingFields{metav1.ObjectNameField: namespace}); err != nil {
		return "", fmt.Errorf("checking that namespace %s stays, before a daemon is removed: %w", namespace, err)
	}
	if len(namespaces.Items) == 0 || namespaces.Items[0].DeletionTimestamp != nil {
		return "the namespace " + namespace, nil
	}
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	switch err := p.live.Get(ctx, client.ObjectKey{Name: crdName}, crd); {
	case apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil:
		return "the CRD " + crdName, nil
	case err != nil:
		return "", fmt.Errorf("checking that the CRD %s stays, before a daemon is removed: %w", crdName, err)
	}
	return "", nil
}

// dropsClaims reports whether any order could take the daemon off nodes because a claim has gone.
func dropsClaims(orders []plan.Order) bool {
	return slices.ContainsFunc(orders, func(order plan.Order) bool {
		if order.Rollout == nil || order.Rollout.Spec.Tailoring.Claims == nil {
			return false
		}
		return order.Spec.Action == v1alpha1.RemoveAction || !equality.Semantic.DeepEqual(order.Spec.Tailoring.Claims, order.Rollout.Spec.Tailoring.Claims)
	})
}

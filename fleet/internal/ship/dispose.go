package ship

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/render"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// deleteIfCreated is the deletion policy of an order that sets none.
const deleteIfCreated v1alpha1.DeletionPolicy = ""

// disposal is what becomes of an object that we no longer ship.
type disposal string

const (
	disposalDelete disposal = "Delete"
	// disposalRelease lets the object stay, without our hold on its fields.
	disposalRelease disposal = "Release"
	// disposalLeave does not touch it.
	disposalLeave disposal = "Leave"
)

type disposalDecision struct {
	disposal disposal
	reason   reason
}

const (
	reasonPermanent    reason = "namespaces and CRDs hold other objects"
	reasonNotOurs      reason = "we do not manage it"
	reasonShared       reason = "another FleetDaemonSet ships it"
	reasonKept         reason = "its chart says to keep it"
	reasonOrphanPolicy reason = "the policy is Orphan"
	reasonDeletePolicy reason = "the policy is Delete"
	reasonCreated      reason = "we created it"
	reasonAdopted      reason = "we adopted it"
)

// decideDisposal deletes or releases an object that owner ships, and leaves any other. live is nil if it does not exist.
func decideDisposal(r ref, live *unstructured.Unstructured, owner types.NamespacedName, policy v1alpha1.DeletionPolicy) disposalDecision {
	manager := managerOf(owner)
	switch {
	case live == nil:
		return disposalDecision{disposalLeave, reasonAbsent}
	case r.permanent():
		return disposalDecision{disposalLeave, reasonPermanent}
	case !managedBy(live, manager) && live.GetAnnotations()[v1alpha1.OwnerAnnotation] != owner.String():
		return disposalDecision{disposalLeave, reasonNotOurs}
	case shippedByOthers(live, manager):
		return disposalDecision{disposalRelease, reasonShared}
	case live.GetAnnotations()["helm.sh/resource-policy"] == "keep" && !isDaemon(r, live) && !hasCopyMark(live):
		return disposalDecision{disposalRelease, reasonKept}
	case policy == v1alpha1.OrphanObjects:
		return disposalDecision{disposalRelease, reasonOrphanPolicy}
	case policy == v1alpha1.DeleteObjects:
		return disposalDecision{disposalDelete, reasonDeletePolicy}
	case originOf(live) == created:
		return disposalDecision{disposalDelete, reasonCreated}
	}
	return disposalDecision{disposalRelease, reasonAdopted}
}

// dispose carries out decideDisposal. A DaemonSet that stays gets its budget from update.
func (s *Shipper) dispose(ctx context.Context, r ref, live *unstructured.Unstructured, policy v1alpha1.DeletionPolicy, update v1alpha1.Update) error {
	d := decideDisposal(r, live, s.owner, policy)
	switch {
	case d.disposal == disposalLeave:
		return nil
	case d.disposal == disposalDelete:
		return s.delete(ctx, r, live)
	case d.reason == reasonShared:
		return s.stopSharing(ctx, r, live)
	}
	return s.orphan(ctx, r, live, update)
}

func (s *Shipper) delete(ctx context.Context, r ref, live *unstructured.Unstructured) error {
	conditions := &metav1.Preconditions{UID: new(live.GetUID())}
	if !isDaemon(r, live) { // Another FleetDaemonSet may just have begun to share it.
		conditions.ResourceVersion = new(live.GetResourceVersion())
	}
	err := s.server.at(r).Delete(ctx, r.Name, metav1.DeleteOptions{Preconditions: conditions, PropagationPolicy: new(metav1.DeletePropagationBackground)})
	return failure(r, client.IgnoreNotFound(err))
}

// stopSharing leaves an object, marks and all, to the other FleetDaemonSets that ship it.
func (s *Shipper) stopSharing(ctx context.Context, r ref, live *unstructured.Unstructured) error {
	theirs := slices.DeleteFunc(live.GetManagedFields(), s.isOurs)
	return s.patchMetadata(ctx, r, metadataPatch{ResourceVersion: live.GetResourceVersion(), ManagedFields: theirs}, nil)
}

// daemonSetMarks are our annotations on a release's DaemonSets.
var daemonSetMarks = []string{v1alpha1.OwnerAnnotation, v1alpha1.RevisionAnnotation, v1alpha1.ContentAnnotation, v1alpha1.ClaimsAnnotation, v1alpha1.TrustedGenerationAnnotation, trial.Annotation}

// isDaemon tells a release's DaemonSet from one among its companions.
func isDaemon(r ref, live *unstructured.Unstructured) bool {
	return r.isDaemonSet() && live.GetAnnotations()[v1alpha1.OwnerAnnotation] != ""
}

// orphan takes our marks off an object, and hands its fields to orphanManager.
func (s *Shipper) orphan(ctx context.Context, r ref, live *unstructured.Unstructured, update v1alpha1.Update) error {
	change := metadataPatch{
		ResourceVersion: live.GetResourceVersion(),
		ManagedFields:   live.GetManagedFields(),
		Annotations:     map[string]*string{v1alpha1.OriginAnnotation: nil},
	}
	if hasCopyMark(live) {
		change.Annotations[copyOfAnnotation] = nil
	}
	if at := slices.IndexFunc(change.ManagedFields, s.isOurs); at >= 0 {
		change.ManagedFields[at].Manager = orphanManager
	}
	if !isDaemon(r, live) {
		return s.patchMetadata(ctx, r, change, nil)
	}
	change.Labels = map[string]*string{v1alpha1.DaemonSetLabel: nil}
	for _, key := range daemonSetMarks {
		change.Annotations[key] = nil
	}
	// Nobody would be left to delete its old pods.
	if update.Strategy != v1alpha1.OnDeleteStrategy {
		update.Strategy = v1alpha1.RollingUpdateStrategy
	}
	return s.patchMetadata(ctx, r, change, &specPatch{UpdateStrategy: render.Strategy(update)})
}

func (s *Shipper) isOurs(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == s.manager }

package ship

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

var dryRunAll = []string{metav1.DryRunAll}

// dryRun has the server check each object that is to be written, as far as it can before the others exist.
func (s *Shipper) dryRun(ctx context.Context, next *Shipment, items []*item) error {
	namespaceExists := map[string]bool{metav1.NamespaceNone: true}
	for _, it := range items {
		if !it.decision.action.writes() {
			continue
		}
		if _, asked := namespaceExists[it.ref.Namespace]; !asked {
			exists, err := s.dryRunNamespace(ctx, next, it)
			if err != nil {
				return err
			}
			namespaceExists[it.ref.Namespace] = exists
		}
		if err := s.dryRunObject(ctx, next, it, namespaceExists[it.ref.Namespace]); err != nil {
			return err
		}
	}
	return nil
}

// dryRunNamespace reports whether an object's namespace exists, and else plans to create it.
func (s *Shipper) dryRunNamespace(ctx context.Context, next *Shipment, it *item) (exists bool, err error) {
	if it.live != nil {
		return true, nil
	}
	r := namespaceRef(it.ref.Namespace)
	if live, err := s.server.get(ctx, r); live != nil || err != nil {
		return true, err
	}
	if !slices.ContainsFunc(next.companions, func(other *item) bool { return other.ref == r }) && !slices.Contains(next.namespaces, r.Name) {
		next.namespaces = append(next.namespaces, r.Name)
	}
	return false, s.createNamespace(ctx, r.Name, dryRunAll)
}

func (s *Shipper) dryRunObject(ctx context.Context, next *Shipment, it *item, namespaceExists bool) error {
	crd := definitionOf(it.ref, next.companions)
	schemaChanges := crd != nil && crd.decision.action.writes()
	if it.awaitsCRD || schemaChanges {
		return nil
	}
	r, object := it.ref, it.object
	if !namespaceExists {
		// A mistake should not leave an empty namespace behind, so try in one that every cluster has.
		r.Namespace, object = metav1.NamespacePublic, object.DeepCopy()
		object.SetNamespace(r.Namespace)
	}
	elsewhere := r != it.ref
	would, err := s.server.apply(ctx, r, object, metav1.PatchOptions{FieldManager: s.manager, DryRun: dryRunAll, Force: new(it.forced() || elsewhere)})
	switch {
	case err == nil:
		it.would = would
		return nil
	case refusedBy(next.ownHooks, err): // It is taken out of the way first.
		next.refusals = append(next.refusals, err)
		return nil
	case elsewhere && deniedByPolicy(err): // That namespace's policies do not count.
		return nil
	case apierrors.IsNotFound(err) && strings.HasSuffix(r.Kind, "RoleBinding"): // Its role comes first.
		return nil
	}
	if field := s.immutableField(ctx, it, err); field != "" {
		it.decision, err = decideImmutable(it.ref, it.live, field)
		return err
	}
	return failure(it.ref, err)
}

func deniedByPolicy(err error) bool {
	return apierrors.IsForbidden(err) || strings.Contains(err.Error(), " denied ")
}

// differenceIfApplied returns a field that applying our object would change, or "".
func (s *Shipper) differenceIfApplied(ctx context.Context, it *item) (string, error) {
	would, err := s.server.apply(ctx, it.ref, it.object, metav1.PatchOptions{FieldManager: s.manager, DryRun: dryRunAll, Force: new(true)})
	if field := s.immutableField(ctx, it, err); field != "" {
		return field, nil
	} else if err != nil {
		return "", failure(it.ref, err)
	}
	return firstDifference(body(would), body(it.live)), nil
}

// differenceIfReplaced returns a field in which our object would differ from the live one,
// or "". A dry run fills in defaults and lets webhooks have their say.
func (s *Shipper) differenceIfReplaced(ctx context.Context, it *item) (string, error) {
	would, err := s.wouldIfReplaced(ctx, it)
	if field := s.immutableField(ctx, it, err); field != "" {
		return field, nil
	} else if err != nil {
		return "", failure(it.ref, err)
	}
	live := it.live.DeepCopy()
	dropCABundles(would)
	dropCABundles(live)
	return strings.TrimPrefix(firstDifference(body(would), body(live)), "."), nil
}

func (s *Shipper) wouldIfReplaced(ctx context.Context, it *item) (*unstructured.Unstructured, error) {
	ours := it.object
	if it.isDaemon {
		ours = withLiveRolloutFields(ours, it.live)
	}
	patch, err := json.Marshal(replacement(ours, it.live))
	if err != nil {
		return nil, err
	}
	return s.server.at(it.ref).Patch(ctx, it.ref.Name, types.JSONPatchType, patch, metav1.PatchOptions{DryRun: dryRunAll, FieldManager: updateManager})
}

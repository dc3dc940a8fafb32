package fleetchart

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// A rendering is stored in a Secret, since it may hold some, and is named after all that it was made from. So a chart is
// rendered once for those: no restart, upgrade or edit of the settings renders it again, and going back needs no registry.
const (
	renderingKey = "rendering.v1.json.gz"
	// renderingsKept is how many a FleetChart keeps beside the present one.
	renderingsKept = 10
)

func renderingPrefix(fleetChart *v1alpha1.FleetChart) string { return fleetChart.Name + "-rendering-" }

// shippedSecretPrefix begins the names that the chart's own Secrets have at the hub.
func shippedSecretPrefix(fleetChart *v1alpha1.FleetChart) string { return fleetChart.Name + "-chart-" }

// renderingName must stay the same for the same spec, or an upgrade would render every chart again.
func renderingName(fleetChart *v1alpha1.FleetChart) string {
	spec, digest := &fleetChart.Spec, sha256.New()
	fmt.Fprintf(digest, "%q\n", []string{spec.Chart.URL, spec.Chart.Name, spec.Chart.Version, ReleaseName(fleetChart), spec.Template.Spec.TargetNamespace, spec.KubeVersion})
	fmt.Fprintf(digest, "%q\n", spec.APIVersions)
	if spec.Values != nil {
		fmt.Fprintf(digest, "%s\n", spec.Values.Raw)
	}
	for _, entry := range spec.ClusterValues {
		fmt.Fprintf(digest, "%s %s %s\n", entry.Name, metav1.FormatLabelSelector(&entry.ClusterSelector), entry.Values.Raw)
	}
	return fmt.Sprintf("%s%.8x", renderingPrefix(fleetChart), digest.Sum(nil))
}

// storedRendering returns nil if the present spec has none.
func storedRendering(ctx context.Context, hub client.Reader, fleetChart *v1alpha1.FleetChart) (*Rendering, error) {
	var secret corev1.Secret
	if err := hub.Get(ctx, client.ObjectKey{Namespace: fleetChart.Namespace, Name: renderingName(fleetChart)}, &secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var rendering Rendering
	text, err := gzip.NewReader(bytes.NewReader(secret.Data[renderingKey]))
	if err != nil || json.NewDecoder(text).Decode(&rendering) != nil {
		return nil, failure{v1alpha1.RenderFailedReason, fmt.Errorf("the stored rendering in Secret %s cannot be read: delete it, and the chart is rendered again", secret.Name)}
	}
	return &rendering, nil
}

func storeRendering(ctx context.Context, hub client.Writer, fleetChart *v1alpha1.FleetChart, rendering *Rendering) error {
	var packed bytes.Buffer
	text := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(text).Encode(rendering), text.Close()); err != nil {
		return err
	}
	return createSecret(ctx, hub, fleetChart, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: renderingName(fleetChart)}, Data: map[string][]byte{renderingKey: packed.Bytes()}})
}

// createSecret leaves one of the same name, which has the same contents.
func createSecret(ctx context.Context, hub client.Writer, fleetChart *v1alpha1.FleetChart, secret *corev1.Secret) error {
	secret = secret.DeepCopy()
	secret.Namespace, secret.Immutable, secret.OwnerReferences = fleetChart.Namespace, new(true), []metav1.OwnerReference{ownerRef(fleetChart)}
	secret.Labels = labels.Merge(secret.Labels, labels.Set{v1alpha1.ChartLabel: fleetChart.Name})
	if err := hub.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("storing Secret %s: %w", secret.Name, err)
	}
	return nil
}

// ownSecrets lists the FleetChart's Secrets. It takes back those that a restore has left without an owner, which would stay for ever.
func ownSecrets(ctx context.Context, live client.Reader, hub client.Writer, fleetChart *v1alpha1.FleetChart) (own []metav1.PartialObjectMetadata, err error) {
	var labelled metav1.PartialObjectMetadataList
	labelled.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := live.List(ctx, &labelled, client.InNamespace(fleetChart.Namespace), client.MatchingLabels{v1alpha1.ChartLabel: fleetChart.Name}); err != nil {
		return nil, fmt.Errorf("listing the chart's Secrets: %w", err)
	}
	for _, secret := range labelled.Items {
		namedByUs := strings.HasPrefix(secret.Name, renderingPrefix(fleetChart)) || strings.HasPrefix(secret.Name, shippedSecretPrefix(fleetChart))
		if namedByUs && len(secret.OwnerReferences) == 0 {
			if err := adoptSecret(ctx, live, hub, fleetChart, secret.Name); err != nil {
				return nil, fmt.Errorf("taking back Secret %s, which has no owner: %w", secret.Name, err)
			}
		} else if !metav1.IsControlledBy(&secret, fleetChart) {
			continue
		}
		own = append(own, secret)
	}
	return own, nil
}

// adoptSecret reads the whole Secret, since the controller may update Secrets and not patch them.
func adoptSecret(ctx context.Context, live client.Reader, hub client.Writer, fleetChart *v1alpha1.FleetChart, name string) error {
	var secret corev1.Secret
	if err := live.Get(ctx, client.ObjectKey{Namespace: fleetChart.Namespace, Name: name}, &secret); err != nil {
		return client.IgnoreNotFound(err)
	}
	secret.OwnerReferences = append(secret.OwnerReferences, ownerRef(fleetChart))
	return client.IgnoreNotFound(hub.Update(ctx, &secret))
}

// pruneSecrets deletes the chart's Secrets that the set does not name, and the oldest renderings. Earlier revisions keep their own copies.
func pruneSecrets(ctx context.Context, live client.Reader, hub client.Writer, fleetChart *v1alpha1.FleetChart, set *v1alpha1.FleetDaemonSet) error {
	secrets, err := ownSecrets(ctx, live, hub, fleetChart)
	if err != nil {
		return err
	}
	slices.SortFunc(secrets, func(a, b metav1.PartialObjectMetadata) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	present, renderings := renderingName(fleetChart), 0
	for _, secret := range secrets {
		named := slices.ContainsFunc(set.Spec.SecretRefs, func(ref v1alpha1.SecretRef) bool { return ref.Name == secret.Name })
		if named || secret.Name == present {
			continue
		}
		if strings.HasPrefix(secret.Name, renderingPrefix(fleetChart)) {
			if renderings++; renderings <= renderingsKept {
				continue
			}
		}
		if err := hub.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name}}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %s: %w", secret.Name, err)
		}
	}
	return nil
}

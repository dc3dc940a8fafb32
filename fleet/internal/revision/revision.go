// Package revision names what a FleetDaemonSet ships, and stores it at the hub
// as a ControllerRevision.
package revision

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/render"
)

// format is the version of what is stored. A reader refuses one that it does not know.
const format = 1

type envelope struct {
	Format    int             `json:"format"`
	DaemonSet render.Revision `json:"daemonSet"`
}

// InvalidError says why a spec has no revision.
type InvalidError struct{ message string }

func (e *InvalidError) Error() string { return e.message }

// Encoded is a revision as it is stored.
type Encoded struct {
	Hash string
	Data []byte
	// SecretsVersion changes with the Secrets that are rotated in place, and are no part of the revision.
	SecretsVersion string

	snapshots map[string]*corev1.Secret // by digest
}

// Target returns the DaemonSet that a FleetDaemonSet ships.
func Target(set *v1alpha1.FleetDaemonSet) v1alpha1.Target {
	return v1alpha1.Target{Namespace: set.Spec.TargetNamespace, Name: cmp.Or(set.Spec.DaemonSet.Metadata.Name, set.Name)}
}

// Of returns the revision of a FleetDaemonSet's present spec. It reads the Secrets from the hub.
func Of(ctx context.Context, hub client.Reader, set *v1alpha1.FleetDaemonSet) (Encoded, error) {
	ds, target := &set.Spec.DaemonSet, Target(set)
	content := render.Revision{
		Namespace: target.Namespace, Name: target.Name, Labels: ds.Metadata.Labels, Annotations: ds.Metadata.Annotations,
		Selector: ds.Selector, MinReadySeconds: ds.MinReadySeconds, Template: ds.Template.Raw, Claims: set.Spec.Placement == v1alpha1.ClaimsPlacement,
	}
	for _, resource := range set.Spec.Resources {
		content.Resources = append(content.Resources, resource.Raw)
	}
	for _, override := range set.Spec.Overrides {
		if len(override.Patches) > 0 {
			content.Overrides = append(content.Overrides, render.Override{Name: override.Name, Selector: override.ClusterSelector, Patches: override.Patches})
		}
	}
	var versions []byte
	snapshots := map[string]*corev1.Secret{}
	for _, ref := range set.Spec.SecretRefs {
		source, err := ReadSecret(ctx, hub, set.Namespace, ref.Name)
		if err != nil {
			return Encoded{}, err
		}
		secret := render.Secret{
			Source: ref.Name, Namespace: cmp.Or(ref.TargetNamespace, target.Namespace), Name: cmp.Or(ref.TargetName, ref.Name), Selector: ref.ClusterSelector,
			Labels: ref.TargetLabels, Annotations: ref.TargetAnnotations,
		}
		if ref.Rotation == v1alpha1.ImmediateRotation {
			versions = fmt.Appendln(versions, source.ResourceVersion)
		} else if secret.Digest, err = digestOf(source); err != nil {
			return Encoded{}, err
		} else {
			snapshots[secret.Digest] = source
		}
		content.Secrets = append(content.Secrets, secret)
	}
	data, err := json.Marshal(envelope{Format: format, DaemonSet: content})
	if err != nil {
		return Encoded{}, err
	}
	if len(data) > render.MaxBytes {
		return Encoded{}, &InvalidError{fmt.Sprintf("the spec ships %d bytes of JSON, and the limit is %d: install its largest resources some other way", len(data), render.MaxBytes)}
	}
	if _, err := render.NewTailor(&content); err != nil {
		return Encoded{}, &InvalidError{err.Error()}
	}
	encoded, err := canonical(data)
	if encoded.snapshots = snapshots; versions != nil {
		encoded.SecretsVersion = fmt.Sprintf("%.5x", sha256.Sum256(versions))
	}
	return encoded, err
}

// canonical sorts keys and drops spacing. The hash thus depends on the user's
// text alone, and on no Go type that an upgrade could change.
func canonical(data []byte) (Encoded, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return Encoded{}, err
	}
	data, err := json.Marshal(tree)
	sum := sha256.Sum256(data)
	return Encoded{Hash: hex.EncodeToString(sum[:5]), Data: data}, err
}

// decode reads a stored revision, which must have the given hash.
func decode(data []byte, hash string) (render.Revision, error) {
	if encoded, err := canonical(data); err != nil || encoded.Hash != hash {
		return render.Revision{}, fmt.Errorf("the ControllerRevision of %s at the hub holds something else: delete it, and it is stored again", hash)
	}
	var stored envelope
	if err := json.Unmarshal(data, &stored); err != nil || stored.Format != format {
		return render.Revision{}, fmt.Errorf("revision %s was stored by a newer daemonfleet: upgrade the controller", hash)
	}
	return stored.DaemonSet, nil
}

// Package revision encodes, hashes and decodes what a FleetDaemonSet ships. It is pure.
package revision

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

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
type InvalidError struct{ Message string }

func (e *InvalidError) Error() string { return e.Message }

// Encoded is a revision as it is stored.
type Encoded struct {
	Hash string
	Data []byte
	// SecretDigests name the contents of its Secrets, sorted.
	SecretDigests []string
}

// Targets returns all DaemonSets that a FleetDaemonSet ships, its Target first.
func Targets(set *v1alpha1.FleetDaemonSet) []v1alpha1.Target {
	targets := []v1alpha1.Target{Target(set)}
	for _, more := range set.Spec.MoreDaemonSets {
		targets = append(targets, v1alpha1.Target{Namespace: cmp.Or(more.Metadata.Namespace, set.Spec.TargetNamespace), Name: more.Metadata.Name})
	}
	for _, variant := range cmp.Or(set.Spec.Pools, &v1alpha1.Pools{}).Variants {
		targets = append(targets, v1alpha1.Target{Namespace: targets[0].Namespace, Name: targets[0].Name + "-" + variant.Name})
	}
	return targets
}

// Target returns the DaemonSet of a FleetDaemonSet's spec.daemonSet.
func Target(set *v1alpha1.FleetDaemonSet) v1alpha1.Target {
	return v1alpha1.Target{Namespace: set.Spec.TargetNamespace, Name: cmp.Or(set.Spec.DaemonSet.Metadata.Name, set.Name)}
}

// Of returns the revision of a FleetDaemonSet's present spec.
// It is given the digests of the Secrets' contents, by their names at the hub.
func Of(set *v1alpha1.FleetDaemonSet, secretDigests map[string]string) (Encoded, error) {
	ds, target := &set.Spec.DaemonSet, Target(set)
	content := render.Revision{
		Namespace: target.Namespace, Name: target.Name, Labels: ds.Metadata.Labels, Annotations: ds.Metadata.Annotations,
		Selector: ds.Selector, MinReadySeconds: ds.MinReadySeconds, Template: ds.Template.Raw, Claims: set.Spec.Placement == v1alpha1.ClaimsPlacement,
		Pools: set.Spec.Pools,
	}
	for i, target := range Targets(set)[1 : 1+len(set.Spec.MoreDaemonSets)] {
		more := &set.Spec.MoreDaemonSets[i]
		content.More = append(content.More, render.DaemonSet{
			Namespace: target.Namespace, Name: target.Name, Labels: more.Metadata.Labels, Annotations: more.Metadata.Annotations,
			Selector: more.Selector, MinReadySeconds: more.MinReadySeconds, Template: more.Template.Raw,
		})
	}
	for _, resource := range set.Spec.Resources {
		content.Resources = append(content.Resources, resource.Raw)
	}
	for _, override := range set.Spec.Overrides {
		if len(override.Patches) > 0 {
			content.Overrides = append(content.Overrides, render.Override{Name: override.Name, Selector: override.ClusterSelector, Patches: override.Patches})
		}
	}
	for _, ref := range set.Spec.SecretRefs {
		secret := render.Secret{
			Source: ref.Name, Namespace: cmp.Or(ref.TargetNamespace, target.Namespace), Name: cmp.Or(ref.TargetName, ref.Name), Selector: ref.ClusterSelector,
			Labels: ref.TargetLabels, Annotations: ref.TargetAnnotations,
		}
		if ref.Rotation != v1alpha1.ImmediateRotation {
			secret.Digest = secretDigests[ref.Name]
		}
		content.Secrets = append(content.Secrets, secret)
	}
	return encode(content)
}

func encode(content render.Revision) (Encoded, error) {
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
	for _, secret := range content.Secrets {
		if secret.Digest != "" {
			encoded.SecretDigests = append(encoded.SecretDigests, secret.Digest)
		}
	}
	slices.Sort(encoded.SecretDigests)
	encoded.SecretDigests = slices.Compact(encoded.SecretDigests)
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

// Loaded is a revision that has been decoded. It is shared: do not change it.
type Loaded struct {
	Hash string
	*render.Revision
	*render.Tailor
	// release is what the hash would be without the contents of the Secrets.
	release string
}

// Open decodes a revision, and refuses what no cluster could be given.
func Open(data []byte, hash string) (*Loaded, error) {
	content, err := decode(data, hash)
	if err != nil {
		return nil, err
	}
	loaded := &Loaded{Hash: hash, Revision: &content, release: hash}
	if len(content.Secrets) > 0 {
		blank, err := encode(withDigests(content, func(render.Secret) string { return "" }))
		if err != nil {
			return nil, err
		}
		loaded.release = blank.Hash
	}
	loaded.Tailor, err = render.NewTailor(&content)
	return loaded, err
}

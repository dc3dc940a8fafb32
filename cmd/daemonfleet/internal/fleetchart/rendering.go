// Package fleetchart turns each FleetChart into a FleetDaemonSet, and mirrors that one's conditions. It knows nothing of rollouts.
package fleetchart

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/cmd/daemonfleet/internal/chart"
	"github.com/daemonfleet/daemonfleet/cmd/daemonfleet/internal/manifest"
)

// Rendering is what a chart ships under a FleetChart's values. It is stored, so a field is never renamed.
type Rendering struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Spec has none of the FleetChart's settings.
	Spec v1alpha1.FleetDaemonSetSpec `json:"spec"`
	// Secrets are those that its secretRefs name. Each is named after its contents, so that a change of one and of the spec come as one revision.
	Secrets []*corev1.Secret `json:"secrets,omitempty"`
	Notes   []string         `json:"notes,omitempty"`
}

// failure is why a FleetChart's spec has not reached its FleetDaemonSet.
type failure struct {
	reason string
	error
}

func (f failure) Unwrap() error { return f.error }

// render fetches and renders a chart. Live is the FleetDaemonSet, which is empty if there is none.
func render(ctx context.Context, fleetChart *v1alpha1.FleetChart, source chart.Source, live *v1alpha1.FleetDaemonSet) (*Rendering, error) {
	combinations, err := combinationsOf(fleetChart.Spec.ClusterValues)
	if err != nil {
		return nil, failure{v1alpha1.InvalidSpecReason, err}
	}
	archive, err := chart.Fetch(ctx, source)
	if err != nil {
		return nil, failure{v1alpha1.FetchFailedReason, err}
	}
	r := &Rendering{Version: source.Version, Digest: chart.Digest(archive)}
	if err := r.renderAll(ctx, fleetChart, archive, combinations, cmp.Or(live.Spec.DaemonSet.Metadata.Name, live.Name)); err != nil {
		return nil, failure{v1alpha1.RenderFailedReason, fmt.Errorf("%s: %w", source, err)}
	}
	return r, nil
}

// renderAll takes the name of the DaemonSet that must come first, if that is settled.
func (r *Rendering) renderAll(ctx context.Context, fleetChart *v1alpha1.FleetChart, archive []byte, combinations []combination, first string) error {
	base, err := r.renderOne(ctx, fleetChart, archive, combination{}, first)
	if err != nil {
		return err
	}
	var variants []variant
	for _, c := range combinations {
		spec, err := r.renderOne(ctx, fleetChart, archive, c, base.DaemonSet.Metadata.Name)
		if err == nil && spec.DaemonSet.Metadata.Name != base.DaemonSet.Metadata.Name {
			err = fmt.Errorf("the chart has no DaemonSet %s, which every cluster must get: give those clusters a FleetChart of their own", base.DaemonSet.Metadata.Name)
		}
		if err != nil {
			return fmt.Errorf("with clusterValues %s: %w", c.name, err)
		}
		variants = append(variants, variant{c, spec})
	}
	notes, err := withVariants(base, variants)
	r.Spec, r.Notes = *base, append(r.Notes, notes...)
	return err
}

// renderOne takes the path of `import`, and gathers the Secrets and notes.
func (r *Rendering) renderOne(ctx context.Context, fleetChart *v1alpha1.FleetChart, archive []byte, c combination, first string) (*v1alpha1.FleetDaemonSetSpec, error) {
	release := releaseOf(fleetChart, c)
	rendered, err := chart.Render(ctx, archive, release)
	if err != nil {
		return nil, err
	}
	converted, err := manifest.Convert(rendered.Objects(), manifest.Options{
		Name: fleetChart.Name, TargetNamespace: release.Namespace, First: cmp.Or(first, release.Name), OneRelease: true, FromChart: true, AtHub: true,
	})
	if err != nil {
		return nil, err
	}
	for _, note := range slices.Concat(rendered.Notes, converted.Notes) {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
	spec := &converted.Sets[0].Spec
	for i, secret := range converted.Secrets {
		ref := &spec.SecretRefs[i]
		ref.Name = fmt.Sprintf("%s%.5x", shippedSecretPrefix(fleetChart), sha256.Sum256(fmt.Appendf(nil, "%q %q %q", secret.Name, secret.Type, secret.Data)))
		if !slices.ContainsFunc(r.Secrets, func(other *corev1.Secret) bool { return other.Name == ref.Name }) {
			r.Secrets = append(r.Secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: ref.Name, Labels: secret.Labels}, Type: cmp.Or(secret.Type, corev1.SecretTypeOpaque), Data: secret.Data})
		}
	}
	return spec, nil
}

// ReleaseName returns the chart's .Release.Name.
func ReleaseName(fleetChart *v1alpha1.FleetChart) string {
	return cmp.Or(fleetChart.Spec.ReleaseName, fleetChart.Name)
}

func releaseOf(fleetChart *v1alpha1.FleetChart, c combination) chart.Release {
	spec := &fleetChart.Spec
	release := chart.Release{Name: ReleaseName(fleetChart), Namespace: spec.Template.Spec.TargetNamespace, KubeVersion: spec.KubeVersion, APIVersions: spec.APIVersions}
	if spec.Values != nil {
		release.Values = []chart.Values{{Name: "spec.values", Text: spec.Values.Raw}}
	}
	for _, at := range c.entries {
		release.Values = append(release.Values, chart.Values{Name: "clusterValues " + spec.ClusterValues[at].Name, Text: spec.ClusterValues[at].Values.Raw})
	}
	return release
}

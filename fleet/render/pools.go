package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// variants returns the DaemonSet of each pool, by its name alone.
func (r *Revision) variants() (daemonSets []DaemonSet) {
	for _, variant := range cmp.Or(r.Pools, &v1alpha1.Pools{}).Variants {
		daemonSets = append(daemonSets, DaemonSet{Namespace: r.Namespace, Name: r.Name + "-" + variant.Name})
	}
	return daemonSets
}

// checkPools refuses pools that would give a node two variants, or a DaemonSet two meanings.
func (r *Revision) checkPools() error {
	if r.Pools == nil {
		return nil
	}
	if problems := validation.IsQualifiedName(r.Pools.Label); len(problems) > 0 {
		return fmt.Errorf("spec.pools.label %q is not the key of a label: %s", r.Pools.Label, problems[0])
	}
	poolOf := map[string]string{}
	for i, ds := range r.variants() {
		variant := r.Pools.Variants[i]
		if slices.ContainsFunc(r.More, func(more DaemonSet) bool { return more.Namespace == ds.Namespace && more.Name == ds.Name }) {
			return fmt.Errorf("pool %s needs the name of DaemonSet %s/%s, which spec.moreDaemonSets has: rename the pool", variant.Name, ds.Namespace, ds.Name)
		}
		for _, value := range variant.Values {
			if problems := validation.IsValidLabelValue(value); len(problems) > 0 {
				return fmt.Errorf("pool %s: %q is not the value of a label: %s", variant.Name, value, problems[0])
			}
			if other, taken := poolOf[value]; taken {
				return fmt.Errorf("pools %s and %s both have the value %q: leave it in one", other, variant.Name, value)
			}
			poolOf[value] = variant.Name
		}
	}
	return nil
}

// variantsOf returns a patched copy of the first DaemonSet for each pool.
func (r *Revision) variantsOf(base *manifest) (manifests []*manifest, _ error) {
	for i, ds := range r.variants() {
		variant, m := r.Pools.Variants[i], &manifest{Unstructured: base.DeepCopy(), daemonSet: &ds}
		if m.SetName(ds.Name); variant.Patch != nil {
			if err := edit(m.Unstructured, v1alpha1.Patch{Patch: variant.Patch}); err != nil {
				return nil, fmt.Errorf("the patch of pool %s: %w", variant.Name, err)
			}
		}
		if m.GetName() != ds.Name {
			return nil, fmt.Errorf("the patch of pool %s sets the DaemonSet's name, which is %s: leave metadata.name out", variant.Name, ds.Name)
		}
		trial.Set(m.Object, variant.Name, "spec", "template", "metadata", "labels", trial.PoolLabel)
		manifests = append(manifests, m)
	}
	return manifests, nil
}

// keepPoolsApart gives each node to one DaemonSet, by its label. Their pods also repel each other, or a node that is relabelled would run two.
func (o *Objects) keepPoolsApart(pools *v1alpha1.Pools) error {
	written, _, _ := unstructured.NestedFieldNoCopy(o.DaemonSet.Object, "spec", "selector")
	selector, err := recode[metav1.LabelSelector](written)
	if err != nil {
		return fmt.Errorf("the selector of DaemonSet %s: %w", o.DaemonSet.GetName(), err)
	}
	var all, layout []string
	for _, variant := range pools.Variants {
		all, layout = append(all, variant.Values...), append(layout, variant.Name+"="+strings.Join(slices.Sorted(slices.Values(variant.Values)), ","))
	}
	slices.Sort(layout)
	confine := func(ds *unstructured.Unstructured, operator corev1.NodeSelectorOperator, values []string, repelled corev1.PodAffinityTerm) {
		tree, _, _ := unstructured.NestedMap(ds.Object, "spec", "template")
		template, pool := trial.Decode(trial.Template(tree).JSON()), corev1.NodeSelectorRequirement{Key: pools.Label, Operator: operator, Values: slices.Sorted(slices.Values(values))}
		trial.Set(template, trial.Narrow(trial.RequiredTerms(template.Spec()), pool), trial.NodeTermsPath...)
		trial.Set(template, append(template.Repelled(), repelled), trial.RepelledPath...)
		trial.Set(ds.Object, template, "spec", "template")
		trial.Set(ds.Object, digestOf(append(layout, pools.Label)), "metadata", "annotations", trial.PoolsAnnotation)
	}
	confine(o.DaemonSet, corev1.NodeSelectorOpNotIn, all, trial.Repel(&selector, trial.PoolLabel, metav1.LabelSelectorOpExists))
	for i, each := range o.More[len(o.More)-len(pools.Variants):] {
		variant, own := pools.Variants[i], selector.DeepCopy()
		confine(each.DaemonSet, corev1.NodeSelectorOpIn, variant.Values, trial.Repel(&selector, trial.PoolLabel, metav1.LabelSelectorOpNotIn, variant.Name))
		trial.Set(each.DaemonSet.Object, metav1.AddLabelToSelector(own, trial.PoolLabel, variant.Name), "spec", "selector")
	}
	return nil
}

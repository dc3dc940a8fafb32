package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// Input is what rendering depends on, beside the revision.
type Input struct {
	// Owner is the FleetDaemonSet.
	Owner types.NamespacedName
	// Hash is the revision's, and Content what Tailor.Fit has returned with Tailoring.
	Hash, Content string
	Tailoring     v1alpha1.Tailoring
	// Update is the strategy in this cluster.
	Update v1alpha1.Update
	// LiveSelector is that of the cluster's DaemonSet, if it has one.
	LiveSelector *metav1.LabelSelector
	// MoreLiveSelectors holds those of the revision's further DaemonSets.
	MoreLiveSelectors map[types.NamespacedName]*metav1.LabelSelector
	// Secrets holds contents by position in the revision. One that is absent is rendered without.
	Secrets map[int32]*corev1.Secret
}

// Objects is what one cluster gets.
type Objects struct {
	DaemonSet *unstructured.Unstructured
	// Companions have a namespace only if the revision gives one: their scope is for the cluster to say.
	Companions []*unstructured.Unstructured
	// Config lists the companions that can be pinned. Until one is, the template uses its plain name.
	Config []Config
	// More has each further DaemonSet, with the Config that it reads. Its Companions are only the copies that Pin makes.
	More []*Objects
}

// Render returns a cluster's objects.
func Render(revision *Revision, in Input) (*Objects, error) {
	manifests, err := revision.decodeManifests()
	if err != nil {
		return nil, err
	}
	for _, override := range revision.Overrides {
		if !slices.Contains(in.Tailoring.Overrides, override.Name) {
			continue
		}
		for i, patch := range override.Patches {
			if manifests, err = applyPatch(manifests, patch, revision.Namespace); err != nil {
				return nil, fmt.Errorf("override %s, patch %d: %w", override.Name, i+1, err)
			}
		}
	}
	o := &Objects{}
	if err := o.addAll(revision, manifests, in); err != nil {
		return nil, err
	}
	return o, o.addConfig(revision, in)
}

// addAll adds the manifests that are left, and the variants of the first.
func (o *Objects) addAll(revision *Revision, manifests []*manifest, in Input) error {
	variants, err := revision.variantsOf(manifests[0])
	if err != nil {
		return err
	}
	for _, m := range slices.DeleteFunc(append(manifests, variants...), func(m *manifest) bool { return m.removed }) {
		if err := o.add(m, in); err != nil {
			return err
		}
	}
	if len(variants) == 0 {
		return nil
	}
	return o.keepPoolsApart(revision.Pools)
}

// add finishes an object that the overrides have been through.
func (o *Objects) add(m *manifest, in Input) error {
	what := m.GetKind() + " " + m.GetName()
	if err := cmp.Or(substituteAll(m.Object, in.Tailoring.Values), check(m.Unstructured)); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	switch Clean(m.Unstructured); {
	case m.daemonSet == nil:
		o.Companions = append(o.Companions, m.Unstructured)
		return nil
	case o.DaemonSet == nil:
		o.DaemonSet = m.Unstructured
		return finishDaemonSet(m.Unstructured, m.daemonSet, in.LiveSelector, in)
	}
	o.More = append(o.More, &Objects{DaemonSet: m.Unstructured})
	return finishDaemonSet(m.Unstructured, m.daemonSet, in.MoreLiveSelectors[types.NamespacedName{Namespace: m.daemonSet.Namespace, Name: m.daemonSet.Name}], in)
}

// decodeManifests decodes the DaemonSets, and then the resources.
func (r *Revision) decodeManifests() (manifests []*manifest, err error) {
	daemonSets := r.daemonSets()
	for i, ds := range daemonSets {
		if slices.ContainsFunc(daemonSets[:i], func(other DaemonSet) bool { return other.Namespace == ds.Namespace && other.Name == ds.Name }) {
			return nil, fmt.Errorf("spec.moreDaemonSets[%d]: DaemonSet %s/%s is given twice: remove one, or rename it", i-1, ds.Namespace, ds.Name)
		}
		m := &manifest{Unstructured: &unstructured.Unstructured{}, daemonSet: &daemonSets[i]}
		raw, err := ds.manifest()
		if err = cmp.Or(err, utiljson.Unmarshal(raw, &m.Object)); err != nil {
			return nil, fmt.Errorf("DaemonSet %s: %w", ds.Name, err)
		}
		manifests = append(manifests, m)
	}
	for i, raw := range r.Resources {
		object, err := decodeObject(raw)
		if err != nil {
			return nil, fmt.Errorf("spec.resources[%d] (%s %s): %w", i, object.GetKind(), object.GetName(), err)
		}
		manifests = append(manifests, &manifest{Unstructured: object})
	}
	return manifests, r.checkPools()
}

func isCore(object *unstructured.Unstructured, kind string) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == kind
}

func hasData(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"data", "stringData", "binaryData"}, func(field string) bool {
		data, _ := object.Object[field].(map[string]any)
		return len(data) > 0
	})
}

// IsFilledSecret reports whether an object is a Secret with data, which a revision must not hold.
func IsFilledSecret(object *unstructured.Unstructured) bool {
	return isCore(object, "Secret") && hasData(object)
}

func check(object *unstructured.Unstructured) error {
	switch {
	case object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "":
		return errors.New("it must have an apiVersion, a kind and a metadata.name")
	case IsFilledSecret(object):
		return errors.New("a Secret with data would be readable in the spec: store it at the hub, and name it in spec.secretRefs")
	}
	return nil
}

// Clean drops what belongs to the cluster that an object was exported from.
func Clean(object *unstructured.Unstructured) {
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields", "ownerReferences", "selfLink"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	for _, key := range []string{corev1.LastAppliedConfigAnnotation, "deprecated.daemonset.template.generation", "deployment.kubernetes.io/revision"} {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", key)
	}
	if _, aggregated := object.Object["aggregationRule"]; aggregated && object.GetKind() == "ClusterRole" {
		delete(object.Object, "rules")
	}
}

// addConfig adds the objects that are not written in the spec, and finds what can be pinned.
func (o *Objects) addConfig(revision *Revision, in Input) error {
	// digests holds those that are known beforehand. An empty one is never pinned.
	digests := map[*unstructured.Unstructured]string{}
	add := func(kind, namespace, name string, content map[string]any, digest string) {
		object := &unstructured.Unstructured{Object: content}
		object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
		object.SetNamespace(namespace)
		object.SetName(name)
		o.Companions = append(slices.DeleteFunc(o.Companions, func(c *unstructured.Unstructured) bool {
			return isCore(c, kind) && c.GetName() == name && cmp.Or(c.GetNamespace(), revision.Namespace) == namespace
		}), object)
		digests[object] = digest
	}
	if claims := in.Tailoring.Claims; claims != nil {
		content, err := recode[map[string]any](corev1.ConfigMap{Data: claims.Config})
		if err != nil {
			return err
		}
		add("ConfigMap", revision.Namespace, revision.Name+"-claims", content, digestOf(claims.Config))
	}
	for i, secret := range revision.Secrets {
		if source := in.Secrets[int32(i)]; slices.Contains(in.Tailoring.Secrets, int32(i)) {
			source = cmp.Or(source, &corev1.Secret{})
			content, err := recode[map[string]any](corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Labels: secret.Labels, Annotations: secret.Annotations}, Type: source.Type, Data: source.Data,
			})
			if err := cmp.Or(err, substituteAll(content["metadata"], in.Tailoring.Values)); err != nil {
				return fmt.Errorf("secretRef %s: %w", secret.Source, err)
			}
			add("Secret", secret.Namespace, secret.Name, content, secret.Digest)
		}
	}
	for _, each := range append([]*Objects{o}, o.More...) {
		each.Config = o.configMountedBy(each.DaemonSet, revision.Namespace, digests)
	}
	return nil
}

// configMountedBy returns the companions that a DaemonSet's pod template reads and that can be pinned.
func (o *Objects) configMountedBy(ds *unstructured.Unstructured, defaultNamespace string, digests map[*unstructured.Unstructured]string) (config []Config) {
	used := configUsedBy(ds.Object["spec"])
	for _, c := range o.Companions {
		name := ConfigName{c.GetKind(), c.GetName()}
		if !used.Has(name) || !isCore(c, name.Kind) || cmp.Or(c.GetNamespace(), defaultNamespace) != ds.GetNamespace() {
			continue
		}
		digest, known := digests[c]
		if !known && hasData(c) { // An empty one is filled at run time.
			digest = digestOf([]any{c.Object["data"], c.Object["binaryData"]})
		}
		if digest != "" {
			config = append(config, Config{ConfigName: name, Plain: c, digest: digest})
		}
	}
	return config
}

// recode converts between a type and its JSON tree, in either direction.
func recode[To, From any](value From) (converted To, err error) {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(encoded, &converted)
	}
	return converted, err
}

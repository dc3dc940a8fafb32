//go:build compat

package compat

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/daemonfleet/daemonfleet/e2e/internal/released"
)

type (
	crd    = apiextensionsv1.CustomResourceDefinition
	schema = apiextensionsv1.JSONSchemaProps
)

func crdsIn(source string) map[string]crd {
	crds := map[string]crd{}
	for _, file := range must(filepath.Glob(filepath.Join(source, "config/crd/bases/*.yaml"))) {
		var read crd
		must(0, yaml.Unmarshal(must(os.ReadFile(file)), &read))
		crds[read.Spec.Names.Kind] = read
	}
	return crds
}

func lacksAny[T comparable](list, of []T) bool {
	return slices.ContainsFunc(of, func(item T) bool { return !slices.Contains(list, item) })
}

func crdBreaks(before, after map[string]crd) (breaks []string) {
	for kind, was := range before {
		now := after[kind]
		if now.Name != was.Name || now.Spec.Scope != was.Spec.Scope ||
			lacksAny(now.Spec.Names.ShortNames, was.Spec.Names.ShortNames) || lacksAny(now.Spec.Names.Categories, was.Spec.Names.Categories) {
			breaks = append(breaks, kind+" has lost a name or its scope")
		}
		for _, version := range was.Spec.Versions {
			at := slices.IndexFunc(now.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
				return v.Name == version.Name && v.Served
			})
			if at < 0 {
				breaks = append(breaks, kind+" is no longer served in "+version.Name)
				continue
			}
			breaks = append(breaks, schemaBreaks(kind, version.Schema.OpenAPIV3Schema, now.Spec.Versions[at].Schema.OpenAPIV3Schema)...)
		}
	}
	slices.Sort(breaks)
	return breaks
}

func lowered[T cmp.Ordered](was, now *T) bool { return now != nil && (was == nil || *now < *was) }
func raised[T cmp.Ordered](was, now *T) bool  { return now != nil && (was == nil || *now > *was) }

func values(enum []apiextensionsv1.JSON) (texts []string) {
	for _, value := range enum {
		texts = append(texts, string(value.Raw))
	}
	return texts
}

// schemaBreaks cannot compare CEL rules, nor a pattern that takes over part of one. Scenarios try values against those.
func schemaBreaks(path string, was, now *schema) (breaks []string) {
	wasDefault, nowDefault := ptr.Deref(was.Default, apiextensionsv1.JSON{}).Raw, ptr.Deref(now.Default, apiextensionsv1.JSON{}).Raw
	for what, broken := range map[string]bool{
		"has another type":         was.Type != now.Type || was.Format != now.Format || was.XIntOrString != now.XIntOrString,
		"has another default":      wasDefault != nil && !bytes.Equal(wasDefault, nowDefault),
		"has another pattern":      now.Pattern != "" && now.Pattern != was.Pattern && (was.Pattern != "" || len(was.XValidations) == 0),
		"merges in another way":    !ptr.Equal(was.XListType, now.XListType) || !ptr.Equal(was.XMapType, now.XMapType),
		"drops unknown fields":     ptr.Deref(was.XPreserveUnknownFields, false) && !ptr.Deref(now.XPreserveUnknownFields, false),
		"requires more":            lacksAny(was.Required, now.Required),
		"allows fewer values":      len(now.Enum) > 0 && (len(was.Enum) == 0 || lacksAny(values(now.Enum), values(was.Enum))),
		"has a lower upper limit":  lowered(was.Maximum, now.Maximum) || lowered(was.MaxLength, now.MaxLength) || lowered(was.MaxItems, now.MaxItems) || lowered(was.MaxProperties, now.MaxProperties),
		"has a higher lower limit": raised(was.Minimum, now.Minimum) || raised(was.MinLength, now.MinLength) || raised(was.MinItems, now.MinItems),
	} {
		if broken {
			breaks = append(breaks, path+" "+what)
		}
	}
	below := partsOf(now)
	for name, part := range partsOf(was) {
		if same, stays := below[name]; stays {
			breaks = append(breaks, schemaBreaks(path+"."+name, &part, &same)...)
		} else {
			breaks = append(breaks, path+"."+name+" is gone")
		}
	}
	return breaks
}

// partsOf returns an object's fields, or a list's items or a map's values as "*".
func partsOf(s *schema) map[string]schema {
	parts := map[string]schema{}
	if maps.Copy(parts, s.Properties); s.Items != nil {
		parts["*"] = *s.Items.Schema
	} else if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		parts["*"] = *s.AdditionalProperties.Schema
	}
	return parts
}

func TestCRDFieldsStay(t *testing.T) {
	sinceEachRelease(t, func(_ *testing.T, release released.Release) []string {
		return crdBreaks(crdsIn(release.Source), crdsIn(today.Source))
	})
}

func TestABreakInACRDIsFound(t *testing.T) {
	after := crdsIn(today.Source)
	spec := after["FleetDaemonSet"].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	delete(spec.Properties["secretRefs"].Items.Schema.Properties, "rotation")
	*spec.Properties["release"].MaxLength = 10
	spec.Properties["adopt"].Default.Raw, spec.Properties["placement"].Enum[1].Raw, spec.Required[0] = []byte(`"Always"`), []byte(`"Pools"`), "release"
	want := []string{"FleetDaemonSet.spec requires more", "FleetDaemonSet.spec.adopt has another default", "FleetDaemonSet.spec.placement allows fewer values",
		"FleetDaemonSet.spec.release has a lower upper limit", "FleetDaemonSet.spec.secretRefs.*.rotation is gone"}
	if got := crdBreaks(crdsIn(today.Source), after); !slices.Equal(got, want) {
		t.Errorf("breaks = %q, want %q", got, want)
	}
}

// Package builtin knows Kubernetes' own kinds, so that a mistake in a manifest can be named without asking a cluster.
package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
)

// OldestTried is the minor version of the oldest Kubernetes on which rollouts are tested.
const OldestTried = 29

// maxTypos is how many edits away from a known name another is taken for a misspelling of it.
const maxTypos = 2

type catalogue struct {
	// served is sorted with the most stable versions first.
	served []schema.GroupVersionKind
	// removed holds the minor version of Kubernetes that ceased to serve a kind.
	removed map[schema.GroupVersionKind]int
	groups  map[string]bool
}

var known = sync.OnceValue(func() catalogue {
	c := catalogue{removed: map[schema.GroupVersionKind]int{}, groups: map[string]bool{}, served: []schema.GroupVersionKind{
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}, // client-go has neither.
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	}}
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, _ := scheme.Scheme.New(kind)
		if _, hasMetadata := object.(metav1.Object); !hasMetadata {
			continue
		}
		minor := OldestTried + 1
		if prerelease, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
			_, minor = prerelease.APILifecycleRemoved()
		}
		if c.groups[kind.Group] = true; minor <= OldestTried {
			c.removed[kind] = minor
		} else {
			c.served = append(c.served, kind)
		}
	}
	c.groups[c.served[0].Group], c.groups[c.served[1].Group] = true, true
	slices.SortFunc(c.served, func(a, b schema.GroupVersionKind) int {
		return cmp.Or(version.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.String(), b.String()))
	})
	return c
})

// IsGroup reports whether an API group is Kubernetes' own.
func IsGroup(group string) bool { return known().groups[group] }

// IsKind reports whether some Kubernetes that is still in use serves a kind.
func IsKind(kind schema.GroupVersionKind) bool { return slices.Contains(known().served, kind) }

// CheckKind says what is wrong with a kind and how to mend it. It returns nil for one that a
// cluster might serve, as a custom resource or as something newer than we know.
func CheckKind(kind schema.GroupVersionKind) error {
	if IsKind(kind) {
		return nil
	}
	meant, found := known().nearest(kind)
	removedIn, removed := known().removed[kind]
	switch {
	case kind.Kind == "PodSecurityPolicy" && IsGroup(kind.Group):
		return errors.New("PodSecurityPolicy was removed in Kubernetes 1.25: leave it out, and label the namespace for Pod Security admission")
	case found && removed:
		return fmt.Errorf("%s was removed from %s in Kubernetes 1.%d: use apiVersion %s", kind.Kind, kind.GroupVersion(), removedIn, meant.GroupVersion())
	case found && meant.Kind != kind.Kind:
		return fmt.Errorf("there is no kind %s: did you mean %s, in apiVersion %s?", kind.Kind, meant.Kind, meant.GroupVersion())
	case found && (meant.Group != kind.Group || !strings.Contains(kind.Version, "alpha")): // Alpha versions come and go too fast to know.
		return fmt.Errorf("there is no %s in %s: use apiVersion %s", kind.Kind, kind.GroupVersion(), meant.GroupVersion())
	case !IsGroup(kind.Group) && !strings.Contains(kind.Group, "."):
		return fmt.Errorf("there is no API group %s, and that of a custom resource must have a dot: correct the apiVersion", kind.Group)
	}
	return nil
}

// nearest returns the served kind that was most likely meant. A custom resource may share a name with any of them.
func (c catalogue) nearest(given schema.GroupVersionKind) (meant schema.GroupVersionKind, found bool) {
	mayBeCustom, best := !c.groups[given.Group] && strings.Contains(given.Group, "."), 0
	for _, kind := range c.served {
		typos := levenshtein.ComputeDistance(strings.ToLower(given.Kind), strings.ToLower(kind.Kind))
		if typos > maxTypos || (mayBeCustom && !isMisspeltGroup(given.Group, kind.Group)) {
			continue
		}
		distance := 2 * typos
		if kind.Group != given.Group {
			distance++
		}
		if !found || distance < best {
			meant, found, best = kind, true, distance
		}
	}
	return meant, found
}

// isMisspeltGroup spares x-k8s.io, where Kubernetes' own projects keep their custom resources.
func isMisspeltGroup(given, builtIn string) bool {
	return !strings.HasSuffix(given, ".x-k8s.io") && levenshtein.ComputeDistance(given, builtIn) <= maxTypos
}

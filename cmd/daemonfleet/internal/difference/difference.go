// Package difference describes for people what a change of spec would do to a fleet.
package difference

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet"
)

const clustersNamed = 8

// effect is what becomes of a cluster, and of all that change alike.
type effect struct {
	stage, summary, diff string
	// mayRestart is true if that depends on what the cluster has, which the hub does not know.
	restarts, mayRestart bool
	clusters             []string
	nodes                int32
}

// Describe returns "" if neither the settings nor any cluster would change.
func Describe(live, proposed *v1alpha1.FleetDaemonSet, changes []fleet.Change) string {
	var groups []*effect
	alike := map[string]*effect{}
	var changed, restarts, unknown int32
	for _, change := range changes {
		e := effectOf(change, proposed)
		if e.summary == "" {
			continue
		}
		key := e.stage + "\n" + e.summary + changedLines(e.diff)
		if alike[key] == nil {
			alike[key], groups = e, append(groups, e)
		}
		alike[key].clusters, alike[key].nodes = append(alike[key].clusters, change.Cluster), alike[key].nodes+change.Nodes
		if changed++; e.restarts {
			restarts += change.Nodes
		} else if e.mayRestart {
			unknown += change.Nodes
		}
	}
	settings := unified("settings", settingsOf(live), settingsOf(proposed))
	if settings == "" && changed == 0 {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %d of %d clusters change, and %s\n", proposed.Name, changed, len(changes), describeRestarts(restarts, unknown))
	if settings != "" && live.Name != "" {
		out.WriteString("\n" + settings)
	}
	for _, e := range groups {
		names := strings.Join(e.clusters[:min(len(e.clusters), clustersNamed)], ", ")
		if more := len(e.clusters) - clustersNamed; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintf(&out, "\n== %s: %s (%s)\n%s\n%s", e.stage, names, english.Plural(int(e.nodes), "node", ""), e.summary, e.diff)
	}
	return out.String()
}

func describeRestarts(known, unknown int32) string {
	if unknown > 0 {
		return fmt.Sprintf("an unknown number of nodes restart their pod: %d to %d", known, known+unknown)
	}
	return english.Plural(int(known), "node restarts its pod", "nodes restart their pod")
}

// settingsOf leaves out what shows in the clusters' own objects.
func settingsOf(set *v1alpha1.FleetDaemonSet) *v1alpha1.FleetDaemonSetSpec {
	spec := set.Spec.DeepCopy()
	spec.DaemonSet, spec.MoreDaemonSets, spec.Pools, spec.Resources = v1alpha1.DaemonSetTemplate{}, nil, nil, nil
	for i := range spec.Overrides {
		spec.Overrides[i].Patches = nil
	}
	return spec
}

func effectOf(change fleet.Change, set *v1alpha1.FleetDaemonSet) *effect {
	e := &effect{stage: "stage " + change.Stage}
	switch {
	case change.Blocked != nil:
		e.summary = "Blocked: " + change.Blocked.Error()
		return e
	case change.Stage == "" && change.Before != nil:
		e.stage, e.summary = "removal", "The daemon is taken off, or orphaned"
		if set.Spec.Rollout.Removals == v1alpha1.ManualApproval {
			e.summary += ", once that is approved"
		}
		return e
	case change.Stage == "" || (change.Before != nil && change.Before[0] == change.After[0]):
		return e
	}
	var notes []string
	for _, after := range change.After {
		e.diff += unified(name(after), find(change.Before, after), after)
	}
	for _, before := range change.Before {
		if find(change.After, before) == nil {
			e.diff, notes = e.diff+unified(name(before), before, nil), append(notes, name(before)+" is no longer shipped")
		}
	}
	switch restarted, replaced, placed := podsOf(change); {
	case e.diff == "":
		return e
	case change.Before == nil && set.Spec.Adopt == v1alpha1.AlwaysAdopt:
		e.summary, e.mayRestart = "The daemon is installed, or adopted: every pod restarts if the one that is there differs", true
	case change.Before == nil:
		e.summary = "The daemon is installed, or adopted"
	default:
		if e.summary, e.restarts = restartSummary(restarted, replaced, daemonSetsIn(change.After)), len(restarted) > 0; placed {
			notes = append(notes, "the placement changes, so nodes may lose the daemon")
		}
		if len(replaced) > 0 {
			notes = append(notes, strings.Join(replaced, " and ")+" "+english.PluralWord(len(replaced), "gets", "get")+" new pods in the whole cluster at once")
		}
	}
	e.summary = strings.Join(append([]string{e.summary}, notes...), "; ")
	return e
}

func isDaemonSet(object *unstructured.Unstructured) bool {
	return object.GetKind() == "DaemonSet" && object.GetAnnotations()[v1alpha1.OwnerAnnotation] != ""
}

func daemonSetsIn(objects []*unstructured.Unstructured) int {
	return len(slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return !isDaemonSet(o) }))
}

// podsOf names the DaemonSets whose pods restart node by node, and the other parts that get new pods. Placed is true if a daemon's nodes may change.
func podsOf(change fleet.Change) (restarted, replaced []string, placed bool) {
	for _, after := range change.After {
		before := cmp.Or(find(change.Before, after), &unstructured.Unstructured{})
		differs := func(path ...string) bool {
			a, _, _ := unstructured.NestedFieldNoCopy(before.Object, append([]string{"spec", "template"}, path...)...)
			b, _, _ := unstructured.NestedFieldNoCopy(after.Object, append([]string{"spec", "template"}, path...)...)
			return !reflect.DeepEqual(a, b)
		}
		switch {
		case !differs():
		case isDaemonSet(after) && before.Object != nil:
			restarted = append(restarted, name(after))
			placed = placed || slices.ContainsFunc([]string{"nodeSelector", "nodeName", "affinity", "tolerations"}, func(field string) bool { return differs("spec", field) })
		case slices.Contains([]string{"DaemonSet", "Deployment", "StatefulSet", "Job"}, after.GetKind()):
			replaced = append(replaced, name(after))
		}
	}
	return restarted, replaced, placed
}

func restartSummary(restarted, replaced []string, daemonSets int) string {
	switch {
	case len(restarted)+len(replaced) == 0:
		return "No pod restarts"
	case len(restarted) == 0:
		return "No daemon pod restarts"
	case len(restarted) == daemonSets:
		return "Every pod restarts"
	}
	return "The pods of " + strings.Join(restarted, " and ") + " restart"
}

func name(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

func find(objects []*unstructured.Unstructured, like *unstructured.Unstructured) *unstructured.Unstructured {
	if at := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return name(o) == name(like) }); at >= 0 {
		return objects[at]
	}
	return nil
}

func unified[T any](title string, before, after *T) string {
	if reflect.DeepEqual(before, after) {
		return ""
	}
	lines := func(value *T) []string {
		if value == nil {
			return nil
		}
		text, _ := yaml.Marshal(value) // It has been decoded from JSON.
		return slices.Collect(strings.Lines(string(text)))
	}
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(before), B: lines(after), FromFile: title, ToFile: title, Context: 2}) // It writes to memory.
	return text
}

// changedLines leaves the context out, which may differ between clusters that change alike.
func changedLines(diff string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(diff)), func(line string) bool { return line[0] != '+' && line[0] != '-' }), "")
}

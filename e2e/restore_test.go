package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/render"
)

// backedUp returns the resources that the manual says to back up, with commas between them.
func backedUp(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/install.md")
	command := regexp.MustCompile(`--include-resources[\s\\]+(\S+)`).FindSubmatch(page)
	if command == nil {
		t.Fatalf("docs/install.md has no command for a backup (%v)", err)
	}
	return string(command[1])
}

func TestTheManualBacksUpEveryKind(t *testing.T) {
	crds, err := filepath.Glob("../config/crd/bases/daemonfleet.io_*.yaml")
	if len(crds) == 0 {
		t.Fatalf("no CRD was found (%v)", err)
	}
	resources := strings.Split(backedUp(t), ",")
	for _, crd := range crds {
		if resource := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(crd), "daemonfleet.io_"), ".yaml"); !slices.Contains(resources, resource) {
			t.Errorf("the backup in docs/install.md leaves out %s", resource)
		}
	}
}

// backUp returns the objects as Velero would restore them: without status, UID or owner.
func (w *world) backUp() (objects []unstructured.Unstructured) {
	w.Helper()
	var list unstructured.UnstructuredList
	w.must(list.UnmarshalJSON([]byte(w.kubectl(w.hub, "", "get", backedUp(w.T), "-o", "json"))))
	for _, object := range list.Items {
		render.Clean(&object)
		objects = append(objects, object)
	}
	return objects
}

// restore loses the hub's objects while the controller is stopped, and brings those of a backup back.
func (w *world) restore(objects []unstructured.Unstructured) {
	w.Helper()
	w.controller.End(syscall.SIGTERM)
	w.kubectl(w.hub, "", "patch", "fleetdaemonset", "agent", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	w.kubectl(w.hub, "", "delete", backedUp(w.T), "--all")
	for _, object := range objects {
		w.must(w.hub.Client.Create(w.Context(), object.DeepCopy()))
	}
	w.run(w.flags...)
}

func TestRestoringTheHub(t *testing.T) {
	w := newFleet(t, workloads(2, "a", "b")...)
	w.install(budget("100%"), concurrency("100%"))
	lastNight := w.backUp()
	w.apply(image("agent:2"))
	stable := w.awaitReason(v1alpha1.CompleteReason).Status.StableRevision

	w.step("a settled release stays so, and needs no approval", func(w *world) {
		w.apply(with("rollout: {stages: [{name: all, clusterSelector: {}, approval: Manual}]}"))
		w.awaitReason(v1alpha1.CompleteReason)
		unchanged := w.samePods(w.clusters...)
		w.restore(w.backUp())
		set := w.awaitReason(v1alpha1.CompleteReason)
		w.must(errors.Join(unchanged(), want("the stable revision", set.Status.StableRevision, stable)))
		owners := w.kubectl(w.hub, "", "get", "controllerrevisions", "-l", v1alpha1.DaemonSetLabel, "-o", "jsonpath={..ownerReferences[0].uid}")
		w.must(want("the owners of the revisions", owners, fmt.Sprint(set.UID, " ", set.UID)))
	})

	w.step("a release that was rolled back is not tried again", func(w *world) {
		w.apply(image("agent:crash"), with("rollout: {stages: []}"))
		w.awaitRolledBack(v1alpha1.NodesFailedReason)
		unchanged := w.samePods(w.clusters...)
		// Its orders may be lost too: the controller drops those that are restored before their clusters.
		w.restore(slices.DeleteFunc(w.backUp(), func(o unstructured.Unstructured) bool { return o.GetLabels()[v1alpha1.ClusterNameLabel] == "b" }))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, stable, "CrashLoopBackOff on node")
		w.awaitStatus("both clusters have reported", func(status *v1alpha1.FleetDaemonSetStatus) error { return want("nodes", status.Nodes.Available, 4) })
		w.must(unchanged())
	})

	w.step("an old backup downgrades no cluster unasked", func(w *world) {
		unchanged := w.samePods(w.clusters...)
		w.restore(lastNight)
		w.awaitReason(v1alpha1.UnknownRevisionReason, "2 clusters", "cluster a", stable, "--overwrite")
		w.throughout(2*time.Second, "the pods stay", unchanged)

		w.apply(image("agent:2")) // As Git would.
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(unchanged())
	})

	w.step("only once that is approved", func(w *world) {
		w.restore(lastNight)
		w.awaitReason(v1alpha1.UnknownRevisionReason, "2 clusters")
		w.must(contains("status", w.daemonfleet("status", "agent"), "daemonfleet approve agent -n default --overwrite"))
		w.must(contains("approve", w.daemonfleet("approve", "agent", "--overwrite"), stable))
		for _, c := range w.clusters {
			w.awaitRunning(c, "agent:1", 2)
		}
		w.awaitReason(v1alpha1.CompleteReason)
	})
}

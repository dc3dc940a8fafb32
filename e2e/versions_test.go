package e2e

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

var allVersions = flag.Bool("all-versions", false, "run the main job on a hub of each supported version, with a workload cluster of every version")

// vendorsAgent is a manifest as a vendor ships it, for an image.
const vendorsAgent = `apiVersion: v1
kind: ServiceAccount
metadata: {name: agent, namespace: agents}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: agent}
rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: agents}
data: {level: info}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: agents}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      serviceAccountName: agent
      containers: [{name: agent, image: %q, envFrom: [{configMapRef: {name: settings}}]}]
`

// importAndApply does what `daemonfleet import | kubectl apply` does, with short waits. It returns the notes.
func (w *world) importAndApply(manifest string) string {
	w.Helper()
	imported, notes, err := w.command(manifest, "import", "-f", "-", "--selector=")
	w.must(err)
	w.kubectl(w.hub, strings.ReplaceAll(imported, "\n  targetNamespace:", "\n  rollout: {canary: {soak: 1s}, failAfter: 2s}\n  targetNamespace:"), "apply", "-f", "-")
	return notes
}

// TestTheMainJob follows the README, from a bare hub.
func TestTheMainJob(t *testing.T) {
	hubs, members := []programs.Version{programs.Oldest}, []programs.Version{programs.Oldest, programs.Newest}
	if *allVersions {
		hubs, members = programs.Supported, slices.Concat(programs.Lagging, programs.Supported)
	}
	for _, version := range hubs {
		t.Run(string(version), func(t *testing.T) {
			w := newSandbox(t)
			w.startBare(version, members...)
			w.mainJob(members)
		})
	}
}

// startBare starts a hub on which nothing is installed, and a workload cluster of each version.
func (w *world) startBare(hub programs.Version, members ...programs.Version) {
	var group errgroup.Group
	group.Go(func() (err error) { w.hub, err = w.box.StartHub(w.Context(), "hub", hub); return err })
	w.clusters = make([]*sandbox.Cluster, len(members))
	for i, version := range members {
		group.Go(func() (err error) {
			w.clusters[i], err = w.box.StartWorkload(w.Context(), sandbox.Workload{Name: "on-" + string(version), Nodes: 2, Version: version})
			return err
		})
	}
	w.must(group.Wait())
	w.Cleanup(w.postMortem)
}

func (w *world) mainJob(members []programs.Version) {
	w.daemonfleet("install", "--image", "example.com/daemonfleet:1")
	// No pod runs at the hub, so the controller is a process with the Deployment's account.
	token := strings.TrimSpace(w.kubectl(w.hub, "", "create", "token", "daemonfleet", "-n", "daemonfleet-system"))
	w.must(clientcmd.WriteToFile(*w.hub.Kubeconfig(token), w.hub.KubeconfigFile(sandbox.Limited)))
	w.run("--leader-elect")

	w.step("the schema refuses what it can tell", (*world).checkSchema)
	w.step("Flux waits for a new object", (*world).checkNewObjectsAreNotReady)

	w.step("clusters join, and one that is too old is told so", func(w *world) {
		for i, c := range w.clusters {
			_, warnings, err := w.command("", "join", c.Name, "--wide", "--cluster-kubeconfig", c.KubeconfigFile(sandbox.Admin))
			w.must(errors.Join(err, want("too old", strings.Contains(warnings, "too old to be supported: upgrade it to 1.31"), slices.Contains(programs.Lagging, members[i]))))
		}
		for i, c := range w.clusters {
			w.awaitCluster(atHub(c.Name), "shows its version", func(c *v1alpha1.WorkloadCluster) error {
				return contains("version", c.Status.Version, "v"+string(members[i]))
			})
		}
	})

	allRun := func(w *world, image string) {
		for _, c := range w.clusters {
			w.must(w.runs(c, image, 2))
		}
	}
	w.step("a good release goes to the end", func(w *world) {
		for _, image := range []string{"agent:1", "agent:2"} {
			w.importAndApply(fmt.Sprintf(vendorsAgent, image))
			w.must(contains("status", w.exits(0, "", "status", "agent", "--watch", "--timeout="+patience.String()), "Complete"))
			allRun(w, image)
		}
	})

	w.step("a crashing one is stopped at its first node", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.importAndApply(fmt.Sprintf(vendorsAgent, "crash:3"))
		failure := w.awaitRolledBack(v1alpha1.NodesFailedReason, "CrashLoopBackOff on node").Status.Failures[0]
		w.must(errors.Join(want("nodes reached", len(seen.reached("crash:3")), 1), want("nodes touched", len(seen.deletedFrom()), 1),
			contains("the log", fmt.Sprint(failure.Log), sandbox.LogLine)))
		allRun(w, "agent:2")
	})
}

func TestAClusterThatIsTooOldIsToldSo(t *testing.T) {
	w := newSandbox(t)
	old := programs.Lagging[len(programs.Lagging)-1]
	w.startBare(old)
	w.must(w.hub.RunControllers()) // It is also the cluster that joins, which takes a token controller.
	w.must(contains("the error", w.exits(1, "", "install"), "the hub runs Kubernetes "+string(old), "too old: upgrade it to 1.31"))
	w.must(want("what is installed", strings.Contains(w.kubectl(w.hub, "", "get", "crds,namespaces", "-o", "name"), "daemonfleet"), false))
	w.must(contains("the warning", w.exits(0, "", "join", "old", "-o", "yaml", "--cluster-kubeconfig", w.hub.KubeconfigFile(sandbox.Admin)),
		"the cluster runs Kubernetes "+string(old), "too old to be supported"))
}

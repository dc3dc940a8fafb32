package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

func (w *world) awaitAllReady(count int) {
	w.Helper()
	w.eventually("every FleetDaemonSet is Ready", func() error {
		var sets v1alpha1.FleetDaemonSetList
		err := errors.Join(w.hub.Client.List(w.Context(), &sets), want("FleetDaemonSets", len(sets.Items), count))
		for _, set := range sets.Items {
			if set.Status.Phase != v1alpha1.CompletePhase || set.Status.ObservedGeneration != set.Generation {
				err = errors.Join(err, fmt.Errorf("%s: %v", set.Name, meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ReadyCondition)))
			}
		}
		return err
	})
}

// everyPod describes all pods of a cluster, those of Deployments too.
func (w *world) everyPod(c *sandbox.Cluster) (text string, allServe bool) {
	var pods corev1.PodList
	w.must(c.Client.List(w.Context(), &pods))
	for _, pod := range pods.Items {
		text += fmt.Sprintln(pod.Name, pod.UID)
	}
	return text, !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !serving(&pod) })
}

func TestVendorsManifests(t *testing.T) {
	files, _ := filepath.Glob("../../shared/manifests/*.yaml")
	if len(files) == 0 {
		t.Skip("the vendors' manifests are not in ../shared/manifests")
	}
	w := newWorld(t, workloads(2, "fresh", "installed")...)
	fresh, installed := w.clusters[0], w.clusters[1]
	w.run("--drift-interval=5s")
	w.registerAll()
	w.kubectl(installed, "", "create", "namespace", "monitoring")

	for i, file := range files {
		// The two kinds of kubectl apply leave different field managers behind.
		out, err := installed.Kubectl(t.Context(), "", "apply", "-f", file, fmt.Sprintf("--server-side=%t", i%3 == 0))
		if err != nil && !strings.Contains(out, "ServiceMonitor") {
			t.Fatal(err)
		}
	}
	// MetalLB's controller would make this, and its speakers wait for it.
	w.kubectl(fresh, "", "create", "namespace", "metallb-system")
	for _, c := range w.clusters {
		w.kubectl(c, "", "create", "secret", "generic", "memberlist", "-n", "metallb-system", "--from-literal=secretkey=shared")
	}
	var before string
	w.eventually("kubectl's pods run", func() error {
		last, allServe := before, false
		time.Sleep(time.Second)
		before, allServe = w.everyPod(installed)
		return want("settled", allServe && before == last && strings.Contains(before, "weave-net"), true)
	})
	const lock = "weave.works/kured-node-lock"
	w.kubectl(installed, "", "annotate", "-n", "kube-system", "daemonset/kured", lock+"=held")
	// MetalLB's controller would inject this.
	inject := func(c *sandbox.Cluster) {
		w.kubectl(c, "", "patch", "crd", "bgppeers.metallb.io", "--field-manager=controller", "--type=merge", "-p",
			fmt.Sprintf(`{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%q}}}}}`, w.caBundle()))
	}
	inject(installed)

	for _, file := range files {
		data, err := os.ReadFile(file)
		w.must(err)
		imported, err := w.cli(string(data), "import", "-f", "-", "--selector=", "--adopt=IfEqual")
		w.must(err)
		imported = strings.ReplaceAll(imported, "\n  targetNamespace:", "\n  rollout: {canary: {soak: 1s}}\n  targetNamespace:")
		w.kubectl(w.hub, imported, "apply", "-f", "-", fmt.Sprintf("--server-side=%t", strings.Contains(imported, "# FleetDaemonSet")))
	}
	w.awaitSet(atHub("node-exporter"), "it names the missing CRD", func(status *v1alpha1.FleetDaemonSetStatus) error {
		return hasCondition(status.Conditions, v1alpha1.StalledCondition, v1alpha1.ClusterFailedReason, "does not serve that kind", "override")
	})
	w.kubectl(w.hub, "", "patch", "fleetdaemonset", "node-exporter", "--type=merge", "-p", `{"spec":{"overrides":[{"name":"no-operator","clusterSelector":{},
		"patches":[{"target":{"kind":"ServiceMonitor"},"remove":true},{"target":{"kind":"PrometheusRule"},"remove":true}]}]}}`)
	w.awaitAllReady(len(files) + 1) // csi-driver-smb has two DaemonSets.
	w.expectQuiet(8 * time.Second)
	w.must(want("failures", w.kubectl(w.hub, "", "get", "fleetdaemonsets", "-o", "jsonpath={..failures}"), ""))
	after, _ := w.everyPod(installed)
	w.must(want("the adopted pods", after, before))

	w.step("what others write survives", func(w *world) {
		inject(fresh)
		w.kubectl(fresh, "", "annotate", "-n", "kube-system", "daemonset/kured", lock+"=held")
		w.kubectl(w.hub, "", "patch", "fleetdaemonset", "kured", "--type=json", "-p", `[{"op":"remove","path":"/spec/daemonSet/template/spec/hostPID"}]`)
		w.awaitAllReady(len(files) + 1)
		time.Sleep(6 * time.Second) // A patrol passes.
		for _, c := range w.clusters {
			ds := w.kubectl(c, "", "get", "-n", "kube-system", "daemonset/kured", "-o", "yaml")
			w.must(errors.Join(contains("kured", ds, lock+": held"), want("a dropped field stays", strings.Contains(ds, "hostPID"), false),
				want("the CA", w.kubectl(c, "", "get", "crd", "bgppeers.metallb.io", "-o", "jsonpath={..caBundle}") == w.caBundle(), true)))
		}
	})

	w.step("deletion takes what we created and nobody else ships", func(w *world) {
		left := func(c *sandbox.Cluster) string {
			return w.kubectl(c, "", "get", "daemonsets,deployments,configmaps,clusterroles,crds", "-A", "-o", "name")
		}
		w.kubectl(w.hub, "", "delete", "fleetdaemonset", "csi-smb-node")
		w.must(contains("shared objects", left(fresh), "deployment.apps/csi-smb-controller"))
		w.kubectl(w.hub, "", "delete", "fleetdaemonsets", "--all")
		for _, gone := range []string{"daemonset.apps/", "deployment.apps/", "configmap/calico", "configmap/daemonfleet", "/flannel"} {
			w.must(want("there is still a "+gone, strings.Contains(left(fresh), gone), false))
		}
		w.must(errors.Join(contains("CRDs", left(fresh), "bgppeers.metallb.io"),
			contains("adopted objects", left(installed), "daemonset.apps/calico-node", "configmap/calico-config", "/flannel"),
			want("an orphan's strategy", w.kubectl(installed, "", "get", "-n", "kube-system", "ds/kured", "-o", "jsonpath={.spec.updateStrategy.type}"), "RollingUpdate")))
	})
}

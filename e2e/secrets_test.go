package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

func (w *world) distribute(name, value string) {
	w.Helper()
	w.kubectl(w.hub, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {%s: "true"}}, stringData: {key: %q}}`, name, v1alpha1.DistributeLabel, value), "apply", "-f", "-")
}

func TestNoSecretReachesStatus(t *testing.T) {
	w := newFleet(t, workloads(3, "shop")...)
	shop := w.clusters[0]
	// Each is a part of what every container prints.
	const shipped, theClustersOwn = "/etc/agent/config", "cannot open"
	w.distribute("token", shipped)
	w.kubectl(shop, "", "create", "namespace", agentKey.Namespace)
	w.kubectl(shop, "", "create", "secret", "generic", "local", "-n", agentKey.Namespace, "--from-literal=key="+theClustersOwn)
	w.install(with("secretRefs: [{name: token, rotation: Immediate}]"),
		template(`{"containers":[{"name":"agent","image":"agent:1","envFrom":[{"secretRef":{"name":"token"}},{"secretRef":{"name":"local"}}]}]}`))
	pods := w.pods(shop)
	hides := func(w *world, value string) func() error {
		return func() error {
			shown := w.kubectl(w.hub, "", "get", "clusterrollouts,fleetdaemonsets,workloadclusters,events", "-o", "json") + w.controller.Log()
			return want("the hub or the log shows "+value, strings.Contains(shown, value), false)
		}
	}
	awaitReport := func(w *world, words ...string) {
		w.Helper()
		w.eventually("the cluster reports it", func() error {
			return contains("the report", w.kubectl(w.hub, "", "get", "clusterrollouts", "-o", "jsonpath={..status}"), words...)
		})
	}
	pause := func(w *world, paused bool) {
		edit(w, w.hub, atHub("shop"), &v1alpha1.WorkloadCluster{}, func(c *v1alpha1.WorkloadCluster) { c.Spec.Paused = paused })
	}

	w.step("in a cluster that is paused", func(w *world) {
		shop.Crash(&pods[0])
		awaitReport(w, "fatal")
		pause(w, true)
		awaitReport(w, "the cluster is paused", "fatal")
		w.must(hides(w, shipped)())
	})

	w.step("from a Secret that is not shipped", func(w *world) {
		awaitReport(w, "fatal: [redacted] [redacted]")
		w.must(hides(w, theClustersOwn)())
	})

	w.step("in a kubelet's message", func(w *world) {
		shop.Darken(pods[1].Spec.NodeName)
		w.must(shop.Client.Status().Patch(w.Context(), &pods[1], client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"False"}],
  "containerStatuses":[{"name":"agent","state":{"waiting":{"reason":"CreateContainerError","message":"invalid environment: key=%s"}}}]}}`, shipped))))
		awaitReport(w, "invalid environment: key=[redacted]")
		shop.Revive(pods[1].Spec.NodeName)
		w.eventually("it has passed", func() error { return want("serving", serving(&w.pods(shop)[1]), true) })
	})

	w.step("in a log from before its rotation, which a new controller cannot know", func(w *world) {
		pause(w, false)
		shop.Darken(pods[0].Spec.NodeName) // Its container never runs with the new value.
		w.controller.End(syscall.SIGTERM)
		time.Sleep(time.Second) // Times are stored in seconds.
		w.distribute("token", "rotated")
		w.kubectl(shop, "", "patch", "secret", "token", "-n", agentKey.Namespace, "-p", `{"stringData":{"key":"rotated"}}`)
		w.run()
		w.eventually("the log is left out", func() error {
			return contains("its log", w.controller.Log(), "has changed since the container started")
		})
		w.throughout(2*time.Second, "the old value stays hidden", hides(w, shipped))
	})
}

//go:build kind

package e2e

import (
	"errors"
	"fmt"
	"strings"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// networkPlugin runs on every node, and may drop the traffic to an address.
func networkPlugin(image, blocked string) specEdit {
	return template(fmt.Sprintf(`{"hostNetwork":true,"tolerations":[{"operator":"Exists"}],"volumes":[{"name":"host","hostPath":{"path":"/"}}],
  "containers":[{"name":"agent","image":%q,"ports":[{"containerPort":9099}],"env":[{"name":"BLOCK","value":%q}],
  "securityContext":{"capabilities":{"add":["NET_ADMIN"]}},"volumeMounts":[{"name":"host","mountPath":"/host","readOnly":true}]}]}`, image, blocked))
}

func (w *world) checkExposureOnKind(shop *sandbox.Cluster) {
	const controlPlane = "daemonfleet-shop-control-plane"
	w.kubectl(w.hub, "", "delete", "fleetdaemonsets", "--all")
	w.eventually("the last agent has gone", func() error { return want("pods", len(w.pods(shop)), 0) })
	w.neverOverlap(shop)

	w.step("a first install and a release without a host port restart no pod twice", func(w *world) {
		seen := w.watchPods(shop)
		w.apply(image("localhost/agent:1"), chosen, with("clusterSelector: {matchLabels: {site: shop}}, rollout: {failAfter: 30s}"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "localhost/agent:1")
		w.must(want("restarts", len(seen.deletedFrom()), 0))
		for _, next := range []string{"localhost/agent:2", "localhost/agent:3"} {
			made := w.podsMade(shop, next)
			w.apply(image(next))
			w.awaitReason(v1alpha1.CompleteReason)
			w.awaitPlain(shop, next)
			w.must(want("new pods", made(), 2))
		}
	})

	w.step("a good plugin is confirmed", func(w *world) {
		w.apply(networkPlugin("localhost/agent:1", ""), with("rollout: {failSafe: {revertAfter: 30s}, canary: {soak: 5s}}"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "localhost/agent:1")
	})

	w.step("one that cuts the hub off is undone with no help, and the hub says why", func(w *world) {
		hub, seen := w.kubectl(w.hub, "", "get", "nodes", "-o", `jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}`), w.watchPods(shop)
		w.apply(networkPlugin("localhost/agent:2", hub), with("rollout: {failSafe: {revertAfter: 90s}}"))
		w.awaitConnection("shop", v1alpha1.UnreachableReason)
		w.must(w.runs(shop, "localhost/agent:2", 1))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "cluster shop", "RevertedByCluster on node "+controlPlane)
		w.awaitPlain(shop, "localhost/agent:1")
		w.must(errors.Join(want("the nodes reached", strings.Join(seen.reached("localhost/agent:2"), " "), "shop/"+controlPlane), w.runs(shop, "localhost/agent:1", 3)))
	})
}

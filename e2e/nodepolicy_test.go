package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

const quickNodes = "monitorPeriod: 1s, gracePeriod: 10s, evictionTimeout: 2s, evictionsPerMinute: 60"

func TestNodesFareAsTheirPolicySays(t *testing.T) {
	w := newWorld(t, workloads(5, "evicting", "observing")...)
	evicting, observing := w.clusters[0], w.clusters[1]
	w.run()
	for _, c := range w.clusters {
		w.registerLimited(c)
		w.place(c, "300", sandbox.NodeNames(0, 5)...)
	}
	w.policy("evicting", "nodes: {mode: Evict, "+quickNodes+"}")
	w.policy("observing", "nodes: {"+quickNodes+"}")

	w.step("the same dead node is evicted in one cluster and left in the other", func(w *world) {
		w.place(evicting, "null", "node-000")
		w.place(evicting, "3600", "node-000")
		observing.Darken("node-000")
		evicting.Darken("node-000")
		w.awaitFate(evicting, "node-000-300", evicted)
		w.awaitEvent(w.hub, "evicting NodeEvicted Evicted 1 pod from node node-000")
		w.awaitCluster(atHub("evicting"), "shows the eviction", func(c *v1alpha1.WorkloadCluster) error {
			return contains("evictions", fmt.Sprint(c.Status.Evictions), "[{node-000 1 ")
		})
		writes, err := observing.Writes()
		w.must(errors.Join(err, want("writes under Observe", fmt.Sprint(writes), "[]"), w.hasFate(observing, "node-000-300", "unready"),
			w.hasFate(evicting, "node-000-null", "unready"), w.hasFate(evicting, "node-000-3600", "unready")))
	})

	w.step("a mass failure engages the brake, and recovery cancels", func(w *world) {
		w.darken(evicting, "node-001", "node-002")
		w.awaitCondition("evicting", v1alpha1.EvictionBrakeCondition, v1alpha1.MassFailureReason, "stopped in the cluster")
		w.awaitEvent(w.hub, "evicting MassFailure")
		w.throughout(15*time.Second, "nothing is evicted", func() error {
			return errors.Join(want("node-001", w.hasFate(evicting, "node-001-300", evicted) == nil, false), want("node-002", w.hasFate(evicting, "node-002-300", evicted) == nil, false))
		})
		evicting.Revive("node-001")
		w.awaitCondition("evicting", v1alpha1.EvictionBrakeCondition, v1alpha1.ReleasedReason)
		w.awaitFate(evicting, "node-002-300", evicted)
		w.must(w.hasFate(evicting, "node-001-300", "ready"))
	})

	w.step("Manage stands down beside kube-controller-manager, and takes over when it goes", func(w *world) {
		w.policy("observing", "nodes: {mode: Manage, monitorPeriod: 1s, gracePeriod: 10s}")
		w.awaitCondition("observing", v1alpha1.NodeControllerCondition, v1alpha1.RunningReason)
		w.kubectl(observing, "", "cordon", "node-004")
		w.awaitCondition("observing", v1alpha1.NodeControllerCondition, v1alpha1.StoodDownReason, "node-004")
		w.must(observing.RunControllers(nodeControllers...))
		w.kubectl(observing, "", "uncordon", "node-004")
		w.awaitCondition("observing", v1alpha1.NodeControllerCondition, v1alpha1.RunningReason)
		w.must(want("taints", w.kubectl(observing, "", "get", "node", "node-004", "-o", "jsonpath={.spec.taints}"), ""))
	})
}

func TestNodesFollowTheirMachines(t *testing.T) {
	w := newWorld(t, workloads(4, "shop")...)
	shop := w.clusters[0]
	w.run()
	w.registerLimited(shop)
	const byHand, byKubeadm = "dataSecretName: none", "configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: any}"
	machine := func(name, bootstrap, addresses string) {
		w.kubectl(w.hub, fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: %s}, spec: {clusterName: shop, providerID: "metal://%[1]s",
  bootstrap: {%s}, infrastructureRef: {apiGroup: example.com, kind: Metal, name: %[1]s}}}`, name, bootstrap), "apply", "-f", "-")
		w.kubectl(w.hub, "", "patch", "machine", name, "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Running","addresses":`+addresses+`}}`)
	}
	named := func(host, ip string) string {
		return fmt.Sprintf(`[{"type":"InternalIP","address":%q},{"type":"Hostname","address":%q}]`, ip, host)
	}
	exists := func(name string) bool {
		return !apierrors.IsNotFound(shop.Client.Get(t.Context(), client.ObjectKey{Name: name}, &corev1.Node{}))
	}

	w.step("what cannot work is reported, and harms nothing else", func(w *world) {
		w.policy("shop", "nodes: {mode: Evict, monitorPeriod: 1m, machines: {register: true}, podCIDRs: {clusterCIDRs: [10.244.0.0/25]}}")
		w.awaitCondition("shop", v1alpha1.MachinesCondition, v1alpha1.FailingReason, "does not have Cluster API")
		w.awaitCondition("shop", v1alpha1.NodeControllerCondition, v1alpha1.FailingReason, "twice the monitor period")
		w.awaitCondition("shop", v1alpha1.PodCIDRsCondition, v1alpha1.FailingReason, "cannot be cut into blocks of /24")
		w.awaitConnection("shop", v1alpha1.ConnectedReason)
	})

	w.step("Machines are registered", func(w *world) {
		w.installClusterAPI("machines")
		w.policy("shop", "nodes: {monitorPeriod: 1s, machines: {register: true, deleteOrphanedNodes: true}, podCIDRs: {clusterCIDRs: [10.244.0.0/16]}}")
		machine("first", byHand, `[{"type":"Hostname","address":"first"}]`)
		w.awaitCondition("shop", v1alpha1.MachinesCondition, v1alpha1.FailingReason, "not every node could be registered", "no IP address is known for instance first")
		machine("first", byHand, named("first", "127.0.0.2"))
		w.eventually("it has a Node", func() error {
			out, _ := shop.Kubectl(w.Context(), "", "get", "node", "first", "-o", "jsonpath={.spec.providerID} {.status.addresses[0].address} {.spec.podCIDR}")
			return contains("the node", out, "metal://first 127.0.0.2 10.244.")
		})
	})

	w.step("no Node is made under a guessed name, nor for a kubelet that registers itself", func(w *world) {
		machine("joins", byKubeadm, named("joins", "127.0.0.4"))
		machine("nameless", byHand, `[{"type":"InternalIP","address":"127.0.0.5"}]`)
		w.awaitCondition("shop", v1alpha1.MachinesCondition, v1alpha1.FailingReason, "no host name is known for instance metal://nameless")
		w.must(errors.Join(want("a Node of the first", exists("joins"), false), want("a Node of the second", exists("nameless"), false)))
		w.kubectl(w.hub, "", "annotate", "machine", "joins", "daemonfleet.io/register-node=true")
		w.eventually("the Machine that asks for one has it", func() error { return want("exists", exists("joins"), true) })
		w.kubectl(w.hub, "", "delete", "machine", "joins", "nameless")
		w.kubectl(shop, "", "delete", "node", "joins")
	})

	w.step("an orphaned Node is deleted, but not on an empty list", func(w *world) {
		for _, name := range []string{"first", "node-000"} { // The second was joined by hand.
			w.silence(shop, name, corev1.ConditionUnknown, time.Now())
		}
		w.kubectl(w.hub, "", "delete", "machine", "first")
		w.throughout(6*time.Second, "it stays", func() error { return want("exists", exists("first"), true) })
		machine("second", byHand, named("second", "127.0.0.3"))
		w.awaitEvent(w.hub, "shop NodeDeleted Deleted node first")
		w.must(want("exists", exists("first"), false))
		w.throughout(4*time.Second, "the node without a Machine stays", func() error { return want("exists", exists("node-000"), true) })
	})
}

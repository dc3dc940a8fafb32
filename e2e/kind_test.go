//go:build kind

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

var (
	kindEngine = flag.String("kind-engine", "", "docker or podman")
	kindDir    = flag.String("kind-dir", "", "the folder with the clusters' kubeconfigs")
)

// The clusters are there, and kind-config/run.sh has built the binary.
func init() { prepare = func() error { daemonfleet = only("../bin/daemonfleet"); return nil } }

func (w *world) engine(args ...string) {
	w.Helper()
	if out, err := exec.CommandContext(w.Context(), *kindEngine, args...).CombinedOutput(); err != nil {
		w.Fatalf("%v: %v: %s", args, err, out)
	}
}

func TestKind(t *testing.T) {
	w := &world{T: t, binary: daemonfleet}
	attach := func(name string) *sandbox.Cluster {
		c, err := sandbox.Attach(*kindDir, name)
		w.must(err)
		return c
	}
	shop, edge := attach("shop"), attach("edge")
	w.hub, w.clusters = attach("hub"), []*sandbox.Cluster{shop, edge}
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := exec.Command("kubectl", "--kubeconfig", w.hub.KubeconfigFile(sandbox.Admin), "logs", "-n", "daemonfleet-system", "deployment/daemonfleet", "--tail=20").CombinedOutput() //nolint:noctx // The test's has ended.
			t.Logf("the controller's log ends:\n%s", out)
		}
	})

	w.step("the chart runs the controller as a pod, and the clusters join", func(w *world) {
		helm := exec.CommandContext(w.Context(), "helm", "install", "daemonfleet", "../charts/daemonfleet", "--set=image=localhost/daemonfleet:e2e", "--wait", "--kubeconfig", w.hub.KubeconfigFile(sandbox.Admin))
		if out, err := helm.CombinedOutput(); err != nil {
			w.Fatalf("helm: %v: %s", err, out)
		}
		for _, c := range w.clusters {
			address := w.kubectl(c, "", "get", "node", "daemonfleet-"+c.Name+"-control-plane", "-o", `jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)
			w.daemonfleet("join", c.Name, "--cluster-kubeconfig", c.KubeconfigFile(sandbox.Admin), "--server", "https://"+address+":6443", "--label", "site="+c.Name)
		}
		w.awaitConnection("shop", v1alpha1.ConnectedReason)
		w.awaitConnection("edge", v1alpha1.ConnectedReason)
	})

	w.step("our daemon controller runs kube-proxy", func(w *world) {
		w.must(want("pods of kube-proxy", w.kubectl(edge, "", "get", "pods", "-n", "kube-system", "-l", "k8s-app=kube-proxy", "-o", "name"), ""))
		w.policy("edge", "daemonController: Fleet, nodes: {mode: Manage, monitorPeriod: 2s, gracePeriod: 30s, evictionTimeout: 5s, podCIDRs: {clusterCIDRs: [10.244.128.0/17]}}")
		w.kubectl(edge, "", "wait", "--for=condition=Ready", "nodes", "--all", "--timeout=5m")
		w.kubectl(edge, "", "rollout", "status", "-n", "kube-system", "daemonset/kube-proxy", "--timeout=5m")
		w.eventually("it runs on every node", func() error {
			return want("ready", w.kubectl(edge, "", "get", "-n", "kube-system", "daemonset/kube-proxy", "-o", "jsonpath={.status.numberReady}"), "3")
		})
	})

	w.step("a rollout with an override, on our CIDRs", func(w *world) {
		w.apply(image("localhost/agent:1"), concurrency("1"), with("rollout: {failAfter: 10s, canary: {nodes: 1, soak: 5s}}"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.apply(image("localhost/agent:2"), with(`overrides: [{name: edge, clusterSelector: {matchLabels: {site: edge}},
  patches: [{jsonPatch: [{op: add, path: /spec/template/spec/containers/0/env, value: [{name: SITE, value: "$(cluster.name)"}]}]}]}]`))
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(errors.Join(w.runs(shop, "localhost/agent:2", 2), w.runs(edge, "localhost/agent:2", 2),
			want("SITE in edge", w.field(edge, "pods", "..env[0].value"), "edge edge"), want("SITE in shop", w.field(shop, "pods", "..env"), "")))
		for _, pod := range w.pods(edge) {
			block := w.kubectl(edge, "", "get", "node", pod.Spec.NodeName, "-o", "jsonpath={.spec.podCIDR}")
			w.must(errors.Join(contains("the block", block, "10.244.1"), contains("the pod's address", pod.Status.PodIP, strings.TrimSuffix(block, "0/24"))))
		}
	})

	w.step("a container that crashes is stopped at one node", func(w *world) {
		failure := w.stopsAtOneNode(image("localhost/crash:2"), "localhost/crash:2", "CrashLoopBackOff")
		w.must(errors.Join(want("exit code", *failure.ExitCode, 2), contains("its log", fmt.Sprint(failure.Log), sandbox.LogLine),
			w.runs(shop, "localhost/agent:2", 2), w.runs(edge, "localhost/agent:2", 2)))
	})

	w.step("consent moves one pod", func(w *world) {
		w.apply(image("localhost/agent:3"), strategy(v1alpha1.OTAStrategy))
		w.awaitMarks(shop, "TT")
		w.consentMovesOne(shop, "localhost/agent:3")
		w.apply(strategy(v1alpha1.AutoStrategy), with("rollout: {canary: {nodes: 0}}"))
		w.awaitReason(v1alpha1.CompleteReason)
	})

	w.step("a claim", func(w *world) {
		w.kubectl(w.hub, strings.Replace(fleetDaemonSet("shared", "default", `template: {metadata: {labels: {app: shared}}, spec: {containers: [{name: a, image: "localhost/agent:1"}]}}`),
			"spec: {", "spec: {placement: Claims, ", 1)+`
---
{apiVersion: daemonfleet.io/v1alpha1, kind: DaemonClaim, metadata: {name: team}, spec: {daemonSetRef: {name: shared}, clusterSelector: {matchLabels: {site: shop}},
  nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [daemonfleet-shop-worker2]}]}]}}}`, "apply", "-f", "-")
		w.kubectl(w.hub, "", "wait", "--for=condition=Ready", "daemonclaim/team", "--timeout=5m")
		w.must(errors.Join(want("nodes", w.kubectl(shop, "", "get", "pods", "-l", "app=shared", "-o", "jsonpath={..spec.nodeName}"), "daemonfleet-shop-worker2"),
			want("DaemonSets in edge", w.kubectl(edge, "", "get", "daemonsets", "-o", "name"), "")))
	})

	app := func(w *world, name, node string) {
		w.kubectl(edge, "", "run", name, "--image=localhost/agent:1", `--overrides={"spec":{"nodeName":"`+node+`"}}`)
		w.awaitFate(edge, name, "ready")
	}
	w.step("a paused worker is skipped, evicted from, and catches up", func(w *world) {
		const worker = "daemonfleet-edge-worker2"
		app(w, "doomed", worker)
		w.engine("pause", worker)
		w.awaitFate(edge, "doomed", evicted)
		w.awaitEvent(w.hub, "edge NodeEvicted", worker)
		seen := w.watchPods(edge)
		w.apply(image("localhost/agent:1"))
		w.awaitReason(v1alpha1.ConvergingReason, "node "+worker+" is offline")
		w.must(want("nodes touched", strings.Join(seen.deletedFrom(), " "), "edge/daemonfleet-edge-worker"))
		w.engine("unpause", worker)
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(w.runs(edge, "localhost/agent:1", 2))
	})

	w.step("a paused control plane delays no one and evicts nothing", func(w *world) {
		app(w, "safe", "daemonfleet-edge-worker")
		// The control plane's own kubelet is paused too, and may wake up to report its runtime down.
		transitions := func() string {
			return w.kubectl(edge, "", "get", "nodes", "-l", "!node-role.kubernetes.io/control-plane", "-o", `jsonpath={..conditions[?(@.type=="Ready")].lastTransitionTime}`)
		}
		before, paused := transitions(), time.Now()
		w.engine("pause", "daemonfleet-edge-control-plane")
		w.awaitConnection("edge", v1alpha1.UnreachableReason)
		w.apply(image("localhost/agent:2"))
		w.awaitReason(v1alpha1.ConvergingReason, "cluster edge is offline")
		w.must(w.runs(shop, "localhost/agent:2", 2))
		time.Sleep(45*time.Second - time.Since(paused)) // Longer than grace and eviction timeout together.
		w.engine("unpause", "daemonfleet-edge-control-plane")
		w.awaitReason(v1alpha1.CompleteReason)
		w.throughout(35*time.Second, "the pod stays", func() error { return w.hasFate(edge, "safe", "ready") })
		w.must(want("the workers' last transitions", transitions(), before))
	})

	w.step("a late crash in the second cluster is stopped at its first node", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.apply(image("localhost/agent:3"), budget("100%"), with(`rollout: {canary: {nodes: 1, soak: 15s}}, overrides: [{name: shop, clusterSelector: {matchLabels: {site: shop}},
  patches: [{jsonPatch: [{op: replace, path: /spec/template/spec/containers/0/image, value: "localhost/crash-after-5s:2"}]}]}]`))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "cluster shop", "CrashLoopBackOff")
		w.must(errors.Join(want("nodes that got it in edge", len(seen.reached("localhost/agent:3")), 2), want("in shop", len(seen.reached("localhost/crash-after-5s:2")), 1)))
		for _, c := range w.clusters {
			w.awaitRunning(c, "localhost/agent:2", 2)
		}
	})

	w.step("a good release outlasts a restart of its canary", func(w *world) {
		const worker = "daemonfleet-shop-worker"
		w.apply(image("localhost/agent:1"), budget("1"), with("overrides: [], rollout: {failAfter: 1m, stages: [{name: shop, clusterSelector: {matchLabels: {site: shop}}}]}"))
		w.awaitRunning(shop, "localhost/agent:1", 1)
		w.engine("stop", "--time=0", worker)
		w.awaitFailure("NodeLost")
		w.throughout(70*time.Second, "the other node waits", func() error { return w.runs(shop, "localhost/agent:2", 1) }) // Longer than failAfter.
		w.engine("start", worker)
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(errors.Join(w.runs(shop, "localhost/agent:1", 2), w.runs(edge, "localhost/agent:1", 2)))
	})

	w.step("two DaemonSets and a Deployment are rolled back as one when only the Deployment is bad", func(w *world) {
		release := func(daemons, deployment string) []specEdit {
			return []specEdit{image(daemons), moreDaemonSets(further("proxy", daemons, "")), resources(operator(deployment)), with("rollout: {failAfter: 10s, stages: []}")}
		}
		w.apply(release("localhost/agent:1", "localhost/agent:3")...)
		w.awaitReason(v1alpha1.CompleteReason)
		seen := w.watchPods(w.clusters...)
		w.apply(release("localhost/agent:2", "localhost/crash:2")...)
		failure := w.awaitRolledBack(v1alpha1.ClusterFailedReason, "Deployment agents/operator has failed").Status.Failures[0]
		w.must(errors.Join(want("clusters reached", len(strings.Fields(seen.clustersReached("localhost/crash:2"))), 1), want("nodes reached", len(seen.reached("localhost/agent:2")), 1),
			want("the part", failure.Part, "Deployment agents/operator"), contains("its log", fmt.Sprint(failure.Log), sandbox.LogLine)))
		for _, c := range w.clusters {
			w.awaitRunning(c, "localhost/agent:1", 4)
			w.awaitField(c, "deployment/operator", "..image", "localhost/agent:3")
		}
	})

	w.step("a changed selector keeps the pods of a real kubelet", func(w *world) {
		seen := w.watchPods(shop)
		w.apply(moreDaemonSets(further("proxy", "localhost/agent:1", "")), resources(operator("localhost/agent:3")), with(`rollout: {canary: {nodes: 0}}, daemonSet: {selector: {matchLabels: {app: agent, tier: node}},
  template: {metadata: {labels: {app: agent, tier: node}}, spec: {containers: [{name: agent, image: "localhost/agent:2"}]}}}`))
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(errors.Join(w.runs(shop, "localhost/agent:2", 2), want("pods", len(w.podsOf(shop, "agent")), 2), want("nodes touched", len(seen.deletedFrom()), 2)))
	})

	w.step("health gates", func(w *world) {
		w.kubectl(w.hub, "", "delete", "fleetdaemonsets", "--all")
		w.checkGatesOnKind(shop)
	})
	w.step("exposure", func(w *world) { w.checkExposureOnKind(shop) })

	w.step("a real kubelet has the habits that the sandbox plays", func(w *world) {
		w.kubectl(w.hub, "", "delete", "fleetdaemonsets", "--all")
		const worker = "daemonfleet-shop-worker2"
		w.checkHabits(shop, worker, func() { w.engine("stop", "--time=0", worker) }, func() { w.engine("start", worker) })
	})
}

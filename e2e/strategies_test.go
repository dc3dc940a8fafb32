package e2e

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
)

// registerLimited registers a cluster with no more rights than the shipped role.
func (w *world) registerLimited(c *sandbox.Cluster) {
	w.Helper()
	w.kubectl(c, "", "apply", "-f", "../config/member/role.yaml")
	w.kubectl(c, "", "create", "clusterrolebinding", "daemonfleet", "--clusterrole=daemonfleet-member", "--user="+string(sandbox.Limited))
	w.store(w.secret(c.Name, c, c.Token(sandbox.Limited)))
	w.awaitConnection(c.Name, v1alpha1.ConnectedReason)
}

// awaitMarks waits for PodNeedUpgrade to be as spelled, with a T or F for each node.
func (w *world) awaitMarks(c *sandbox.Cluster, marks string) {
	w.Helper()
	w.eventually("the pods are marked", func() error {
		got := ""
		for _, pod := range w.pods(c) {
			got += string(podCondition(&pod, podupdater.PodNeedUpgrade).Status + "?")[:1]
		}
		return want("marks", got, marks)
	})
}

func TestStrategies(t *testing.T) {
	w := newWorld(t, workloads(3, "shop")...)
	shop := w.clusters[0]
	w.run()
	w.registerLimited(shop)
	w.install(budget("3"))

	w.step("OTA reports a condition that it may not write", func(w *world) {
		edit(w, shop, client.ObjectKey{Name: "daemonfleet-member"}, &rbacv1.ClusterRole{}, func(role *rbacv1.ClusterRole) {
			role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "pods/status") })
		})
		w.apply(image("agent:2"), strategy(v1alpha1.OTAStrategy))
		w.awaitStatus("the hub says why", func(status *v1alpha1.FleetDaemonSetStatus) error {
			return contains("message", status.Conditions[0].Message, `cannot patch resource "pods/status"`)
		})
		w.kubectl(shop, "", "apply", "-f", "../config/member/role.yaml")
	})

	w.step("OTA moves no pod without consent, and one with it", func(w *world) {
		w.consentMovesOne(shop, "agent:2")
	})

	w.step("OnDelete waits for a deletion", func(w *world) {
		w.apply(image("agent:3"), strategy(v1alpha1.OnDeleteStrategy))
		w.awaitStatus("all wait", func(status *v1alpha1.FleetDaemonSetStatus) error {
			return want("nodes", status.Nodes.AwaitingConsent, 3)
		})
		w.kubectl(shop, "", "delete", "pods", "--all", "-n", agentKey.Namespace)
		w.awaitReason(v1alpha1.CompleteReason)
	})

	w.step("RollingUpdate surges", func(w *world) {
		seen := w.watchPods(shop)
		w.apply(image("agent:4"), strategy(v1alpha1.RollingUpdateStrategy), func(spec *v1alpha1.FleetDaemonSetSpec) { spec.Update.MaxSurge = new(intstr.FromInt32(1)) })
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(errors.Join(w.runs(shop, "agent:4", 3), want("most nodes down at once", seen.mostDown(), 0)))
	})

	w.step("Auto is not failed by the pods that it replaces", func(w *world) {
		for _, pod := range w.pods(shop) {
			shop.Crash(&pod)
		}
		failure := w.awaitFailure("CrashLoopBackOff")
		w.must(errors.Join(want("exit code", *failure.ExitCode, 2), want("log", strings.Join(failure.Log, "\n"), "starting\n"+sandbox.LogLine)))

		w.flags = []string{"--failure-logs=false"}
		w.restart(syscall.SIGTERM)
		w.eventually("the log is withheld", func() error { return want("lines", len(w.awaitFailure("CrashLoopBackOff").Log), 0) })

		w.apply(image("agent:5"), budget("1"), strategy(v1alpha1.AutoStrategy), func(spec *v1alpha1.FleetDaemonSetSpec) { spec.Update.MaxSurge = nil })
		w.awaitReason(v1alpha1.CompleteReason)
	})

	w.step("Annotated drives other DaemonSets, only where policy says so", func(w *world) {
		w.kubectl(w.hub, "", "delete", "fleetdaemonset", "agent")
		w.eventually("the pods are gone", func() error { return want("pods", len(w.pods(shop)), 0) })
		w.createPlain(shop, "agent:1", "OnDelete")
		w.awaitRunning(shop, "agent:1", 3)
		w.patchPlain(shop, `{"metadata":{"annotations":{%q:"auto"}}}`, podupdater.UpdateAnnotation)
		w.setImage(shop, "agent:2")
		w.throughout(2*time.Second, "no pod moves", w.samePods(shop))
		w.policy("shop", "podUpdater: Annotated")
		w.awaitRunning(shop, "agent:2", 3)
	})
}

func TestTheUpdaterStandsInForOpenYurts(t *testing.T) {
	w, c := newCluster(t, sandbox.Workload{Name: "edge", Nodes: 12})
	w.example("podupdater", c)
	w.createPlain(c, "agent:1", "OnDelete")
	w.awaitRunning(c, "agent:1", 12)
	annotate := func(strategy, budget string) {
		w.patchPlain(c, `{"metadata":{"annotations":{%q:%q,%q:%q}}}`, podupdater.UpdateAnnotation, strategy, podupdater.MaxUnavailableAnnotation, budget)
	}
	untouched, seen := w.samePods(c), w.watchPods(c)

	annotate("Ota", "0")
	w.setImage(c, "agent:2")
	w.awaitMarks(c, "TTTTTTTTTTTT")
	ds, err := w.daemonSet(c)
	w.must(err)
	pod := w.pods(c)[0]
	w.must(errors.Join(want("latest", podupdater.IsDaemonsetPodLatest(ds, &pod), false), want("updatable", podupdater.IsPodUpdatable(&pod), true)))

	annotate("AUTO", "a few")
	w.awaitEvent(c, "InvalidUpdateAnnotation", `"a few"`)
	annotate("sometimes", "0")
	w.awaitEvent(c, "InvalidUpdateAnnotation", `"sometimes"`)
	w.must(untouched())

	annotate("advancedrollingupdate", "0")
	w.awaitRunning(c, "agent:2", 12)
	w.must(want("most nodes down at once, at the default 10%", seen.mostDown(), 2))

	pod = w.pods(c)[0]
	w.must(podupdater.SetPodUpgradeCondition(t.Context(), c.Clientset, ds, &pod))
	w.awaitMarks(c, "F???????????")
}

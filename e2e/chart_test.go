package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

func (w *world) patchChart(format string, args ...any) {
	w.Helper()
	w.kubectl(w.hub, "", "patch", "fleetchart/agent", "--type=merge", "-p", fmt.Sprintf("spec: {"+format+"}", args...))
}

// awaitChart waits for the FleetChart's present spec to have a Ready condition with this reason, and these words in its message.
func (w *world) awaitChart(reason string, words ...string) *v1alpha1.FleetChart {
	w.Helper()
	var chart *v1alpha1.FleetChart
	w.eventually("the FleetChart is "+reason, func() error {
		chart = &v1alpha1.FleetChart{}
		return errors.Join(w.hub.Client.Get(w.Context(), atHub(agentKey.Name), chart),
			want("observedGeneration", chart.Status.ObservedGeneration, chart.Generation), hasCondition(chart.Status.Conditions, v1alpha1.ReadyCondition, reason, words...))
	})
	return chart
}

const stagedChart = `{apiVersion: daemonfleet.io/v1alpha1, kind: FleetChart, metadata: {name: agent}, spec: {
  chart: {url: "%s/agent", version: %s, plainHTTP: true, secretRef: {name: registry}},
  values: {level: warn, global: {tier: $(cluster.name)}},
  clusterValues: [
    {name: mesh, clusterSelector: {matchLabels: {site: b}}, values: {proxy: {enabled: true}, token: a-token-of-the-mesh}},
    {name: verbose, clusterSelector: {matchExpressions: [{key: site, operator: In, values: [b, c]}]}, values: {level: debug}}],
  template: {spec: {clusterSelector: {}, targetNamespace: agents, rollout: {failAfter: 2s, canary: {soak: 1s},
    stages: [{name: staging, clusterSelector: {matchLabels: {site: a}}}, {name: production, clusterSelector: {}, approval: Manual}]}}}}}`

func TestAFleetChartRollsOut(t *testing.T) {
	w := newWorld(t, workloads(2, "a", "b")...)
	a, b := w.clusters[0], w.clusters[1]
	charts := w.serveCharts("1.0.0", "1.1.0")
	w.run("--allow-chart-source=" + charts.registry())
	w.registerAll()
	setGeneration := func(w *world) string {
		return w.kubectl(w.hub, "", "get", "fleetdaemonset/agent", "-o", "jsonpath={.metadata.generation}")
	}
	approve := func(w *world) {
		w.Helper()
		w.awaitChart(v1alpha1.AwaitingApprovalReason)
		w.daemonfleet("approve", "agent", "--stage=production")
		w.awaitChart(v1alpha1.CompleteReason)
	}

	w.step("the hub says why it cannot fetch", func(w *world) {
		w.kubectl(w.hub, fmt.Sprintf(stagedChart, charts.registry()+"-of-others", "1.0.0"), "apply", "-f", "-")
		w.awaitChart(v1alpha1.FetchFailedReason, "no Secret default/registry labelled daemonfleet.io/chart-credentials=true")
		login := func(password string) {
			w.kubectl(w.hub, `{apiVersion: v1, kind: Secret, metadata: {name: registry, labels: {daemonfleet.io/chart-credentials: "true"}},
  stringData: {username: fleet, password: "`+password+`\n"}}`, "apply", "-f", "-")
		}
		login("a-wrong-password")
		w.awaitChart(v1alpha1.FetchFailedReason, "may not fetch from oci://", "charts-of-others", "--allow-chart-source")
		w.must(want("requests", charts.requests.Load(), 0))
		w.patchChart(`chart: {url: "%s/agent"}`, charts.registry())
		w.awaitChart(v1alpha1.FetchFailedReason, "401", "wrong password [redacted]")
		login(chartPassword)
		chart := w.awaitChart(v1alpha1.FetchFailedReason, "may not fetch from "+charts.URL+"/storage/")
		w.must(errors.Join(want("the signature shows", strings.Contains(fmt.Sprint(chart.Status), "of-the-storage"), false),
			contains("status", w.exits(1, "", "status", "agent", "--watch"), "--allow-chart-source", "kubectl edit fleetchart agent"),
			contains("the list", w.daemonfleet("status"), "agent", "Failed")))
	})

	w.step("each cluster gets the values that select it", func(w *world) {
		w.flags = append(w.flags, "--allow-chart-source="+charts.URL+"/storage")
		w.restart(syscall.SIGTERM)
		approve(w)
		w.must(errors.Join(w.runs(a, "agent:1.0.0", 2), w.runs(a, "proxy:1", 0), w.runs(b, "agent:1.0.0", 2), w.runs(b, "proxy:1", 2),
			want("a's level", w.field(a, "configmap/settings", ".data.level"), "warn"), want("b's level", w.field(b, "configmap/settings", ".data.level"), "debug"),
			want("the proxy's tier", w.field(b, "daemonset/a-proxy", ".spec.template.metadata.labels.tier"), "b"),
			want("the proxy's strategy", w.field(b, "daemonset/a-proxy", ".spec.updateStrategy.type"), "OnDelete"),
			want("the tokens are equal", w.field(a, "secret/token", ".data") == w.field(b, "secret/token", ".data"), false),
			contains("the notes", fmt.Sprint(w.awaitChart(v1alpha1.CompleteReason).Status.Notes), "is left out")))
	})

	w.step("a new version goes through the stages, and a pause outlasts its rendering", func(w *world) {
		bumped := fmt.Sprintf(stagedChart, charts.registry(), "1.1.0")
		w.must(contains("the diff", w.exits(1, bumped, "diff", "-f", "-"), "agent:1.1.0"))
		w.daemonfleet("pause", "agent")
		w.patchChart("chart: {version: 1.1.0}")
		w.awaitChart("Paused")
		w.daemonfleet("resume", "agent")
		w.awaitChart(v1alpha1.AwaitingApprovalReason)
		w.must(errors.Join(w.runs(a, "agent:1.1.0", 2), w.runs(b, "agent:1.0.0", 2)))
		proxies := fmt.Sprint(w.podsOf(b, "proxy")[0].UID, w.podsOf(b, "proxy")[1].UID)
		w.patchChart(`template: {metadata: {annotations: {daemonfleet.io/approve: "1.1.0=production"}}}`)
		w.exits(0, "", "status", "agent", "--watch")
		w.must(errors.Join(w.runs(b, "agent:1.1.0", 2), want("the proxy's pods", fmt.Sprint(w.podsOf(b, "proxy")[0].UID, w.podsOf(b, "proxy")[1].UID), proxies),
			contains("history", w.daemonfleet("history", "agent"), "1.0.0", "1.1.0")))
	})

	w.step("a bad release is rolled back with the registry off, and so is the FleetChart", func(w *world) {
		w.daemonfleet("pause", "agent")
		w.patchChart("values: {image: 'crash:2'}")
		w.awaitChart("Paused")
		charts.off.Store(true)
		requests, seen := charts.requests.Load(), w.watchPods(a, b)
		w.daemonfleet("resume", "agent")
		w.awaitChart(v1alpha1.NodesFailedReason, "rolled back to")
		w.must(want("nodes reached", len(seen.reached("crash:2")), 1))
		w.awaitRunning(a, "agent:1.1.0", 2)
		unchanged := w.samePods(a, b)
		w.patchChart("values: {image: null}")
		w.awaitChart(v1alpha1.CompleteReason)

		w.restart(syscall.SIGTERM)
		w.patchChart("template: {spec: {update: {maxUnavailable: 2}}}")
		w.awaitChart(v1alpha1.CompleteReason)
		w.must(errors.Join(unchanged(), want("requests", charts.requests.Load(), requests),
			want("the budget", w.kubectl(w.hub, "", "get", "fleetdaemonset/agent", "-o", "jsonpath={.spec.update.maxUnavailable}"), "2")))
	})

	w.step("a dead registry or a bad chart changes nothing", func(w *world) {
		before, unchanged := setGeneration(w), w.samePods(a, b)
		w.patchChart("values: {generateToken: true}")
		w.awaitChart(v1alpha1.FetchFailedReason, "503")
		charts.off.Store(false)
		w.awaitChart(v1alpha1.RenderFailedReason, "data.token of Secret token (agent/templates/config.yaml)", "give them in the values")
		w.patchChart("values: {generateToken: null, level: loud}")
		chart := w.awaitChart(v1alpha1.RenderFailedReason, "level")
		w.must(errors.Join(want("generation", setGeneration(w), before), unchanged(), want("version", chart.Status.Version, "1.1.0"),
			hasCondition(chart.Status.Conditions, v1alpha1.StalledCondition, v1alpha1.RenderFailedReason), want("the log has the password", strings.Contains(w.controller.Log(), chartPassword), false)))
		w.patchChart("values: {level: warn}")
		w.awaitChart(v1alpha1.CompleteReason)
		w.expectQuiet(2 * time.Second)
	})

	w.step("a restored hub needs no registry, and the FleetChart owns its Secrets again", func(w *world) {
		charts.off.Store(true)
		w.kubectl(w.hub, `{apiVersion: v1, kind: Secret, metadata: {name: mislabelled, labels: {daemonfleet.io/chart: agent}}}`, "create", "-f", "-")
		owners := func() string {
			return w.kubectl(w.hub, "", "get", "secrets", "-l", v1alpha1.ChartLabel, "-o", "jsonpath={range .items[*]}{.metadata.name}={..ownerReferences[*].uid} {end}")
		}
		lost, before, unchanged := w.awaitChart(v1alpha1.CompleteReason), owners(), w.samePods(a, b)
		w.restore(w.backUp())
		restored := w.awaitChart(v1alpha1.CompleteReason)
		w.must(errors.Join(unchanged(), want("the Secrets' owners", owners(), strings.ReplaceAll(before, string(lost.UID), string(restored.UID)))))
	})

	// The sandbox's hub has no garbage collector, so these delete what that would.
	w.step("the agents stay unless the FleetChart itself is deleted", func(w *world) {
		unchanged := w.samePods(a, b)
		w.kubectl(w.hub, "", "delete", "fleetdaemonset/agent", "--timeout=3m")
		w.eventually("it is written again", func() error { _, err := w.hub.Kubectl(w.Context(), "", "get", "fleetdaemonset/agent"); return err })
		w.awaitReason(v1alpha1.CompleteReason)
		w.kubectl(w.hub, "", "delete", "crd/fleetcharts.daemonfleet.io", "fleetdaemonset/agent", "--timeout=3m")
		w.throughout(2*time.Second, "no pod goes", unchanged)
	})
}

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// chosen leaves a trial pod the time that a busy scheduler takes to come back to it.
var chosen = with("rollout: {exposure: Chosen, failAfter: 5s, canary: {nodes: 1, soak: 2s}}")

// neverOverlap fails the test if a node ever has two pods of one daemon that have not ended.
func (w *world) neverOverlap(c *sandbox.Cluster) {
	var mu sync.Mutex
	running := map[string]sets.Set[types.UID]{}
	w.onPod(c, func(pod *corev1.Pod, gone bool) {
		mu.Lock()
		defer mu.Unlock()
		place := pod.Spec.NodeName + "/" + pod.Spec.Containers[0].Name
		if running[place] = running[place].Union(sets.New(pod.UID)); gone || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			running[place].Delete(pod.UID)
		}
		if running[place].Len() > 1 && w.Context().Err() == nil {
			w.Errorf("node %s of %s runs %s beside another pod", pod.Spec.NodeName, c.Name, pod.Name)
		}
	})
}

// awaitPlain waits until nothing is left of a trial, and Kubernetes itself takes every pod for a current one.
func (w *world) awaitPlain(c *sandbox.Cluster, image string) {
	w.Helper()
	w.eventually("the DaemonSet is the plain one", func() error {
		ds, err := w.daemonSet(c)
		spec, pods := ds.Spec.Template.Spec, w.pods(c)
		return errors.Join(err, want("its mark", ds.Annotations["daemonfleet.io/trial"], ""), want("its affinity", spec.Affinity, nil),
			want("its labels", fmt.Sprint(ds.Spec.Template.Labels), "map[app:agent]"), want("its image", spec.Containers[0].Image, image),
			want("up to date", int(ds.Status.UpdatedNumberScheduled), len(pods)), w.runs(c, image, len(pods)))
	})
}

// podsMade counts the pods of an image that get a node from now on.
func (w *world) podsMade(c *sandbox.Cluster, image string) func() int {
	var mu sync.Mutex
	uids := sets.New[types.UID]()
	w.onPod(c, func(pod *corev1.Pod, _ bool) {
		mu.Lock()
		defer mu.Unlock()
		if pod.Spec.Containers[0].Image == image {
			uids.Insert(pod.UID)
		}
	})
	return func() int { mu.Lock(); defer mu.Unlock(); return uids.Len() }
}

// registerBehind registers a cluster whose requests pass through a handler first.
func (w *world) registerBehind(c *sandbox.Cluster, front func(rw http.ResponseWriter, r *http.Request, cluster http.Handler)) {
	proxy, kubeconfig := w.reverseProxy(c), c.Kubeconfig(c.Token(sandbox.Controller))
	kubeconfig.Clusters[c.Name].Server = w.serveTLS(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { front(rw, r, proxy) }))
	secret, err := sandbox.Secret(fleetNamespace, c.Name, kubeconfig, map[string]string{"site": c.Name})
	w.must(err)
	w.store(secret)
	w.awaitConnection(c.Name, v1alpha1.ConnectedReason)
}

const refuseTrialPods = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: signed}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]},
  validations: [{expression: "!object.spec.containers[0].image.contains('unsigned')", message: not signed}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: signed}, spec: {policyName: signed, validationActions: [Deny]}}`

func TestOnlyChosenNodesGetARelease(t *testing.T) {
	w := newFleet(t, sandbox.Workload{Name: "a", Nodes: 6}, sandbox.Workload{Name: "b", Nodes: 7}, sandbox.Workload{Name: "c", Nodes: 7})
	a := w.clusters[0]
	w.kubectl(a, refuseTrialPods, "apply", "-f", "-")
	for _, c := range w.clusters {
		w.neverOverlap(c)
	}

	w.step("a crashing first install reaches one node, and is taken off", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.apply(image("crash:0"), chosen, budget("3"), concurrency("100%"), with("resources: ["+settings+"]", "any"))
		w.awaitReason(v1alpha1.NodesFailedReason, "is taken off", "CrashLoopBackOff on node node-000")
		w.eventually("nothing is left", func() error {
			return errors.Join(w.hasNoDaemonSet(a), want("pods", len(w.pods(a)), 0), want("its config", w.field(a, "configmap/settings", ".data.level"), ""), w.shows("CrashLoopBackOff"))
		})
		w.must(want("the nodes reached", fmt.Sprint(seen.reached("crash:0")), "[a/node-000]"))
	})

	w.step("a good one widens by the steps, and restarts nothing", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.apply(image("agent:1"), with("rollout: {canary: {soak: 1h}}"))
		w.awaitReason(v1alpha1.ProgressingReason, "1 of 6 nodes are updated", "soaking")
		w.must(want("the nodes reached", len(seen.reached("agent:1")), 1))
		w.apply(chosen)
		w.awaitReason(v1alpha1.CompleteReason)
		for _, c := range w.clusters {
			w.awaitPlain(c, "agent:1")
		}
		w.must(errors.Join(want("the nodes reached", len(seen.reached("agent:1")), 20), want("restarts", len(seen.deletedFrom()), 0)))
	})

	w.step("a bad release stays on its canary while nodes join and pods are deleted", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.apply(image("crash:2"), with("rollout: {onFailure: Pause}"))
		w.awaitReason(v1alpha1.NodesFailedReason, "the rollout is stopped")
		w.must(a.AddNodes(w.Context(), "joined-1", "joined-2", "joined-3", "joined-4", "joined-5"))
		for _, node := range sandbox.NodeNames(1, 6) {
			w.kubectl(a, "", "delete", "pods", "-n", agentKey.Namespace, "--wait=false", "--field-selector=spec.nodeName="+node)
		}
		w.awaitRunning(a, "agent:1", 10)
		w.must(errors.Join(want("the nodes reached", fmt.Sprint(seen.reached("crash:2")), "[a/node-000]"), want("pods deleted", len(seen.deletedFrom()), 6)))
		w.apply(with("rollout: {onFailure: Rollback}"))
		w.awaitRolledBack(v1alpha1.NodesFailedReason)
		w.awaitPlain(a, "agent:1")
		w.kubectl(a, "", "delete", "nodes", "joined-1", "joined-2", "joined-3", "joined-4", "joined-5")
		w.kubectl(a, "", "delete", "pods", "-n", agentKey.Namespace, "--force", "--field-selector=spec.nodeName!="+strings.Join(sandbox.NodeNames(0, 6), ",spec.nodeName!="))
		w.awaitStatus("the hub has heard", func(status *v1alpha1.FleetDaemonSetStatus) error { return want("nodes", status.Nodes.Desired, 20) })
	})

	w.step("a trial pod that is refused costs no node its old one", func(w *world) {
		untouched := w.samePods(w.clusters...)
		w.apply(image("unsigned:3"))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "Rejected on node node-000", "not signed")
		w.must(untouched())
	})

	w.step("one that keeps being lost fails its node, and takes no other", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.onServing(a, "agent:lost", func(pod *corev1.Pod) { _ = a.Client.Delete(w.Context(), pod.DeepCopy()) })
		w.apply(image("agent:lost"), with("rollout: {canary: {soak: 1h}}"))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "TrialPodLost on node node-000")
		w.must(want("the nodes reached", fmt.Sprint(seen.reached("agent:lost")), "[a/node-000]"))
	})

	w.step("a crashing DaemonSet that a release adds reaches one node", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.apply(image("agent:1"), chosen, moreDaemonSets(further("proxy", "crash:added", "")))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "CrashLoopBackOff on node node-000")
		w.awaitField(a, "daemonsets", ".items[*].metadata.name", "agent")
		w.must(want("the nodes reached", fmt.Sprint(seen.reached("crash:added")), "[a/node-000]"))
	})

	w.step("a good release with new config ends on the plain DaemonSet", func(w *world) {
		seen, made := w.watchPods(a), w.podsMade(a, "agent:4")
		w.apply(template(strings.Replace(configured, "agent:1", "agent:4", 1)), moreDaemonSets(), with("resources: ["+settings+"]", "new"))
		w.awaitReason(v1alpha1.CompleteReason)
		for _, c := range w.clusters {
			w.awaitPlain(c, "agent:4")
		}
		w.must(errors.Join(want("new pods", made(), 6), want("within the budget", seen.mostDown() <= 3, true), want("config", w.levels(a), strings.Repeat("[new]", 6))))
	})

	w.step("a good DaemonSet that a release adds reaches all nodes, and restarts nothing", func(w *world) {
		seen := w.watchPods(w.clusters...)
		w.apply(moreDaemonSets(further("proxy", "proxy:1", "")))
		w.awaitReason(v1alpha1.CompleteReason)
		w.must(errors.Join(want("the nodes reached", len(seen.reached("proxy:1")), 20), want("restarts", len(seen.deletedFrom()), 0)))
	})

	w.step("Kubernetes takes every pod for a current one", func(w *world) {
		untouched := w.samePods(a)
		w.apply(with("rollout: {exposure: Template}"), strategy(v1alpha1.RollingUpdateStrategy))
		w.awaitField(a, "ds/agent", ".spec.updateStrategy.type", string(appsv1.RollingUpdateDaemonSetStrategyType))
		w.throughout(2*time.Second, "Kubernetes replaces none", untouched)
	})
}

// TestATrialSurvivesItsController kills it the moment that the cluster has taken each kind of write.
func TestATrialSurvivesItsController(t *testing.T) {
	w := newWorld(t, workloads(2, "shop")...)
	shop := w.clusters[0]
	type trap struct {
		request, without string
		sprung           chan struct{}
	}
	var next atomic.Pointer[trap]
	var dead atomic.Bool
	w.run()
	w.registerBehind(shop, func(rw http.ResponseWriter, r *http.Request, cluster http.Handler) {
		request, armed := r.Method+" "+r.URL.Path+"?"+r.URL.RawQuery, next.Load()
		if dead.Load() && r.Method != http.MethodGet {
			panic(http.ErrAbortHandler)
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if armed == nil || !strings.HasPrefix(request, armed.request) || strings.Contains(request+string(body), armed.without) || strings.Contains(request, "dryRun") || !next.CompareAndSwap(armed, nil) {
			cluster.ServeHTTP(rw, r)
			return
		}
		dead.Store(true)
		cluster.ServeHTTP(httptest.NewRecorder(), r)
		close(armed.sprung)
		panic(http.ErrAbortHandler)
	})
	w.install(budget("1"))
	w.neverOverlap(shop)
	made := w.podsMade(shop, "agent:2")

	const pods, daemonSet = " /api/v1/namespaces/agents/pods", "PATCH /apis/apps/v1/namespaces/agents/daemonsets/agent"
	steps := []struct {
		name, request string
		// updated is how many nodes run the new image while the controller is away.
		updated int
	}{
		{"the mark", daemonSet, 0}, {"the creation", "POST" + pods, 0}, {"the deletion", "DELETE" + pods, 1}, {"the hand-over", "PATCH" + pods, 1},
		{"the switch", daemonSet, 2}, {"the relabelling", "PATCH" + pods, 2},
	}
	for i, step := range steps {
		w.step("after "+step.name, func(w *world) {
			armed := &trap{step.request, "dryRun", make(chan struct{})}
			if step.name == "the switch" {
				armed.without = "held"
			}
			if next.Store(armed); i == 0 {
				w.apply(image("agent:2"), chosen)
			} else {
				dead.Store(false)
				w.run()
			}
			select {
			case <-armed.sprung:
			case <-time.After(*patience):
				w.Fatalf("it has not come: %s", w.daemonfleet("status", "agent"))
			}
			w.controller.End(syscall.SIGKILL)
			everyNodeServes := func() error {
				return errors.Join(w.runs(shop, "agent:2", step.updated), w.runs(shop, "agent:1", 2-step.updated))
			}
			w.eventually("each node has a working pod", everyNodeServes)
			w.throughout(time.Second, "it stays so", everyNodeServes)
		})
	}
	dead.Store(false)
	w.run()
	w.awaitReason(v1alpha1.CompleteReason)
	w.awaitPlain(shop, "agent:2")
	w.must(want("new pods", made(), 2))
}

// onHostPort is a pod as network plugins have it.
func onHostPort(image string) specEdit {
	return template(fmt.Sprintf(`{"priorityClassName":"system-node-critical","containers":[{"name":"agent","image":%q,"ports":[{"containerPort":9,"hostPort":9}]}]}`, image))
}

// requesting has the priority of onHostPort, and no port.
func requesting(image, cpus string) specEdit {
	return template(fmt.Sprintf(`{"priorityClassName":"system-node-critical","containers":[{"name":"agent","image":%q,"resources":{"requests":{"cpu":%q}}}]}`, image, cpus))
}

// laggingWriter holds each write back for a second, while lags is set.
type laggingWriter struct {
	http.ResponseWriter
	lags *atomic.Bool
}

func (l laggingWriter) Write(data []byte) (int, error) {
	if l.lags.Load() {
		time.Sleep(time.Second)
	}
	return l.ResponseWriter.Write(data)
}

func (l laggingWriter) Unwrap() http.ResponseWriter { return l.ResponseWriter }

func TestAGuardedNodeRevertsByItself(t *testing.T) {
	w := newWorld(t, workloads(3, "shop")...)
	shop := w.clusters[0]
	var firewalled, slowAdmission, watchLags atomic.Bool
	var known sync.Map
	w.run()
	// This firewall spares the connections that it has seen.
	w.registerBehind(shop, func(rw http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if _, established := known.Load(r.RemoteAddr); firewalled.Load() && !established {
			panic(http.ErrAbortHandler)
		}
		known.Store(r.RemoteAddr, true)
		if slowAdmission.Load() && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pods") {
			time.Sleep(2 * time.Second)
		}
		if r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/pods") {
			rw = laggingWriter{rw, &watchLags}
		}
		cluster.ServeHTTP(rw, r)
	})
	w.kubectl(shop, "", "label", "node", "node-001", "node-role.kubernetes.io/control-plane=")
	w.install(onHostPort("agent:1"), budget("3"))
	w.neverOverlap(shop)
	leftOver := func() error {
		return want("timers", w.kubectl(shop, "", "get", "jobs,configmaps", "-n", agentKey.Namespace, "-o", "name"), "")
	}

	w.step("a good release is confirmed on the first node and the control plane, past the timer's first deadline", func(w *world) {
		var mu sync.Mutex
		guarded := sets.New[string]()
		w.onPod(shop, func(pod *corev1.Pod, _ bool) {
			mu.Lock()
			defer mu.Unlock()
			if metav1.GetControllerOf(pod).Kind == "ConfigMap" {
				guarded.Insert(pod.Spec.NodeName)
			}
		})
		w.apply(onHostPort("agent:2"), chosen, with("rollout: {failSafe: {revertAfter: 15s}, canary: {soak: 1h}}"))
		w.awaitReason(v1alpha1.ProgressingReason, "node node-000 is guarded")
		w.awaitRunning(shop, "agent:2", 1)
		w.throughout(17*time.Second, "the timer is extended", func() error { return w.runs(shop, "agent:2", 1) })
		w.apply(chosen)
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "agent:2")
		w.eventually("nothing is left", leftOver)
		mu.Lock()
		defer mu.Unlock()
		w.must(want("the guarded nodes", fmt.Sprint(sets.List(guarded)), "[node-000 node-001]"))
	})

	w.step("one that bars new connections is undone, and the hub says why", func(w *world) {
		seen := w.watchPods(shop)
		w.onPod(shop, func(pod *corev1.Pod, gone bool) {
			if pod.Spec.Containers[0].Image == "agent:firewall" {
				firewalled.Store(!gone)
			}
		})
		w.apply(onHostPort("agent:firewall"))
		w.awaitReason(v1alpha1.ProgressingReason, "node node-000", "no new connection")
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "RevertedByCluster on node node-000")
		w.awaitPlain(shop, "agent:2")
		w.eventually("nothing is left", leftOver)
		w.must(want("the nodes reached", fmt.Sprint(seen.reached("agent:firewall")), "[shop/node-000]"))
	})

	w.step("a good one that is reverted while the hub is down is tried again", func(w *world) {
		w.apply(onHostPort("agent:3"), with("rollout: {canary: {soak: 1h}}"))
		w.awaitReason(v1alpha1.ProgressingReason, "node node-000 is guarded")
		w.awaitRunning(shop, "agent:3", 1)
		w.controller.End(syscall.SIGKILL)
		w.awaitRunning(shop, "agent:2", 3)
		w.apply(chosen)
		w.run()
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "agent:3")
	})

	w.step("a good one finishes although its trial pods are slow to be admitted", func(w *world) {
		slowAdmission.Store(true)
		defer slowAdmission.Store(false)
		w.apply(onHostPort("agent:4"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "agent:4")
	})

	w.step("or the watch is slow to show that they are confirmed", func(w *world) {
		watchLags.Store(true)
		defer watchLags.Store(false)
		w.apply(onHostPort("agent:5"), with("rollout: {failAfter: 1m}"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "agent:5")
	})

	w.step("one that always loses its node to the stable pod has four tries", func(w *world) {
		made := w.podsMade(shop, "agent:5")
		w.apply(requesting("agent:large", "1000"), chosen)
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "TrialPodLost on node node-000", "no room")
		w.awaitPlain(shop, "agent:5")
		w.eventually("nothing is left", leftOver)
		w.must(want("stable pods, beyond the three that there were", made()-3, 4))
	})

	w.step("one that preempts a slow pod spends no tries while it waits", func(w *world) {
		w.must(shop.Fill(w.Context(), "node-000", "filler-exit-15s"))
		w.apply(requesting("agent:6", "1"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(shop, "agent:6")
		w.eventually("nothing is left", leftOver)
	})
}

const gpuPool = `pools: {label: pool, variants: [{name: gpu, values: [%s], patch: {spec: {template: {spec: {containers: [{name: agent, image: %q}]}}}}}]}`

func TestNodePools(t *testing.T) {
	for _, exposure := range []v1alpha1.Exposure{v1alpha1.TemplateExposure, v1alpha1.ChosenExposure} {
		t.Run(string(exposure), func(t *testing.T) { newFleet(t, workloads(6, "shop")...).checkPools(exposure) })
	}
}

func (w *world) checkPools(exposure v1alpha1.Exposure) {
	shop := w.clusters[0]
	w.kubectl(shop, "", "label", "nodes", "node-002", "node-003", "node-004", "pool=a100")
	w.kubectl(shop, "", "label", "nodes", "node-005", "pool=h100")
	w.install(budget("2"))
	w.apply(chosen, with("rollout: {exposure: %s}", exposure))
	w.neverOverlap(shop)
	// comesTo waits until the nodes run these images, and checks that only those listed have restarted.
	comesTo := func(w *world, seen *witness, images string, restarted ...int) {
		w.Helper()
		w.eventually("the nodes run "+images, func() error {
			var running []string
			for _, pod := range slices.DeleteFunc(w.pods(shop), func(pod corev1.Pod) bool { return !serving(&pod) }) {
				running = append(running, strings.TrimPrefix(pod.Spec.Containers[0].Image, "agent:"))
			}
			table := w.kubectl(shop, "", "get", "ds", "-n", agentKey.Namespace, "-o", `jsonpath={range .items[*]}{.metadata.annotations.daemonfleet\.io/trial}{end}`)
			return errors.Join(want("images", strings.Join(running, " "), images), want("marks", table, ""))
		})
		var nodes []string
		for _, number := range restarted {
			nodes = append(nodes, fmt.Sprintf("shop/node-%03d", number))
		}
		w.must(errors.Join(want("the nodes restarted", fmt.Sprint(seen.deletedFrom()), fmt.Sprint(nodes)), want("within the budget", seen.mostDown() <= 2, true)))
	}

	w.step("a bad pool is taken back from its first node", func(w *world) {
		seen := w.watchPods(shop)
		w.apply(with(gpuPool, "a100", "crash:gpu"))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "CrashLoopBackOff on node node-002")
		comesTo(w, seen, "1 1 1 1 1 1", 2)
		w.awaitPlain(shop, "agent:1")
		w.awaitField(shop, "ds/agent-gpu", ".metadata.name", "")
	})
	for _, change := range []struct {
		name, images string
		edits        []specEdit
		restarted    []int
	}{
		{"adding one", "1 1 gpu gpu gpu 1", []specEdit{with(gpuPool, "a100", "agent:gpu")}, []int{2, 3, 4}},
		{"changing its patch", "1 1 big big big 1", []specEdit{with(gpuPool, "a100", "agent:big")}, []int{2, 3, 4}},
		{"giving it another value", "1 1 big big big big", []specEdit{with(gpuPool, "a100, h100", "agent:big")}, []int{5}},
		{"taking one away, with a new image for the rest", "2 2 2 2 2 big", []specEdit{with(gpuPool, "h100", "agent:big"), image("agent:2")}, []int{0, 1, 2, 3, 4}},
	} {
		w.step(change.name+" restarts only its nodes", func(w *world) {
			seen := w.watchPods(shop)
			w.apply(change.edits...)
			w.awaitReason(v1alpha1.CompleteReason)
			comesTo(w, seen, change.images, change.restarted...)
		})
	}
	w.step("a node that is relabelled changes its variant", func(w *world) {
		seen := w.watchPods(shop)
		w.kubectl(shop, "", "label", "nodes", "node-000", "pool=h100")
		comesTo(w, seen, "big 2 2 2 2 big", 0)
	})
	w.step("dropping it leaves the plain DaemonSet", func(w *world) {
		seen := w.watchPods(shop)
		w.apply(func(spec *v1alpha1.FleetDaemonSetSpec) { spec.Pools = nil })
		w.awaitReason(v1alpha1.CompleteReason)
		comesTo(w, seen, "2 2 2 2 2 2", 0, 5)
		w.awaitPlain(shop, "agent:2")
		w.awaitField(shop, "ds/agent-gpu", ".metadata.name", "")
	})
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/nodelifecycle"
)

var nodeControllers = []string{sandbox.NodeLifecycleController, sandbox.TaintEvictionController}

// place runs a pod named after its node, which tolerates an outage for that many seconds, or "null".
func (w *world) place(c *sandbox.Cluster, seconds string, nodes ...string) {
	w.Helper()
	var manifests string
	for _, node := range nodes {
		manifests += fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {name: %[1]s-%[2]s, labels: {tolerates: "%[2]s"}}, spec: {nodeName: %[1]s, containers: [{name: app, image: app}], tolerations: [
  {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: %[2]s},
  {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: %[2]s}]}}
`, node, seconds)
	}
	w.kubectl(c, manifests, "create", "-f", "-")
	for _, node := range nodes {
		w.awaitFate(c, node+"-"+seconds, "ready")
	}
}

func fateOf(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "evicted:" + podCondition(pod, corev1.DisruptionTarget).Reason
	case serving(pod):
		return "ready"
	}
	return "unready"
}

const evicted = "evicted:DeletionByTaintManager"

func (w *world) hasFate(c *sandbox.Cluster, name, fate string) error {
	var pod corev1.Pod
	return errors.Join(c.Client.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: name}, &pod), want("pod "+name, fateOf(&pod), fate))
}

func (w *world) awaitFate(c *sandbox.Cluster, name, fate string) {
	w.Helper()
	w.eventually("the pod is "+fate, func() error { return w.hasFate(c, name, fate) })
}

// report sets a condition of a node, as its kubelet would.
func (w *world) report(c *sandbox.Cluster, node string, kind corev1.NodeConditionType, status corev1.ConditionStatus, since time.Time) {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":%q,"lastTransitionTime":%[3]q,"lastHeartbeatTime":%[3]q}]}}`, kind, status, since.UTC().Format(time.RFC3339))
	if err := c.Client.Status().Patch(w.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, client.RawPatch(types.StrategicMergePatchType, patch)); err != nil {
		w.Error(err)
	}
}

// silence darkens a node, and leaves it with this readiness.
func (w *world) silence(c *sandbox.Cluster, name string, status corev1.ConditionStatus, since time.Time) {
	w.Helper()
	c.Darken(name)
	w.report(c, name, corev1.NodeReady, status, since)
}

// describeNodes spells the conditions, taints and pods of every node.
func (w *world) describeNodes(c *sandbox.Cluster) (text string) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	w.must(errors.Join(c.Client.List(w.Context(), &nodes), c.Client.List(w.Context(), &pods)))
	for _, node := range nodes.Items {
		var words []string
		for _, condition := range node.Status.Conditions {
			words = append(words, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason))
		}
		for _, taint := range node.Spec.Taints {
			words = append(words, taint.ToString())
		}
		for _, pod := range pods.Items {
			if pod.Spec.NodeName == node.Name {
				words = append(words, fmt.Sprintf("pod[%s]=%s", pod.Labels["tolerates"], fateOf(&pod)))
			}
		}
		slices.Sort(words)
		text += fmt.Sprintln(node.Name, words)
	}
	return text
}

func TestManageEndsLikeKubernetes(t *testing.T) {
	w, stock := newCluster(t, sandbox.Workload{Name: "stock", Nodes: 6})
	ours, err := w.box.StartWorkload(t.Context(), sandbox.Workload{Name: "ours", Nodes: 6, Without: nodeControllers})
	w.must(err)
	w.example("nodelifecycle", ours, "-period=1s", "-grace=10s")
	inBoth := func(change func(c *sandbox.Cluster), words ...string) {
		w.Helper()
		change(stock)
		change(ours)
		w.eventually("both end alike", func() error {
			got := w.describeNodes(ours)
			return errors.Join(want("our cluster", got, w.describeNodes(stock)), contains("our cluster", got, words...))
		})
	}
	inBoth(func(c *sandbox.Cluster) { w.createPlain(c, "agent:1", "OnDelete"); w.awaitRunning(c, "agent:1", 6) })
	inBoth(func(c *sandbox.Cluster) {
		for _, seconds := range []string{"2", "300", "null"} {
			w.place(c, seconds, "node-000", "node-003")
		}
	})
	inBoth(func(c *sandbox.Cluster) {
		c.Darken("node-000")
		w.report(c, "node-001", corev1.NodeMemoryPressure, corev1.ConditionTrue, time.Now())
		w.kubectl(c, "", "cordon", "node-002")
		w.kubectl(c, "", "taint", "node", "node-003", "maintenance:NoExecute")
	}, "unreachable:NoExecute", "pod[2]="+evicted, "pod[300]=unready", "memory-pressure:NoSchedule", "unschedulable:NoSchedule")
	inBoth(func(c *sandbox.Cluster) {
		c.Revive("node-000")
		w.report(c, "node-001", corev1.NodeMemoryPressure, corev1.ConditionFalse, time.Now())
		w.kubectl(c, "", "uncordon", "node-002")
	}, "pod[300]=ready")
}

// wire stands between a library and its cluster.
type wire struct {
	// cut, while locked, holds every request and every watch still.
	cut sync.RWMutex
	// before, if set, sees each request first.
	before atomic.Pointer[func(*http.Request)]
	next   http.RoundTripper
}

func (l *wire) wait() {
	l.cut.RLock()
	defer l.cut.RUnlock()
}

func (l *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.wait(); l.before.Load() != nil {
		(*l.before.Load())(request)
	}
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = wireBody{response.Body, l}
	}
	return response, err
}

type wireBody struct {
	io.ReadCloser
	wire *wire
}

func (b wireBody) Read(p []byte) (int, error) {
	defer b.wire.wait()
	return b.ReadCloser.Read(p)
}

// runPart runs a part of the stack in this process, until stop is called or the test ends.
func (w *world) runPart(c *sandbox.Cluster, build func(*reconcilers.Cluster) (reconcilers.Part, error)) (link *wire, stop func()) {
	w.Helper()
	link, config := &wire{}, c.ConfigFor(sandbox.Controller)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { link.next = next; return link })
	cluster, err := reconcilers.NewCluster(config)
	w.must(err)
	part, err := build(cluster)
	w.must(err)
	ctx, cancel := context.WithCancel(w.Context())
	done := make(chan error)
	go func() { done <- cluster.Run(ctx, part) }()
	stop = sync.OnceFunc(func() { cancel(); w.must(<-done) })
	w.Cleanup(stop)
	return link, stop
}

func (w *world) runNodeController(c *sandbox.Cluster, options nodelifecycle.Options) (*wire, func()) {
	options.MonitorPeriod, options.GracePeriod = time.Second, 10*time.Second
	return w.runPart(c, func(cluster *reconcilers.Cluster) (reconcilers.Part, error) {
		return nodelifecycle.NewNodeController(cluster, options)
	})
}

func TestTheNodeControllerIsSafeFromADistance(t *testing.T) {
	w, c := newCluster(t, sandbox.Workload{Name: "edge", Nodes: 16, Without: nodeControllers})
	w.place(c, "300", sandbox.NodeNames(0, 8)...)
	manage := nodelifecycle.Options{Mode: nodelifecycle.Manage, EvictionTimeout: time.Hour}

	w.step("a broken link evicts nothing", func(w *world) {
		link, _ := w.runNodeController(c, nodelifecycle.Options{Mode: nodelifecycle.Manage, EvictionTimeout: time.Second})
		w.eventually("the new nodes are untainted", func() error { return want("tainted", strings.Contains(w.describeNodes(c), "NoSchedule"), false) })
		writes := func() int { all, _ := c.Writes(); return len(all) }
		time.Sleep(time.Second) // The audit log is written after the answer.
		before := writes()
		link.cut.Lock()
		time.Sleep(15 * time.Second)
		link.cut.Unlock()
		w.throughout(12*time.Second, "nothing is written", func() error { return want("writes", writes(), before) })
	})

	w.step("a node that returns just before our write keeps its pods Ready", func(w *world) {
		link, stop := w.runNodeController(c, manage)
		var podWrites atomic.Int32
		link.before.Store(new(func(r *http.Request) {
			if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/pods/") && podWrites.Add(1) == 1 {
				w.report(c, "node-000", corev1.NodeReady, corev1.ConditionTrue, time.Now())
			}
		}))
		c.Darken("node-000")
		w.eventually("the pod has been marked and is Ready again", func() error {
			return errors.Join(want("marked", podWrites.Load() > 1, true), w.hasFate(c, "node-000-300", "ready"))
		})
		stop()
		c.Revive("node-000")
	})

	w.step("a node that reports False and goes silent has its pods marked, across a restart", func(w *world) {
		w.silence(c, "node-001", corev1.ConditionFalse, time.Now())
		w.runNodeController(c, manage)
		w.awaitFate(c, "node-001-300", "unready")
		w.eventually("it is unreachable", func() error { return contains("nodes", w.describeNodes(c), "unreachable:NoExecute") })
	})

	w.step("a countdown survives a restart", func(w *world) {
		began := time.Now().Add(-283 * time.Second).Truncate(time.Second)
		w.silence(c, "node-002", corev1.ConditionUnknown, began)
		w.runNodeController(c, nodelifecycle.Options{Mode: nodelifecycle.Evict})
		w.awaitFate(c, "node-002-300", evicted) // A new countdown would outlast our patience.
		w.must(want("the countdown had run out", time.Since(began) >= 300*time.Second, true))
	})

	w.step("more dead nodes than the limiter admits are each evicted once", func(w *world) {
		var mu sync.Mutex
		evictions := map[string]int{}
		w.runNodeController(c, nodelifecycle.Options{Mode: nodelifecycle.Manage, EvictionTimeout: time.Second, EvictionsPerMinute: 40, OnEviction: func(node string, _ int) {
			mu.Lock()
			defer mu.Unlock()
			evictions[node]++
		}})
		c.Darken(sandbox.NodeNames(3, 7)...)
		once := func() error {
			mu.Lock()
			defer mu.Unlock()
			return want("evictions", fmt.Sprint(evictions), "map[node-001:1 node-003:1 node-004:1 node-005:1 node-006:1]")
		}
		w.eventually("all are evicted", once)
		w.throughout(2*time.Second, "none is evicted again", once)
	})
}

func TestPodCIDRs(t *testing.T) {
	w, c := newCluster(t, sandbox.Workload{Name: "edge", Nodes: 3})
	edit(w, c, client.ObjectKey{Name: "node-001"}, &corev1.Node{}, func(n *corev1.Node) {
		n.Spec.PodCIDR, n.Spec.PodCIDRs, n.Finalizers = "10.97.0.0/24", []string{"10.97.0.0/24", "fd00::/64"}, []string{"example.com/hold"}
	})
	var health transcript
	w.runPart(c, func(cluster *reconcilers.Cluster) (reconcilers.Part, error) {
		// The first half of the IPv4 range is the cluster's Service range.
		return nodelifecycle.NewCIDRAllocator(cluster, nodelifecycle.CIDROptions{
			ClusterCIDRs: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/15"), netip.MustParsePrefix("fd00::/56")},
			MaskSizeIPv4: 18, Period: time.Second, OnHealth: func(err error) { _ = health.add("%v", err) },
		})
	})
	blocks := func() map[string]string {
		var nodes corev1.NodeList
		w.must(c.Client.List(t.Context(), &nodes))
		byNode := map[string]string{}
		for _, node := range nodes.Items {
			byNode[node.Name] = strings.Join(node.Spec.PodCIDRs, ",")
		}
		return byNode
	}
	w.must(c.AddNodes(t.Context(), "node-003"))
	w.eventually("every node has its own blocks", func() error {
		all := strings.Join(slices.Collect(maps.Values(blocks())), " ")
		return contains("blocks", all, "10.97.0.0/24,fd00::/64", "10.97.64.0/18,fd00:0:0:1::/64", "10.97.128.0/18,fd00:0:0:2::/64", "10.97.192.0/18,fd00:0:0:3::/64")
	})

	w.kubectl(c, "", "delete", "node", "node-001", "--wait=false")
	w.must(c.AddNodes(t.Context(), "late"))
	health.await(w, "no pod CIDR is free in 10.96.0.0/15 for node late")
	w.awaitEvent(c, "late CIDRNotAvailable")
	w.must(want("the block of a Node that still exists", blocks()["late"], ""))
	edit(w, c, client.ObjectKey{Name: "node-001"}, &corev1.Node{}, func(n *corev1.Node) { n.Finalizers = nil })
	w.eventually("it is handed on", func() error { return contains("blocks", blocks()["late"], "10.97.0.0/18,") })

	w.must(c.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}, Spec: corev1.NodeSpec{PodCIDR: "10.1.0.0/24"}}))
	health.await(w, "another controller is at work", "node theirs")
}

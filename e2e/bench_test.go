//go:build bench

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// `make bench` runs these one at a time. They print figures, and judge none.

var profiles = flag.String("bench-profiles", "", "a folder for the controller's heap and CPU profiles")

// Control planes run as they would anywhere.
func init() { controlPlaneEnv = nil }

const (
	mebibyte = 1 << 20
	idleTime = 30 * time.Second
	// Nothing lifts the taints of a bench's nodes.
	everywhere = `{"tolerations":[{"operator":"Exists"}],"containers":[{"name":"agent","image":"agent:%d"}]}`
)

func row(work, format string, args ...any) {
	fmt.Printf("| %s | %s |\n", work, fmt.Sprintf(format, args...))
}

func quiet(nodes int) sandbox.Workload {
	return sandbox.Workload{Name: "bench", Nodes: nodes, Without: append([]string{sandbox.DaemonSetController}, nodeControllers...), Quiet: true}
}

// cpuTime sums the scheduler's own account of every thread, which is exact to the nanosecond.
func cpuTime(p *sandbox.Process) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID()))
	for _, file := range threads {
		data, _ := os.ReadFile(file)
		nanoseconds, _ := strconv.ParseInt(strings.Fields(string(data) + " 0")[0], 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

// resident leaves out the binary's own pages, which all copies share.
func resident(p *sandbox.Process) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	kibibytes, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kibibytes * 1024
}

func millicores(processes ...*sandbox.Process) (used []float64) {
	for _, p := range processes {
		used = append(used, -cpuTime(p).Seconds())
	}
	time.Sleep(idleTime)
	for i, p := range processes {
		used[i] = (used[i] + cpuTime(p).Seconds()) * 1000 / idleTime.Seconds()
	}
	return used
}

func (w *world) peer(c *sandbox.Cluster, controllers string) *sandbox.Process {
	p, err := w.box.Start("peer", paths[programs.ControllerManager], "--kubeconfig="+c.KubeconfigFile(sandbox.Admin), "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=1000", "--kube-api-burst=1000", "--controllers="+controllers, "--node-monitor-grace-period=1h", "--node-startup-grace-period=1h")
	w.must(err)
	return p
}

// runDefault runs the controller with its default Lease.
func (w *world) runDefault() probe {
	p := w.runProbed("--cluster-lease-duration=30s")
	w.eventually("it runs", func() error { return contains("its log", w.controller.Log(), "Starting workers") })
	return p
}

func (p probe) save(name, profile string) {
	if *profiles != "" {
		_, data := p.w.get("http://" + p.profiles + "/debug/pprof/" + profile)
		p.w.must(os.WriteFile(filepath.Join(*profiles, name), []byte(data), 0o600))
	}
}

func (w *world) writeCount(c *sandbox.Cluster) int {
	writes, err := c.Writes()
	w.must(err)
	return len(writes)
}

func (w *world) inParallel(count int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	w.must(group.Wait())
}

// registerFronted registers the clusters of a front that are numbered from first to before end.
func (w *world) registerFronted(behind *sandbox.Cluster, address string, first, end int) {
	w.inParallel(end-first, func(i int) error {
		name, config := fmt.Sprint("cluster-", first+i), behind.Kubeconfig(fmt.Sprint("token-", first+i))
		config.Clusters[behind.Name].Server = address
		secret, err := sandbox.Secret(fleetNamespace, name, config, nil)
		return errors.Join(err, w.hub.Client.Create(w.Context(), secret))
	})
}

// The checks for edits come ten times as often as by default, so that they weigh more, and not less, than they do.
func TestBenchCompanions(t *testing.T) {
	const count = 100
	w := newWorld(t, workloads(6, "bench")...)
	var requests atomic.Int64
	probe := w.runProbed("--cluster-lease-duration=30s", "--drift-interval="+idleTime.String())
	w.eventually("it runs", func() error { return contains("its log", w.controller.Log(), "Starting workers") })
	time.Sleep(2 * time.Second)
	empty, companions := probe.read(), []string{operator("operator:1"), workload("Deployment", "relay", "relay:1")}
	for i := range 18 {
		companions = append(companions, fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: account-%d}}", i))
	}
	w.registerFronted(w.clusters[0], w.front(w.clusters[0], &requests), 0, count)
	w.apply(image("agent:1"), resources(companions...), concurrency("1"))
	w.awaitStatus("all have the daemon", func(s *v1alpha1.FleetDaemonSetStatus) error { return want("clusters", int(s.Clusters.Updated), count) })
	time.Sleep(idleTime)
	before := requests.Load()
	time.Sleep(2 * idleTime)
	made, held := requests.Load()-before, probe.read()
	row("An idle cluster whose daemon has 20 companions", "%.2f MiB live, %.1f requests in %s",
		(held.heapBytes+held.stackBytes-empty.heapBytes-empty.stackBytes)/count/mebibyte, float64(made)/count, 2*idleTime)
}

func TestBenchClusters(t *testing.T) {
	w := newWorld(t, quiet(10))
	behind := w.clusters[0]
	peer, address := w.peer(behind, "daemonset,nodelifecycle,taint-eviction-controller"), w.front(behind, new(atomic.Int64))
	probe := w.runDefault()
	time.Sleep(2 * time.Second)
	empty, emptyResident := probe.read(), resident(w.controller)
	w.apply(template(fmt.Sprintf(everywhere, 1)), concurrency("100%"))

	registered := 0
	for _, count := range []int{100, 1000} {
		w.controller.End(syscall.SIGTERM)
		w.registerFronted(behind, address, registered, count)
		registered = count
		connections, began := strings.Count(w.controller.Log(), `"msg":"Connected"`), time.Now()
		probe = w.runProbed("--cluster-lease-duration=30s", "--zap-log-level=2") // At that level no line is sampled away.
		w.eventually("all are connected", func() error {
			return want("connections", strings.Count(w.controller.Log(), `"msg":"Connected"`)-connections >= count, true)
		})
		w.eventually("the hub shows that", func() error {
			_, page := w.get("http://" + probe.metrics + "/metrics")
			return want("shown", strings.Contains(page, fmt.Sprintf(`reason="Connected"} %d`, count)), true)
		})
		row(fmt.Sprintf("Cold start until %d clusters are connected", count), "%.1f s", time.Since(began).Seconds())
		w.awaitStatus("all have the daemon", func(s *v1alpha1.FleetDaemonSetStatus) error { return want("clusters", int(s.Clusters.Updated), count) })
		time.Sleep(5 * time.Second)
		held, writes := probe.read(), w.writeCount(w.hub)+w.writeCount(behind)
		cpu, n := millicores(w.controller, peer), float64(count)
		row(fmt.Sprintf("Memory per idle cluster, at %d", count), "%.2f MiB live (%.2f of it stacks, %.0f goroutines), %.2f MiB resident; peer %.1f MiB",
			(held.heapBytes+held.stackBytes-empty.heapBytes-empty.stackBytes)/n/mebibyte, (held.stackBytes-empty.stackBytes)/n/mebibyte,
			(held.goroutines-empty.goroutines)/n, (resident(w.controller)-emptyResident)/n/mebibyte, resident(peer)/mebibyte)
		row(fmt.Sprintf("Idle CPU per cluster, at %d", count), "%.3f millicores, %.2f× the peer's %.2f", cpu[0]/n, cpu[0]/n/cpu[1], cpu[1])
		row(fmt.Sprintf("Writes at rest in %s, at %d", idleTime, count), "%d", w.writeCount(w.hub)+w.writeCount(behind)-writes)
		probe.save(fmt.Sprint("heap-clusters-", count), "heap")
	}
}

func TestBenchNodes(t *testing.T) {
	w := newWorld(t, quiet(1))
	c := w.clusters[0]
	probe := w.runDefault()
	w.registerAll()
	w.policy("bench", "daemonController: Fleet, client: {qps: 1000, burst: 1000}")
	w.install(template(fmt.Sprintf(everywhere, 1)))
	empty, nodes := probe.read(), 1
	for _, count := range []int{1000, 5000} {
		w.must(c.AddNodes(t.Context(), sandbox.NodeNames(nodes, count)...))
		nodes = count
		w.awaitStatus("all have their pod", func(s *v1alpha1.FleetDaemonSetStatus) error { return want("nodes", int(s.Nodes.Available), count) })
		time.Sleep(2 * time.Second)
		held := probe.read()
		row(fmt.Sprintf("Memory per node with its daemon pod, at %d", count), "%.1f KiB live", (held.heapBytes-empty.heapBytes)/float64(count)/1024)
		probe.save(fmt.Sprint("heap-nodes-", count), "heap")
		if count == 1000 {
			w.inParallel(2000, func(i int) error {
				return c.Client.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("other-", i)},
					Spec: corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "app", Image: "app"}}}})
			})
			row("Memory per other pod, at 2000", "%.2f KiB live", (probe.read().heapBytes-held.heapBytes)/2000/1024)
		}
	}
}

// timeRoll returns how long it takes until every node has the image, by a watch of the pods, and the CPU that a process uses for it.
func (w *world) timeRoll(c *sandbox.Cluster, nodes, release int, by *sandbox.Process, start func()) (took, cpu time.Duration) {
	done, serve, image := make(chan struct{}), map[string]bool{}, fmt.Sprint("agent:", release)
	finish := sync.OnceFunc(func() { close(done) })
	w.Run(image, func(t *testing.T) { // The watch ends with it.
		w.in(t).onPod(c, func(pod *corev1.Pod, _ bool) {
			if serving(pod) && pod.Spec.Containers[0].Image == image {
				if serve[pod.Spec.NodeName] = true; len(serve) == nodes {
					finish()
				}
			}
		})
		began, before := time.Now(), cpuTime(by)
		start()
		select {
		case <-done:
		case <-time.After(*patience):
			t.Fatal("the rollout does not end")
		}
		took, cpu = time.Since(began), cpuTime(by)-before
	})
	time.Sleep(2 * time.Second)
	return took, cpu
}

// rollTimes has, in seconds, what one way of rolling a cluster has cost in each round.
type rollTimes struct{ took, cpu []float64 }

func (r *rollTimes) add(took, cpu time.Duration) {
	r.took, r.cpu = append(r.took, took.Seconds()), append(r.cpu, cpu.Seconds())
}

// ratios compares each round with the peer's of the same round.
func ratios(ours, theirs []float64) string {
	var each []float64
	for round := range ours {
		each = append(each, ours[round]/theirs[round])
	}
	return spread("%.2f", each)
}

func TestBenchRollouts(t *testing.T) {
	for _, tc := range []struct {
		nodes  int
		budget string
	}{{1000, "10%"}, {200, "1"}} {
		t.Run(fmt.Sprint(tc.nodes), func(t *testing.T) {
			var auto, peer, fleet rollTimes
			var writes []float64
			// A scenario is a parallel test, which only its parent waits for.
			if !t.Run("rounds", func(t *testing.T) {
				for round := range *fleetRounds {
					t.Run(fmt.Sprint(round), func(t *testing.T) { writes = append(writes, rollInTurns(t, tc.nodes, tc.budget, &auto, &peer, &fleet)) })
				}
			}) {
				return
			}
			work := fmt.Sprintf("%d nodes at %s", tc.nodes, tc.budget)
			row("The peer rolls "+work, "%s s, %s CPU-s", spread("%.1f", peer.took), spread("%.1f", peer.cpu))
			row("daemonController: Fleet, "+work, "%s of its time, %s of its CPU", ratios(fleet.took, peer.took), ratios(fleet.cpu, peer.cpu))
			row("Auto through the hub, "+work, "%s of its time, %s hub writes a second", ratios(auto.took, peer.took), spread("%.1f", writes))
		})
	}
}

// rollInTurns rolls one cluster in each of three ways, and returns the hub's writes a second under Auto.
func rollInTurns(t *testing.T, nodes int, maxUnavailable string, auto, theirs, ours *rollTimes) (writeRate float64) {
	w := newWorld(t, quiet(nodes))
	c := w.clusters[0]
	probe := w.runDefault()
	peer := w.peer(c, "daemonset")
	w.registerAll()
	w.policy("bench", "client: {qps: 1000, burst: 1000}")
	w.install(template(fmt.Sprintf(everywhere, 1)), budget(maxUnavailable))

	writes := w.writeCount(w.hub)
	took, cpu := w.timeRoll(c, nodes, 2, w.controller, func() { w.apply(template(fmt.Sprintf(everywhere, 2))) })
	auto.add(took, cpu)
	writeRate = float64(w.writeCount(w.hub)-writes) / took.Seconds()
	w.apply(with("deletionPolicy: Orphan"))
	w.kubectl(w.hub, "", "delete", "fleetdaemonset", "agent")

	roll := func(release int) func() {
		return func() {
			ds, err := w.daemonSet(c)
			w.must(errors.Join(err, c.Client.Patch(t.Context(), ds, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"template":{"spec":`+everywhere+`}}}`, release)))))
		}
	}
	theirs.add(w.timeRoll(c, nodes, 3, peer, roll(3)))
	peer.End(syscall.SIGKILL)
	w.policy("bench", "daemonController: Fleet, client: {qps: 1000, burst: 1000}")
	w.awaitCondition("bench", v1alpha1.DaemonControllerCondition, v1alpha1.RunningReason)
	var profiling sync.WaitGroup
	profiling.Go(func() { probe.save(fmt.Sprint("cpu-roll-", nodes), "profile?seconds=10") })
	ours.add(w.timeRoll(c, nodes, 4, w.controller, roll(4)))
	profiling.Wait()
	return writeRate
}

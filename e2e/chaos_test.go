package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

var (
	chaosSeeds    = flag.String("chaos-seeds", "", "the seeds of the chaos test, which run one after another on the same clusters")
	chaosClusters = flag.Int("chaos-clusters", 3, "how many clusters it runs")
	chaosTime     = flag.Duration("chaos-time", 30*time.Second, "for how long each seed injects faults")
	chaosExposure = flag.String("chaos-exposure", "Template", "the exposure of its releases")
	chaosRest     = flag.Duration("chaos-rest", 5*time.Second, "for how long the settled fleet is watched at the end")
)

const (
	chaosNodes, chaosBudget, chaosFleetBudget = 4, 2, 5
	// darkNode is dead in the first cluster from the start. Its pod must never be touched.
	darkNode = "node-003"
)

// chaos injects faults, and watches the design's promises from outside.
type chaos struct {
	*world
	*rand.Rand
	replicas []*sandbox.Process
	healing  sync.WaitGroup
	releases int

	mu sync.Mutex
	// busy holds what a fault is at work on, by name.
	busy map[string]bool
	// blind holds until when our own watch of a cluster may lag, and flapped until when a node may be dark.
	blind, flapped map[string]time.Time
	faults         map[string]int
	ends           map[string]int
	witnesses      map[string]*witness
	peak           int
}

func TestChaos(t *testing.T) {
	if *chaosSeeds == "" {
		t.Skip("`make chaos` runs it")
	}
	var names []string
	for i := range *chaosClusters {
		names = append(names, fmt.Sprintf("c%02d", i))
	}
	w := newWorld(t, workloads(chaosNodes, names...)...)
	c := &chaos{world: w, busy: map[string]bool{}, blind: map[string]time.Time{}, flapped: map[string]time.Time{}, witnesses: map[string]*witness{}}
	for range 3 {
		c.replicas = append(c.replicas, w.startReplica())
	}
	w.registerAll()
	w.install(budget(strconv.Itoa(chaosBudget)), concurrency("100%"), with("rollout: {maxUnavailableNodes: %d}", chaosFleetBudget))
	w.apply(with("rollout: {failAfter: 8s, canary: {nodes: 1, soak: 2s}, exposure: %s}", *chaosExposure))
	w.darken(w.clusters[0], darkNode)
	// Promise 3: this one never answers, and every rollout must end all the same.
	mute, err := w.box.StartHub(t.Context(), "a-mute", "")
	w.must(err)
	mute.Hang()
	w.register(mute)

	daemonSets := c.daemonSets()
	for _, cluster := range w.clusters {
		c.witnesses[cluster.Name] = w.watchPods(cluster)
	}
	for _, cluster := range w.clusters {
		w.onPod(cluster, func(pod *corev1.Pod, _ bool) {
			if pod.DeletionTimestamp != nil {
				c.checkBudgets()
			}
		})
	}
	for text := range strings.SplitSeq(*chaosSeeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		w.must(err)
		c.run(seed)
		w.must(want("promise 5: the DaemonSets", c.daemonSets(), daemonSets))
	}
	w.must(want("promise 2: the dark node was touched", slices.Contains(c.witnesses[names[0]].deletedFrom(), names[0]+"/"+darkNode), false))
	for _, cluster := range w.clusters {
		w.must(oneWriter(cluster))
	}
	// A replica that has just come back takes its clusters over, which is no rest.
	w.eventually("the fleet has come to rest", func() error { return w.quietFor(8 * time.Second) })
	w.expectQuiet(*chaosRest)
	t.Logf("promise 6: no writes but Leases for %s", *chaosRest)
}

func (c *chaos) daemonSets() string {
	var uids []types.UID
	for _, cluster := range c.clusters {
		ds, err := c.daemonSet(cluster)
		c.must(err)
		uids = append(uids, ds.UID)
	}
	return fmt.Sprint(uids)
}

func (c *chaos) run(seed uint64) {
	c.Rand, c.faults, c.ends, c.peak = rand.New(rand.NewPCG(seed, 0)), map[string]int{}, map[string]int{}, 0
	began, images := time.Now(), rand.New(rand.NewPCG(seed, 1))
	for next := began; time.Since(began) < *chaosTime; time.Sleep(250 * time.Millisecond) {
		if time.Now().After(next) {
			c.inject()
			next = next.Add(4 * time.Second)
		}
		if c.revive(); c.ended() == nil {
			c.release(pick(images, "agent", "agent", "crash"))
		}
	}
	c.healing.Wait()
	c.eventually("the last release has ended", func() error { c.revive(); return c.ended() })
	c.eventually("a good release reaches every live node", func() (err error) {
		// A node that flaps just after its update rightly fails a good release.
		if c.revive(); c.ended() == nil && (c.status().Phase == v1alpha1.RolledBackPhase) {
			c.release("agent")
		}
		status := c.status()
		return errors.Join(c.ended(), want("phase", status.Phase, v1alpha1.ConvergingPhase), want("nodes left", status.Nodes.Desired-status.Nodes.Updated, 1),
			want("clusters offline", status.Clusters.Offline, 1))
	})
	for release := range c.releases {
		var reached []string
		for _, seen := range c.witnesses {
			reached = append(reached, seen.reached(fmt.Sprintf("crash:%d", release+1))...)
		}
		excused := func(node string) bool { return *chaosExposure == "Template" && strings.Contains(node, "/joined-") }
		if reached = slices.DeleteFunc(reached, excused); len(reached) > 1 {
			c.Errorf("promise 1: a crashing release reached %v", reached)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Logf("seed %d: %s, faults %v, releases %v, at most %d of %d nodes down", seed, time.Since(began).Round(time.Second), c.faults, c.ends, c.peak, chaosFleetBudget)
}

// status returns an empty one while the hub is down.
func (c *chaos) status() v1alpha1.FleetDaemonSetStatus {
	ctx, cancel := context.WithTimeout(c.Context(), time.Second)
	defer cancel()
	var set v1alpha1.FleetDaemonSet
	if c.hub.Client.Get(ctx, atHub(agentKey.Name), &set) != nil || set.Status.ObservedGeneration != set.Generation {
		return v1alpha1.FleetDaemonSetStatus{}
	}
	return set.Status
}

func (c *chaos) ended() error {
	status := c.status()
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition)
	if ready == nil {
		return errors.New("the hub has no status of the present spec")
	}
	if !strings.Contains(ready.Message, "cluster ") && !strings.Contains(ready.Message, "canary has passed") {
		c.Errorf("promise 7: %q names no cluster", ready.Message)
	}
	for _, f := range status.Failures {
		if f.Cluster == "" || f.Reason == "" || (f.ExitCode != nil && f.Node == "") {
			c.Errorf("promise 7: %+v does not say where", f)
		}
	}
	if status.Phase == v1alpha1.ConvergingPhase || strings.HasPrefix(ready.Message, "rolled back") {
		return nil
	}
	return errors.New(ready.Message)
}

func (c *chaos) release(name string) {
	phase := c.status().Phase
	patch := fmt.Sprintf(`{"spec":{"daemonSet":{"template":{"spec":{"containers":[{"name":"agent","image":"%s:%d"}]}}}}}`, name, c.releases+2)
	c.releases++
	if _, err := c.hub.Kubectl(c.Context(), "", "patch", "fleetdaemonset/agent", "--type=merge", "--request-timeout=3s", "-p", patch); err == nil {
		c.ends[string(phase)]++
	}
}

// revive plays the Deployment. A leader that has lost the hub ends itself.
func (c *chaos) revive() {
	for i, replica := range c.replicas {
		if replica.Ended() {
			c.replicas[i] = c.startReplica()
		}
	}
}

// checkBudgets is promise 1. A dark node is not down by our doing, and a cluster that we cannot watch is not counted.
func (c *chaos) checkBudgets() {
	c.mu.Lock()
	defer c.mu.Unlock()
	total, now := 0, time.Now()
	for name, seen := range c.witnesses {
		down := slices.DeleteFunc(seen.downNow(), func(node string) bool { return now.Before(c.flapped[node]) })
		if now.Before(c.blind[name]) {
			continue
		}
		if total += len(down); len(down) > chaosBudget {
			c.Errorf("promise 1: %v are down at once", down)
		}
	}
	if c.peak = max(c.peak, total); total > chaosFleetBudget {
		c.Errorf("promise 1: %d nodes are down across the fleet", total)
	}
}

// fault runs in the background, unless another is at work on the same thing.
func (c *chaos) fault(kind, target string, run func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy[target] {
		return
	}
	c.busy[target] = true
	c.faults[kind]++
	c.healing.Go(func() {
		if err := run(); err != nil {
			c.Errorf("%s on %s: %v", kind, target, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.busy, target)
	})
}

func (c *chaos) until(deadlines map[string]time.Time, key string, d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadlines[key] = time.Now().Add(d)
}

func (c *chaos) inject() {
	ctx, cluster, at := c.Context(), pick(c.Rand, c.clusters...), c.IntN(len(c.replicas))
	replica, outage, node := c.replicas[at], time.Duration(3+c.IntN(14))*time.Second, pick(c.Rand, sandbox.NodeNames(0, chaosNodes-1)...)
	hang := func(server *sandbox.Cluster, meanwhile func() error) error {
		server.Hang()
		defer server.Resume()
		defer time.Sleep(outage)
		return meanwhile()
	}
	restart := func(server *sandbox.Cluster) error {
		server.StopAPIServer()
		return server.StartAPIServer(ctx)
	}
	// The kubelets lose their watches with the API server, and for a while every node is silent.
	disturb := func(do func() error) func() error {
		return func() error {
			c.until(c.blind, cluster.Name, time.Hour)
			defer c.until(c.blind, cluster.Name, 45*time.Second)
			return do()
		}
	}
	faults := map[string]func(kind string){
		"replica killed": func(kind string) {
			c.fault(kind, fmt.Sprint(at), func() error { replica.End(syscall.SIGKILL); return nil })
		},
		"replica frozen": func(kind string) {
			c.fault(kind, fmt.Sprint(at), func() error {
				replica.Signal(syscall.SIGSTOP)
				time.Sleep(22 * time.Second) // Past all its Leases.
				replica.Signal(syscall.SIGCONT)
				return nil
			})
		},
		"hub hung": func(kind string) {
			c.fault(kind, "hub", func() error { return hang(c.hub, func() error { return c.nodeJoins(cluster) }) })
		},
		"hub restarted": func(kind string) { c.fault(kind, "hub", func() error { return restart(c.hub) }) },
		"cluster hung": func(kind string) {
			c.fault(kind, cluster.Name, disturb(func() error { return hang(cluster, func() error { return nil }) }))
		},
		"cluster restarted": func(kind string) { c.fault(kind, cluster.Name, disturb(func() error { return restart(cluster) })) },
		"credentials rotated": func(kind string) {
			secret := c.secret(cluster.Name, cluster, cluster.Token(sandbox.Controller))
			secret.Data["kubeconfig"] = fmt.Appendf(secret.Data["kubeconfig"], "# %d\n", c.Uint64())
			c.fault(kind, "hub", func() error {
				err := c.hub.Client.Delete(ctx, secret.DeepCopy()) // Promise 5.
				time.Sleep(time.Second)
				return errors.Join(err, c.hub.Client.Create(ctx, secret))
			})
		},
		"node flapped": func(kind string) {
			c.fault(kind, cluster.Name, func() error {
				c.until(c.flapped, cluster.Name+"/"+node, outage+20*time.Second)
				cluster.Darken(node)
				time.Sleep(outage)
				cluster.Revive(node)
				return nil
			})
		},
	}
	kind := pick(c.Rand, slices.Sorted(maps.Keys(faults))...)
	faults[kind](kind)
}

// nodeJoins is promise 4: with the hub down, a new node gets its daemon.
func (c *chaos) nodeJoins(cluster *sandbox.Cluster) error {
	name := fmt.Sprint("joined-", time.Now().UnixMilli())
	c.mu.Lock()
	taken := c.busy[cluster.Name] || time.Now().Before(c.blind[cluster.Name])
	c.busy[cluster.Name] = c.busy[cluster.Name] || !taken
	c.mu.Unlock()
	if taken {
		return nil
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.busy, cluster.Name)
	}()
	c.until(c.flapped, cluster.Name+"/"+name, 24*time.Hour)
	if err := cluster.AddNodes(c.Context(), name); err != nil {
		return err
	}
	if wait.PollUntilContextTimeout(c.Context(), 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := cluster.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": name})
		return len(pods.Items) > 0, err
	}) != nil {
		return errors.New("promise 4: a new node got no daemon while the hub was down")
	}
	_, err := cluster.Kubectl(c.Context(), "", "delete", "node", name)
	return err
}

//go:build bench

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
	"github.com/daemonfleet/daemonfleet/e2e/internal/simcluster"
)

var (
	hugeFleet   = flag.Int("bench-huge", 10000, "how many clusters TestBenchHugeFleet has")
	manySetsOn  = flag.Int("bench-sets-on", 1000, "how many clusters TestBenchManySets has")
	fleetRounds = flag.Int("bench-rounds", 5, "how often a release is timed")
)

const simulatedNodes = 3

// simulatedFleet is a real hub, whose clusters are simulated and answer over TLS.
type simulatedFleet struct {
	*world
	*simcluster.Fleet
	address string
	size    int
	// replicas are the controller's processes.
	replicas []*sandbox.Process
	probes   []probe
}

func newSimulatedFleet(t *testing.T) *simulatedFleet {
	f := &simulatedFleet{world: newWorld(t), Fleet: simcluster.New(simulatedNodes)}
	f.address = f.serveTLS(f.Fleet)
	return f
}

func (f *simulatedFleet) start(replicas int, flags ...string) {
	for range replicas {
		f.probes, f.replicas = append(f.probes, f.runProbed(append(flags, "--leader-elect")...)), append(f.replicas, f.controller)
		f.eventually("it runs", func() error { return contains("its log", f.controller.Log(), "Starting workers") })
	}
}

// grow registers clusters up to that number, and returns how long they take to connect.
func (f *simulatedFleet) grow(size int) time.Duration {
	began := time.Now()
	f.registerFronted(f.hub, f.address, f.size, size)
	f.size = size
	f.awaitConnected()
	return time.Since(began)
}

func (f *simulatedFleet) awaitConnected() {
	f.eventually("all are connected", func() error {
		var pages string
		for i, p := range f.probes {
			if !f.replicas[i].Ended() {
				_, page := f.get("http://" + p.metrics + "/metrics")
				pages += page
			}
		}
		return want("shown", strings.Contains(pages, fmt.Sprintf(`reason="Connected"} %d`, f.size)), true)
	})
}

func (f *simulatedFleet) cpu() (total time.Duration) {
	for _, p := range f.replicas {
		total += cpuTime(p)
	}
	return total
}

func (f *simulatedFleet) resident() (total float64) {
	for _, p := range f.replicas {
		if !p.Ended() {
			total += resident(p)
		}
	}
	return total
}

// release returns the time, the CPU and the hub's writes for each cluster, until the hub calls it complete.
func (f *simulatedFleet) release(number int) (took, cpu, writes float64) {
	began, cpuBefore, writesBefore := time.Now(), f.cpu(), f.writeCount(f.hub)
	name := fmt.Sprint("agent:", number)
	f.apply(image(name), with("rollout: {failAfter: 1m}"))
	f.awaitStatus("all have it", func(s *v1alpha1.FleetDaemonSetStatus) error {
		return want("clusters", fmt.Sprint(s.Phase, s.Clusters.Updated), fmt.Sprint(v1alpha1.CompletePhase, f.size))
	})
	took = time.Since(began).Seconds()
	f.must(want("pods", f.Running(name), f.size*simulatedNodes))
	for last := time.Duration(0); f.cpu()-last > time.Duration(f.size)*200*time.Microsecond+50*time.Millisecond; { // Each order is then marked as stable.
		last = f.cpu()
		time.Sleep(time.Second)
	}
	return took, (f.cpu() - cpuBefore).Seconds(), float64(f.writeCount(f.hub)-writesBefore) / float64(f.size)
}

// spread returns the median of some samples, and their range.
func spread(format string, samples []float64) string {
	samples = slices.Sorted(slices.Values(samples))
	return fmt.Sprintf(format+" ("+format+" to "+format+")", samples[len(samples)/2], samples[0], samples[len(samples)-1])
}

func TestBenchFleetRelease(t *testing.T) {
	f := newSimulatedFleet(t)
	f.start(1, "--cluster-lease-duration=30s")
	time.Sleep(2 * time.Second)
	empty, emptyResident, number := f.probes[0].read(), f.resident(), 0
	for _, size := range []int{100, 1000} {
		row(fmt.Sprintf("Register and connect, up to %d clusters", size), "%.0f s", f.grow(size).Seconds())
		number++
		f.release(number)
		var times, cpus, writes []float64
		for round := range *fleetRounds {
			if number++; round == 0 {
				go f.probes[0].save(fmt.Sprint("cpu-release-", size), fmt.Sprint("profile?seconds=", 2+size/50))
			}
			took, cpu, written := f.release(number)
			times, cpus, writes = append(times, took), append(cpus, cpu), append(writes, written)
		}
		row(fmt.Sprintf("A release across %d clusters", size), "%s s, %s CPU-s, %s hub writes a cluster", spread("%.0f", times), spread("%.2f", cpus), spread("%.1f", writes))
		held, n := f.probes[0].read(), float64(size)
		row(fmt.Sprintf("Memory per cluster just after that, at %d", size), "%.2f MiB live (%.2f of it stacks, %.0f goroutines), %.2f MiB resident",
			(held.heapBytes+held.stackBytes-empty.heapBytes-empty.stackBytes)/n/mebibyte, (held.stackBytes-empty.stackBytes)/n/mebibyte, (held.goroutines-empty.goroutines)/n, (f.resident()-emptyResident)/n/mebibyte)
		f.probes[0].save(fmt.Sprint("heap-fleet-", size), "heap")
	}
}

// With the default Lease, its renewals alone would take both cores of the machine that the figures are from.
func TestBenchHugeFleet(t *testing.T) {
	f := newSimulatedFleet(t)
	f.kubectl(f.hub, `{apiVersion: daemonfleet.io/v1alpha1, kind: FleetPolicy, metadata: {name: all}, spec: {clusterSelector: {}, client: {leaseDuration: 3m}}}`, "apply", "-f", "-")
	f.start(3, "--cluster-lease-duration=60s")
	f.eventually("the replicas know each other", func() error {
		return want("Leases", strings.Count(f.kubectl(f.hub, "", "get", "leases", "-n", "daemonfleet-system", "-o", "name"), "replica"), 3)
	})
	work := fmt.Sprintf("%d clusters on three replicas: ", *hugeFleet)
	row(work+"register and connect", "%.0f s, %.2f GiB resident in all", f.grow(*hugeFleet).Seconds(), f.resident()/mebibyte/1024)
	for number, name := range []string{"a first install", "a release"} {
		took, cpu, writes := f.release(number + 1)
		row(work+name, "%.0f s, %.0f CPU-s, %.1f hub writes a cluster, %.2f GiB resident in all", took, cpu, writes, f.resident()/mebibyte/1024)
	}
	began, before := time.Now(), f.Holders()
	f.replicas[2].End(syscall.SIGKILL)
	f.eventually("the others have its clusters", func() error { return want("holders", len(f.Holders()), 2) })
	f.awaitConnected()
	f.must(want("another has ended too", f.replicas[0].Ended() || f.replicas[1].Ended(), false))
	row(work+"one is killed", "%v become %v in %.0f s, %.2f GiB resident in all", slices.Collect(maps.Values(before)), slices.Collect(maps.Values(f.Holders())),
		time.Since(began).Seconds(), f.resident()/mebibyte/1024)
}

func TestBenchManySets(t *testing.T) {
	const sets = 30
	f := newSimulatedFleet(t)
	f.start(3, "--cluster-lease-duration=60s")
	f.grow(*manySetsOn)
	live := func() (mebibytes []float64) {
		for _, p := range f.probes {
			mebibytes = append(mebibytes, p.read().heapBytes/mebibyte)
		}
		return mebibytes
	}
	before, began, cpu := live(), time.Now(), f.cpu()
	for i := range sets {
		set := &v1alpha1.FleetDaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: fmt.Sprint("agent-", i)}}
		with("targetNamespace: agents, rollout: {canary: {nodes: 0}}")(&set.Spec)
		image("agent:1")(&set.Spec)
		f.must(f.hub.Client.Create(t.Context(), set))
	}
	for i := range sets {
		f.awaitSet(atHub(fmt.Sprint("agent-", i)), "it is complete", func(s *v1alpha1.FleetDaemonSetStatus) error { return want("phase", s.Phase, v1alpha1.CompletePhase) })
	}
	work := fmt.Sprintf("%d FleetDaemonSets on %d clusters, three replicas", sets, f.size)
	row(work+": install all", "%.0f s, %.0f CPU-s", time.Since(began).Seconds(), (f.cpu() - cpu).Seconds())
	after := live()
	row(work+": what they add to the live heap", "%.0f MiB on the leader, %.0f and %.0f MiB on the others", after[0]-before[0], after[1]-before[1], after[2]-before[2])
}

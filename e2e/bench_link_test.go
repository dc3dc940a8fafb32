//go:build bench

package e2e

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

var linkTime = flag.Duration("bench-link-time", time.Hour, "for how long TestBenchLink counts bytes; with less than an hour it misses the metered link's check for edits")

// meteredLink is the policy that docs/links.md gives.
const meteredLink = "client: {leaseDuration: 10m, driftInterval: 1h}"

// TestBenchLink counts the bytes inside TCP, in both directions, on the links of two idle clusters.
func TestBenchLink(t *testing.T) {
	w := newWorld(t, workloads(6, "default", "metered")...)
	w.runDefault()
	var links []*slowLink
	for _, c := range w.clusters {
		links = append(links, w.registerOver(c, 0))
	}
	w.policy("metered", meteredLink)
	companions := []string{operator("operator:1"), workload("Deployment", "relay", "relay:1")}
	for i := range 18 {
		companions = append(companions, fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: account-%d}}", i))
	}
	w.apply(image("agent:1"), resources(companions...))
	w.awaitReason(v1alpha1.CompleteReason)
	time.Sleep(time.Minute)
	row("One status report of a kubelet, with 20 images", "%.1f KB", w.bytesPerNodeReport(w.clusters[1], links[1])/1e3)
	for _, link := range links {
		link.bytes.Store(0)
	}
	const parts, month = 6, 30 * 24 * time.Hour
	monthly := make([][]float64, len(links))
	for range parts {
		time.Sleep(*linkTime / parts)
		for i, link := range links {
			monthly[i] = append(monthly[i], float64(link.bytes.Swap(0))*month.Seconds()/(*linkTime/parts).Seconds()/1e6)
		}
		t.Logf("MB a month, so far: %.0f", monthly)
	}
	for i, samples := range monthly {
		var mean float64
		for _, sample := range samples {
			mean += sample / parts
		}
		row("An idle link, with the "+w.clusters[i].Name+" policy", "%.0f MB a month (%.0f to %.0f in each sixth of %s)", mean, slices.Min(samples), slices.Max(samples), *linkTime)
	}
}

// bytesPerNodeReport has a node post its status as a real kubelet does at rest. The sandbox's kubelets never do.
func (w *world) bytesPerNodeReport(c *sandbox.Cluster, link *slowLink) float64 {
	const reports = 50
	var node corev1.Node
	w.must(c.Client.Get(w.Context(), client.ObjectKey{Name: sandbox.NodeNames(0, 1)[0]}, &node))
	for i := range 20 {
		name := fmt.Sprint("registry.example.com/team/image-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("%s@sha256:%064d", name, i), name + ":v1.2.3"}, SizeBytes: 1e8})
	}
	link.bytes.Store(0)
	for i := range reports {
		node.Status.Conditions[0].LastHeartbeatTime.Time = time.Now().Add(time.Duration(i-reports) * time.Second)
		w.must(c.Client.Status().Update(w.Context(), &node))
	}
	time.Sleep(5 * time.Second)
	return float64(link.bytes.Load()) / reports
}

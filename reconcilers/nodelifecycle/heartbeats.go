package nodelifecycle

import (
	"context"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/view"
)

// heartbeat is a kubelet's last signs of life. They are by its clock, so we only ask whether they have changed.
type heartbeat struct{ renewed, posted int64 }

func heartbeatOf(node *corev1.Node, lease *coordinationv1.Lease) (p heartbeat) {
	if lease != nil && lease.Spec.RenewTime != nil {
		p.renewed = lease.Spec.RenewTime.UnixMicro()
	}
	if ready := daemonpods.NodeCondition(&node.Status, corev1.NodeReady); ready != nil && ready.Reason != daemonpods.NeverUpdatedReason {
		p.posted = ready.LastHeartbeatTime.Unix()
	}
	return p
}

// heartbeats measures silence on our own clock, and only across an unbroken run of reads.
//
// Leases are listed rather than watched. A watch that has stalled looks like a
// cluster that has died, whereas an answer to a list proves that the link is live.
type heartbeats struct {
	// maxGap is the longest time between two reads that does not restart every grace period.
	maxGap time.Duration

	mu                  sync.Mutex
	liveSince, lastRead time.Time
	nodes               map[string]observedHeartbeat
	failure             error
}

type observedHeartbeat struct {
	heartbeat
	heard time.Time
}

func (h *heartbeats) read(ctx context.Context, cluster *view.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, h.maxGap)
	defer cancel()
	asked := time.Now()
	list, err := cluster.Clients().CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	if err != nil {
		h.interrupt(fmt.Errorf("reading the nodes' Leases: %w", err))
		return
	}
	leases, latest := map[string]*coordinationv1.Lease{}, map[string]heartbeat{}
	for i := range list.Items {
		leases[list.Items[i].Name] = &list.Items[i]
	}
	for _, node := range cluster.Nodes() {
		latest[node.Name] = heartbeatOf(node, leases[node.Name])
	}
	h.record(latest, asked, time.Now())
}

// record takes a read in. Silence runs from an answer to a later question, so a slow link shortens it.
func (h *heartbeats) record(latest map[string]heartbeat, asked, answered time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.nodes
	if before == nil || answered.Sub(h.lastRead) > h.maxGap {
		before, h.liveSince = nil, answered
	}
	h.nodes, h.lastRead, h.failure = make(map[string]observedHeartbeat, len(latest)), asked, nil
	for name, p := range latest {
		if h.nodes[name] = before[name]; before[name].heard.IsZero() || before[name].heartbeat != p {
			h.nodes[name] = observedHeartbeat{p, answered}
		}
	}
}

// interrupt ends the run of reads. The cause is nil if they are merely not needed.
func (h *heartbeats) interrupt(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.nodes, h.failure = nil, cause
}

func (h *heartbeats) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure
}

// heartbeatStatus is what we know of one node. It is zero while the link is in doubt.
type heartbeatStatus struct {
	last heartbeat
	// observedFor is how long the link has been live, and silence how much of that the node has not been heard for.
	observedFor, silence time.Duration
}

func (h *heartbeats) of(node string, now time.Time) heartbeatStatus {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, known := h.nodes[node]
	if !known || now.Sub(h.lastRead) > h.maxGap {
		return heartbeatStatus{}
	}
	return heartbeatStatus{last: b.heartbeat, observedFor: h.lastRead.Sub(h.liveSince), silence: h.lastRead.Sub(b.heard)}
}

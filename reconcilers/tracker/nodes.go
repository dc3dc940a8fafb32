package tracker

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/view"
)

// NodeState is where one node stands in a rollout. Progress, the pod updater and the fleet all go by it.
type NodeState = daemonpods.State

const (
	// NodeOutdated has an available pod of an older template.
	NodeOutdated = daemonpods.Outdated
	// NodeDoubtful has an old pod that is not available although its containers are ready.
	NodeDoubtful = daemonpods.Doubtful
	// NodeBroken has an old pod whose containers are not ready.
	NodeBroken = daemonpods.Broken
	// NodeReplacing is between pods: it has none that is live, or several.
	NodeReplacing = daemonpods.Replacing
	// NodeStarting has a current pod that is not yet available.
	NodeStarting = daemonpods.Starting
	// NodeUpdated has an available pod of the current template, and no other.
	NodeUpdated = daemonpods.Updated
	// NodeOffline went dark before the rollout touched it.
	NodeOffline = daemonpods.Offline
	// NodeLost went dark after it did.
	NodeLost = daemonpods.Lost
	// NodeTainted would get no new pod, for a taint. It is not among the desired nodes.
	NodeTainted = daemonpods.Tainted

	// NodeRecovering is updated, and has had trouble too lately to free its budget. It and the next two come only from Snapshot.WithStates.
	NodeRecovering = daemonpods.Recovering
	// NodeUnwell is broken through no rollout's fault, and uses no budget.
	NodeUnwell = daemonpods.Unwell
	// NodeExcused was unwell, and is no better with its new pod. It uses no budget, and is not waited for.
	NodeExcused = daemonpods.Excused
)

// Node is one that the daemon's selectors pick.
type Node struct {
	Name  string
	State NodeState
	// Object is the Node itself, of whose status only the conditions, boot ID, kernel and OS image are sure to be kept. Do not change it.
	Object *corev1.Node
	// Unchanged is true if a combined snapshot has nothing new for it, while it has for others.
	Unchanged bool
	// Ready is the node's condition. Silent is true if that is unknown, so that the status of its pod is stale.
	Ready, Silent bool
	// ReadinessChanged is when it last became Ready, or ceased to be.
	ReadinessChanged time.Time
	// Leaving is true if it is cordoned, shutting down, or marked for removal. Churning is also true if it has just joined.
	Leaving, Churning bool
	// Shaky is true if its pod has lately crashed, or it is under pressure.
	Shaky bool
	// Pod is empty, and PodCreated zero, if it has none.
	Pod        string
	PodCreated time.Time
	// PodFails is true if that pod, of any template, does not run and is not merely starting.
	PodFails bool
	// OldPodFailure is the trouble of an old pod, which Progress does not list. It is nil unless the node is Ready.
	OldPodFailure *Failure
	// Sound names, if the node has pods of several DaemonSets, those whose pod is available and not shaky.
	Sound []string
}

// Nodes returns the state of each node in a snapshot, by name.
func Nodes(snapshot *reconcilers.Snapshot) []Node {
	rollout := view.Unwrap(snapshot)
	nodes := make([]Node, len(rollout.Nodes))
	for i, node := range rollout.Nodes {
		nodes[i] = Node{
			Name: node.Name, State: node.State, Ready: node.Ready, Silent: node.Silent, ReadinessChanged: node.ReadinessChanged,
			Leaving: node.Leaving, Churning: node.Churning, Shaky: node.Shaky, Object: node.Object, Unchanged: node.Unchanged,
		}
		if pod := node.Pod; pod != nil {
			nodes[i].Pod, nodes[i].PodCreated, nodes[i].PodFails = pod.Name, pod.CreationTimestamp.Time, daemonpods.FaultOf(pod) != nil
		}
		if node.State.Old() && (node.Shaky || !node.Available) {
			nodes[i].OldPodFailure = oldPodFailure(node)
		}
		for _, part := range node.Parts {
			if len(node.Parts) > 1 && part.Pod != nil && part.Available && !part.Shaky {
				nodes[i].Sound = append(nodes[i].Sound, ownerOf(part.Pod))
			}
		}
	}
	return nodes
}

func oldPodFailure(node daemonpods.Node) (failure *Failure) {
	for _, part := range node.Each() {
		if part.State.Old() && part.Pod != nil && (failure == nil || failure.Recovered) {
			failure = cmp.Or(PodFailure(part.Pod), failure)
		}
	}
	return failure
}

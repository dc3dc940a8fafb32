package protocol

import "github.com/daemonfleet/daemonfleet/apis/v1alpha1"

// Purpose is what an order is for.
type Purpose string

const (
	// Hold changes nothing in the cluster.
	Hold Purpose = "Hold"
	// Trial runs content that the release has yet to prove. It is the only purpose whose failure can stop the release.
	Trial Purpose = "Trial"
	// Abandoned is a trial that its release has left behind, by stopping, starting again or moving on. The planner pauses it.
	Abandoned Purpose = "Abandoned"
	// Maintain runs stable content. It needs no canary, and stops at its first failed node.
	Maintain Purpose = "Maintain"
	// Rollback returns to stable content from content that was stopped or never proven.
	Rollback Purpose = "Rollback"
	// Remove takes the daemon off the cluster.
	Remove Purpose = "Remove"
)

// Runs reports whether the order keeps some content running.
func (p Purpose) Runs() bool { return p != Hold && p != Remove }

// Candidate is what a release is trying in one cluster. It is zero if it is trying nothing there.
type Candidate struct {
	Content string
	Attempt int64
}

func purposeOf(order *v1alpha1.ClusterRolloutSpec, candidate Candidate) Purpose {
	switch {
	case order.Action == v1alpha1.RemoveAction:
		return Remove
	case order.Action != v1alpha1.RunAction:
		return Hold
	case candidate.Content != "" && candidate == Candidate{order.Content, order.Attempt}:
		return Trial // Even if the content was stable once: the cluster has missed a release, and the spec has gone back.
	case order.Rollback:
		return Rollback
	case order.Stable:
		return Maintain
	}
	return Abandoned
}

// UpdatedByUs reports whether the driver picks the pods to replace, as under Auto and OTA.
func UpdatedByUs(order *v1alpha1.ClusterRolloutSpec) bool {
	return order.Update.Strategy != v1alpha1.RollingUpdateStrategy && order.Update.Strategy != v1alpha1.OnDeleteStrategy
}

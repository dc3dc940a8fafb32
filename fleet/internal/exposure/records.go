package exposure

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// maxRecords bounds the report.
const maxRecords = 50

func (t *Trial) recordOf(ds, node string) *v1alpha1.NodeTrial {
	if at := slices.IndexFunc(t.Records, func(r v1alpha1.NodeTrial) bool { return r.Node == node && r.DaemonSet == ds }); at >= 0 {
		return &t.Records[at]
	}
	return nil
}

// record returns that of a node, which may be new. To make room, the oldest that says least is forgotten.
func (t *Trial) record(ds, node string) *v1alpha1.NodeTrial {
	if record := t.recordOf(ds, node); record != nil {
		return record
	}
	if len(t.Records) >= maxRecords {
		at := slices.IndexFunc(t.Records, func(r v1alpha1.NodeTrial) bool { return r.Tries <= 1 && r.Timer+r.Reason+r.Message == "" })
		if at < 0 {
			at = slices.IndexFunc(t.Records, func(r v1alpha1.NodeTrial) bool { return r.Timer == "" })
		}
		t.Records = slices.Delete(t.Records, at, at+1)
	}
	t.Records = append(t.Records, v1alpha1.NodeTrial{Node: node, DaemonSet: ds})
	return &t.Records[len(t.Records)-1]
}

// forgetWhatIsOver drops the records of templates that are no longer held, and of nodes that have gone with nothing against the content.
func (t *Trial) forgetWhatIsOver() {
	t.Records = slices.DeleteFunc(t.Records, func(r v1alpha1.NodeTrial) bool {
		return !slices.ContainsFunc(t.DaemonSets, func(ds trial.DaemonSet) bool {
			node, found := nodeOf(ds, r.Node)
			return ds.Name == r.DaemonSet && (heldOn(node) != nil || (ds.Mark.Holds() && (found || r.Reason != "")))
		})
	})
}

// noteTry counts each old pod that has to go once.
func noteTry(record *v1alpha1.NodeTrial, old *corev1.Pod) {
	if record.Replaced != old.Name {
		record.Tries, record.Replaced = record.Tries+1, old.Name
	}
}

// noteLoss fails a node that has an old pod once too often. That pod may be nil.
func noteLoss(record *v1alpha1.NodeTrial, old *corev1.Pod) {
	if old != nil && old.Name != record.Replaced && record.Tries >= maxTries && record.Reason == "" {
		record.Reason, record.Message = v1alpha1.TrialPodLostReason, fmt.Sprintf(
			"the stable pod has come back %d times: the new one is evicted or deleted, or the scheduler finds no room for it", record.Tries)
	}
}

// Note records what has become of a step. It returns the error, unless the record says it all.
func (t *Trial) Note(s Step, err error) error {
	if s.Action == Relabel || s.Node == "" {
		return err
	}
	record := t.record(s.DaemonSet.Name, s.Node)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case refused:
		t.noteRefusal(record, refusal)
	case errors.Is(err, ErrTimerRanOut) && s.Action != Disarm: // The watch has yet to show what has become of the pod.
	case errors.Is(err, ErrTimerRanOut):
		if t.isReverted(*record) {
			t.noteRevert(record)
		}
		t.noteSuccess(record, s)
	case err != nil:
		return fmt.Errorf("node %s: %w", s.Node, err)
	default:
		t.noteSuccess(record, s)
	}
	return nil
}

func (t *Trial) noteSuccess(record *v1alpha1.NodeTrial, s Step) {
	switch s.Action {
	case Create:
		if record.RefusedTime, record.Message = nil, ""; s.Timer != "" {
			t.arm(record, s.Timer)
		}
	case Replace:
		noteTry(record, s.Old)
	case Extend:
		record.ArmedTime = t.stamp()
	default:
		record.Timer, record.ArmedTime, record.QueuedTime, record.ReadyTime = "", nil, nil, nil
	}
}

// noteRefusal gives a refusal as long as any other trouble of a new pod.
func (t *Trial) noteRefusal(record *v1alpha1.NodeTrial, refusal *Refusal) {
	if record.Message = "the cluster refuses the trial pod: " + refusal.Message; record.RefusedTime == nil {
		record.RefusedTime = t.stamp()
	}
	if t.since(record.RefusedTime) >= t.Order.FailAfter.Value() {
		record.Reason = v1alpha1.RejectedReason
	}
}

// Unfit returns a record for a node that neither a fence nor a trial pod can single out, or nil.
func (t *Trial) Unfit() *v1alpha1.NodeTrial {
	for _, ds := range t.DaemonSets {
		if !ds.Mark.Holds() && !ds.Mark.Fences() {
			continue
		}
		seen := make(map[string]bool, len(ds.Nodes))
		for _, node := range ds.Nodes {
			host := node.Labels[corev1.LabelHostname]
			if node.Ready && (host == "" || seen[host]) {
				return &v1alpha1.NodeTrial{Node: node.Name, DaemonSet: ds.Name, Reason: v1alpha1.RejectedReason, Message: "exposure: Chosen and pools tell nodes apart by the label " +
					corev1.LabelHostname + ", which this node lacks or shares with another: give it one of its own"}
			}
			seen[host] = true
		}
	}
	return nil
}

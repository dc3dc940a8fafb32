package podupdater

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/batch"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/view"
)

// PodNeedUpgrade is the pod condition of an over-the-air update: true on old pods, false on current ones.
const PodNeedUpgrade corev1.PodConditionType = "PodNeedUpgrade"

// Consent makes an update over-the-air: pods are marked with PodNeedUpgrade, and
// one is replaced only when it has consent.
type Consent struct {
	// Message is that of the condition on old pods. It should say what there is to consent to.
	Message string
	// Given reports whether a pod may be replaced. Of the pod's annotations it sees
	// only those under daemonfleet.io. If it is nil, no pod is replaced.
	Given func(pod *corev1.Pod) bool
}

func (c *Consent) allows(pod *corev1.Pod) bool { return c.Given != nil && c.Given(pod) }

// covers reports whether a node may be updated. It may if no consent is needed, or it has no old pod to lose.
func (c *Consent) covers(n *node) bool {
	if c == nil {
		return true
	}
	old := slices.DeleteFunc(slices.Clone(n.Each()), func(part node) bool { return !isOld(&part) || part.Pod == nil })
	return len(old) == 0 || slices.ContainsFunc(old, func(part node) bool { return c.allows(part.Pod) })
}

// mark sets the condition on every pod where it is not right, on offline nodes too.
func (c *Consent) mark(ctx context.Context, v *view.Cluster, rollout *view.Rollout) error {
	wanted := func(pod *corev1.Pod) *corev1.PodCondition {
		return changedCondition(pod, !rollout.Template.IsCurrent(pod), c.Message)
	}
	wrong := slices.DeleteFunc(v.Pods(rollout.DaemonSet.UID), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || wanted(pod) == nil
	})
	return batch.Each(wrong[:min(len(wrong), BurstReplicas)], func(pod *corev1.Pod) error {
		patch, err := conditionPatch(pod, wanted(pod))
		if err != nil {
			return err
		}
		_, err = v.Core().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		if client.IgnoreNotFound(err) == nil || apierrors.IsConflict(err) {
			return nil // The pod has changed, and its event brings another step.
		}
		return fmt.Errorf("setting %s on pod %s/%s: %w", PodNeedUpgrade, pod.Namespace, pod.Name, err)
	})
}

// changedCondition returns the condition that the pod should have, or nil if it has it.
func changedCondition(pod *corev1.Pod, old bool, message string) *corev1.PodCondition {
	want := corev1.PodCondition{Type: PodNeedUpgrade, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if old {
		want.Status, want.Message = corev1.ConditionTrue, message
	}
	if have := GetPodUpgradeCondition(pod.Status); have != nil && have.Status == want.Status {
		if have.Message == want.Message || !old {
			return nil
		}
		want.LastTransitionTime = have.LastTransitionTime
	}
	return &want
}

// conditionPatch changes one condition, and leaves the kubelet's alone.
func conditionPatch(pod *corev1.Pod, condition *corev1.PodCondition) ([]byte, error) {
	return json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{metav1.ObjectMeta{ResourceVersion: pod.ResourceVersion}, corev1.PodStatus{Conditions: []corev1.PodCondition{*condition}}})
}

package sandbox

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These act through the API alone, as their models do, and so work on kind too.

// ScaleDownTaint is what Cluster Autoscaler puts on a node that it is about to remove.
const ScaleDownTaint = "ToBeDeletedByClusterAutoscaler"

func (c *Cluster) podsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node})
	return pods.Items, err
}

// Fill runs a pod of that image, named filler-NODE, which requests all the CPU that a node has left.
func (c *Cluster) Fill(ctx context.Context, name, image string) error {
	var node corev1.Node
	if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return err
	}
	pods, err := c.podsOn(ctx, name)
	if err != nil {
		return err
	}
	free := node.Status.Allocatable.Cpu().MilliValue()
	for i := range pods {
		requests := resourcehelper.PodRequests(&pods[i], resourcehelper.PodResourcesOptions{})
		free -= requests.Cpu().MilliValue()
	}
	return c.Client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "filler-" + name},
		Spec: corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Name: "filler", Image: image, Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(free, resource.DecimalSI)},
		}}}},
	})
}

// ScaleDown plays an autoscaler. It taints a node, deletes all but its daemon pods and has stop
// end the machine. The Node object lingers, as it does until the cloud has confirmed that.
func (c *Cluster) ScaleDown(ctx context.Context, name string, stop func(), linger time.Duration) error {
	var node corev1.Node
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return err
		}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: ScaleDownTaint, Effect: corev1.TaintEffectNoSchedule})
		return c.Client.Update(ctx, &node)
	}); err != nil {
		return err
	}
	pods, err := c.podsOn(ctx, name)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if !slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" }) {
			if err := c.Client.Delete(ctx, &pod); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	stop()
	select {
	case <-time.After(linger):
	case <-ctx.Done():
	}
	return c.Client.Delete(ctx, &node)
}

package view

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// The trim functions drop, in place, what no reconciler reads. That is most of a Node or a Pod.

func trimNode(node *corev1.Node) {
	node.ManagedFields, node.Annotations = nil, nil
	info := node.Status.NodeInfo
	node.Status = corev1.NodeStatus{Conditions: node.Status.Conditions, NodeInfo: corev1.NodeSystemInfo{BootID: info.BootID, KernelVersion: info.KernelVersion, OSImage: info.OSImage}}
	for i := range node.Status.Conditions {
		if condition := &node.Status.Conditions[i]; !strings.Contains(condition.Message, daemonpods.ShuttingDown) {
			condition.Message = ""
		}
	}
}

func trimDaemonSet(ds *appsv1.DaemonSet) {
	ds.ManagedFields = nil
	delete(ds.Annotations, corev1.LastAppliedConfigAnnotation)
}

func trimRevision(revision *appsv1.ControllerRevision) {
	revision.ManagedFields, revision.Annotations = nil, nil
}

func trimPod(pod *corev1.Pod) {
	pod.ManagedFields = nil
	maps.DeleteFunc(pod.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "daemonfleet.io/") })
	if len(pod.Annotations) == 0 {
		pod.Annotations = nil
	}
	spec := corev1.PodSpec{NodeName: pod.Spec.NodeName, Priority: pod.Spec.Priority, InitContainers: imagesOnly(pod.Spec.InitContainers), Containers: imagesOnly(pod.Spec.Containers)}
	if spec.NodeName == "" {
		spec.Affinity = pod.Spec.Affinity
	}
	pod.Spec = spec
	pod.Status = corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		Reason:                pod.Status.Reason,
		Message:               pod.Status.Message,
		NominatedNodeName:     pod.Status.NominatedNodeName,
		Conditions:            pod.Status.Conditions,
		InitContainerStatuses: trimContainers(pod.Status.InitContainerStatuses),
		ContainerStatuses:     trimContainers(pod.Status.ContainerStatuses),
	}
}

// sharedContainers lets all pods with the same images share one list, in every cluster.
var sharedContainers = lru.New(1024)

func imagesOnly(containers []corev1.Container) []corev1.Container {
	var trimmed []corev1.Container
	var key strings.Builder
	for _, c := range containers {
		trimmed = append(trimmed, corev1.Container{Image: c.Image})
		key.WriteString(c.Image + "\n")
	}
	if shared, known := sharedContainers.Get(key.String()); known {
		return shared.([]corev1.Container)
	}
	sharedContainers.Add(key.String(), trimmed)
	return trimmed
}

func trimContainers(containers []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, c := range containers {
		containers[i] = corev1.ContainerStatus{
			Name: c.Name, Ready: c.Ready, RestartCount: c.RestartCount,
			State: c.State, LastTerminationState: c.LastTerminationState,
		}
	}
	return containers
}

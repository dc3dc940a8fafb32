package corpus

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Edits of a pod that the kinds share.

func requestCPU(cores string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cores)}
	}
}

func readyAfter(seconds int32) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Containers[0].ReadinessProbe = &corev1.Probe{InitialDelaySeconds: seconds, ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"ready"}}}}
	}
}

func initContainer(words string, restart *corev1.ContainerRestartPolicy) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.InitContainers = append(spec.InitContainers, corev1.Container{Name: "helper", Image: image(words, "new"), RestartPolicy: restart})
	}
}

func mountSecret(name string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}})
	}
}

func mountAbsentFolder(spec *corev1.PodSpec) {
	path := &corev1.HostPathVolumeSource{Path: "/var/" + Absent, Type: new(corev1.HostPathDirectory)}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: Absent, VolumeSource: corev1.VolumeSource{HostPath: path}})
}

func readAbsentConfig(spec *corev1.PodSpec) {
	spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: Absent}}}}
}

// tolerateNotReady is what a network plugin does, since no node is Ready without it.
func tolerateNotReady(spec *corev1.PodSpec) {
	spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists})
}

func useAbsentRuntime(spec *corev1.PodSpec) { spec.RuntimeClassName = new(Absent) }

func useHostNetwork(spec *corev1.PodSpec) { spec.HostNetwork = true }

func runOnce(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyNever }

func useHostPort(spec *corev1.PodSpec) {
	spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9099, HostPort: 9099}}
}

package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Darken silences nodes, as a power cut or a broken link does. Revive or Boot ends that.
func (k *Kubelets) Darken(names ...string) { k.change(names, func(n *node) { n.dark = true }) }

// Revive brings nodes back whose containers have run all along.
func (k *Kubelets) Revive(names ...string) { k.change(names, func(n *node) { n.dark = false }) }

// Boot brings nodes back that have lost power, so that every container is started again.
func (k *Kubelets) Boot(names ...string) {
	k.change(names, func(n *node) {
		n.dark, n.shuttingDown = false, false
		for _, p := range n.pods {
			p.reboot(n.now())
		}
	})
}

// ShutDown begins a graceful shutdown: the nodes end their pods, and take no new ones. Darken completes it.
func (k *Kubelets) ShutDown(names ...string) {
	k.change(names, func(n *node) {
		n.shuttingDown = true
		for _, p := range n.pods {
			p.stop(n.now(), shutDown)
		}
	})
}

// SkewClock sets nodes' clocks ahead of the true time, or behind it.
func (k *Kubelets) SkewClock(skew time.Duration, names ...string) {
	k.change(names, func(n *node) { n.skew = skew })
}

// Crash puts a pod into a crash loop, whatever its image.
func (k *Kubelets) Crash(stored *corev1.Pod) {
	k.change([]string{stored.Spec.NodeName}, func(n *node) {
		for _, c := range n.pod(stored).containers {
			c.crash(n.now())
		}
	})
}

//go:build bench

package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// TestBenchScheduler measures what trial pods cost the scheduler: during their rollout, and afterwards, since they keep their anti-affinity.
func TestBenchScheduler(t *testing.T) {
	const nodes, tenants = 1000, 1000
	w := newWorld(t, quiet(nodes))
	c := w.clusters[0]
	w.runDefault()
	w.peer(c, "daemonset")
	w.registerAll()
	w.policy("bench", "client: {qps: 1000, burst: 1000}")
	w.install(template(fmt.Sprintf(everywhere, 1)), budget("10%"), with("rollout: {failAfter: 1m}"))
	for i, exposure := range []v1alpha1.Exposure{v1alpha1.TemplateExposure, v1alpha1.ChosenExposure} {
		took, cpu := w.timeRoll(c, nodes, i+2, c.Scheduler, func() { w.apply(template(fmt.Sprintf(everywhere, i+2)), with("rollout: {exposure: %s}", exposure)) })
		row(fmt.Sprintf("Roll %d nodes at 10%%, exposure: %s", nodes, exposure), "%.1f s; the scheduler uses %.1f CPU-s", took.Seconds(), cpu.Seconds())
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(c, fmt.Sprint("agent:", i+2))

		began, before := time.Now(), cpuTime(c.Scheduler)
		w.inParallel(tenants, func(n int) error {
			return c.Client.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("tenant-", i, "-", n)},
				Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, Containers: []corev1.Container{{Name: "app", Image: "app"}}}})
		})
		w.eventually("they have their nodes", func() error {
			var waiting corev1.PodList
			w.must(c.Client.List(t.Context(), &waiting, client.MatchingFields{"spec.nodeName": ""}, client.Limit(1)))
			return want("waiting", len(waiting.Items), 0)
		})
		row(fmt.Sprintf("Schedule %d other pods after that", tenants), "%.1f s; the scheduler uses %.1f CPU-s", time.Since(began).Seconds(), (cpuTime(c.Scheduler) - before).Seconds())
	}
}

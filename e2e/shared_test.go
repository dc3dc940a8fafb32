package e2e

import (
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// These scenarios run both in the sandbox and on kind.

// stopsAtOneNode releases a template that is broken by its image, and expects it rolled back from one node.
func (w *world) stopsAtOneNode(release specEdit, image, reason string) v1alpha1.Failure {
	w.Helper()
	seen := w.watchPods(w.clusters...)
	w.apply(release)
	set := w.awaitRolledBack(v1alpha1.NodesFailedReason, reason+" on node")
	w.must(errors.Join(want("nodes reached", len(seen.reached(image)), 1), want("nodes touched", len(seen.deletedFrom()), 1),
		want("the cause, after its pod has gone", set.Status.Failures[0].Reason, reason), contains("the spec", string(set.Spec.DaemonSet.Template.Raw), image)))
	w.awaitEvent(w.hub, "agent NodesFailed", reason)
	return set.Status.Failures[0]
}

// consentMovesOne expects a cluster whose pods all await consent, and gives it to the second.
func (w *world) consentMovesOne(c *sandbox.Cluster, image string) {
	w.Helper()
	pods := w.pods(c)
	w.awaitMarks(c, strings.Repeat("T", len(pods)))
	set := w.awaitStatus("they await consent", func(status *v1alpha1.FleetDaemonSetStatus) error {
		return want("enough nodes", int(status.Nodes.AwaitingConsent) >= len(pods), true)
	})
	consent := func(pod corev1.Pod, revision string) {
		w.kubectl(c, "", "annotate", "--overwrite", "pod", pod.Name, "-n", pod.Namespace, v1alpha1.ConsentAnnotation+"="+revision)
	}
	seen := w.watchPods(c)
	w.must(contains("the condition", podCondition(&w.pods(c)[0], "PodNeedUpgrade").Message, set.Status.Revision))
	consent(pods[0], set.Status.StableRevision)
	w.throughout(2*time.Second, "consent to another revision moves nothing", w.samePods(c))

	consent(pods[1], set.Status.Revision)
	w.awaitReason(v1alpha1.ConvergingReason, "consent, which is the pod annotation")
	w.awaitMarks(c, "TF"+strings.Repeat("T", len(pods)-2))
	w.must(errors.Join(w.runs(c, image, 1), want("nodes touched", strings.Join(seen.deletedFrom(), " "), c.Name+"/"+pods[1].Spec.NodeName)))
}

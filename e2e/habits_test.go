package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// podHistory keeps every version of the pods in the agent's namespace.
type podHistory struct {
	w        *world
	mu       sync.Mutex
	versions map[string][]*corev1.Pod
}

func (w *world) recordPods(c *sandbox.Cluster) *podHistory {
	h := &podHistory{w: w, versions: map[string][]*corev1.Pod{}}
	w.onPod(c, func(pod *corev1.Pod, _ bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.versions[pod.Name] = append(h.versions[pod.Name], pod)
	})
	return h
}

func (h *podHistory) of(name string) []*corev1.Pod {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.versions[name])
}

// shownAs is much like the STATUS and RESTARTS of `kubectl get pods`.
func shownAs(pod *corev1.Pod) string {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || len(pod.Status.ContainerStatuses) == 0 {
		return string(pod.Status.Phase)
	}
	switch c := pod.Status.ContainerStatuses[0]; {
	case c.State.Waiting != nil:
		return c.State.Waiting.Reason
	case c.State.Terminated != nil:
		return c.State.Terminated.Reason
	case serving(pod):
		return fmt.Sprint("Ready/", c.RestartCount)
	}
	return "Running"
}

func (h *podHistory) states(name string) (states []string) {
	for _, pod := range h.of(name) {
		states = append(states, shownAs(pod))
	}
	return slices.Compact(states)
}

// await waits until a pod has shown these states in this order, with any others between them.
func (h *podHistory) await(name string, states ...string) {
	h.w.Helper()
	h.w.eventually(fmt.Sprint(name, " has shown ", states), func() error {
		rest := h.states(name)
		for _, state := range states {
			at := slices.Index(rest, state)
			if at < 0 {
				return fmt.Errorf("it has shown %v", h.states(name))
			}
			rest = rest[at+1:]
		}
		return nil
	})
	h.w.Logf("%s: %v", name, h.states(name))
}

func (w *world) runPod(c *sandbox.Cluster, name, node, image, more string) {
	w.Helper()
	w.kubectl(c, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: agents}, spec: {nodeName: %s, %s
  containers: [{name: app, image: "localhost/%s", volumeMounts: [{name: data, mountPath: /data}]}]}}`, name, node, more, image), "create", "-f", "-")
}

const emptyVolume = "volumes: [{name: data, emptyDir: {}}],"

func (w *world) podOn(c *sandbox.Cluster, node string) (found corev1.Pod) {
	w.Helper()
	w.eventually("the agent serves on "+node, func() error {
		pods := w.pods(c)
		at := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			return pod.Spec.NodeName == node && pod.Labels["app"] == "agent" && serving(&pod)
		})
		if at >= 0 {
			found = pods[at]
		}
		return want("found", at >= 0, true)
	})
	return found
}

// checkHabits runs both in the sandbox and on kind, so that the one is held to the other. It ends by removing the node.
func (w *world) checkHabits(c *sandbox.Cluster, node string, powerOff, powerOn func()) {
	w.createPlain(c, "localhost/agent:1", "OnDelete")
	history := w.recordPods(c)
	w.kubectl(c, `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: missing}, handler: missing}`, "create", "-f", "-")
	w.runPod(c, "late", node, "crash-after-5s:2", emptyVolume)
	w.runPod(c, "looping", node, "crash:2", emptyVolume)
	w.runPod(c, "unpullable", node, "unpullable:2", emptyVolume)
	w.runPod(c, "no-secret", node, "agent:1", "volumes: [{name: data, secret: {secretName: token}}],")
	w.runPod(c, "no-path", node, "agent:1", "volumes: [{name: data, hostPath: {path: /missing, type: Directory}}],")
	w.runPod(c, "no-sandbox", node, "agent:1", emptyVolume+" runtimeClassName: missing,")

	w.step("a pod that cannot be created says why only in its events", func(w *world) {
		for name, words := range map[string][]string{
			"no-secret": {"FailedMount", `secret "token" not found`}, "no-path": {"FailedMount", "/missing is not a directory"},
			"no-sandbox": {"FailedCreatePodSandBox", `no runtime for "missing" is configured`},
		} {
			w.awaitEvent(c, append(words, name)...)
			history.await(name, "ContainerCreating")
			w.must(want(name, strings.TrimPrefix(strings.Join(history.states(name), " "), "Pending "), "ContainerCreating"))
		}
		w.kubectl(c, "", "create", "secret", "generic", "token", "-n", agentKey.Namespace)
		history.await("no-secret", "Ready/0")
	})

	w.step("a deleted pod ends before it disappears, and is replaced from that moment", func(w *world) {
		old := w.podOn(c, node)
		edit(w, c, client.ObjectKeyFromObject(&old), &corev1.Pod{}, func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/hold"} })
		w.must(c.Client.Delete(w.Context(), &old))
		history.await(old.Name, "Ready/0", "Succeeded")
		w.must(want("a successor", w.podOn(c, node).UID != old.UID, true))
		edit(w, c, client.ObjectKeyFromObject(&old), &corev1.Pod{}, func(pod *corev1.Pod) { pod.Finalizers = nil })
	})

	w.step("a full node takes no pod that asks for room", func(w *world) {
		w.must(c.Fill(w.Context(), node, "localhost/agent:1"))
		w.kubectl(c, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: hungry, namespace: default}, spec: {nodeSelector: {kubernetes.io/hostname: %s},
  containers: [{name: app, image: "localhost/agent:1", resources: {requests: {cpu: 10m}}}]}}`, node), "create", "-f", "-")
		w.awaitEvent(c, "hungry FailedScheduling", "Insufficient cpu")
	})

	w.step("a container without a probe is Ready between its crashes", func(*world) {
		history.await("late", "Ready/0", "Error", "Ready/1", "Error", "Ready/2")
	})
	w.step("a crash loop shows Error between its back-offs", func(*world) { history.await("looping", "Error", "CrashLoopBackOff", "Error") })
	w.step("pull errors alternate", func(*world) { history.await("unpullable", "ErrImagePull", "ImagePullBackOff", "ErrImagePull") })

	w.step("a reboot is one more restart, and the pod stays dated from when the node went dark", func(w *world) {
		name := w.podOn(c, node).Name
		powerOff()
		history.await(name, "Ready/0", "Running")
		dark := history.of(name)
		wentDark := podCondition(dark[len(dark)-1], corev1.PodReady).LastTransitionTime
		time.Sleep(time.Until(wentDark.Add(time.Second))) // A new date must differ.
		powerOn()
		history.await(name, "Unknown", "Ready/1")
		for _, pod := range history.of(name)[len(dark):] {
			if last := pod.Status.ContainerStatuses[0].LastTerminationState.Terminated; shownAs(pod) == "Ready/1" {
				w.must(want("the last state", fmt.Sprint(last.Reason, " ", last.ExitCode), "Unknown 255"))
				break
			}
			w.must(want("not Ready since", podCondition(pod, corev1.PodReady).LastTransitionTime, wentDark))
		}
	})

	w.step("an autoscaler taints a node, leaves its daemon pod, and removes it", func(w *world) {
		agent := w.podOn(c, node)
		w.must(c.ScaleDown(w.Context(), node, func() {
			w.must(errors.Join(contains("taints", w.kubectl(c, "", "get", "node", node, "-o", "jsonpath={.spec.taints}"), sandbox.ScaleDownTaint),
				want("the daemon pod", w.podOn(c, node).UID, agent.UID)))
			history.await("no-secret", "Succeeded")
			powerOff()
		}, time.Second))
		w.must(want("the node", w.kubectl(c, "", "get", "node", node, "--ignore-not-found"), ""))
	})
}

func TestSandboxNodesHaveAKubeletsHabits(t *testing.T) {
	w, c := newCluster(t, sandbox.Workload{Name: "edge", Nodes: 3})
	w.checkHabits(c, "node-000", func() { c.Darken("node-000") }, func() { c.Boot("node-000") })

	// kind has no registry, no systemd to announce a shutdown, and one clock for all its nodes.
	history := w.recordPods(c)
	w.step("a slow pull says only ContainerCreating", func(w *world) {
		w.runPod(c, "slow", "node-001", "agent-pull-3s:1", emptyVolume)
		history.await("slow", "ContainerCreating", "Ready/0")
		pod := history.of("slow")[len(history.of("slow"))-1]
		w.must(want("the pull took its time", pod.Status.ContainerStatuses[0].State.Running.StartedAt.Sub(pod.CreationTimestamp.Time) >= 3*time.Second, true))
	})

	w.step("a graceful shutdown fails the pods, and the DaemonSet controller deletes its own", func(w *world) {
		old := w.podOn(c, "node-001")
		c.ShutDown("node-001")
		history.await(old.Name, "Ready/0", "Failed")
		w.eventually("it is deleted", func() error { return want("the pod", w.field(c, "pod/"+old.Name, ".metadata.name"), "") })
		w.awaitField(c, "pod/slow", ".status.reason", "Terminated")
		w.awaitField(c, "node/node-001", `.status.conditions[?(@.type=="Ready")].message`, "node is shutting down")
		c.Darken("node-001")
		c.Boot("node-001")
		w.podOn(c, "node-001")
	})

	w.step("a node dates its conditions and its pods by its own clock", func(w *world) {
		c.SkewClock(-10*time.Minute, "node-002")
		w.report(c, "node-002", corev1.NodeReady, corev1.ConditionUnknown, time.Now())
		w.awaitField(c, "node/node-002", `.status.conditions[?(@.type=="Ready")].status`, "True")
		w.runPod(c, "behind", "node-002", "agent:1", emptyVolume)
		history.await("behind", "Ready/0")
		for _, object := range []string{"node/node-002", "pod/behind"} {
			since, err := time.Parse(time.RFC3339, w.field(c, object, `.status.conditions[?(@.type=="Ready")].lastTransitionTime`))
			w.must(errors.Join(err, want(object+" is behind", time.Since(since) >= 10*time.Minute, true)))
		}
	})
}

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// agentKey is the DaemonSet that most tests roll, by a FleetDaemonSet of the same name.
var agentKey = client.ObjectKey{Namespace: "agents", Name: "agent"}

type specEdit = func(*v1alpha1.FleetDaemonSetSpec)

func image(name string) specEdit {
	return template(fmt.Sprintf(`{"containers":[{"name":"agent","image":%q}]}`, name))
}

func template(podSpec string) specEdit {
	return func(spec *v1alpha1.FleetDaemonSetSpec) {
		spec.DaemonSet.Template = runtime.RawExtension{Raw: []byte(`{"metadata":{"labels":{"app":"agent"}},"spec":` + podSpec + `}`)}
	}
}

func budget(value string) specEdit {
	return func(spec *v1alpha1.FleetDaemonSetSpec) { spec.Update.MaxUnavailable = new(intstr.Parse(value)) }
}

func concurrency(value string) specEdit {
	return func(spec *v1alpha1.FleetDaemonSetSpec) { spec.Rollout.MaxConcurrentClusters = new(intstr.Parse(value)) }
}

func strategy(name v1alpha1.Strategy) specEdit {
	return func(spec *v1alpha1.FleetDaemonSetSpec) { spec.Update.Strategy = name }
}

func minReady(seconds int32) specEdit {
	return func(spec *v1alpha1.FleetDaemonSetSpec) { spec.DaemonSet.MinReadySeconds = seconds }
}

// apply creates the agent's FleetDaemonSet, or edits it.
func (w *world) apply(edits ...specEdit) {
	w.Helper()
	set := &v1alpha1.FleetDaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: agentKey.Name}}
	change := func(set *v1alpha1.FleetDaemonSet) {
		for _, edit := range edits {
			edit(&set.Spec)
		}
	}
	if !apierrors.IsNotFound(w.hub.Client.Get(w.Context(), atHub(agentKey.Name), set.DeepCopy())) {
		edit(w, w.hub, atHub(agentKey.Name), set, change)
		return
	}
	set.Spec.TargetNamespace = agentKey.Namespace
	set.Spec.Rollout.FailAfter, set.Spec.Rollout.Canary.Nodes = "2s", new(int32(0)) // Tests of the canary turn it on.
	change(set)
	w.must(w.hub.Client.Create(w.Context(), set))
}

// install puts agent:1 on every cluster, and waits until that is complete.
func (w *world) install(edits ...specEdit) {
	w.Helper()
	w.apply(append([]specEdit{image("agent:1")}, edits...)...)
	w.awaitReason(v1alpha1.CompleteReason)
}

// awaitSet waits for a status of the present spec that passes a check.
func (w *world) awaitSet(key client.ObjectKey, what string, check func(*v1alpha1.FleetDaemonSetStatus) error) *v1alpha1.FleetDaemonSet {
	w.Helper()
	var set *v1alpha1.FleetDaemonSet
	w.eventually(what, func() error {
		set = &v1alpha1.FleetDaemonSet{}
		if err := w.hub.Client.Get(w.Context(), key, set); err != nil {
			return err
		}
		if err := errors.Join(want("observedGeneration", set.Status.ObservedGeneration, set.Generation), check(&set.Status)); err != nil {
			return fmt.Errorf("%w\nstatus: %+v", err, set.Status)
		}
		return nil
	})
	return set
}

func (w *world) awaitStatus(what string, check func(*v1alpha1.FleetDaemonSetStatus) error) *v1alpha1.FleetDaemonSet {
	w.Helper()
	return w.awaitSet(atHub(agentKey.Name), what, check)
}

// awaitReason waits for the Ready condition to have this reason, and these words in its message.
func (w *world) awaitReason(reason string, words ...string) *v1alpha1.FleetDaemonSet {
	w.Helper()
	return w.awaitStatus("the agent is "+reason, func(status *v1alpha1.FleetDaemonSetStatus) error {
		return hasCondition(status.Conditions, v1alpha1.ReadyCondition, reason, words...)
	})
}

// awaitFailure waits for a failure with this reason, and these words in its message.
func (w *world) awaitFailure(reason string, words ...string) (found v1alpha1.Failure) {
	w.Helper()
	w.awaitStatus("the hub shows "+reason, func(status *v1alpha1.FleetDaemonSetStatus) error {
		for _, found = range status.Failures {
			if found.Reason == reason && contains("", found.Message, words...) == nil {
				return nil
			}
		}
		return fmt.Errorf("no such failure with %q", words)
	})
	return found
}

func (w *world) daemonSet(c *sandbox.Cluster) (*appsv1.DaemonSet, error) {
	var ds appsv1.DaemonSet
	return &ds, c.Client.Get(w.Context(), agentKey, &ds)
}

func (w *world) hasNoDaemonSet(c *sandbox.Cluster) error {
	if _, err := w.daemonSet(c); !apierrors.IsNotFound(err) {
		return errors.Join(fmt.Errorf("%s has the DaemonSet", c.Name), err)
	}
	return nil
}

func (w *world) pods(c *sandbox.Cluster) []corev1.Pod {
	w.Helper()
	var pods corev1.PodList
	w.must(c.Client.List(w.Context(), &pods, client.InNamespace(agentKey.Namespace)))
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	return pods.Items
}

func serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// runs returns an error unless exactly that many pods serve the image.
func (w *world) runs(c *sandbox.Cluster, image string, count int) error {
	got := 0
	for _, pod := range w.pods(c) {
		if serving(&pod) && pod.Spec.Containers[0].Image == image {
			got++
		}
	}
	return want(fmt.Sprintf("pods of %s in %s", image, c.Name), got, count)
}

func (w *world) awaitRunning(c *sandbox.Cluster, image string, count int) {
	w.Helper()
	w.eventually("the pods run", func() error { return w.runs(c, image, count) })
}

// samePods returns a check that no pod has been added, replaced or deleted since the call.
func (w *world) samePods(clusters ...*sandbox.Cluster) func() error {
	uids := func() map[types.UID]string {
		names := map[types.UID]string{}
		for _, c := range clusters {
			for _, pod := range w.pods(c) {
				if pod.DeletionTimestamp == nil {
					names[pod.UID] = c.Name + "/" + pod.Name
				}
			}
		}
		return names
	}
	before := uids()
	return func() error {
		if after := uids(); !maps.Equal(before, after) {
			return fmt.Errorf("pods %v became %v", slices.Sorted(maps.Values(before)), slices.Sorted(maps.Values(after)))
		}
		return nil
	}
}

// darken silences nodes, and waits until the cluster has noticed.
func (w *world) darken(c *sandbox.Cluster, names ...string) {
	w.Helper()
	c.Darken(names...)
	w.eventually("the nodes are not Ready", func() error {
		var nodes corev1.NodeList
		w.must(c.Client.List(w.Context(), &nodes))
		for _, node := range nodes.Items {
			if slices.Contains(names, node.Name) && sandbox.Ready(&node) {
				return fmt.Errorf("%s is Ready", node.Name)
			}
		}
		return nil
	})
}

// witness judges a rollout from the pods, and not from our own status. It sees
// every event, so no moment escapes it.
type witness struct {
	mu sync.Mutex
	// down holds the nodes, as cluster/node, that have lost a pod and have no serving one yet.
	down    sets.Set[string]
	touched sets.Set[string]
	pods    map[string]map[types.UID]bool // whether each pod of a node serves
	peak    int
	images  map[string]sets.Set[string]
}

func (w *world) watchPods(clusters ...*sandbox.Cluster) *witness {
	w.Helper()
	seen := &witness{down: sets.New[string](), touched: sets.New[string](), pods: map[string]map[types.UID]bool{}, images: map[string]sets.Set[string]{}}
	for _, c := range clusters {
		w.onPod(c, func(pod *corev1.Pod, gone bool) { seen.note(c.Name+"/"+pod.Spec.NodeName, pod, gone) })
	}
	return seen
}

// onPod calls handle for each event of the agent's bound pods, until the test ends.
func (w *world) onPod(c *sandbox.Cluster, handle func(pod *corev1.Pod, gone bool)) {
	w.Helper()
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(c.Clientset.CoreV1().RESTClient(), "pods", agentKey.Namespace, fields.OneTermNotEqualSelector("spec.nodeName", "")),
		ObjectType:    &corev1.Pod{},
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(o any) { handle(o.(*corev1.Pod), false) },
			UpdateFunc: func(_, o any) { handle(o.(*corev1.Pod), false) },
			DeleteFunc: func(o any) {
				if tombstone, ok := o.(toolscache.DeletedFinalStateUnknown); ok {
					o = tombstone.Obj
				}
				handle(o.(*corev1.Pod), true)
			},
		},
	})
	go informer.RunWithContext(w.Context())
	ctx, cancel := context.WithTimeout(w.Context(), *patience)
	defer cancel()
	if !toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		w.Fatal("the pod watch did not sync")
	}
}

func (s *witness) note(node string, pod *corev1.Pod, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pods[node] == nil {
		s.pods[node] = map[types.UID]bool{}
	}
	s.pods[node][pod.UID] = !gone && serving(pod)
	image := pod.Spec.Containers[0].Image
	s.images[image] = s.images[image].Union(sets.New(node))
	if gone || pod.DeletionTimestamp != nil {
		s.touched.Insert(node)
		s.down.Insert(node)
	}
	if slices.Contains(slices.Collect(maps.Values(s.pods[node])), true) {
		s.down.Delete(node)
	}
	s.peak = max(s.peak, s.down.Len())
}

// mostDown returns the most nodes that were ever down at once through a deletion.
func (s *witness) mostDown() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peak
}

func (s *witness) downNow() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sets.List(s.down)
}

// deletedFrom returns the nodes on which a pod was deleted.
func (s *witness) deletedFrom() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sets.List(s.touched)
}

// reached returns the nodes that have ever had a pod of the image.
func (s *witness) reached(image string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sets.List(s.images[image])
}

package simcluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podTime is how long a pod takes to stop, and how long to become Ready.
const podTime = 200 * time.Millisecond

type cluster struct {
	uid types.UID

	mu       sync.Mutex
	version  int
	lease    *coordinationv1.Lease
	objects  map[string]map[string]client.Object
	watchers map[*watcher]bool
}

func newCluster(nodes int) *cluster {
	c := &cluster{uid: uuid.NewUUID(), objects: map[string]map[string]client.Object{}, watchers: map[*watcher]bool{}}
	for resource := range emptyOf {
		c.objects[resource] = map[string]client.Object{}
	}
	for i := range nodes {
		node := &corev1.Node{ObjectMeta: newMeta("", fmt.Sprint("node-", i))}
		node.Labels = map[string]string{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: node.CreationTimestamp}}
		c.store("nodes", watch.Added, node)
	}
	return c
}

func newMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uuid.NewUUID(), CreationTimestamp: metav1.Now()}
}

func (c *cluster) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *cluster) later(do func()) { time.AfterFunc(podTime, func() { c.locked(do) }) }

func (c *cluster) getNamespace(r *http.Request) runtime.Object {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.PathValue("name"), UID: c.uid}}
}

func (c *cluster) getLease(*http.Request) (found runtime.Object) {
	c.locked(func() {
		if c.lease != nil {
			found = c.lease
		}
	})
	return found
}

func (c *cluster) putLease(r *http.Request) runtime.Object {
	lease := decode(r, &coordinationv1.Lease{})
	c.locked(func() {
		c.version++
		c.lease, lease.ResourceVersion = lease, strconv.Itoa(c.version)
	})
	return lease
}

func (c *cluster) holder() (process string) {
	c.locked(func() {
		process, _, _ = strings.Cut(ptr.Deref(ptr.Deref(c.lease, coordinationv1.Lease{}).Spec.HolderIdentity, ""), " ")
	})
	return process
}

func (c *cluster) getDaemonSet(r *http.Request) (found runtime.Object) {
	c.locked(func() { found = c.objects["daemonsets"][r.PathValue("name")] })
	return found
}

func (c *cluster) applyDaemonSet(r *http.Request) runtime.Object {
	ds := decode(r, &appsv1.DaemonSet{})
	c.locked(func() {
		was, exists := c.objects["daemonsets"][ds.Name].(*appsv1.DaemonSet)
		if !exists {
			was = &appsv1.DaemonSet{ObjectMeta: newMeta(ds.Namespace, ds.Name)}
		}
		ds.UID, ds.CreationTimestamp, ds.Generation, ds.Status = was.UID, was.CreationTimestamp, was.Generation, was.Status
		if !equality.Semantic.DeepEqual(ds.Spec.Template, was.Spec.Template) {
			ds.Generation++
		}
		if ds.Annotations[appsv1.DeprecatedTemplateGeneration] = strconv.FormatInt(ds.Generation, 10); r.URL.Query().Has("dryRun") {
			return
		}
		if c.store("daemonsets", watch.Modified, ds); ds.Generation != was.Generation {
			c.observe(ds.DeepCopy(), !exists)
		}
	})
	return ds
}

// observe is the DaemonSet controller's answer to a new template.
func (c *cluster) observe(ds *appsv1.DaemonSet, isNew bool) {
	revision := &appsv1.ControllerRevision{ObjectMeta: ownedBy(ds, fmt.Sprint(ds.Name, "-", ds.Generation)), Revision: ds.Generation}
	revision.Data.Raw, _ = json.Marshal(appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: ds.Spec.Template}})
	c.store("controllerrevisions", watch.Added, revision)
	ds.Status.ObservedGeneration = ds.Generation
	c.store("daemonsets", watch.Modified, ds)
	for node := range c.objects["nodes"] {
		if isNew {
			c.startPod(ds, node)
		}
	}
}

func ownedBy(ds *appsv1.DaemonSet, name string) metav1.ObjectMeta {
	meta, generation := newMeta(ds.Namespace, name), strconv.FormatInt(ds.Generation, 10)
	meta.Labels = labels.Merge(ds.Spec.Template.Labels, labels.Set{appsv1.DefaultDaemonSetUniqueLabelKey: "hash-" + generation, "pod-template-generation": generation})
	meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	return meta
}

func (c *cluster) startPod(ds *appsv1.DaemonSet, node string) {
	pod := &corev1.Pod{ObjectMeta: ownedBy(ds, fmt.Sprint(ds.Name, "-", node, "-", c.version)), Spec: ds.Spec.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.Spec.NodeName = node
	c.store("pods", watch.Added, pod)
	c.later(func() {
		if c.objects["pods"][pod.Name] != pod {
			return
		}
		ready, now := pod.DeepCopy(), metav1.Now()
		ready.Status = corev1.PodStatus{
			Phase:             corev1.PodRunning,
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}}},
		}
		c.store("pods", watch.Modified, ready)
	})
}

func (c *cluster) deletePod(r *http.Request) runtime.Object {
	c.locked(func() {
		was, exists := c.objects["pods"][r.PathValue("name")].(*corev1.Pod)
		if !exists || was.DeletionTimestamp != nil {
			return
		}
		pod := was.DeepCopy()
		pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(30*time.Second))), new(int64(30))
		c.store("pods", watch.Modified, pod)
		c.later(func() {
			c.store("pods", watch.Deleted, pod.DeepCopy())
			c.startPod(c.objects["daemonsets"][pod.OwnerReferences[0].Name].(*appsv1.DaemonSet), pod.Spec.NodeName)
		})
	})
	return success
}

func (c *cluster) running(image string) (count int) {
	c.locked(func() {
		for _, object := range c.objects["pods"] {
			if pod := object.(*corev1.Pod); pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && pod.Spec.Containers[0].Image == image {
				count++
			}
		}
	})
	return count
}

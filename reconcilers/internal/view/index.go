package view

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// The set functions run under the lock. Each moves one object from its state
// before to its state after, either of which may be nil.

func (c *Cluster) setNode(before, after *corev1.Node) []Change {
	var name string
	if before != nil {
		name = before.Name
		delete(c.nodes, name)
		if daemonpods.NodeReady(&before.Status) {
			c.readyNodes--
		}
	}
	if after != nil {
		name = after.Name
		c.nodes[name] = after
		if daemonpods.NodeReady(&after.Status) {
			c.readyNodes++
		}
	}
	if before != nil && after != nil && onlyHeartbeat(before, after) {
		return nil
	}
	return []Change{{Node: name}}
}

func onlyHeartbeat(before, after *corev1.Node) bool {
	sameStatus := func(a, b corev1.NodeCondition) bool {
		return a.Type == b.Type && a.Status == b.Status && a.Message == b.Message
	}
	return before.UID == after.UID && maps.Equal(before.Labels, after.Labels) &&
		slices.EqualFunc(before.Status.Conditions, after.Status.Conditions, sameStatus) &&
		equality.Semantic.DeepEqual(&before.Spec, &after.Spec)
}

func (c *Cluster) setDaemonSet(before, after *appsv1.DaemonSet) []Change {
	if after == nil {
		key := client.ObjectKeyFromObject(before)
		delete(c.daemonSets, key)
		return []Change{{DaemonSet: key}}
	}
	key := client.ObjectKeyFromObject(after)
	c.daemonSets[key] = after
	if o := c.owned[after.UID]; o != nil && (before == nil || before.Generation != after.Generation || before.Annotations[trial.Annotation] != after.Annotations[trial.Annotation]) {
		o.template = nil
	}
	return []Change{{DaemonSet: key}}
}

func (c *Cluster) setRevision(before, after *appsv1.ControllerRevision) (changes []Change) {
	if before != nil {
		c.editOwned(before, func(o *ownedObjects, owner types.NamespacedName) {
			delete(o.revisions, before.UID)
			o.template, changes = nil, append(changes, Change{DaemonSet: owner})
		})
	}
	if after != nil {
		c.editOwned(after, func(o *ownedObjects, owner types.NamespacedName) {
			o.revisions[after.UID] = after
			o.template, changes = nil, append(changes, Change{DaemonSet: owner})
		})
	}
	return changes
}

func (c *Cluster) setPod(before, after *corev1.Pod) (changes []Change) {
	if before != nil {
		if _, assumed := c.deleting[before.UID]; assumed {
			delete(c.deleting, before.UID)
			if after != nil && after.UID == before.UID && after.DeletionTimestamp == nil {
				c.deleting[after.UID] = after
			}
		}
		c.editOwned(before, func(o *ownedObjects, owner types.NamespacedName) {
			node := daemonpods.TargetNode(before)
			if o.pods[node] = without(o.pods[node], is(before)); len(o.pods[node]) == 0 {
				delete(o.pods, node)
			}
			changes = append(changes, Change{DaemonSet: owner, Node: node})
		})
	}
	if after != nil {
		c.editOwned(after, func(o *ownedObjects, owner types.NamespacedName) {
			change := Change{DaemonSet: owner, Node: daemonpods.TargetNode(after)}
			o.pods[change.Node] = with(o.pods[change.Node], c.withAssumedDeletion(after))
			if !slices.Contains(changes, change) || before.UID != after.UID {
				change.Joined = after.UID
				changes = append(changes, change)
			}
		})
	}
	return changes
}

// heldKey stands, in place of a DaemonSet's UID, for the trial pods that have yet to be handed over to it.
func heldKey(ds types.UID) types.UID { return "held/" + ds }

// editOwned calls edit with what the object's DaemonSet owns or is to be handed, or with the orphans.
// It does nothing for any other object.
func (c *Cluster) editOwned(object metav1.Object, edit func(o *ownedObjects, owner types.NamespacedName)) {
	var uid types.UID
	owner := types.NamespacedName{Namespace: object.GetNamespace()}
	if heldFor, name := trial.HeldFor(object); heldFor != "" {
		uid, owner.Name = heldKey(heldFor), name
	} else if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		if ref.Kind != "DaemonSet" || ref.APIVersion != appsv1.SchemeGroupVersion.String() {
			return
		}
		uid, owner.Name = ref.UID, ref.Name
	}
	o := c.owned[uid]
	if o == nil {
		o = &ownedObjects{pods: map[string][]*corev1.Pod{}, revisions: map[types.UID]*appsv1.ControllerRevision{}}
		c.owned[uid] = o
	}
	edit(o, owner)
	if len(o.pods) == 0 && len(o.revisions) == 0 {
		delete(c.owned, uid)
	}
}

func is(pod *corev1.Pod) func(*corev1.Pod) bool {
	return func(other *corev1.Pod) bool { return other.UID == pod.UID }
}

// with and without copy, so that a reader may keep a slice after the lock is released.

func with[T any](items []T, item T) []T { return append(slices.Clip(items), item) }

func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}

package simcluster

import (
	"net/http"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	restwatch "k8s.io/client-go/rest/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// watcher is one open watch. Its cluster's lock guards its events.
type watcher struct {
	resource string
	events   []watch.Event
	wake     chan struct{}
}

var emptyOf = map[string]client.Object{"nodes": &corev1.Node{}, "pods": &corev1.Pod{}, "daemonsets": &appsv1.DaemonSet{}, "controllerrevisions": &appsv1.ControllerRevision{}}

// watch serves only watches that begin with the present objects. It keeps no past, so one that would resume is told to begin again.
func (c *cluster) watch(rw http.ResponseWriter, r *http.Request, resource string) {
	info := serializerFor(r)
	rw.Header().Set("Content-Type", info.MediaType+";stream=watch")
	encoder := restwatch.NewEncoder(streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(rw), info.StreamSerializer.Serializer), encoderOf(info.Serializer))
	if r.URL.Query().Get("sendInitialEvents") != "true" {
		_ = encoder.Encode(&watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus})
		return
	}
	w := c.open(resource)
	defer c.locked(func() { delete(c.watchers, w) })
	for {
		var events []watch.Event
		c.locked(func() { events, w.events = w.events, nil })
		for _, event := range events {
			if event.Object = event.Object.DeepCopyObject(); encoder.Encode(&event) != nil {
				return
			}
		}
		_ = http.NewResponseController(rw).Flush()
		select {
		case <-w.wake:
		case <-r.Context().Done():
			return
		}
	}
}

func (c *cluster) open(resource string) *watcher {
	w, end := &watcher{resource: resource, wake: make(chan struct{}, 1)}, emptyOf[resource].DeepCopyObject().(client.Object)
	c.locked(func() {
		for _, object := range c.objects[resource] {
			w.events = append(w.events, watch.Event{Type: watch.Added, Object: object})
		}
		end.SetResourceVersion(strconv.Itoa(c.version))
		end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		w.events, c.watchers[w] = append(w.events, watch.Event{Type: watch.Bookmark, Object: end}), true
	})
	return w
}

// store needs the lock. The object must not be changed afterwards.
func (c *cluster) store(resource string, change watch.EventType, object client.Object) {
	c.version++
	object.SetResourceVersion(strconv.Itoa(c.version))
	if c.objects[resource][object.GetName()] = object; change == watch.Deleted {
		delete(c.objects[resource], object.GetName())
	}
	for w := range c.watchers {
		if w.resource == resource {
			w.events = append(w.events, watch.Event{Type: change, Object: object})
			select {
			case w.wake <- struct{}{}:
			default:
			}
		}
	}
}

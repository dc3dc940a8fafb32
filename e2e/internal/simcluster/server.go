// Package simcluster plays thousands of small clusters behind one HTTP handler, one for each bearer token. It speaks
// as much of Kubernetes' API as a release without companions needs, and plays the DaemonSet controller and the kubelets.
// It validates and defaults nothing.
package simcluster

import (
	"io"
	"net/http"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Fleet is an http.Handler.
type Fleet struct {
	nodes    int
	clusters sync.Map
	routes   *http.ServeMux
}

// New returns a fleet whose clusters have so many nodes.
func New(nodes int) *Fleet {
	f := &Fleet{nodes: nodes, routes: http.NewServeMux()}
	const lease, daemonSet = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases", "/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"
	for pattern, answer := range map[string]func(*cluster, *http.Request) runtime.Object{
		"GET /api/v1/namespaces/{name}":                     (*cluster).getNamespace,
		"GET /apis/coordination.k8s.io/v1/leases":           func(*cluster, *http.Request) runtime.Object { return &coordinationv1.LeaseList{} },
		"GET /api/v1/namespaces/{namespace}/events":         func(*cluster, *http.Request) runtime.Object { return &corev1.EventList{} },
		"GET " + lease + "/daemonfleet":                     (*cluster).getLease,
		"POST " + lease:                                     (*cluster).putLease,
		"PUT " + lease + "/daemonfleet":                     (*cluster).putLease,
		"GET " + daemonSet:                                  (*cluster).getDaemonSet,
		"PATCH " + daemonSet:                                (*cluster).applyDaemonSet,
		"DELETE /api/v1/namespaces/{namespace}/pods/{name}": (*cluster).deletePod,
		"/": func(*cluster, *http.Request) runtime.Object { return nil },
	} {
		f.routes.HandleFunc(pattern, func(rw http.ResponseWriter, r *http.Request) { f.answer(rw, r, answer) })
	}
	for _, path := range []string{"/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/daemonsets", "/apis/apps/v1/controllerrevisions"} {
		f.routes.HandleFunc("GET "+path, func(rw http.ResponseWriter, r *http.Request) {
			f.clusterOf(r).watch(rw, r, path[strings.LastIndex(path, "/")+1:])
		})
	}
	// These two are asked for before a DaemonSet is created, to find orphans.
	for _, path := range []string{"/api/v1/namespaces/{namespace}/pods", "/apis/apps/v1/namespaces/{namespace}/controllerrevisions"} {
		f.routes.HandleFunc("GET "+path, answerJSON(`{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadataList"}`))
	}
	f.routes.HandleFunc("GET /version", answerJSON(`{"gitVersion":"v1.34.0-simulated"}`))
	return f
}

func answerJSON(text string) http.HandlerFunc {
	return func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = io.WriteString(rw, text)
	}
}

func (f *Fleet) ServeHTTP(rw http.ResponseWriter, r *http.Request) { f.routes.ServeHTTP(rw, r) }

func (f *Fleet) clusterOf(r *http.Request) *cluster {
	token := r.Header.Get("Authorization")
	c, known := f.clusters.Load(token)
	if !known {
		c, _ = f.clusters.LoadOrStore(token, newCluster(f.nodes))
	}
	return c.(*cluster)
}

// Running counts the Ready pods of an image in all clusters.
func (f *Fleet) Running(image string) (count int) {
	for _, c := range f.clusters.Range {
		count += c.(*cluster).running(image)
	}
	return count
}

// Holders counts the clusters by the process that holds their Lease.
func (f *Fleet) Holders() map[string]int {
	holders := map[string]int{}
	for _, c := range f.clusters.Range {
		holders[c.(*cluster).holder()]++
	}
	return holders
}

// answer takes nil for an object that does not exist.
func (f *Fleet) answer(rw http.ResponseWriter, r *http.Request, answer func(*cluster, *http.Request) runtime.Object) {
	info, object := serializerFor(r), answer(f.clusterOf(r), r)
	if rw.Header().Set("Content-Type", info.MediaType); object == nil {
		object = &apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path).ErrStatus
		rw.WriteHeader(http.StatusNotFound)
	}
	_ = encoderOf(info.Serializer).Encode(object.DeepCopyObject(), rw) // The client has gone.
}

func serializerFor(r *http.Request) runtime.SerializerInfo {
	mediaType := runtime.ContentTypeJSON
	if strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		mediaType = runtime.ContentTypeProtobuf
	}
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return info
}

func encoderOf(serializer runtime.Encoder) runtime.Encoder {
	return scheme.Codecs.EncoderForVersion(serializer, schema.GroupVersions{corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion, coordinationv1.SchemeGroupVersion})
}

// decode leaves the object empty if the body is none.
func decode[T runtime.Object](r *http.Request, into T) T {
	body, _ := io.ReadAll(r.Body)
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, into)
	return into
}

var success = &metav1.Status{Status: metav1.StatusSuccess}

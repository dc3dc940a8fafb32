package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
	"github.com/daemonfleet/daemonfleet/internal/corpus"
)

// arena is a fleet of two clusters in which kinds are played side by side, each on nodes of its own.
type arena struct {
	*world
	links []*link
	// nodes and pods are watched once, for all pools. Pods are indexed by namespace.
	nodes, pods []toolscache.Indexer
	// hole is the address of a webhook that never answers.
	hole    string
	metrics *poolMetrics
}

// poolLabel names the pool of a node.
const poolLabel = "pool"

// corpusClasses are what the corpus's pods name. The runtime class is known to the cluster, and to no node.
const corpusClasses = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ` + corpus.Critical + `}, value: 1000}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: ` + corpus.Absent + `}, handler: ` + corpus.Absent + `}`

func (w *world) newArena() *arena {
	w.startFleet(workloads(0, "a", "b")...)
	w.run()
	a := &arena{world: w, hole: w.serveTLS(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))}
	a.metrics = w.serveMetrics()
	for _, c := range w.clusters {
		w.kubectl(c, corpusClasses, "apply", "-f", "-")
		l, kubeconfig := &link{cluster: w.reverseProxy(c)}, c.Kubeconfig(c.Token(sandbox.Controller))
		l.mend(w.Context())
		kubeconfig.Clusters[c.Name].Server = w.serveTLS(l)
		secret, err := sandbox.Secret(fleetNamespace, c.Name, kubeconfig, map[string]string{"site": c.Name})
		w.must(err)
		w.store(secret)
		a.links = append(a.links, l)
		a.nodes = append(a.nodes, a.index(c, "nodes", &corev1.Node{}, func(o metav1.Object) string { return o.GetLabels()[poolLabel] }))
		a.pods = append(a.pods, a.index(c, "pods", &corev1.Pod{}, metav1.Object.GetNamespace))
	}
	return a
}

func (a *arena) index(c *sandbox.Cluster, resource string, kind client.Object, poolOf func(metav1.Object) string) toolscache.Indexer {
	informer := toolscache.NewSharedIndexInformer(toolscache.NewListWatchFromClient(c.Clientset.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything()), kind, 0,
		toolscache.Indexers{poolLabel: func(object any) ([]string, error) { return []string{poolOf(object.(metav1.Object))}, nil }})
	go informer.RunWithContext(a.Context())
	return informer.GetIndexer()
}

// link is the hub's way to a cluster. The cluster itself runs on while it is cut.
type link struct {
	cluster http.Handler
	mu      sync.Mutex
	up      context.Context //nolint:containedctx // It is the link's own life, which ends the requests on it.
	cut     context.CancelFunc
}

func (l *link) mend(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up, l.cut = context.WithCancel(ctx)
}

func (l *link) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	up := l.up
	l.mu.Unlock()
	if up.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(up, cancel)()
	l.cluster.ServeHTTP(rw, r.WithContext(ctx))
}

// pool is the nodes of one run, and the namespace of the same name. It is a corpus.World.
type pool struct {
	*arena
	name string
	// stock is true if no hub works on it, so that the link and the hub are not its to break.
	stock      bool
	added      int
	tenants    map[tenantKey]*corev1.Pod
	prometheus corpus.Prometheus
}

func (p *pool) Nodes() (nodes []corpus.Node) {
	for at := range p.clusters {
		podOn := map[string]*corev1.Pod{}
		pods, err := p.arena.pods[at].ByIndex(poolLabel, p.name)
		p.must(err)
		for _, object := range pods {
			if pod := object.(*corev1.Pod); pod.DeletionTimestamp == nil && pod.Labels["app"] == "agent" {
				node := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
				if podOn[node] == nil || pod.Spec.NodeName != "" { // One that waits behind another is not the node's.
					podOn[node] = pod
				}
			}
		}
		stored, err := p.nodes[at].ByIndex(poolLabel, p.name)
		p.must(err)
		for _, object := range stored {
			node := object.(*corev1.Node)
			nodes = append(nodes, corpus.Node{Cluster: at, Name: node.Name, Ready: sandbox.Ready(node), Pod: podOn[node.Name]})
		}
	}
	slices.SortFunc(nodes, func(a, b corpus.Node) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name))
	})
	return nodes
}

func (p *pool) Companions() (companions []corpus.Node) {
	for at := range p.clusters {
		pods, err := p.arena.pods[at].ByIndex(poolLabel, p.name)
		p.must(err)
		for _, object := range pods {
			if pod := object.(*corev1.Pod); pod.DeletionTimestamp == nil && pod.Labels["app"] == corpus.CompanionApp {
				companions = append(companions, corpus.Node{Cluster: at, Name: pod.Spec.NodeName, Pod: pod})
			}
		}
	}
	return companions
}

func (p *pool) in(n corpus.Node) *sandbox.Cluster { return p.clusters[n.Cluster] }

func (p *pool) patch(n corpus.Node, patch string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}
	p.must(client.IgnoreNotFound(p.in(n).Client.Patch(p.Context(), node, client.RawPatch(types.MergePatchType, []byte(patch)))))
}

func (p *pool) Cordon(n corpus.Node)                        { p.patch(n, `{"spec":{"unschedulable":true}}`) }
func (p *pool) Uncordon(n corpus.Node)                      { p.patch(n, `{"spec":{"unschedulable":false}}`) }
func (p *pool) PowerOff(n corpus.Node)                      { p.in(n).Darken(n.Name) }
func (p *pool) ShutDown(n corpus.Node)                      { p.in(n).ShutDown(n.Name) }
func (p *pool) Boot(n corpus.Node)                          { p.in(n).Boot(n.Name) }
func (p *pool) BreakNetwork(n corpus.Node)                  { p.in(n).SetNetworkReady(false, n.Name) }
func (p *pool) MendNetwork(n corpus.Node)                   { p.in(n).SetNetworkReady(true, n.Name) }
func (p *pool) SkewClock(n corpus.Node, skew time.Duration) { p.in(n).SkewClock(skew, n.Name) }

func (p *pool) Taint(n corpus.Node, taint corev1.Taint) {
	edit(p.world, p.in(n), client.ObjectKey{Name: n.Name}, &corev1.Node{}, func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, taint) })
}

func (p *pool) Label(n corpus.Node, key, value string) {
	p.patch(n, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, key, value))
}

func (p *pool) SetCondition(n corpus.Node, kind corev1.NodeConditionType, holds bool) {
	status := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[holds]
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":%q,"lastTransitionTime":%q}]}}`, kind, status, time.Now().UTC().Format(time.RFC3339))
	_, err := p.in(n).Clientset.CoreV1().Nodes().PatchStatus(p.Context(), n.Name, patch)
	p.must(client.IgnoreNotFound(err))
}

func (p *pool) Delete(n corpus.Node) {
	p.must(client.IgnoreNotFound(p.in(n).Client.Delete(p.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}})))
}

func (p *pool) Join(beside corpus.Node, ready bool) corpus.Node {
	p.added++
	n := corpus.Node{Cluster: beside.Cluster, Name: fmt.Sprintf("%s-%02d", p.name, p.added)}
	p.must(p.in(n).AddNodes(p.Context(), n.Name))
	p.in(n).SetNetworkReady(ready, n.Name)
	p.Label(n, poolLabel, p.name)
	return n
}

func (p *pool) Fill(n corpus.Node) {
	requestsCPU := n.Pod != nil && !n.Pod.Spec.Containers[0].Resources.Requests.Cpu().IsZero()
	filler := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: "filler-" + n.Name},
		Spec:       corev1.PodSpec{NodeName: n.Name, TerminationGracePeriodSeconds: new(int64(corpus.FillerExit.Seconds())), Containers: []corev1.Container{{Name: "filler"}}},
	}
	var node corev1.Node
	p.must(p.in(n).Client.Get(p.Context(), client.ObjectKey{Name: n.Name}, &node))
	filler.Spec.Containers[0].Image = fmt.Sprintf("filler-exit-%.0fs", corpus.FillerExit.Seconds())
	filler.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: *node.Status.Allocatable.Cpu()}
	if p.must(p.in(n).Client.Create(p.Context(), filler)); requestsCPU {
		p.must(p.in(n).Client.Delete(p.Context(), n.Pod.DeepCopy()))
	}
}

func (p *pool) CrashAfter(n corpus.Node, after time.Duration) {
	pod := n.Pod.DeepCopy()
	pod.Spec.NodeName = n.Name // It may not be bound yet.
	p.in(n).CrashAfter(pod, after)
}

func (p *pool) CreateLateSecret(corpus.Node) {
	for _, c := range p.clusters {
		p.must(c.Client.Create(p.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: corpus.Late}}))
	}
}

func (p *pool) StallWebhook(n corpus.Node) {
	rule := admissionv1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"daemonsets"}}
	p.must(p.in(n).Client.Create(p.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: p.name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "stalled.example.com", ClientConfig: admissionv1.WebhookClientConfig{URL: &p.hole, CABundle: p.box.PKI().CA},
			Rules:             []admissionv1.RuleWithOperations{{Operations: []admissionv1.OperationType{admissionv1.Update}, Rule: rule}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: p.name}},
			SideEffects:       new(admissionv1.SideEffectClassNone), TimeoutSeconds: new(int32(1)), AdmissionReviewVersions: []string{"v1"},
		}},
	}))
}

func (p *pool) MendWebhook(n corpus.Node) {
	p.must(p.in(n).Client.Delete(p.Context(), &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: p.name}}))
}

func (p *pool) CutLink(n corpus.Node) {
	if !p.stock {
		p.links[n.Cluster].cut()
	}
}

func (p *pool) MendLink(n corpus.Node) {
	if !p.stock {
		p.links[n.Cluster].mend(p.Context())
	}
}

func (p *pool) RestartHub(corpus.Node) {
	if !p.stock {
		p.restart(syscall.SIGKILL)
	}
}

package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/internal/corpus"
	"github.com/daemonfleet/daemonfleet/internal/simpod"
)

// world is a simulation as the corpus sees it.
type world struct{ *simulation }

func (w world) Nodes() (nodes []corpus.Node) {
	for _, c := range w.clusters {
		nodes = append(nodes, c.corpusNodes()...)
	}
	return nodes
}

func (c *simCluster) corpusNodes() []corpus.Node {
	nodes, at := make([]corpus.Node, len(c.nodes)), slices.Index(c.sim.clusters, c)
	for i, n := range c.nodes {
		if nodes[i] = (corpus.Node{Cluster: at, Name: n.Name, Ready: n.ready() && n.alive()}); n.pod != nil && n.pod.DeletionTimestamp == nil {
			nodes[i].Pod = n.pod
		} else if n.pod == nil && len(n.waiting) > 0 && n.waiting[0].Spec.Containers[0].Resources.Requests.Cpu().Value() > nodeCPUs {
			nodes[i].Pod = n.waiting[0]
		}
	}
	return nodes
}

// find returns a node that takes no part, for one that is gone.
func (w world) find(node corpus.Node) *simNode {
	nodes := w.clusters[node.Cluster].nodes
	if at := slices.IndexFunc(nodes, func(n *simNode) bool { return n.Name == node.Name }); at >= 0 {
		return nodes[at]
	}
	return &simNode{Node: &corev1.Node{}}
}

func (w world) Cordon(node corpus.Node)                        { w.find(node).Spec.Unschedulable = true }
func (w world) Uncordon(node corpus.Node)                      { w.find(node).Spec.Unschedulable = false }
func (w world) BreakNetwork(node corpus.Node)                  { w.find(node).networkDown = true }
func (w world) MendNetwork(node corpus.Node)                   { w.find(node).networkDown = false }
func (w world) SkewClock(node corpus.Node, skew time.Duration) { w.find(node).skew = skew }
func (w world) CreateLateSecret(corpus.Node)                   { w.hasLateSecret = true }
func (w world) StallWebhook(node corpus.Node)                  { w.clusters[node.Cluster].stalled = true }
func (w world) MendWebhook(node corpus.Node)                   { w.clusters[node.Cluster].stalled = false }
func (w world) CutLink(node corpus.Node)                       { w.clusters[node.Cluster].goDark() }
func (w world) MendLink(node corpus.Node)                      { w.clusters[node.Cluster].dark = false }

func (w world) Taint(node corpus.Node, taint corev1.Taint) {
	n := w.find(node)
	n.Spec.Taints = append(n.Spec.Taints, taint)
}

func (w world) Label(node corpus.Node, key, value string) {
	metav1.SetMetaDataLabel(&w.find(node).ObjectMeta, key, value)
}

// SetCondition keeps a condition true for as long as one of its causes lasts, since kinds are mixed.
func (w world) SetCondition(node corpus.Node, kind corev1.NodeConditionType, holds bool) {
	n := w.find(node)
	if at := slices.Index(n.problems, kind); holds {
		n.problems = append(n.problems, kind)
	} else if at >= 0 {
		n.problems = slices.Delete(n.problems, at, at+1)
	}
	condition := corev1.NodeCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.time.Add(n.skew))}
	if slices.Contains(n.problems, kind) {
		condition.Status = corev1.ConditionTrue
	}
	if at := slices.IndexFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind }); at < 0 {
		n.Status.Conditions = append(n.Status.Conditions, condition)
	} else if n.Status.Conditions[at].Status != condition.Status {
		n.Status.Conditions[at] = condition
	}
}

func (w world) PowerOff(node corpus.Node) {
	if n := w.find(node); n.alive() {
		n.died = w.time
	}
}

func (w world) ShutDown(node corpus.Node) {
	if n := w.find(node); n.alive() {
		if n.shuttingDown = true; n.kubelet != nil {
			n.kubelet.Stop(w.time.Add(n.skew), simpod.ShutDown)
		}
		n.changeTenants(func(t *tenant) { t.kubelet.Stop(w.time.Add(n.skew), simpod.ShutDown) })
	}
}

func (w world) Boot(node corpus.Node) {
	n := w.find(node)
	booted := w.time.Add(n.skew + w.tickTime) // So that the next tick shows it.
	if n.died, n.shuttingDown = (time.Time{}), false; n.kubelet != nil {
		n.kubelet.Reboot(booted)
	}
	n.changeTenants(func(t *tenant) { t.kubelet.Reboot(booted) })
	n.Node = n.DeepCopy() // The gates compare it with the one that they last saw.
	n.Status.NodeInfo.BootID = booted.String()
}

func (w world) Delete(node corpus.Node) {
	c := w.clusters[node.Cluster]
	c.nodes = slices.DeleteFunc(c.nodes, func(n *simNode) bool { return n.Name == node.Name })
}

func (w world) Join(beside corpus.Node, ready bool) corpus.Node {
	c := w.clusters[beside.Cluster]
	c.addNode()
	n := c.nodes[len(c.nodes)-1]
	if !ready {
		n.networkDown, n.Status.Conditions[0].Status = true, corev1.ConditionFalse
	}
	return corpus.Node{Cluster: beside.Cluster, Name: n.Name}
}

func (w world) Fill(node corpus.Node) {
	n := w.find(node)
	if n.full = true; n.pod != nil && !n.pod.Spec.Containers[0].Resources.Requests.Cpu().IsZero() {
		n.pod = nil
	}
}

func (w world) CrashAfter(node corpus.Node, after time.Duration) {
	for _, pod := range w.clusters[node.Cluster].operator.pods {
		if pod.Pod == node.Pod {
			pod.kubelet.Crash(w.time, after)
		}
	}
	n := w.find(node)
	if n.pod != nil && n.kubelet == nil {
		n.kubelet = simpod.New(&n.pod.Spec)
	}
	if n.pod != nil {
		n.kubelet.Crash(w.time.Add(n.skew), after)
	}
}

func (w world) RestartHub(corpus.Node) {
	w.hubStarted = w.time
	for _, c := range w.clusters {
		c.driver = nil
	}
}

package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/e2e/internal/kubelet"
	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
)

// Controllers of kube-controller-manager that a workload cluster can do without.
const (
	DaemonSetController     = "daemonset-controller"
	NodeLifecycleController = "node-lifecycle-controller"
	TaintEvictionController = "taint-eviction-controller"
)

var controllers = []string{
	DaemonSetController, NodeLifecycleController, TaintEvictionController,
	"serviceaccount-controller", "serviceaccount-token-controller", "namespace-controller", "garbage-collector-controller",
	"pod-garbage-collector-controller", "deployment-controller", "replicaset-controller",
	"statefulset-controller", "job-controller", "ttl-after-finished-controller",
}

// LogLine is the last line in the log of every container.
const LogLine = kubelet.LogLine

// Workload describes a workload cluster.
type Workload struct {
	Name  string
	Nodes int
	// Version is that of its Kubernetes. The default is the sandbox's.
	Version programs.Version
	// Without lists controllers that kube-controller-manager does not run.
	Without []string
	// Quiet nodes send no heartbeats. Those of a thousand cost half a core.
	Quiet bool
}

// StartWorkload starts a cluster in which pods run, and waits for its nodes.
func (s *Sandbox) StartWorkload(ctx context.Context, spec Workload) (*Cluster, error) {
	c, err := s.StartHub(ctx, spec.Name, spec.Version)
	if err != nil {
		return nil, err
	}
	if err := c.RunControllers(spec.Without...); err != nil {
		return nil, err
	}
	if c.Scheduler, err = s.startComponent(c.Name+"-scheduler", c.server.programs[programs.Scheduler], c.componentFlags()...); err != nil {
		return nil, err
	}
	config := c.ConfigFor(Admin)
	config.ContentType, config.UserAgent = runtime.ContentTypeProtobuf, "kubelet"
	kubelets, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c.Kubelets = kubelet.Start(s.lifetime, kubelets, spec.Quiet)
	if err := c.AddNodes(ctx, NodeNames(0, spec.Nodes)...); err != nil {
		return nil, err
	}
	if err := c.await(ctx, "kube-controller-manager", c.controllerManager, func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	}); err != nil {
		return nil, err
	}
	tainted := slices.Contains(spec.Without, NodeLifecycleController) // Nothing lifts the taint of a new node.
	return c, c.await(ctx, "the nodes", c.controllerManager, func(ctx context.Context) error {
		var nodes corev1.NodeList
		err := c.Client.List(ctx, &nodes)
		for _, node := range nodes.Items {
			if !Ready(&node) || (len(node.Spec.Taints) > 0 && !tainted) {
				return fmt.Errorf("node %s is not ready", node.Name)
			}
		}
		return err
	})
}

func (c *Cluster) componentFlags() []string {
	return []string{"--kubeconfig=" + c.KubeconfigFile(Admin), "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400"}
}

// RunControllers starts kube-controller-manager anew, without these controllers.
func (c *Cluster) RunControllers(without ...string) (err error) {
	if c.controllerManager != nil {
		c.controllerManager.End(syscall.SIGKILL)
	}
	enabled := slices.DeleteFunc(slices.Clone(controllers), func(name string) bool { return slices.Contains(without, name) })
	c.controllerManager, err = c.sandbox.startComponent(c.Name+"-controller-manager", c.server.programs[programs.ControllerManager],
		append(c.componentFlags(), "--controllers="+strings.Join(enabled, ","), "--node-monitor-grace-period=10s", "--node-monitor-period=1s",
			"--service-account-private-key-file="+c.sandbox.host.path("tls.key"))...)
	return err
}

// NodeNames returns the names of the nodes numbered from first to before end.
func NodeNames(first, end int) (names []string) {
	for i := first; i < end; i++ {
		names = append(names, fmt.Sprintf("node-%03d", i))
	}
	return names
}

// Ready reports whether a node is Ready.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

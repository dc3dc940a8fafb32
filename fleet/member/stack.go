package member

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/internal/nodes"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/reconcilers"
	"github.com/daemonfleet/daemonfleet/reconcilers/daemon"
	"github.com/daemonfleet/daemonfleet/reconcilers/nodelifecycle"
	"github.com/daemonfleet/daemonfleet/reconcilers/podupdater"
)

// runStack assembles and runs one cluster's stack.
func (d *dispatcher) runStack(ctx context.Context, connection clusters.Connection) error {
	cluster, err := reconcilers.NewCluster(connection.Config)
	if err != nil {
		return err
	}
	server, err := ship.NewServer(connection.Config)
	if err != nil {
		return err
	}
	select {
	case <-d.ordersKnown:
	case <-ctx.Done():
		return nil
	}
	defer d.orders.unsubscribe(connection.Cluster)
	parts := []reconcilers.Part{nodeCounter{cluster, connection}, newRollouts(d, cluster, server, connection)}
	if !connection.Paused {
		parts = append(parts, policyParts(cluster, connection)...)
		reporterFor := func(condition string) func(error) { return healthReporter(connection, condition) }
		parts = append(parts, nodes.Parts(cluster, connection, d.live, reporterFor)...)
	}
	return cluster.Run(ctx, parts...)
}

// policyParts returns the parts that the cluster's policy lets write.
func policyParts(cluster *reconcilers.Cluster, connection clusters.Connection) (parts []reconcilers.Part) {
	if connection.Policy.DaemonController == v1alpha1.FleetDaemonController {
		parts = append(parts, daemon.New(cluster, daemon.Options{OnStandDown: healthReporter(connection, v1alpha1.DaemonControllerCondition)}))
	} else {
		parts = append(parts, manager.RunnableFunc(func(ctx context.Context) error {
			if err := daemon.CleanUp(ctx, cluster); err != nil && ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "Cannot remove the DaemonSet controller's probe")
			}
			return nil
		}))
	}
	if connection.Policy.PodUpdater == v1alpha1.AnnotatedPodUpdater {
		ours := func(ds *appsv1.DaemonSet) bool { return ds.Annotations[v1alpha1.OwnerAnnotation] != "" }
		parts = append(parts, podupdater.New(cluster, podupdater.Options{Skip: ours}))
	}
	return parts
}

// healthReporter shows in a condition whether a part is at work.
func healthReporter(connection clusters.Connection, kind string) func(why error) {
	return func(why error) {
		condition := metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: v1alpha1.RunningReason, Message: "ours is at work"}
		if why != nil {
			condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, v1alpha1.FailingReason, why.Error()
		}
		if errors.Is(why, daemon.ErrAnotherController) || errors.Is(why, nodelifecycle.ErrAnotherController) {
			condition.Reason = v1alpha1.StoodDownReason
		} else if errors.Is(why, nodelifecycle.ErrCIDRNotAvailable) {
			condition.Reason = v1alpha1.CIDRNotAvailableReason
		}
		connection.Report(func(status *v1alpha1.WorkloadClusterStatus) { meta.SetStatusCondition(&status.Conditions, condition) })
	}
}

// nodeCounter keeps the WorkloadCluster's node counts.
type nodeCounter struct {
	cluster    *reconcilers.Cluster
	connection clusters.Connection
}

func (c nodeCounter) Start(ctx context.Context) error {
	count := func(string) {
		c.connection.Report(func(status *v1alpha1.WorkloadClusterStatus) {
			total, ready := c.cluster.NodeCounts()
			status.Nodes = v1alpha1.ClusterNodes{Total: int32(total), Ready: int32(ready)}
		})
	}
	c.cluster.OnNode(ctx, count)
	count("")
	c.connection.Synced()
	<-ctx.Done()
	return nil
}

package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters"
	"github.com/daemonfleet/daemonfleet/fleet/member"
	"github.com/daemonfleet/daemonfleet/internal/account"
)

func newLeaveCommand(hub hubFlags) *cobra.Command {
	return &cobra.Command{
		Use: "leave NAME", Short: "Take a cluster that has joined out of the fleet, and leave its daemons running",
		Example: "  daemonfleet leave berlin", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := hub.client()
			if err != nil {
				return err
			}
			return leave(cmd.Context(), cmd.OutOrStdout(), c, client.ObjectKey{Namespace: hub.namespace(), Name: args[0]})
		},
	}
}

// leave deletes the Secret last, so that it can be run again after any failure.
func leave(ctx context.Context, out io.Writer, hub client.Client, key client.ObjectKey) error {
	var secret corev1.Secret
	if err := hub.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name + "-kubeconfig"}, &secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	if secret.Annotations[account.NameAnnotation] == "" {
		return fmt.Errorf("no cluster %s was added by join: for any other, delete its Secret, which leaves it as it is", key)
	}
	config, err := clusters.ConfigFrom(&secret)
	if err != nil {
		return err
	}
	config.Timeout = requestTimeout
	cluster, err := newClient(config)
	if err == nil {
		err = cluster.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &corev1.Namespace{})
	}
	if err != nil {
		return fmt.Errorf("cluster %s cannot be reached from here, and nothing is changed; if it is gone for good, delete Secret %s: %w", key.Name, secret.Name, err)
	}
	// Without the right to see other namespaces, their daemons get a budget of one node.
	var rollouts v1alpha1.ClusterRolloutList
	named := client.MatchingLabels{v1alpha1.ClusterNameLabel: v1alpha1.ClusterNameLabelValue(key.Name)}
	if hub.List(ctx, &rollouts, named) != nil {
		if err := hub.List(ctx, &rollouts, named, client.InNamespace(key.Namespace)); err != nil {
			return err
		}
	}
	before := secret.DeepCopy()
	delete(secret.Labels, v1alpha1.ClusterLabel)
	if err := hub.Patch(ctx, &secret, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("unregistering the cluster: %w", err)
	}
	fmt.Fprintln(out, "Waiting for the controller to let go")
	if err := clusters.ExclusivelyIn(ctx, config, account.Namespace(&secret), func(ctx context.Context) error {
		orphaned, err := member.Orphan(ctx, config, slices.DeleteFunc(rollouts.Items, func(r v1alpha1.ClusterRollout) bool { return r.ClusterKey() != key }))
		for _, name := range orphaned {
			fmt.Fprintf(out, "DaemonSet %s now updates itself\n", name)
		}
		return err
	}); err != nil {
		return fmt.Errorf("the cluster is unregistered, but its daemons are not all orphaned: run leave again: %w", err)
	}
	if err := (clusterAccount{cluster: cluster, name: secret.Annotations[account.NameAnnotation]}).revoke(ctx); err != nil {
		return err
	}
	for _, object := range []client.Object{&secret, &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}} {
		if err := hub.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("the account is revoked, but %s is still at the hub: delete it: %w", object.GetName(), err)
		}
	}
	fmt.Fprintf(out, "%s has left, and its account is revoked\n", key.Name)
	return nil
}

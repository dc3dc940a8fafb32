package member

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/probes"
)

// healthSource returns the source of that name from the first of the cluster's FleetPolicies that has one.
func (c *liveCluster) healthSource(ctx context.Context, name string) (probes.Source, error) {
	cacheCtx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	var cluster v1alpha1.WorkloadCluster
	if err := c.dispatcher.hub.Get(cacheCtx, c.connection.Cluster, &cluster); err != nil {
		return probes.Source{}, fmt.Errorf("reading the cluster's policies: %w", err)
	}
	for _, from := range cluster.Status.Policy.From {
		key := client.ObjectKey{Namespace: cluster.Namespace, Name: from}
		if policy, elsewhere := strings.CutPrefix(from, c.dispatcher.options.SystemNamespace+"/"); elsewhere {
			key = client.ObjectKey{Namespace: c.dispatcher.options.SystemNamespace, Name: policy}
		}
		var policy v1alpha1.FleetPolicy
		if err := c.dispatcher.hub.Get(cacheCtx, key, &policy); client.IgnoreNotFound(err) != nil {
			return probes.Source{}, fmt.Errorf("reading FleetPolicy %s: %w", key, err)
		}
		for _, source := range policy.Spec.HealthSources {
			if source.Name == name {
				return c.withCredentials(ctx, source, key.Namespace)
			}
		}
	}
	return probes.Source{}, fmt.Errorf("no FleetPolicy of the cluster names a source %s: add it to healthSources", name)
}

func (c *liveCluster) withCredentials(ctx context.Context, source v1alpha1.HealthSource, namespace string) (probes.Source, error) {
	var secret corev1.Secret
	if source.CredentialsSecret != "" {
		key := client.ObjectKey{Namespace: namespace, Name: source.CredentialsSecret}
		if err := c.dispatcher.queued.Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
			return probes.Source{}, fmt.Errorf("reading the credentials of source %s: %w", source.Name, err)
		}
		if secret.Labels[v1alpha1.HealthCredentialsLabel] != "true" {
			return probes.Source{}, fmt.Errorf("source %s needs a Secret %s labelled %s=true: create it, or label it", source.Name, key, v1alpha1.HealthCredentialsLabel)
		}
	}
	return probes.Source{HealthSource: source, Credentials: secret.Data}, nil
}

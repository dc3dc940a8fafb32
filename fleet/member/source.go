package member

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/revision"
	"github.com/daemonfleet/daemonfleet/fleet/internal/ship"
	"github.com/daemonfleet/daemonfleet/fleet/internal/store"
)

// source reads from the hub all that an order ships.
func (c *liveCluster) source(ctx context.Context, order *v1alpha1.ClusterRolloutSpec) (ship.Source, error) {
	if order.Revision == v1alpha1.AdoptedRevision {
		return ship.Source{}, nil
	}
	loaded, err := c.loadRevision(ctx, order.Revision)
	if err != nil {
		return ship.Source{}, err
	}
	source := ship.Source{Revision: loaded.Revision, Secrets: map[int32]*corev1.Secret{}}
	for i, secret := range loaded.Secrets {
		if !slices.Contains(order.Tailoring.Secrets, int32(i)) {
			continue
		}
		contents, err := store.ReadSecret(ctx, c.dispatcher.queued, c.owner.Namespace, store.SecretName(c.owner.Name, secret))
		if _, gone := errors.AsType[*revision.InvalidError](err); gone && secret.Digest == "" {
			continue // The planner reports it, and it must not stand in the way of a rollback.
		} else if gone {
			return source, &ship.Refusal{Reason: v1alpha1.RejectedReason, Message: err.Error()}
		} else if err != nil {
			return source, err
		}
		source.Secrets[int32(i)] = contents
		c.secrets.learn(contents)
	}
	c.secrets.learnedFor = secretsOf(order)
	return source, nil
}

// predecessors returns the FleetDaemonSets whose orders for this cluster hand a DaemonSet over to ours.
func (c *liveCluster) predecessors(ctx context.Context) (owners []types.NamespacedName, err error) {
	rollouts, err := c.dispatcher.orders.of(ctx, c.connection.Cluster)
	for _, other := range rollouts {
		toUs := slices.ContainsFunc(other.Spec.HandOver, func(h v1alpha1.HandOver) bool { return h.To == c.owner.String() })
		if toUs && other.Spec.Action == v1alpha1.RemoveAction && c.dispatcher.binds(other, c.connection) {
			owners = append(owners, types.NamespacedName{Namespace: other.Namespace, Name: other.Spec.FleetDaemonSet})
		}
	}
	return owners, err
}

func (c *liveCluster) loadRevision(ctx context.Context, hash string) (*revision.Loaded, error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	return c.dispatcher.revisions.Load(ctx, c.owner, hash)
}

func (c *liveCluster) HubKnows(ctx context.Context, hash string) (bool, error) {
	_, err := c.loadRevision(ctx, hash)
	return err == nil, client.IgnoreNotFound(err)
}

// secretsOf changes whenever the Secrets that an order ships may have.
func secretsOf(order *v1alpha1.ClusterRolloutSpec) string {
	return fmt.Sprintln(order.Revision, order.SecretsVersion, order.Tailoring.Secrets)
}

// learnSecrets reads the order's Secrets, unless shipping it has. A paused driver ships nothing, and still reports.
func (c *liveCluster) learnSecrets(ctx context.Context, order *v1alpha1.ClusterRolloutSpec) error {
	if c.secrets.learnedFor == secretsOf(order) {
		return nil
	}
	_, err := c.source(ctx, order)
	return err
}

package member

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/revision"
)

// slowHub counts the reads that have reached it, and answers each after a delay, with a Secret that may be shipped.
type slowHub struct {
	client.Reader
	delay time.Duration
	reads atomic.Int32
}

func (h *slowHub) Get(ctx context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	h.reads.Add(1)
	select {
	case <-time.After(h.delay):
		into.SetLabels(map[string]string{v1alpha1.DistributeLabel: "true"})
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// cachedRevision is a cache that holds one revision.
type cachedRevision struct {
	client.Client
	revision.Encoded
}

func (c cachedRevision) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*appsv1.ControllerRevision).Data.Raw = c.Data
	return nil
}

func TestATakeoverDoesNotFloodTheHub(t *testing.T) {
	reads := map[string]func(ctx context.Context, d *dispatcher, name string) error{
		"orders": func(ctx context.Context, d *dispatcher, name string) error {
			d.orders.seen(&v1alpha1.ClusterRollout{ObjectMeta: metav1.ObjectMeta{Name: name}})
			_, err := d.orders.get(ctx, client.ObjectKey{Name: name})
			return err
		},
		"the credentials of health gates": func(ctx context.Context, d *dispatcher, name string) error {
			_, err := (&liveCluster{dispatcher: d}).withCredentials(ctx, v1alpha1.HealthSource{CredentialsSecret: name}, "fleet")
			return err
		},
	}
	for name, read := range reads {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				hung := &slowHub{delay: time.Hour}
				d := newDispatcher(nil, hung, Options{})
				var clusters sync.WaitGroup
				for i := range 1000 {
					clusters.Go(func() {
						if read(t.Context(), d, fmt.Sprint(i)) == nil {
							t.Error("a read has succeeded without an answer")
						}
					})
				}
				if synctest.Wait(); hung.reads.Load() != concurrentHubRequests {
					t.Errorf("%d reads are under way, want %d", hung.reads.Load(), concurrentHubRequests)
				}
				clusters.Wait()
			})
		})
	}
}

func TestAReleaseOfManySecretsIsReadFromASlowHub(t *testing.T) {
	set, order := &v1alpha1.FleetDaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "agent"}}, &v1alpha1.ClusterRolloutSpec{}
	set.Spec.DaemonSet.Template.Raw = []byte(`{"metadata":{"labels":{"app":"agent"}},"spec":{"containers":[{"name":"agent","image":"agent:1"}]}}`)
	const secrets = 10
	for i := range int32(secrets) {
		set.Spec.SecretRefs = append(set.Spec.SecretRefs, v1alpha1.SecretRef{Name: fmt.Sprint("secret-", i)})
		order.Tailoring.Secrets = append(order.Tailoring.Secrets, i)
	}
	encoded, err := revision.Of(set, nil)
	if err != nil {
		t.Fatal(err)
	}
	order.Revision = encoded.Hash

	synctest.Test(t, func(t *testing.T) {
		d := newDispatcher(cachedRevision{Encoded: encoded}, &slowHub{delay: hubTimeout / 3}, Options{})
		cluster := &liveCluster{dispatcher: d, owner: types.NamespacedName{Namespace: set.Namespace, Name: set.Name}}
		if source, err := cluster.source(t.Context(), order); err != nil || len(source.Secrets) != secrets {
			t.Errorf("read %d Secrets of %d: %v", len(source.Secrets), secrets, err)
		}
	})
}

package member

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// hungHub counts the reads that have reached it, and answers none.
type hungHub struct {
	client.Reader
	reads atomic.Int32
}

func (h *hungHub) Get(ctx context.Context, _ client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	h.reads.Add(1)
	<-ctx.Done()
	return ctx.Err()
}

func TestATakeoverDoesNotFloodTheHub(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clusters = 1000
		hub, results := &hungHub{}, make(chan error)
		known := newOrders(hub, newHubQueue())
		for i := range clusters {
			order := &v1alpha1.ClusterRollout{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}}
			known.seen(order)
			go func() {
				_, err := known.get(t.Context(), client.ObjectKeyFromObject(order))
				results <- err
			}()
		}
		if synctest.Wait(); hub.reads.Load() != concurrentHubRequests {
			t.Errorf("%d reads are under way, want %d", hub.reads.Load(), concurrentHubRequests)
		}
		for range clusters {
			if <-results == nil {
				t.Error("a read has succeeded without an answer")
			}
		}
	})
}

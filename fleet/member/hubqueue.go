package member

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// hubTimeout keeps a hub that hangs from holding a worker.
	hubTimeout = 15 * time.Second
	// concurrentHubRequests is for all clusters of a replica together.
	concurrentHubRequests = 16
)

var errHubIsBusy = errors.New("the hub is slow, and other clusters' requests are ahead of this one")

// hubQueue lets a few requests at a time go to the hub. When a replica dies, thousands of
// stacks start at once, and would otherwise crowd out the renewal of the leader's Lease.
type hubQueue chan struct{}

func newHubQueue() hubQueue { return make(hubQueue, concurrentHubRequests) }

// send gives a request its full time, however long it has waited.
func (q hubQueue) send(ctx context.Context, request func(context.Context) error) error {
	select {
	case q <- struct{}{}:
		defer func() { <-q }()
	case <-time.After(hubTimeout):
		return errHubIsBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	return request(ctx)
}

// queuedReader reads the hub live, each time through the queue.
type queuedReader struct {
	live  client.Reader
	queue hubQueue
}

func (r queuedReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return r.queue.send(ctx, func(ctx context.Context) error { return r.live.Get(ctx, key, into, options...) })
}

func (r queuedReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return r.queue.send(ctx, func(ctx context.Context) error { return r.live.List(ctx, into, options...) })
}

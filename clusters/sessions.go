package clusters

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters/internal/lease"
	"github.com/daemonfleet/daemonfleet/clusters/internal/link"
)

// concurrentSyncs bounds the memory that first lists take when many clusters connect at once.
const concurrentSyncs = 32

// errReplaced ends a session whose successor will go on with its Lease.
var errReplaced = errors.New("replaced by a session with new settings")

// credentials are a kubeconfig that has been checked.
type credentials struct {
	config *rest.Config
	// digest leaves the bearer token out, which can change under a running stack.
	digest        [sha256.Size]byte
	secretVersion string
	renewal       renewal
}

// hubAccess is what a session needs of the hub to renew its token.
type hubAccess struct {
	secrets client.Reader
	hub     client.Writer
}

// settings are what a session is started with.
type settings struct {
	credentials
	policy               v1alpha1.StackSettings
	leaseNamespace       string
	paused, sourcePaused bool
}

// sameStack reports whether a stack started with s may go on under other.
func (s settings) sameStack(other settings) bool {
	return s.digest == other.digest && s.leaseNamespace == other.leaseNamespace && s.paused == other.paused && equality.Semantic.DeepEqual(&s.policy, &other.policy)
}

// sessions holds the newest session of each cluster. None of its methods waits for one.
type sessions struct {
	options   Options
	process   string
	syncSlots chan struct{}
	// wake has the connector look at a cluster. It is set before any session starts.
	wake func(key client.ObjectKey, after time.Duration)
	warn func(ctx context.Context, key client.ObjectKey, reason, note string)
	hubAccess

	lifetime context.Context //nolint:containedctx // Sessions outlive the reconcile that starts them.
	end      context.CancelFunc
	running  sync.WaitGroup

	mu     sync.Mutex
	newest map[client.ObjectKey]*entry
}

type entry struct {
	session *session
	latest  settings
	stop    context.CancelCauseFunc // nil once it has been called
	done    chan struct{}
}

func newSessions(options Options, process string, log logr.Logger) *sessions {
	s := &sessions{
		options: options, process: process,
		syncSlots: make(chan struct{}, concurrentSyncs), newest: map[client.ObjectKey]*entry{},
	}
	s.lifetime, s.end = context.WithCancel(logr.NewContext(context.Background(), log))
	return s
}

// NeedLeaderElection is false where every replica serves clusters.
func (s *sessions) NeedLeaderElection() bool { return !s.options.Replicas }

// Start waits for ctx to end, and then for every session to give its Lease up.
func (s *sessions) Start(ctx context.Context) error {
	<-ctx.Done()
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// settings returns those of the cluster's session, if one runs.
func (s *sessions) settings(key client.ObjectKey) (settings, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.newest[key]; e != nil && e.stop != nil {
		return e.latest, true
	}
	return settings{}, false
}

// ensure returns a session with these settings. A new one begins when the last has ended.
func (s *sessions) ensure(key client.ObjectKey, want settings, status *v1alpha1.WorkloadClusterStatus) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous := s.newest[key]
	if previous != nil && previous.stop != nil {
		if previous.latest.sameStack(want) && previous.session.useToken(want.config.BearerToken) {
			previous.latest = want
			previous.session.planRenewal(want.renewal)
			return previous.session
		}
		previous.stop(errReplaced)
	}
	next := &entry{latest: want, done: make(chan struct{}), session: &session{
		key: key, process: s.process, settings: want, stack: s.options.Stack, syncSlots: s.syncSlots, status: resumed(status),
		token: link.NewToken(want.config.BearerToken), downSince: downSince(status),
		lease:     &lease.Holder{Namespace: want.leaseNamespace, Identity: s.process + " for " + key.String(), Duration: cmp.Or(want.policy.Client.LeaseDuration.Value(), s.options.LeaseDuration)},
		changed:   func(after time.Duration) { s.wake(key, after) },
		warn:      func(reason, note string) { s.warn(s.lifetime, key, reason, note) },
		hubAccess: s.hubAccess, renewalChanged: make(chan struct{}, 1),
	}}
	next.session.planRenewal(want.renewal)
	if s.lifetime.Err() != nil {
		return next.session
	}
	var ctx context.Context
	ctx, next.stop = context.WithCancelCause(s.lifetime)
	s.newest[key] = next
	s.running.Go(func() {
		defer s.retire(key, next)
		if previous != nil {
			<-previous.done
			next.session.downSince = previous.session.downSince
		}
		next.session.run(ctx)
	})
	return next.session
}

func (s *sessions) retire(key client.ObjectKey, e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(e.done)
	if s.newest[key] == e {
		delete(s.newest, key)
	}
}

// stop ends the cluster's session, which leaves the cluster as it is.
func (s *sessions) stop(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.newest[key]; e != nil && e.stop != nil {
		e.stop(nil)
		e.stop = nil
	}
}

package clusters

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters/internal/lease"
	"github.com/daemonfleet/daemonfleet/clusters/internal/link"
	"github.com/daemonfleet/daemonfleet/reconcilers"
)

const (
	// syncTimeout ends a stack whose first lists never finish.
	syncTimeout = 3 * time.Minute
	// syncSlotTime is the longest that a slow first sync keeps others waiting.
	syncSlotTime = 5 * time.Second
	// releaseTimeout bounds the courtesy of giving a Lease up.
	releaseTimeout = 3 * time.Second
	// reportDelay coalesces a stack's reports.
	reportDelay = time.Second
	// versionInterval is how often a connected cluster is asked whether it was upgraded.
	versionInterval = 10 * time.Minute

	handOverPoll = 250 * time.Millisecond
	firstRetry   = 500 * time.Millisecond
)

// session connects to one cluster with one set of settings, again and again.
type session struct {
	key       client.ObjectKey
	process   string
	settings  settings
	stack     Stack
	token     *link.Token
	lease     *lease.Holder
	syncSlots chan struct{}
	changed   func(after time.Duration)
	warn      func(reason, note string)
	hubAccess

	renewal        atomic.Pointer[renewal]
	renewalChanged chan struct{}

	// downSince is when a stack last worked for the cluster. It is nil until this process or the Lease tells.
	downSince *time.Time

	mu     sync.Mutex
	status *v1alpha1.WorkloadClusterStatus
}

func (s *session) snapshot() *v1alpha1.WorkloadClusterStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status.DeepCopy()
}

func (s *session) report(after time.Duration, edit func(*v1alpha1.WorkloadClusterStatus)) {
	defer s.changed(after)
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.status)
}

// useToken has a connected session go on with a token. Any other is better replaced, which tries it at once.
func (s *session) useToken(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token != s.token.Value() && !meta.IsStatusConditionTrue(s.status.Conditions, v1alpha1.ConnectedCondition) {
		return false
	}
	s.token.Set(token)
	return true
}

func (s *session) run(ctx context.Context) {
	log := klog.FromContext(ctx).WithValues("cluster", s.key.String())
	ctx = klog.NewContext(ctx, log)
	retry, started := firstRetry, time.Now()
	for ctx.Err() == nil {
		began := time.Now()
		err := s.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		// The replica that had the cluster is most likely just letting go of it.
		if _, held := errors.AsType[*lease.HeldError](err); held && time.Since(started) < releaseTimeout {
			pause(ctx, handOverPoll)
			continue
		}
		notConnected := diagnose(err, s.settings.config, s.token.Recent()...)
		s.report(0, func(status *v1alpha1.WorkloadClusterStatus) {
			if renewed := s.lease.LastRenewed(); renewed != nil && status.LastSeenTime == nil {
				status.LastSeenTime = new(metav1.NewTime(*renewed).Rfc3339Copy())
			}
			if meta.SetStatusCondition(&status.Conditions, notConnected) {
				log.Info("Not connected", "reason", notConnected.Reason, "message", notConnected.Message)
			}
		})
		if time.Since(began) > s.lease.Duration {
			retry = firstRetry
		}
		next := wait.Jitter(retry, 0.2)
		if held, ok := errors.AsType[*lease.HeldError](err); ok {
			next = min(next, max(held.Remaining, firstRetry))
		}
		retry = min(2*retry, s.lease.Duration/2)
		pause(ctx, next)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// connect takes the Lease and runs the stack, until ctx ends or either fails.
func (s *session) connect(ctx context.Context) error {
	conn, err := link.Open(s.settings.config, s.token, "daemonfleet ("+s.process+")")
	if err != nil {
		return err
	}
	defer conn.Close()
	leases, err := lease.NewClient(conn.Config())
	if err != nil {
		return err
	}
	defer func() {
		if ctx.Err() != nil && !errors.Is(context.Cause(ctx), errReplaced) && s.lease.LastRenewed() != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
			defer cancel()
			_ = s.lease.Release(ctx, leases) // Otherwise it lapses.
		}
	}()

	uid, err := s.acquireLease(ctx, leases)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.lease.Keep(running, leases) })
	group.Go(func() error { return s.runStack(running, conn, uid) })
	group.Go(func() error { s.keepUp(running, leases.Core); return nil })
	return group.Wait()
}

// acquireLease finds out which cluster answers, and takes its Lease.
func (s *session) acquireLease(ctx context.Context, leases lease.Client) (types.UID, error) {
	ctx, cancel := context.WithTimeout(ctx, s.lease.Duration/2)
	defer cancel()
	system, err := leases.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if err := s.lease.Acquire(ctx, leases); err != nil {
		return "", err
	}
	// Nothing has worked since the last holder let go, or died, whatever the status says.
	if left := s.lease.PreviousRenewTime(); s.downSince == nil || (!left.IsZero() && left.Before(*s.downSince)) {
		s.downSince = &left
	}
	return system.UID, nil
}

func (s *session) readVersion(ctx context.Context, core corev1client.CoreV1Interface) {
	var info version.Info
	if body, err := core.RESTClient().Get().AbsPath("/version").DoRaw(ctx); err == nil && json.Unmarshal(body, &info) == nil {
		s.report(reportDelay, func(status *v1alpha1.WorkloadClusterStatus) {
			status.Version = reconcilers.PlainText(info.GitVersion, 64)
		})
	}
}

// runStack runs the stack once, and returns nil only if ctx has ended.
func (s *session) runStack(parent context.Context, conn *link.Link, uid types.UID) (err error) {
	select {
	case s.syncSlots <- struct{}{}:
	case <-parent.Done():
		return nil
	}
	freeSlot := sync.OnceFunc(func() { <-s.syncSlots })
	defer freeSlot()
	defer time.AfterFunc(syncSlotTime, freeSlot).Stop()

	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	overdue := time.AfterFunc(syncTimeout, func() { cancel(fmt.Errorf("its first lists took more than %s", syncTimeout)) })
	defer overdue.Stop()

	var synced atomic.Bool
	defer func() {
		if synced.Load() {
			s.downSince = new(s.lease.LastGood())
		}
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			klog.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
		if parent.Err() != nil {
			err = nil
		} else {
			err = stackError{cmp.Or(context.Cause(ctx), err, errors.New("it returned early"))}
		}
	}()
	config := conn.GuardedConfig(s.mayWrite)
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(s.settings.policy.Client.QPS), int(s.settings.policy.Client.Burst))
	return s.stack(ctx, Connection{
		Cluster: s.key, UID: uid, Config: config, Policy: s.settings.policy, Paused: s.settings.paused, Warn: s.warn, DownSince: *s.downSince,
		Report: func(edit func(*v1alpha1.WorkloadClusterStatus)) { s.report(reportDelay, edit) },
		Synced: func() {
			synced.Store(true)
			freeSlot()
			overdue.Stop()
			klog.FromContext(ctx).Info("Connected")
			s.report(0, func(status *v1alpha1.WorkloadClusterStatus) {
				status.ClusterUID, status.LastSeenTime = uid, nil
				meta.SetStatusCondition(&status.Conditions, connectedCondition())
			})
		},
	})
}

func (s *session) mayWrite() error {
	switch {
	case s.settings.paused:
		return errors.New("the cluster is paused")
	case !s.lease.Valid():
		return errors.New("the cluster's Lease has not been renewed in time")
	}
	return nil
}

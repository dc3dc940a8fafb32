// Package lease makes sure that a cluster has one writer, and notices when the
// cluster stops answering.
//
// client-go's leaderelection does not fit: it only logs why it fails, and the
// cause is what we have to report.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// The Lease in each workload cluster.
const (
	DefaultNamespace = metav1.NamespaceSystem
	Name             = "daemonfleet"
)

var (
	// errLost means that the Lease was deleted or replaced while we held it.
	errLost = errors.New("the Lease " + Name + " was deleted or replaced")
	// ErrDefaultNamespace comes with a refusal to write there, which another namespace might not meet.
	ErrDefaultNamespace = errors.New("writing the Lease " + DefaultNamespace + "/" + Name)
)

// HeldError means that another writer holds the Lease.
type HeldError struct {
	Namespace, Holder string
	// Remaining is how long until it lapses, unless it is renewed.
	Remaining time.Duration
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("the Lease %s/%s is held by %q", e.Namespace, Name, e.Holder)
}

// Client reaches a cluster's Leases, and the namespaces that they are in.
type Client struct {
	Core         corev1client.CoreV1Interface
	coordination coordinationclient.CoordinationV1Interface
}

// NewClient makes no request.
func NewClient(config *rest.Config) (Client, error) {
	core, coreErr := corev1client.NewForConfig(config)
	coordination, coordinationErr := coordinationclient.NewForConfig(config)
	return Client{core, coordination}, errors.Join(coreErr, coordinationErr)
}

// Holder competes for the Lease of one cluster.
//
// The Lease is renewed after a third of its duration and trusted for two thirds,
// which leaves the last third for requests in flight. Only our own clock is used:
// another's Lease lapses when we have seen it stand still for its duration.
//
// Valid, LastRenewed and LastGood may be called at any time, the others one after another.
type Holder struct {
	Namespace, Identity string
	Duration            time.Duration

	held    *coordinationv1.Lease
	renewed atomic.Pointer[time.Time] // when the last successful write was sent

	otherHolders      map[string]observedVersion // by namespace
	previousRenewTime time.Time
}

// observedVersion is when we first saw a version of another's Lease.
type observedVersion struct {
	version string
	at      time.Time
}

// Valid reports whether we may write to the cluster at this instant.
func (h *Holder) Valid() bool { return time.Now().Before(h.validUntil()) }

// LastRenewed returns when the Lease was last written, or nil if it never was.
func (h *Holder) LastRenewed() *time.Time { return h.renewed.Load() }

func (h *Holder) validUntil() time.Time {
	return ptr.Deref(h.renewed.Load(), time.Time{}).Add(h.Duration * 2 / 3)
}

// LastGood returns the last moment at which the cluster is known to have been ours.
func (h *Holder) LastGood() time.Time {
	if h.Valid() {
		return time.Now()
	}
	return ptr.Deref(h.renewed.Load(), time.Time{})
}

// PreviousRenewTime returns when the holder that Acquire has just followed was last heard from, by its own clock. It is zero if there was none.
func (h *Holder) PreviousRenewTime() time.Time { return h.previousRenewTime }

// Acquire takes the Lease, or returns a *HeldError.
func (h *Holder) Acquire(ctx context.Context, c Client) error {
	if err := h.markNamespace(ctx, c); err != nil {
		return err
	}
	// The first look keeps us from disturbing a writer that is at work. The second is the one that excludes.
	if err := h.checkElsewhere(ctx, c); err != nil {
		return err
	}
	if err := h.take(ctx, c.coordination.Leases(h.Namespace)); err != nil {
		return err
	}
	err := h.checkElsewhere(ctx, c)
	if err != nil {
		_ = h.Release(ctx, c) // Otherwise it lapses.
	}
	return err
}

func (h *Holder) take(ctx context.Context, leases coordinationclient.LeaseInterface) error {
	lease, err := leases.Get(ctx, Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease, err = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: Name}}, nil
	}
	if err != nil {
		return err
	}
	if err := h.heldByAnother(lease); err != nil {
		return err
	}
	if h.previousRenewTime = (time.Time{}); ptr.Deref(lease.Spec.HolderIdentity, "") != h.Identity {
		h.previousRenewTime, lease.Spec.AcquireTime = ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time, new(metav1.NowMicro())
	}
	switch err = h.write(ctx, leases, lease); {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return h.take(ctx, leases) // Someone was quicker: find out who.
	case apierrors.IsForbidden(err) && h.Namespace == DefaultNamespace:
		return fmt.Errorf("%w: %w", ErrDefaultNamespace, err)
	}
	return err
}

// heldByAnother returns a *HeldError unless the Lease is free, ours, or has stood still for its duration.
func (h *Holder) heldByAnother(lease *coordinationv1.Lease) error {
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	if holder == "" || holder == h.Identity {
		return nil
	}
	if h.otherHolders == nil {
		h.otherHolders = map[string]observedVersion{}
	}
	if h.otherHolders[lease.Namespace].version != lease.ResourceVersion {
		h.otherHolders[lease.Namespace] = observedVersion{lease.ResourceVersion, time.Now()}
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if remaining := duration - time.Since(h.otherHolders[lease.Namespace].at); remaining > 0 {
		return &HeldError{Namespace: lease.Namespace, Holder: holder, Remaining: remaining}
	}
	return nil
}

func (h *Holder) write(ctx context.Context, leases coordinationclient.LeaseInterface, lease *coordinationv1.Lease) (err error) {
	sent := time.Now()
	lease.ManagedFields, lease.Spec.HolderIdentity = nil, &h.Identity // The server keeps its own, which are half of the bytes.
	lease.Spec.LeaseDurationSeconds = new(int32(math.Ceil(h.Duration.Seconds())))
	lease.Spec.RenewTime = &metav1.MicroTime{Time: sent}
	if lease.ResourceVersion == "" {
		lease, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		h.held = lease
		h.renewed.Store(&sent)
	}
	return err
}

// Keep renews the Lease until ctx ends, or returns why it could not.
func (h *Holder) Keep(ctx context.Context, c Client) error {
	wait := h.Duration / 3
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		err := h.renew(ctx, c)
		_, taken := errors.AsType[*HeldError](err)
		switch wait = h.Duration / 30; {
		case err == nil || ctx.Err() != nil:
			wait = h.Duration / 3
		case taken, errors.Is(err, errLost), apierrors.IsUnauthorized(err), apierrors.IsForbidden(err), time.Until(h.validUntil()) < 2*wait:
			return err
		}
	}
}

func (h *Holder) renew(ctx context.Context, c Client) error {
	ctx, cancel := context.WithDeadline(ctx, h.validUntil())
	defer cancel()
	if h.Namespace != DefaultNamespace { // A writer there may be unable to see us.
		if err := h.checkElsewhere(ctx, c); err != nil {
			return err
		}
	}
	leases := c.coordination.Leases(h.Namespace)
	err := h.write(ctx, leases, h.held)
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	// Perhaps only the answer to our last renewal was lost.
	lease, err := leases.Get(ctx, Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && lease.UID != h.held.UID:
		return errLost
	case err != nil:
		return err
	case ptr.Deref(lease.Spec.HolderIdentity, "") != h.Identity:
		return &HeldError{Namespace: h.Namespace, Holder: ptr.Deref(lease.Spec.HolderIdentity, "")}
	}
	return h.write(ctx, leases, lease)
}

// Release lets the next writer start at once. Call it only after all writing has stopped.
func (h *Holder) Release(ctx context.Context, c Client) error {
	leases := c.coordination.Leases(h.Namespace)
	lease, err := leases.Get(ctx, Name, metav1.GetOptions{})
	if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") != h.Identity {
		return err
	}
	lease.Spec.HolderIdentity, lease.Spec.RenewTime = nil, new(metav1.NowMicro())
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}

package ship

import (
	"context"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// Prepare renders an order and has the server check it in a dry run, writing nothing.
// An error that no retry will mend is a *Refusal.
func (s *Shipper) Prepare(ctx context.Context, rollout *v1alpha1.ClusterRollout, source Source) (*Shipment, error) {
	next, err := s.read(ctx, rollout, source)
	if err != nil {
		return nil, err
	}
	for _, it := range next.items() {
		if it.decision, err = s.chooseAction(ctx, next, it, rollout); err != nil {
			return nil, err
		}
		s.drift.record(it.ref, it.decision, s.clock.Now())
	}
	if next.inventory, next.storedHooks, err = s.readInventory(ctx, len(next.items())+len(next.hookJobs) > 1); err != nil {
		return nil, err
	}
	if next.repairs {
		if next.ownHooks, err = s.readOwnHooks(ctx, next); err != nil {
			return nil, err
		}
	}
	if err := s.dryRun(ctx, next, next.items()); err != nil {
		return nil, err
	}
	if err := s.limitExposure(ctx, next); err != nil {
		return nil, err
	}
	next.planHooks(rollout, s.clock.Now())
	if err := s.dryRunHooks(ctx, next); err != nil {
		return nil, err
	}
	if err := s.noteOriginals(ctx, next); err != nil {
		return nil, err
	}
	return next, s.putOff(ctx, next)
}

// putOff changes what a shipment would write too early: rights that old pods need, and webhooks without a server.
func (s *Shipper) putOff(ctx context.Context, next *Shipment) error {
	for _, it := range next.items() {
		it.oldPods = it.hasOldPods()
		next.oldPods = next.oldPods || it.oldPods
	}
	for _, it := range next.companions {
		next.keepRights(it)
		if err := s.holdWebhooks(ctx, next, it); err != nil {
			return err
		}
	}
	return nil
}

// chooseAction decides about one object, and gets the server's answer where the decision depends on it.
func (s *Shipper) chooseAction(ctx context.Context, next *Shipment, it *item, rollout *v1alpha1.ClusterRollout) (decision, error) {
	state := objectState{
		owner: s.owner, adopt: next.order.Adopt, rollback: next.order.Rollback, handedOver: next.isHandedOver(it.live),
		ref: it.ref, isWorkload: it.isDaemon, live: it.live, digest: it.digest, withheld: next.withheld[it.ref.id()],
	}
	it.taken = it.live != nil && (originOf(it.live) == "" || state.handedOver)
	if next.restores() && next.originals.has(it.object) {
		state.adopt = v1alpha1.AlwaysAdopt
	}
	if it.ref.isJob() {
		state.jobRan = hasContent(next.primary().live, next.order.Content) || s.jobsRun[it.ref.id()] == next.order.Content
		state.jobFailed = failedLastTurn(rollout, it.ref)
	}
	if last, known := s.applied[it.ref.id()]; known {
		state.last = &last
	}
	proposed, err := decide(state)
	if err != nil {
		return decision{}, err
	}
	var difference string
	switch proposed.pending {
	case noComparison:
		return proposed, nil
	case compareForAdoption:
		difference, err = s.differenceIfReplaced(ctx, it)
	case compareForSharing:
		difference, err = s.differenceIfApplied(ctx, it)
	}
	if err != nil {
		return decision{}, err
	}
	return decideAfterComparison(it.ref, proposed, difference)
}

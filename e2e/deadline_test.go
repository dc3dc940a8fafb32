package e2e

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

func TestOnlyDowntimePutsADeadlineOff(t *testing.T) {
	w := newWorld(t, workloads(1, "shop")...)
	shop := w.clusters[0]
	w.run("--zap-log-level=2") // At that level no line is sampled away.
	w.store(w.secret("shop", shop, w.account(shop, "rotating", "cluster-admin")))
	w.install(with("rollout: {progressDeadline: 1h}"))
	w.apply(image("unready:2"))
	w.awaitReason(v1alpha1.ProgressingReason, "is not Ready")
	report := func(w *world) v1alpha1.ClusterRolloutStatus {
		var rollouts v1alpha1.ClusterRolloutList
		w.must(w.hub.Client.List(w.Context(), &rollouts))
		return rollouts.Items[0].Status
	}
	// deadlineAfter returns the deadline in a report that the present stack has made.
	nodes := int32(1)
	deadlineAfter := func(w *world) time.Time {
		nodes++
		w.must(shop.AddNodes(w.Context(), fmt.Sprint("added-", nodes)))
		w.eventually("it reports", func() error { return want("nodes", report(w).Nodes.Desired, nodes) })
		return report(w).Deadline.Time
	}
	first := deadlineAfter(w)

	w.step("a new token restarts nothing", func(w *world) {
		connections := w.connections()
		w.store(w.secret("shop", shop, w.account(shop, "next", "cluster-admin")))
		stored := time.Now()
		w.eventually("the Lease has since been renewed twice", func() error { return want("renewed", w.lease(shop).RenewTime.Sub(stored) > 4*time.Second, true) })
		w.kubectl(shop, "", "delete", "clusterrolebinding", "rotating")
		w.must(errors.Join(want("the deadline", deadlineAfter(w), first), want("connections", w.connections(), connections)))
	})

	// The deadline may move by as long as the stack was away, which the test sees from outside, and by no more.
	movesBy := func(w *world, least time.Duration, interrupt func()) {
		w.Helper()
		before := report(w).Deadline.Time
		time.Sleep(time.Until(before.Add(5*time.Second - time.Hour))) // A deadline that starts again must differ by more than the slack.
		connections, began := w.connections(), w.lease(shop).RenewTime.Time
		interrupt()
		w.eventually("the stack has started again", func() error { return want("more connections", w.connections() > connections, true) })
		moved := deadlineAfter(w).Sub(before)
		if most := time.Since(began) + time.Second; moved < least || moved > most {
			w.Errorf("the deadline has moved by %s, want %s to %s", moved, least, most)
		}
	}
	w.step("a restart of the stack gives no new time", func(w *world) {
		movesBy(w, 0, func() { w.policy("shop", "client: {qps: 60}") })
	})
	w.step("the time without a controller is given back", func(w *world) {
		movesBy(w, 2*time.Second, func() {
			w.controller.End(syscall.SIGTERM)
			time.Sleep(3 * time.Second)
			w.run(w.flags...)
		})
	})

	w.step("and so is the time in which the cluster does not answer", func(w *world) {
		movesBy(w, 2*time.Second, func() {
			shop.Hang()
			w.awaitConnection("shop", v1alpha1.UnreachableReason)
			shop.Resume()
		})
	})

	w.step("a stuck release fails, however often the stack restarts", func(w *world) {
		w.apply(image("unready:3"), with("rollout: {progressDeadline: 5s, onFailure: Pause}"))
		qps := 100
		w.eventually("it has failed", func() error {
			qps++
			w.policy("shop", fmt.Sprintf("client: {qps: %d}", qps))
			time.Sleep(time.Second)
			return contains("the failures", fmt.Sprint(report(w).Failures), v1alpha1.ProgressDeadlineExceededReason)
		})
	})
}

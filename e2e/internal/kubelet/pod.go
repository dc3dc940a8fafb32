package kubelet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const creatingReason = "ContainerCreating"

// pod is what a kubelet knows of one pod. It makes no request, and reads no clock.
type pod struct {
	initContainers, containers []*container
	// conditions are the kubelet's own, as it last set them.
	conditions []corev1.PodCondition
	// created is true once its volumes, sandbox and configuration are in place.
	created bool
	// stopped is set once it has been ended from outside.
	stopped *ending
}

// ending is why a pod was stopped. A deletion gives no reason.
type ending struct{ reason, message string }

var (
	shutDown = ending{"Terminated", "Pod was terminated in response to imminent node shutdown."}
	rejected = ending{"NodeShutdown", "Pod was rejected as the node is shutting down."}
)

func newPod(spec *corev1.PodSpec) *pod {
	p, waitsFor := &pod{}, creatingReason
	if len(spec.InitContainers) > 0 {
		waitsFor = "PodInitializing"
	}
	for _, c := range spec.InitContainers {
		restart := corev1.RestartPolicyOnFailure
		if c.RestartPolicy != nil { // A sidecar.
			restart = corev1.RestartPolicyAlways
		} else if spec.RestartPolicy == corev1.RestartPolicyNever {
			restart = spec.RestartPolicy
		}
		p.initContainers = append(p.initContainers, newContainer(c, restart, waitsFor))
	}
	for _, c := range spec.Containers {
		p.containers = append(p.containers, newContainer(c, cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways), waitsFor))
	}
	return p
}

func (p *pod) all() []*container { return slices.Concat(p.initContainers, p.containers) }

func isSidecar(c *container) bool { return c.restart == corev1.RestartPolicyAlways }

// holdsUp reports whether an init container keeps the later ones from starting.
func holdsUp(c *container) bool { return !c.succeeded() && (!isSidecar(c) || !c.hasRun()) }

// advance brings the pod up to now.
func (p *pod) advance(now time.Time) (warnings []warning) {
	if !p.created || p.stopped != nil {
		return nil
	}
	for _, c := range p.initContainers {
		if warnings = append(warnings, c.advance(now)...); holdsUp(c) {
			return warnings
		}
	}
	for _, c := range p.containers {
		warnings = append(warnings, c.advance(now)...)
	}
	return warnings
}

// nextChange returns when time alone will change the pod, or zero.
func (p *pod) nextChange() (next time.Time) {
	for _, c := range p.all() {
		if !c.until.IsZero() && (next.IsZero() || c.until.Before(next)) {
			next = c.until
		}
	}
	return next
}

func (p *pod) stop(now time.Time, why ending) {
	if p.stopped == nil {
		p.stopped = &why
		for _, c := range p.all() {
			c.stop(now)
		}
	}
}

// reboot loses the kubelet's memory of the conditions, so that those at the API server keep their times.
func (p *pod) reboot(now time.Time) {
	p.conditions = nil
	for _, c := range p.all() {
		c.reboot(now)
	}
}

func (p *pod) phase() corev1.PodPhase {
	every := func(test func(*container) bool) bool {
		return !slices.ContainsFunc(p.containers, func(c *container) bool { return !test(c) })
	}
	initFailed := slices.ContainsFunc(p.initContainers, func(c *container) bool { return c.stage == finished && !c.succeeded() })
	switch {
	case p.stopped != nil && p.stopped.reason != "":
		return corev1.PodFailed
	case every((*container).succeeded):
		return corev1.PodSucceeded
	case initFailed || every(func(c *container) bool { return c.stage == finished }):
		return corev1.PodFailed
	case every((*container).hasRun):
		return corev1.PodRunning
	}
	return corev1.PodPending
}

// status returns what is stored, with the kubelet's part brought up to date.
func (p *pod) status(stored *corev1.PodStatus, now time.Time) corev1.PodStatus {
	status := *stored.DeepCopy()
	status.Phase, status.InitContainerStatuses, status.ContainerStatuses = p.phase(), nil, nil
	ready := true
	for _, c := range p.initContainers {
		report := c.report()
		report.Ready = report.Ready && isSidecar(c) || c.succeeded() && !isSidecar(c)
		status.InitContainerStatuses, ready = append(status.InitContainerStatuses, report), ready && report.Ready
	}
	for _, c := range p.containers {
		status.ContainerStatuses, ready = append(status.ContainerStatuses, c.report()), ready && c.status.Ready
	}
	p.setCondition(&status, corev1.PodInitialized, p.stopped != nil || !slices.ContainsFunc(p.initContainers, holdsUp), "ContainersNotInitialized", now)
	p.setCondition(&status, corev1.ContainersReady, ready, "ContainersNotReady", now)
	p.setCondition(&status, corev1.PodReady, ready, "ContainersNotReady", now)
	if p.stopped != nil && p.stopped.reason != "" {
		status.Reason, status.Message = p.stopped.reason, p.stopped.message
	}
	return status
}

// setCondition dates a condition by the kubelet's own memory if it has one, whatever others have written since.
func (p *pod) setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, otherwise string, now time.Time) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: stamp(now)}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, otherwise
	}
	ofKind := func(c corev1.PodCondition) bool { return c.Type == kind }
	known := slices.Concat(p.conditions, status.Conditions)
	if at := slices.IndexFunc(known, ofKind); at >= 0 && known[at].Status == condition.Status {
		condition.LastTransitionTime = known[at].LastTransitionTime
	}
	p.conditions = append(slices.DeleteFunc(p.conditions, ofKind), condition)
	if at := slices.IndexFunc(status.Conditions, ofKind); at >= 0 {
		status.Conditions[at] = condition
	} else {
		status.Conditions = append(status.Conditions, condition)
	}
}

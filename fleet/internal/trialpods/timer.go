package trialpods

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
)

// A timer is a Job that never makes a pod. At its deadline Kubernetes deletes it, and then its ConfigMap and the trial pod which
// that holds. The Job cannot hold the pod itself: its controller would let go of one that it has not made.

const (
	// createdAnnotation holds when a timer was made, by our clock, which alone sets its deadline.
	createdAnnotation = "daemonfleet.io/created"
	// startPatience is how long one step waits for the Job controller.
	startPatience = 2 * time.Second
)

// arm starts a step's timer, and returns the holder.
func (c clients) arm(ctx context.Context, s exposure.Step) (holder metav1.OwnerReference, _ error) {
	jobs, configMaps := c.batch.Jobs(s.DaemonSet.Namespace), c.core.ConfigMaps(s.DaemonSet.Namespace)
	job, err := jobs.Create(ctx, timerFor(s), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		err = c.extend(ctx, s)
	}
	if errors.Is(err, exposure.ErrTimerRanOut) { // It is the last try's, and about to be deleted.
		return holder, exposure.ErrTimerNotStarted
	}
	if err != nil {
		return holder, err
	}
	if wait.PollUntilContextTimeout(ctx, startPatience/10, startPatience, false, func(ctx context.Context) (bool, error) {
		job, err = jobs.Get(ctx, s.Timer, metav1.GetOptions{})
		return err == nil && job.Status.StartTime != nil && !hasRunOut(job), nil
	}) != nil {
		return holder, exposure.ErrTimerNotStarted
	}
	owner := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID}
	configMap, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: s.Timer, OwnerReferences: []metav1.OwnerReference{owner}}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		configMap, err = configMaps.Get(ctx, s.Timer, metav1.GetOptions{})
	}
	if err != nil {
		return holder, err
	}
	if !slices.Contains(configMap.OwnerReferences, owner) { // It is the last timer's, and about to be collected.
		return holder, exposure.ErrTimerNotStarted
	}
	return metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: configMap.Name, UID: configMap.UID, Controller: new(true)}, nil
}

func timerFor(s exposure.Step) *batchv1.Job {
	ds := s.DaemonSet
	never := corev1.Container{Name: "never-runs", Image: ds.Spec.Template.Spec.Containers[0].Image}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.Timer, Annotations: map[string]string{createdAnnotation: time.Now().UTC().Format(time.RFC3339)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: ds.Name, UID: ds.UID}},
		},
		Spec: batchv1.JobSpec{
			Parallelism: new(int32(0)), ActiveDeadlineSeconds: new(seconds(s.RevertAfter)), TTLSecondsAfterFinished: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{never}}},
		},
	}
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func hasRunOut(job *batchv1.Job) bool {
	return job.DeletionTimestamp != nil || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobFailed || c.Type == batchv1.JobFailureTarget
	})
}

func (c clients) runningTimer(ctx context.Context, s exposure.Step) (*batchv1.Job, error) {
	job, err := c.batch.Jobs(s.DaemonSet.Namespace).Get(ctx, s.Timer, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && hasRunOut(job)) {
		return nil, exposure.ErrTimerRanOut
	}
	return job, err
}

// extend gives a timer its whole time again.
func (c clients) extend(ctx context.Context, s exposure.Step) error {
	job, err := c.runningTimer(ctx, s)
	if err != nil {
		return err
	}
	created, err := time.Parse(time.RFC3339, job.Annotations[createdAnnotation])
	if err != nil {
		created = job.CreationTimestamp.Time
	}
	patch := fmt.Appendf(nil, `{"spec":{"activeDeadlineSeconds":%d}}`, seconds(max(time.Since(created), 0)+s.RevertAfter))
	if _, err = c.batch.Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{}); apierrors.IsNotFound(err) {
		return exposure.ErrTimerRanOut
	}
	return err
}

func (c clients) disarm(ctx context.Context, s exposure.Step) error {
	if _, err := c.runningTimer(ctx, s); err != nil {
		return err
	}
	return c.endTimer(ctx, s)
}

func (c clients) endTimer(ctx context.Context, s exposure.Step) error {
	return client.IgnoreNotFound(c.batch.Jobs(s.DaemonSet.Namespace).Delete(ctx, s.Timer, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// anew does something over a new connection. A cluster's link dials one for each request that asks for its connection to be closed.
func (c clients) anew(ctx context.Context, s exposure.Step, do func(clients, context.Context, exposure.Step) error) error {
	config := rest.CopyConfig(c.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return closing{next} })
	fresh, err := newClients(config)
	if err == nil {
		err = do(fresh, ctx, s)
	}
	if errors.Is(err, exposure.ErrNoNewConnection) { // Without the request's URL.
		return exposure.ErrNoNewConnection
	}
	return err
}

type closing struct{ next http.RoundTripper }

// RoundTrip hides why a connection failed. For some causes client-go would try again for ten seconds, while the timer runs and the hub is not told.
func (c closing) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Close = true
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, exposure.ErrNoNewConnection
	}
	return response, nil
}

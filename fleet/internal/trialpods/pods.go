// Package trialpods carries out in a cluster what package exposure decides. It decides nothing, and remembers nothing.
package trialpods

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	batchv1client "k8s.io/client-go/kubernetes/typed/batch/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

const (
	stepsAtOnce = 32
	// timeout bounds each step, since the cluster's driver waits for it.
	timeout = 15 * time.Second
)

// clients reach one cluster.
type clients struct {
	config *rest.Config
	core   *corev1client.CoreV1Client
	batch  *batchv1client.BatchV1Client
}

func newClients(config *rest.Config) (clients, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	core, coreErr := corev1client.NewForConfig(config)
	batch, batchErr := batchv1client.NewForConfig(config)
	return clients{config, core, batch}, errors.Join(coreErr, batchErr)
}

// Run takes the steps, several at a time, and returns the error of each.
func Run(ctx context.Context, config *rest.Config, steps []exposure.Step) []error {
	errs := make([]error, len(steps))
	c, err := newClients(config)
	var group errgroup.Group
	group.SetLimit(stepsAtOnce)
	for i, step := range steps {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			if errs[i] = err; err == nil {
				errs[i] = c.run(ctx, step)
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return errs
}

func (c clients) run(ctx context.Context, s exposure.Step) error {
	switch s.Action {
	case exposure.Create:
		return c.create(ctx, s)
	case exposure.Replace:
		if err := c.delete(ctx, s.Old); err != nil || s.Timer != "" {
			return err
		}
		return c.handOver(ctx, s)
	case exposure.HandOver:
		if s.Timer == "" {
			return c.handOver(ctx, s)
		}
		if err := c.anew(ctx, s, clients.handOver); err != nil {
			return err
		}
		return c.disarm(ctx, s)
	case exposure.Discard:
		if err := c.delete(ctx, s.Pod); err != nil || s.Timer == "" {
			return err
		}
		return c.endTimer(ctx, s)
	case exposure.Extend:
		return c.anew(ctx, s, clients.extend)
	case exposure.Disarm:
		return c.disarm(ctx, s)
	case exposure.Relabel:
		return c.patch(ctx, s.Pod, metadataPatch{Labels: s.Labels})
	}
	return fmt.Errorf("there is no action %q", s.Action)
}

func (c clients) create(ctx context.Context, s exposure.Step) error {
	pod := trial.Decode(s.Manifest)
	if s.Timer != "" {
		holder, err := c.arm(ctx, s)
		if err != nil {
			return asRefusal(err)
		}
		trial.Set(pod, []metav1.OwnerReference{holder}, "metadata", "ownerReferences")
	}
	err := c.core.RESTClient().Post().Namespace(s.Pod.Namespace).Resource("pods").SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(pod.JSON())).Do(ctx).Error()
	return asRefusal(client.IgnoreAlreadyExists(err))
}

func asRefusal(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return &exposure.Refusal{Message: err.Error()}
	}
	return err
}

func (c clients) delete(ctx context.Context, pod *corev1.Pod) error {
	err := c.core.Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if client.IgnoreNotFound(err) == nil || apierrors.IsConflict(err) {
		return nil
	}
	return fmt.Errorf("deleting pod %s/%s: %w", pod.Namespace, pod.Name, err)
}

func (c clients) handOver(ctx context.Context, s exposure.Step) error {
	owner := metav1.NewControllerRef(s.DaemonSet, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
	return c.patch(ctx, s.Pod, metadataPatch{OwnerReferences: []metav1.OwnerReference{*owner}, Labels: map[string]*string{trial.HeldForLabel: nil}})
}

type metadataPatch struct {
	UID             types.UID               `json:"uid"`
	Labels          map[string]*string      `json:"labels"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// patch changes this very pod. One that has gone needs no change.
func (c clients) patch(ctx context.Context, pod *corev1.Pod, change metadataPatch) error {
	change.UID = pod.UID
	patch, err := json.Marshal(map[string]metadataPatch{"metadata": change})
	if err == nil {
		_, err = c.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("changing pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

package clusters

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/internal/account"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=update

const (
	tokenNotRenewedReason = "TokenNotRenewed"
	// renewalTimeout bounds one attempt, and renewalRetry is the time until the next.
	renewalTimeout = 30 * time.Second
	renewalRetry   = time.Minute
)

// renewal says when the token in a Secret is to be renewed. Its time is zero for one that `join` has not made, or that never expires.
type renewal struct {
	secret client.ObjectKey
	at     time.Time
}

// keepUp reads the cluster's version now and then, and renews its token when that is due, until ctx ends.
func (s *session) keepUp(ctx context.Context, core corev1client.CoreV1Interface) {
	var nextVersion, nextTry time.Time
	for ctx.Err() == nil {
		if time.Now().After(nextVersion) {
			s.readVersion(ctx, core)
			nextVersion = time.Now().Add(wait.Jitter(versionInterval, 0.2))
		}
		sleep := time.Until(nextVersion)
		if due := s.renewal.Load(); !due.at.IsZero() {
			if time.Now().After(due.at) && time.Now().After(nextTry) {
				s.renew(ctx, core, due.secret)
				nextTry = time.Now().Add(renewalRetry)
			}
			sleep = min(sleep, max(time.Until(due.at), time.Until(nextTry)))
		}
		select {
		case <-ctx.Done():
		case <-s.renewalChanged:
		case <-time.After(sleep):
		}
	}
}

func (s *session) planRenewal(next renewal) {
	if last := s.renewal.Swap(&next); last != nil && !last.at.Equal(next.at) {
		select {
		case s.renewalChanged <- struct{}{}:
		default:
		}
	}
}

func (s *session) renew(ctx context.Context, core corev1client.CoreV1Interface, key client.ObjectKey) {
	attempt, cancel := context.WithTimeout(ctx, renewalTimeout)
	defer cancel()
	if expires, err := s.storeNewToken(attempt, core, key); err == nil {
		klog.FromContext(ctx).Info("Renewed the token")
	} else if ctx.Err() == nil {
		s.warn(tokenNotRenewedReason, fmt.Sprintf("The token in Secret %s expires at %s, and cannot be renewed: %s; `daemonfleet join` makes a new one",
			key.Name, expires, diagnose(err, s.settings.config, s.token.Recent()...).Message))
	}
}

// storeNewToken puts a new token in place of the one that is in use. The session gets it as it would from anyone who edits the Secret.
func (s *session) storeNewToken(ctx context.Context, core corev1client.CoreV1Interface, key client.ObjectKey) (expires string, _ error) {
	var secret corev1.Secret
	if err := s.secrets.Get(ctx, key, &secret); err != nil {
		return "an unknown time", err
	}
	expires, old := secret.Annotations[account.ExpiresAnnotation], []byte(s.token.Value())
	if account.RenewTime(&secret).IsZero() || len(old) == 0 || !bytes.Contains(secret.Data["kubeconfig"], old) {
		return expires, errors.New("it no longer holds the token that join made")
	}
	token, _, err := account.NewToken(ctx, core, &secret)
	if err != nil {
		return expires, err
	}
	secret.Data["kubeconfig"] = bytes.ReplaceAll(secret.Data["kubeconfig"], old, []byte(token))
	return expires, s.hub.Update(ctx, &secret)
}
